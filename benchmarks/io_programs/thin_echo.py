"""echo.c on `uv.TCP`: thin_echo.py SIZE CONNECTIONS TRIPS prints round trips a second."""

import sys

from pylibuv import uv

size, connections, trips = map(int, sys.argv[1:])
message = b"x" * size
loop = uv.Loop()
connected, finished = [], []


def on_connection(server, error):
    peer = uv.TCP(loop)
    server.accept(peer)
    peer.nodelay(True)
    peer.read_start(lambda peer, data, error: peer.write(data))


def on_connect(client, error):
    global began
    received = done = 0

    def on_reply(client, data, error):
        nonlocal received, done
        if not data:
            raise error or EOFError
        received += len(data)
        if received == size:
            received = 0
            done += 1
            if done < trips:
                client.write(message)
            else:
                finish(client, data)

    client.nodelay(True)
    client.read_start(on_reply)
    connected.append(client)
    if len(connected) == connections:
        began = uv.hrtime()
        for each in connected:
            each.write(message)


def finish(client, last_data):
    assert message.endswith(last_data)
    finished.append(client)
    if len(finished) == connections:
        loop.stop()


server = uv.TCP(loop)
server.bind(("127.0.0.1", 0))
server.listen(on_connection)
for _ in range(connections):
    uv.TCP(loop).connect(server.getsockname(), on_connect)
loop.run()
print(connections * trips / ((uv.hrtime() - began) / 1e9))
