"""A check callback starts a timer; two turns follow."""

from pylibuv import uv


def on_check(check):
    print("check")
    check.stop()
    uv.Timer(loop).start(lambda _: print("timer"), 0)


loop = uv.Loop()
uv.Check(loop).start(on_check)
print(loop.run(uv.RunMode.NOWAIT))
print(loop.run(uv.RunMode.NOWAIT))
