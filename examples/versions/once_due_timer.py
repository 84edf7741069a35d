"""One turn, with a handle for each phase and a timer that is due."""

from pylibuv import uv

loop = uv.Loop()
uv.Idle(loop).start(lambda _: print("idle"))
uv.Prepare(loop).start(lambda _: print("prepare"))
uv.Check(loop).start(lambda _: print("check"))
uv.Timer(loop).start(lambda _: print("timer"), 0)
print(loop.run(uv.RunMode.ONCE))
