"""net_echo.py SIZE CONNECTIONS TRIPS prints round trips a second, after a run to warm up."""

import sys
import time

from pylibuv import node

size, connections, trips = map(int, sys.argv[1:])
message = b"x" * size


def converse(port, count):
    def start(resolve, reject):
        received = done = 0

        def on_data(data):
            nonlocal received, done
            received += len(data)
            if received == size:
                received = 0
                done += 1
                if done < count:
                    client.write(message)
                else:
                    assert message.endswith(data)
                    resolve(client.end())

        client = node.net.connect(port, "127.0.0.1", lambda: client.write(message))
        client.set_no_delay().on("data", on_data)

    return node.Promise(start)


@node.async_function
async def measure():
    port = server.address()[1]
    for count in trips // 5, trips:
        began = time.perf_counter()
        await node.Promise.all([converse(port, count) for _ in range(connections)])
    print(connections * trips / (time.perf_counter() - began))
    server.close()


server = node.net.create_server(lambda peer: peer.set_no_delay().on("data", peer.write))
server.listen(0, "127.0.0.1", measure)
node.run()
