"""A timer stops another that is due, but only if that one is still active."""

from pylibuv import uv


def on_timer(timer):
    print("timer")
    if second.active:
        second.stop()


loop = uv.Loop()
first, second = uv.Timer(loop), uv.Timer(loop)
first.start(on_timer, 0)
second.start(lambda _: print("timer2"), 0)
print(loop.run())
