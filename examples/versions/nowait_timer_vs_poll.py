"""A due timer and a readable pipe in one turn."""

import os

from pylibuv import uv


def on_readable(poll, events, error):
    print("poll")
    poll.stop()


loop = uv.Loop()
uv.Timer(loop).start(lambda _: print("timer"), 0)
read_end, write_end = os.pipe()
os.write(write_end, b"x")
uv.Poll(loop, read_end).start(uv.READABLE, on_readable)
print(loop.run(uv.RunMode.NOWAIT))
