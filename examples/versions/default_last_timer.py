"""The last timer fires, and only unref'd handles are left."""

from pylibuv import uv


def on_prepare(prepare):
    print("prepare")
    if timer.active:
        timer.start(lambda _: print("timer"), 0)


loop = uv.Loop()
prepare, check, timer = uv.Prepare(loop), uv.Check(loop), uv.Timer(loop)
prepare.start(on_prepare)
prepare.unref()
check.start(lambda _: print("check"))
check.unref()
timer.start(lambda _: print("timer"), 3_600_000)
print(loop.run())
