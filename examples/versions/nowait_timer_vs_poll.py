"""A due timer and a readable socket in one turn."""

import socket

from pylibuv import uv


def on_readable(poll, events, error):
    print("poll")
    poll.stop()


loop = uv.Loop()
uv.Timer(loop).start(lambda _: print("timer"), 0)
read_end, write_end = socket.socketpair()
write_end.send(b"x")
uv.Poll(loop, read_end).start(uv.READABLE, on_readable)
print(loop.run(uv.RunMode.NOWAIT))
