"""Twelve writes wait for a full socket. Each check callback prints how many are done."""

import socket
from contextlib import suppress

from pylibuv import uv

loop = uv.Loop()
ours, theirs = socket.socketpair()
ours.setblocking(False)
filling = 0
with suppress(BlockingIOError):
    while True:
        filling += ours.send(bytes(4096))

stream, done = uv.Pipe(loop), []
stream.open(ours.fileno())
for _ in range(12):
    stream.write(b"x", lambda _, error: done.append(error))
theirs.recv(filling, socket.MSG_WAITALL)

check = uv.Check(loop)
check.start(lambda _: print(len(done)))
check.unref()
loop.run()
ours.close()
theirs.close()
