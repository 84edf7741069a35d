"""A refused connection is found in poll; `error` is a tick, and `close` comes last."""

import socket

from pylibuv import node

# A port that is bound and not listening refuses connections.
closed_door = socket.socket()
closed_door.bind(("127.0.0.1", 0))

client = node.net.connect(closed_door.getsockname()[1], "127.0.0.1")
client.on("error", lambda error: print(type(error).__name__))
client.on("close", lambda had_error: print("close, had_error:", had_error))
