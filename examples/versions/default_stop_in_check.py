"""A check callback starts a timer and stops the loop."""

from pylibuv import uv


def on_check(check):
    print("check")
    uv.Timer(loop).start(lambda _: print("timer"), 0)
    loop.stop()


loop = uv.Loop()
uv.Idle(loop).start(lambda _: print("idle"))
uv.Check(loop).start(on_check)
print(loop.run())
