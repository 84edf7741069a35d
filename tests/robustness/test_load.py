"""Under load nothing is lost, mixed up or reordered."""

import asyncio
import subprocess
import sys
import threading

import pytest

import pylibuv
from support.system import resource

pytestmark = pytest.mark.unsanitized

CONNECTIONS = 10_000
THREADS, POSTS = 8, 1_000_000

# The server has a process of its own, so that each side needs only one descriptor per connection.
ECHO_SERVERS = {
    "thin": """
from pylibuv import uv
def accept(server, error):
    server.accept(peer := uv.TCP(server.loop))
    peer.read_start(lambda peer, data, error: peer.write(data) if data else peer.close())
server = uv.TCP(uv.Loop())
server.bind(("127.0.0.1", 0))
server.listen(accept, 1000)
print(server.getsockname()[1], flush=True)
server.loop.run()
""",
    "node": """
from pylibuv import node
def main():
    server = node.net.create_server(lambda peer: peer.on("data", peer.write).on("error", id))
    server.listen(0, "127.0.0.1", lambda: print(server.address()[1], flush=True))
node.run(main)
""",
    "asyncio": """
import asyncio, pylibuv
class Echo(asyncio.Protocol):
    def connection_made(self, transport):
        self.data_received = transport.write
async def main():
    server = await asyncio.get_running_loop().create_server(Echo, "127.0.0.1", 0, backlog=1000)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()
pylibuv.run(main())
""",
}


@pytest.fixture
def many_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= limits[1] < CONNECTIONS + 200:
        pytest.skip(f"the hard limit of {limits[1]} descriptors is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (CONNECTIONS + 200, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.long
@pytest.mark.parametrize("layer", ECHO_SERVERS)
def test_ten_thousand_connections_each_get_their_own_bytes_back(layer, many_descriptors):
    async def echoes(number, reader, writer):
        for repeats in 1, 1 + number % 500:
            sent = b"%d of %d;" % (repeats, number) * repeats
            writer.write(sent)
            if await reader.readexactly(len(sent)) != sent:
                return False
        return True

    async def main(port):
        streams = []
        while len(streams) < CONNECTIONS:
            batch = [asyncio.open_connection("127.0.0.1", port) for _ in range(100)]
            streams += await asyncio.gather(*batch)
        results = await asyncio.gather(*(echoes(n, *pair) for n, pair in enumerate(streams)))
        for _, writer in streams:
            writer.transport.abort()
        return results

    command = [sys.executable, "-c", ECHO_SERVERS[layer]]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert pylibuv.run(main(int(server.stdout.readline()))) == [True] * CONNECTIONS
        finally:
            server.kill()


def test_eight_threads_post_a_million_calls_and_each_keeps_its_order():
    def post(loop, received):
        for number in range(POSTS // THREADS):
            loop.call_soon_threadsafe(received.append, number)

    async def main():
        loop = asyncio.get_running_loop()
        threads = [threading.Thread(target=post, args=(loop, received)) for received in lists]
        for thread in threads:
            thread.start()
        for thread in threads:
            await asyncio.to_thread(thread.join)

    lists = [[] for _ in range(THREADS)]
    pylibuv.run(main())
    assert lists == [list(range(POSTS // THREADS))] * THREADS
