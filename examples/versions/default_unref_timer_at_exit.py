"""The last ref'd callback starts an unref'd timer."""

from pylibuv import uv


def on_check(check):
    print("check")
    check.stop()
    timer = uv.Timer(loop)
    timer.start(lambda _: print("timer"), 0)
    timer.unref()


loop = uv.Loop()
idle = uv.Idle(loop)
idle.start(lambda _: print("idle"))
idle.unref()
uv.Check(loop).start(on_check)
print(loop.run())
