"""Two timers, two idle handles, two sends and two closes."""

from pylibuv import uv

loop = uv.Loop()
wake = uv.Async(loop, lambda _: print("async"))
wake.unref()
wake.send()
wake.send()
uv.Timer(loop).start(lambda _: print("timer"), 0)
uv.Timer(loop).start(lambda _: print("timer2"), 0)
first, second = uv.Idle(loop), uv.Idle(loop)
first.start(lambda _: print("idle"))
second.start(lambda _: print("idle2"))
first.unref()
second.unref()
uv.Timer(loop).close(lambda _: print("close(A)"))
uv.Timer(loop).close(lambda _: print("close(B)"))
print(loop.run())
