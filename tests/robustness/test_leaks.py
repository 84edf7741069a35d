"""Memory, reference counts and descriptors stay flat, however much work a process does."""

import asyncio
import contextlib
import ctypes
import gc
import socket
import sys

import pytest

import pylibuv
from pylibuv import node, uv
from support.connections import reset, until
from support.streams import LOOPBACK
from support.system import open_descriptors

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]

ROUNDS = 10
# Caches of the interpreter and of malloc move by this much. One leaked byte per callback, or one
# leaked object per ten loops, is more.
SPARE_OBJECTS, SPARE_BYTES = 500, 200_000
PASSENGER = object()  # goes through every queue as an argument or a value


class MallocCounts(ctypes.Structure):
    _fields_ = [("others", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t)]
    _fields_ += [("unused", ctypes.c_size_t * 2), ("in_use", ctypes.c_size_t)]
    _fields_ += [("free", ctypes.c_size_t * 2)]


def bytes_from_malloc():
    """What libuv and our C code hold, which Python does not count. Only glibc tells."""
    count = getattr(ctypes.CDLL(None), "mallinfo2", MallocCounts)
    count.restype = MallocCounts
    counts = count()
    return counts.in_use + counts.mapped


def nothing(*arguments):
    pass


def holdings():
    gc.collect()
    gc.collect()  # a free-threaded build gives some blocks back one collection late
    exact = open_descriptors(), sys.getrefcount(PASSENGER), sys.getrefcount(nothing)
    return exact, sys.getallocatedblocks(), bytes_from_malloc()


def bytes_gained(work, total):
    exact, objects, size = holdings()
    for _ in range(ROUNDS):
        work(total // ROUNDS)
    exact_after, objects_after, size_after = holdings()
    assert exact_after == exact
    assert objects_after - objects < SPARE_OBJECTS
    return size_after - size


def assert_flat(work, total):
    """`work(count)` is called until `total` is done, after a round that fills the caches."""
    work(total // ROUNDS)
    # A table of the interpreter's, such as that of interned strings, can double at any moment.
    # That happens once, whereas a leak shows again.
    assert bytes_gained(work, total) < SPARE_BYTES or bytes_gained(work, total) < SPARE_BYTES


@pytest.fixture
def thin_loop():
    with uv.Loop() as loop:
        yield loop


@pytest.fixture
def asyncio_loop():
    with contextlib.closing(pylibuv.new_event_loop()) as loop:
        yield loop


def test_the_measure_sees_each_kind_of_leak():
    kept = []
    leaks = [lambda: kept.append(PASSENGER), lambda: kept.append([[] for _ in range(100)])]
    leaks += [lambda: kept.append(uv.Loop())]
    if bytes_from_malloc():
        leaks += [lambda: ctypes.CDLL(None).malloc(50_000)]
    for leak in leaks:
        with pytest.raises(AssertionError):
            assert_flat(lambda count, leak=leak: leak(), ROUNDS)
    for loop in kept:
        if isinstance(loop, uv.Loop):
            loop.close()


def test_a_million_thin_timers_and_their_close_callbacks(thin_loop):
    def work(count):
        for _ in range(count):
            timer = uv.Timer(thin_loop)
            timer.data = PASSENGER
            timer.start(lambda timer: timer.close(nothing), 0)
        thin_loop.run()

    assert_flat(work, 1_000_000)


async def pass_along(value):
    return await node.Promise.resolve(value)


NODE_WORK = {
    "ticks": lambda: node.next_tick(nothing, PASSENGER),
    "microtasks": lambda: node.queue_microtask(nothing),
    "immediates": lambda: node.set_immediate(nothing, PASSENGER),
    "timers": lambda: node.set_timeout(nothing, 1, PASSENGER),
    "cleared timers": lambda: node.clear_timeout(node.set_timeout(nothing, 1000, PASSENGER)),
    "promises": lambda: node.Promise.resolve(PASSENGER).finally_(nothing).then(nothing),
    "rejections": lambda: node.Promise.reject(ValueError(PASSENGER)).catch(nothing),
    "awaits": lambda start=node.async_function(pass_along): start(PASSENGER),  # noqa: B008
}


@pytest.mark.parametrize("kind", NODE_WORK)
def test_a_million_in_the_node_layer(thin_loop, kind):
    def main(count):
        for _ in range(1000):
            NODE_WORK[kind]()
        if count > 1000:
            node.set_immediate(main, count - 1000)

    assert_flat(lambda count: node.run(lambda: main(count), loop=thin_loop), 1_000_000)


ASYNCIO_WORK = {
    "callbacks": lambda loop: loop.call_soon(nothing, PASSENGER),
    "thread-safe callbacks": lambda loop: loop.call_soon_threadsafe(nothing, PASSENGER),
    "timers": lambda loop: loop.call_later(0, nothing, PASSENGER),
    "cancelled timers": lambda loop: loop.call_later(1000, nothing, PASSENGER).cancel(),
}


@pytest.mark.parametrize("kind", ASYNCIO_WORK)
def test_a_million_on_the_asyncio_loop(asyncio_loop, kind):
    async def main(count):
        for _ in range(count // 1000):
            for _ in range(1000):
                ASYNCIO_WORK[kind](asyncio_loop)
            await asyncio.sleep(0)

    assert_flat(lambda count: asyncio_loop.run_until_complete(main(count)), 1_000_000)


def visit(address):
    """Connects, sends and resets, which leaves no port waiting. The backlog holds the rest."""
    sock = socket.create_connection(address)
    sock.sendall(b"hello")
    return sock


def test_a_hundred_thousand_asyncio_connections(asyncio_loop):
    class Answering(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport, self.passenger = transport, PASSENGER
            connected.add(self)

        def connection_lost(self, error):
            connected.remove(self)

        def data_received(self, data):
            self.transport.write(data)

    async def main(count):
        async with await asyncio_loop.create_server(Answering, *LOOPBACK) as server:
            for _ in range(count // 50):
                for sock in [visit(server.sockets[0].getsockname()) for _ in range(50)]:
                    sock.setblocking(False)
                    assert await asyncio_loop.sock_recv(sock, 9) == b"hello"
                    reset(sock)
        await until(lambda: not connected)

    connected = set()
    assert_flat(lambda count: asyncio_loop.run_until_complete(main(count)), 100_000)


def test_a_hundred_thousand_thin_connections(thin_loop):
    def accept(server, error):
        server.accept(peer := uv.TCP(thin_loop))
        peer.data = PASSENGER
        peer.read_start(answer)

    def answer(peer, data, error):
        peer.write(data, lambda peer, error: peer.close_reset(answered.append))

    def work(count):
        server = uv.TCP(thin_loop)
        server.bind(LOOPBACK)
        server.listen(accept)
        for _ in range(count // 50):
            sockets = [visit(server.getsockname()) for _ in range(50)]
            while len(answered) < len(sockets):
                thin_loop.run(uv.RunMode.ONCE)
            answered.clear()
            for sock in sockets:
                sock.close()
        server.close()
        thin_loop.run()

    answered = []
    assert_flat(work, 100_000)


def test_twenty_thousand_connections_of_the_node_layer(thin_loop):
    def serve(connection):
        connection.on("data", connection.write).on("error", nothing)

    def connect(server, count):
        if not count:
            return server.close()
        client = node.net.connect(server.address()[1], "127.0.0.1").on("data", nothing)
        client.on("close", lambda had_error: connect(server, count - 1)).end(b"hello")

    def main(count):
        server = node.net.create_server(serve)
        server.listen(0, "127.0.0.1", lambda: connect(server, count // 2))  # with two ends each

    assert_flat(lambda count: node.run(lambda: main(count), loop=thin_loop), 20_000)


def use_thin_loop():
    with uv.Loop() as loop:
        uv.Timer(loop).start(lambda timer: timer.close(nothing), 0)
        loop.run()


LOOP_LIVES = {
    "thin": use_thin_loop,
    "node": lambda: node.run(lambda: node.set_immediate(nothing, PASSENGER)),
    "asyncio": lambda: pylibuv.run(asyncio.sleep(0, PASSENGER)),
}


@pytest.mark.parametrize("kind", LOOP_LIVES)
def test_ten_thousand_loops(kind):
    def work(count):
        for _ in range(count):
            LOOP_LIVES[kind]()

    assert_flat(work, 10_000)
