"""Every phase has work; the second check callback stops the loop."""

import socket

from pylibuv import uv


def on_readable(poll, events, error):
    print("poll")
    poll.stop()


def on_check(check):
    print("check")
    if next(stops):
        loop.stop()


loop = uv.Loop()
stops = iter([False, True])
uv.Idle(loop).start(lambda _: print("idle"))
uv.Prepare(loop).start(lambda _: print("prepare"))
read_end, write_end = socket.socketpair()
write_end.send(b"x")
uv.Poll(loop, read_end).start(uv.READABLE, on_readable)
uv.Timer(loop).start(lambda _: print("timer"), 0)
uv.Timer(loop).close(lambda _: print("close"))
uv.Check(loop).start(on_check)
print(loop.run())
