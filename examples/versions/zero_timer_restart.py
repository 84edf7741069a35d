"""A timer restarts itself twice with no delay."""

from pylibuv import uv


def on_timer(timer):
    print("timer")
    if next(restarts):
        timer.start(on_timer, 0)


loop = uv.Loop()
restarts = iter([True, True, False])
check = uv.Check(loop)
check.start(lambda _: print("check"))
check.unref()
uv.Timer(loop).start(on_timer, 0)
print(loop.run())
