"""A timer asks whether another that is due is still active."""

from pylibuv import uv


def on_timer(timer):
    print("timer")
    print("active" if second.active else "inactive")


loop = uv.Loop()
first, second = uv.Timer(loop), uv.Timer(loop)
first.start(on_timer, 0)
second.start(lambda _: print("timer2"), 0)
print(loop.run())
