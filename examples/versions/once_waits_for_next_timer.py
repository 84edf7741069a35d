"""A timer starts a second one, in one turn."""

from pylibuv import uv


def on_timer(timer):
    print("timer")
    uv.Timer(loop).start(lambda _: print("timer2"), 1)


loop = uv.Loop()
uv.Timer(loop).start(on_timer, 0)
print(loop.run(uv.RunMode.ONCE))
