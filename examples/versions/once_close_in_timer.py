"""A timer closes itself; two turns follow."""

from pylibuv import uv


def on_timer(timer):
    print("timer")
    timer.close(lambda _: print("close"))


loop = uv.Loop()
uv.Timer(loop).start(on_timer, 0)
print(loop.run(uv.RunMode.ONCE))
print(loop.run(uv.RunMode.ONCE))
