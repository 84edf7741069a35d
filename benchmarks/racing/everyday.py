"""What programs do besides echo on an open connection. Each returns its rate of `count` things."""

import asyncio
import socket

from .checks import Stopwatch, expect
from .network import (
    CONNECTIONS,
    KIB,
    Asker,
    Echo,
    message_of,
    protocol_echo,
    stream_echo,
    tls_contexts,
)

HOST = "127.0.0.1"


def address_of(server):
    return server.sockets[0].getsockname()


async def udp_trips(count, pairs, at_once):
    loop = asyncio.get_running_loop()
    message, trips = message_of(512), max(count // pairs // at_once, 1)

    class Mirror(asyncio.DatagramProtocol):
        def connection_made(self, transport):
            self.transport = transport

        def datagram_received(self, data, address):
            self.transport.sendto(data, address)

    class Pinger(asyncio.DatagramProtocol):
        def connection_made(self, transport):
            self.transport, self.left, self.done = transport, trips * at_once, loop.create_future()

        def ask(self):
            for _ in range(at_once):
                self.transport.sendto(message)
            return self.done

        def datagram_received(self, data, address):
            self.left -= 1
            if not self.left:
                self.transport.close()
                self.done.set_result(data)
            elif self.left % at_once == 0:
                self.ask()

    server, _ = await loop.create_datagram_endpoint(Mirror, local_addr=(HOST, 0))
    address = server.get_extra_info("sockname")
    ends = [await loop.create_datagram_endpoint(Pinger, remote_addr=address) for _ in range(pairs)]
    with Stopwatch() as watch:
        replies = await asyncio.gather(*[pinger.ask() for _, pinger in ends])
    server.close()
    expect(set(replies) == {message}, "the message back")
    return watch.rate(pairs * trips * at_once)


async def udp_echo(count):
    return await udp_trips(count, CONNECTIONS, 1)


async def udp_bursts(count):
    return await udp_trips(count, 2, 40)


async def short_connections(count, server_ssl=None, client_ssl=None, clients=10):
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Echo, HOST, 0, ssl=server_ssl)
    message, each = message_of(100), max(count // clients, 1)

    async def client(address):
        for _ in range(each):
            transport, asker = await loop.create_connection(
                lambda: Asker(message, 1), *address, ssl=client_ssl
            )
            await asker.ask()
            transport.close()
        return asker.last_reply

    with Stopwatch() as watch:
        replies = await asyncio.gather(*[client(address_of(server)) for _ in range(clients)])
    server.close()
    expect(set(replies) == {message}, "the message back")
    return watch.rate(clients * each)


async def connect_close(count):
    return await short_connections(count)


async def tls_connect(count):
    return await short_connections(count, *tls_contexts())


async def tls_100k(count):
    return await protocol_echo(max(count, CONNECTIONS), 100 * KIB, contexts=tls_contexts())


async def tls_streams(count):
    return await stream_echo(count, *tls_contexts())


async def small_writes(count):
    """Each answer is written in ten pieces, as a header, fields and a body are."""

    class Pieces(Echo):
        def data_received(self, data):
            for start in range(0, len(data), 64):
                self.transport.write(data[start : start + 64])

    return await protocol_echo(count, 640, echo=Pieces)


async def buffered_echo(count):
    class Buffered(asyncio.BufferedProtocol):
        def connection_made(self, transport):
            self.transport, self.room = transport, memoryview(bytearray(64 * KIB))

        def get_buffer(self, hint):
            return self.room

        def buffer_updated(self, size):
            self.transport.write(bytes(self.room[:size]))

    return await protocol_echo(count, 10 * KIB, echo=Buffered)


async def fan_out(count, listeners=200, at_once=3):
    """A few messages go to every listener, as from a chat room or a feed of prices."""
    loop = asyncio.get_running_loop()
    message, rounds = message_of(100), max(count // listeners // at_once, 1)
    members, missing, all_heard = [], 0, None

    class Member(asyncio.Protocol):
        def connection_made(self, transport):
            members.append(transport)

    class Listener(asyncio.Protocol):
        def data_received(self, data):
            nonlocal missing
            missing -= len(data)
            if not missing:
                all_heard.set_result(data)

    server = await loop.create_server(Member, HOST, 0)
    for _ in range(listeners):
        await loop.create_connection(Listener, *address_of(server))
    while len(members) < listeners:
        await asyncio.sleep(0)
    with Stopwatch() as watch:
        for _ in range(rounds):
            missing, all_heard = listeners * at_once * len(message), loop.create_future()
            for _ in range(at_once):
                for member in members:
                    member.write(message)
            last = await all_heard
    for thing in server, *members:
        thing.close()
    expect(last.endswith(message), "the message")
    return watch.rate(rounds * listeners * at_once)


async def stream_lines(count):
    async def serve(reader, writer):
        for number in range(count):
            writer.write(b"line %d of a text protocol\n" % number)
            await writer.drain()
        writer.close()

    server = await asyncio.start_server(serve, HOST, 0)
    with Stopwatch() as watch:
        reader, writer = await asyncio.open_connection(*address_of(server))
        lines = [line async for line in reader]
    writer.close()
    server.close()
    expect([int(line.split()[1]) for line in lines] == list(range(count)), "every line, in order")
    return watch.rate(count)


async def child_pipes(count):
    message = message_of(KIB)
    child = await asyncio.create_subprocess_exec("cat", stdin=-1, stdout=-1)
    with Stopwatch() as watch:
        for _ in range(count):
            child.stdin.write(message)
            reply = await child.stdout.readexactly(KIB)
    child.stdin.close()
    expect(reply == message and await child.wait() == 0, "the message back")
    return watch.rate(count)


async def in_tasks(tasks, count, work):
    """Each of `tasks` awaits `work(number)`, which must give the number back, in turn."""

    async def run():
        return [await work(number) for number in range(each)]

    each = max(count // tasks, 1)
    with Stopwatch() as watch:
        results = await asyncio.gather(*[run() for _ in range(tasks)])
    expect(results == [list(range(each))] * tasks, "every result, in order")
    return watch.rate(tasks * each)


async def to_thread(count):
    return await in_tasks(8, count, lambda number: asyncio.to_thread(abs, -number))


async def timeouts(count):
    async def work(number):
        async with asyncio.timeout(30):
            return await asyncio.sleep(0, number)

    return await in_tasks(100, count, work)


async def readers(count):
    """As a database driver or ZeroMQ waits: a reader is added and removed for each answer."""
    loop = asyncio.get_running_loop()
    trips = count // CONNECTIONS

    async def ask(near, far):
        with near, far:
            for _ in range(trips):
                ready = loop.create_future()
                loop.add_reader(near.fileno(), ready.set_result, None)
                far.send(b"x")
                await ready
                loop.remove_reader(near.fileno())
                expect(near.recv(1) == b"x", "the byte")

    with Stopwatch() as watch:
        await asyncio.gather(*[ask(*socket.socketpair()) for _ in range(CONNECTIONS)])
    return watch.rate(CONNECTIONS * trips)


async def websocket_echo(count):
    from websockets.asyncio.client import connect
    from websockets.asyncio.server import serve

    message, trips = "x" * 200, count // CONNECTIONS

    async def mirror(peer):
        async for received in peer:
            await peer.send(received)

    async def ask(port):
        async with connect(f"ws://{HOST}:{port}", compression=None, proxy=None) as peer:
            for _ in range(trips):
                await peer.send(message)
                expect(await peer.recv() == message, "the message back")

    async with serve(mirror, HOST, 0, compression=None) as server:
        with Stopwatch() as watch:
            await asyncio.gather(*[ask(address_of(server)[1]) for _ in range(CONNECTIONS)])
    return watch.rate(CONNECTIONS * trips)


async def https_client(count):
    from aiohttp import ClientSession, web

    body, trips = message_of(2000), max(count // CONNECTIONS, 1)
    server_ssl, client_ssl = tls_contexts()

    async def answer(request):
        return web.Response(body=body)

    async def ask(session, url):
        for _ in range(trips):
            async with session.get(url, ssl=client_ssl) as response:
                expect(await response.read() == body, "the body")

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, HOST, 0, ssl_context=server_ssl).start()
    url = f"https://{HOST}:{runner.addresses[0][1]}/"
    async with ClientSession() as session:
        with Stopwatch() as watch:
            await asyncio.gather(*[ask(session, url) for _ in range(CONNECTIONS)])
    await runner.cleanup()
    return watch.rate(CONNECTIONS * trips)


# With the operations in a run of full size.
WORKLOADS = {
    udp_echo: 16_000,
    udp_bursts: 16_000,
    connect_close: 1_000,
    tls_connect: 150,
    tls_100k: 600,
    tls_streams: 6_000,
    small_writes: 3_000,
    buffered_echo: 8_000,
    fan_out: 30_000,
    stream_lines: 40_000,
    child_pipes: 4_000,
    to_thread: 3_200,
    timeouts: 30_000,
    readers: 20_000,
    websocket_echo: 4_000,
    https_client: 1_000,
}
