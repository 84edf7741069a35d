"""An I/O callback starts a timer, then a check handle."""

import socket

from pylibuv import uv


def on_readable(poll, events, error):
    print("poll")
    poll.stop()
    uv.Timer(loop).start(lambda _: print("timer"), 0)
    uv.Check(loop).start(on_check)


def on_check(check):
    print("check")
    check.stop()


loop = uv.Loop()
read_end, write_end = socket.socketpair()
write_end.send(b"x")
uv.Poll(loop, read_end).start(uv.READABLE, on_readable)
print(loop.run())
