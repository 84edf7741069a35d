"""The first timer stops the loop."""

from pylibuv import uv


def on_timer(timer):
    print("timer")
    loop.stop()


loop = uv.Loop()
uv.Idle(loop).start(lambda _: print("idle"))
uv.Prepare(loop).start(lambda _: print("prepare"))
uv.Check(loop).start(lambda _: print("check"))
uv.Timer(loop).start(on_timer, 0)
print(loop.run())
