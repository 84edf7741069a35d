"""Echoes with both ends on one loop. Each makes `count` round trips, and returns their rate."""

import asyncio
import functools
import random
import socket
import ssl
import subprocess
import tempfile

from .checks import Stopwatch, expect

CONNECTIONS = 20
KIB = 1024


def message_of(size):
    return random.Random(0).randbytes(size)


class Echo(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.transport.write(data)


class Asker(asyncio.Protocol):
    """Sends `message` whenever all of it has come back, and keeps the last reply."""

    def __init__(self, message, trips):
        self.message, self.trips, self.received = message, trips, 0
        self.last_reply = b""
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport

    def ask(self):
        self.transport.write(self.message)
        return self.done

    def data_received(self, data):
        self.received += len(data)
        if self.trips == 1:
            self.last_reply += data
        if self.received == len(self.message):
            self.received = 0
            self.trips -= 1
            if self.trips:
                self.transport.write(self.message)
            else:
                self.done.set_result(None)


async def connect_askers(message, trips, connections, server_ssl=None, client_ssl=None, echo=Echo):
    loop = asyncio.get_running_loop()
    server = await loop.create_server(echo, "127.0.0.1", 0, ssl=server_ssl)
    address = server.sockets[0].getsockname()
    pairs = [
        await loop.create_connection(lambda: Asker(message, trips), *address, ssl=client_ssl)
        for _ in range(connections)
    ]
    return server, [asker for _, asker in pairs]


async def protocol_echo(count, size, connections=CONNECTIONS, contexts=(), echo=Echo):
    message, trips = message_of(size), count // connections
    server, askers = await connect_askers(message, trips, connections, *contexts, echo=echo)
    with Stopwatch() as watch:
        await asyncio.gather(*[asker.ask() for asker in askers])
    for thing in server, *[asker.transport for asker in askers]:
        thing.close()
    expect(all(asker.last_reply == message for asker in askers), "the message back")
    return watch.rate(trips * connections)


async def tcp_1k(count):
    return await protocol_echo(count, KIB)


async def tcp_100k(count):
    return await protocol_echo(count, 100 * KIB)


async def tls_1k(count):
    return await protocol_echo(count, KIB, contexts=tls_contexts())


@functools.cache
def tls_contexts():
    command = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes
        -keyout key -out certificate -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.load_cert_chain(f"{folder}/certificate", f"{folder}/key")
        return server, ssl.create_default_context(cafile=f"{folder}/certificate")


async def streams_1k(count):
    return await stream_echo(count)


async def stream_echo(count, server_ssl=None, client_ssl=None):
    message, trips = message_of(KIB), count // CONNECTIONS

    async def serve(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
        writer.close()

    async def ask(address):
        reader, writer = await asyncio.open_connection(*address, ssl=client_ssl)
        for _ in range(trips):
            writer.write(message)
            reply = await reader.readexactly(KIB)
        writer.close()
        return reply

    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=server_ssl)
    address = server.sockets[0].getsockname()
    with Stopwatch() as watch:
        replies = await asyncio.gather(*[ask(address) for _ in range(CONNECTIONS)])
    server.close()
    expect(set(replies) == {message}, "the message back")
    return watch.rate(trips * CONNECTIONS)


async def sock_1k(count):
    loop = asyncio.get_running_loop()
    message, trips = message_of(KIB), count // CONNECTIONS

    async def side(sock, first):
        with sock:
            sock.setblocking(False)
            if first:
                await loop.sock_sendall(sock, message)
            for left in range(trips, 0, -1):
                data = await loop.sock_recv(sock, 4096)
                if left > 1 or not first:
                    await loop.sock_sendall(sock, data)
        return data

    pairs = [socket.socketpair() for _ in range(CONNECTIONS)]
    sides = [side(sock, sock is pair[0]) for pair in pairs for sock in pair]
    with Stopwatch() as watch:
        replies = await asyncio.gather(*sides)
    expect(set(replies) == {message}, "the message back")
    return watch.rate(trips * CONNECTIONS)


# With the round trips in a run of full size.
WORKLOADS = {tcp_1k: 20_000, tcp_100k: 4_000, streams_1k: 10_000, sock_1k: 12_000, tls_1k: 10_000}
