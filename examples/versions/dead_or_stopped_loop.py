"""A due timer on a loop that is dead, then stopped, then neither."""

from pylibuv import uv

loop = uv.Loop()
timer = uv.Timer(loop)
timer.start(lambda _: print("timer"), 0)
timer.unref()
print(loop.run())
timer.ref()
loop.stop()
print(loop.run())
print(loop.run())
