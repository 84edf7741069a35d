import array
import asyncio
import contextlib
import errno
import gc
import inspect
import logging
import os
import random
import socket
import sys
import warnings
import weakref

import pytest

from support.connections import Recorder, connect, read_to_end, reset, turns, until
from support.system import resource

FLOOD = 16 << 20  # more than the kernel buffers of a connection


async def timeline():
    """What a server's and a client's protocols hear, each with the number of its turn."""
    loop, log, turn = asyncio.get_running_loop(), [], 0

    class Logged(Recorder):
        def __init__(self):
            super().__init__()
            log.append((turn, "factory"))

        def connection_made(self, transport):
            super().connection_made(transport)
            log.append((turn, "made", transport.is_reading()))

        def data_received(self, data):
            log.append((turn, data))
            self.transport.write(b"answer") if data == b"ask" else self.transport.close()

        def eof_received(self):
            log.append((turn, "eof"))

        def connection_lost(self, exc):
            log.append((turn, "lost", exc))

    async with await loop.create_server(Logged, "127.0.0.1") as server:
        sock = socket.create_connection(server.sockets[0].getsockname())
        sock.send(b"ask")
        connecting = asyncio.create_task(loop.create_connection(Logged, sock=sock))
        while turn < 15:
            await asyncio.sleep(0)
            turn += 1
        await connecting
    return log


def test_each_step_of_a_connection_comes_in_the_same_turn_as_in_asyncio(our_loop):
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as stock:
        expected = stock.run(timeline())
    assert len(expected) == 9
    assert our_loop.run_until_complete(timeline()) == expected


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
async def test_an_accepted_connection_describes_itself_even_when_closed(any_loop, host):
    protocol = Recorder()
    async with await any_loop.create_server(lambda: protocol, host) as server:
        with socket.create_connection(server.sockets[0].getsockname()[:2]) as peer:
            names = peer.getsockname(), peer.getpeername()
        await protocol.lost
    info = protocol.transport.get_extra_info
    assert (info("peername"), info("sockname")) == names
    assert info("socket").fileno() == -1 and info("sslcontext") is None and info("?", 1) == 1


async def test_an_accepted_socket_is_set_up_as_asyncio_does(any_loop):
    protocol = Recorder()
    async with await any_loop.create_server(lambda: protocol, "127.0.0.1") as server:
        with socket.create_connection(server.sockets[0].getsockname()):
            await until(lambda: protocol.calls)
            sock = protocol.transport.get_extra_info("socket")
            assert (sock.family, sock.type, sock.proto) == (socket.AF_INET, socket.SOCK_STREAM, 6)
            assert sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
            assert protocol.transport._sock.gettimeout() == 0
            assert not os.get_blocking(sock.fileno()) and not sock.get_inheritable()
            assert issubclass(type(protocol.transport), asyncio.Transport)
        await protocol.lost


async def test_a_failing_factory_costs_that_connection_only(any_loop):
    if isinstance(any_loop, asyncio.SelectorEventLoop):  # it leaves that socket to the collector
        warnings.filterwarnings("ignore", "unclosed <socket", ResourceWarning)
    protocols = [Recorder()]
    factories = [protocols.pop, lambda: 1 / 0]
    protocol = protocols[0]
    async with await any_loop.create_server(lambda: factories.pop()(), "127.0.0.1") as server:
        for _ in range(2):
            socket.create_connection(server.sockets[0].getsockname()).close()
        assert await protocol.lost is None


async def test_a_server_out_of_descriptors_reports_it_and_recovers(any_loop, reported, monkeypatch):
    monkeypatch.setattr(asyncio.constants, "ACCEPT_RETRY_DELAY", 0.01)
    protocol, limits = Recorder(), resource.getrlimit(resource.RLIMIT_NOFILE)
    async with await any_loop.create_server(lambda: protocol, "127.0.0.1", backlog=1) as server:
        socket.create_connection(server.sockets[0].getsockname()).close()
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            await until(lambda: reported)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        await protocol.lost
        await asyncio.sleep(0.02)
    assert {details["exception"].errno for details in reported} == {errno.EMFILE}
    reported.clear()


async def test_a_write_is_with_the_kernel_when_the_call_returns(any_loop):
    transport, protocol, peer = await connect()
    transport.write(b"now")
    transport.writelines([b"and", b" now"])
    assert transport.get_write_buffer_size() == 0
    transport.abort()
    assert await read_to_end(peer) == b"nowand now"


async def test_write_is_called_and_replaced_as_any_method_is(any_loop):
    transport, protocol, peer = await connect()
    assert list(inspect.signature(transport.write).parameters) == ["data"]
    transport.write(data=b"keyword,")
    type(transport).write(transport, b"unbound,")
    for wrong in [], [b"one", b"two"]:
        with pytest.raises(TypeError, match="argument"):
            transport.write(*wrong)
    write = transport.write
    transport.write = lambda data: write(data.upper())
    transport.write(b"replaced")
    transport.close()
    assert await read_to_end(peer) == b"keyword,unbound,REPLACED"


@pytest.mark.parametrize("seed", range(3))
async def test_writes_of_every_kind_and_size_arrive_in_order(any_loop, seed):
    transport, protocol, peer = await connect()
    transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
    chance, sent = random.Random(seed), bytearray()
    reading = asyncio.create_task(read_to_end(peer))
    for _ in range(150):
        kind = chance.choice([bytes, bytearray, memoryview])
        sizes = chance.choices([1, 100, 5000, 70_000], k=chance.randrange(1, 4))
        chunks = [kind(chance.randbytes(size)) for size in sizes]
        transport.write(chunks[0]) if len(chunks) == 1 else transport.writelines(iter(chunks))
        sent += b"".join(chunks)
        await turns(chance.random() < 0.1)
    transport.close()
    assert await reading == sent and await protocol.lost is None


async def test_more_small_writes_than_one_system_call_takes(any_loop):
    transport, protocol, peer = await connect()
    transport.write(bytes(FLOOD))
    for number in range(3000):
        transport.write(b"%4d" % number)
    transport.write_eof()
    assert (await read_to_end(peer))[FLOOD:] == b"".join(b"%4d" % n for n in range(3000))
    await protocol.lost


async def test_a_buffer_may_be_changed_once_it_is_written(our_loop):
    transport, protocol, peer = await connect()
    buffer = bytearray(FLOOD)
    transport.write(buffer)
    buffer[:] = b"changed"
    transport.write(memoryview(array.array("H", [0x6161, 0x6262])))
    transport.write(memoryview(b"c-d-")[::2])
    transport.close()
    assert await read_to_end(peer) == bytes(FLOOD) + b"aabbcd"


async def test_reads_of_changing_sizes_lose_nothing(any_loop):
    transport, protocol, peer = await connect()
    sent = bytearray()
    for size in 20_000, 20_000, 60_000, 17_000, 1, 300_000, 30_000:
        chunk = os.urandom(size)
        sent += chunk
        await any_loop.sock_sendall(peer, chunk)
        await until(lambda: len(protocol.data) == len(sent))  # noqa: B023
    peer.close()
    await protocol.lost
    assert protocol.data == sent


async def test_a_stalled_peer_pauses_the_writer_until_it_reads(any_loop):
    transport, protocol, peer = await connect()
    assert transport.get_write_buffer_limits() == (16384, 65536)
    while "pause" not in protocol.calls:
        transport.write(bytes(10_000))
    assert 65536 < transport.get_write_buffer_size() <= 75536
    reading = asyncio.create_task(read_to_end(peer))
    await until(lambda: "resume" in protocol.calls)
    assert transport.get_write_buffer_size() <= 16384
    transport.close()
    await asyncio.gather(reading, protocol.lost)
    assert protocol.calls == ["made", "pause", "resume", "lost"]


async def test_a_flooding_peer_is_held_back_by_pause_reading(any_loop):
    transport, protocol, peer = await connect()
    transport.pause_reading()
    sending = asyncio.create_task(any_loop.sock_sendall(peer, bytes(FLOOD)))
    await turns(20)
    assert not (protocol.data or sending.done() or transport.is_reading())
    transport.resume_reading()
    await sending
    peer.close()
    await protocol.lost
    assert len(protocol.data) == FLOOD


async def test_closing_in_resume_writing_loses_the_connection_once(our_loop):
    transport, protocol, peer = await connect()
    protocol.resume_writing = transport.close
    transport.set_write_buffer_limits(0)
    transport.write(bytes(FLOOD))
    assert len(await read_to_end(peer)) == FLOOD
    await turns()
    assert protocol.calls == ["made", "pause", "lost"]


async def test_abort_drops_what_is_buffered(any_loop):
    transport, protocol, peer = await connect()
    transport.write(bytes(FLOOD))
    transport.abort()
    assert transport.is_closing() and transport.get_write_buffer_size() == 0
    assert len(await read_to_end(peer)) < FLOOD and await protocol.lost is None


@pytest.mark.parametrize("state", ["reading", "flushing", "writing"])
async def test_a_reset_reaches_connection_lost_and_nothing_else(any_loop, state):
    transport, protocol, peer = await connect()
    if state == "flushing":
        transport.write(bytes(FLOOD))
        transport.close()
    reset(peer)
    if state == "writing":
        transport.write(b"x")
        assert transport.is_closing()
    error = await protocol.lost
    assert (type(error), error.errno) == (ConnectionResetError, errno.ECONNRESET)


async def test_a_protocol_may_go_on_writing_after_eof(any_loop):
    transport, protocol, peer = await connect()
    protocol.eof_received = lambda: protocol.calls.append("kept") or True
    peer.shutdown(socket.SHUT_WR)
    await until(lambda: "kept" in protocol.calls)
    await turns()
    transport.write(b"after")
    transport.close()
    assert await read_to_end(peer) == b"after" and protocol.calls == ["made", "kept", "lost"]


async def test_writes_that_cannot_be_are_refused_or_logged(any_loop, caplog):
    transport, protocol, peer = await connect()
    with pytest.raises(TypeError, match="data argument must be a bytes"):
        transport.write("text")
    with pytest.raises(TypeError, match="bytes-like"):
        transport.writelines(["text"])
    peer.close()
    await protocol.lost
    with caplog.at_level(logging.WARNING, "asyncio"):
        for _ in range(6):
            transport.write(b"late")
    assert caplog.messages == ["socket.send() raised exception."] * 2

    transport, protocol, peer = await connect()
    transport.write_eof()
    for data in b"x", b"":
        with pytest.raises(RuntimeError, match="after write_eof"):
            transport.write(data)
    peer.close()
    await protocol.lost


@pytest.mark.parametrize("method", ["data_received", "eof_received"])
async def test_a_failing_protocol_loses_its_connection(any_loop, reported, method):
    transport, protocol, peer = await connect()
    setattr(protocol, method, lambda *_: 1 / 0)
    with peer:
        peer.send(b"x")
    error = await protocol.lost
    assert isinstance(error, ZeroDivisionError)
    assert reported.pop() == {
        "message": f"Fatal error: protocol.{method}() call failed.",
        "exception": error,
        "transport": transport,
        "protocol": protocol,
    }


async def test_a_protocol_may_hand_over_to_a_buffered_one(any_loop, reported):
    class Buffered(asyncio.BufferedProtocol):
        connection_lost = lambda self, exc: protocol.connection_lost(exc)  # noqa: E731
        get_buffer = lambda self, hint: buffers.pop()  # noqa: E731
        buffer_updated = lambda self, count: protocol.calls.append(count)  # noqa: E731

    buffer = bytearray(2)
    buffers = [bytearray(), buffer]
    transport, protocol, peer = await connect()
    transport.set_protocol(Buffered())
    with peer:
        peer.send(b"abc")
        assert "empty buffer" in str(await protocol.lost)
    assert buffer == b"ab" and protocol.calls == ["made", 2, "lost"]
    assert reported.pop()["message"] == "Fatal error: protocol.get_buffer() call failed."


async def test_a_socket_closed_under_its_transport_does_not_write_to_the_next(any_loop):
    transport, protocol, peer = await connect()
    number = transport._sock.fileno()
    ours, stranger = socket.socketpair()
    transport._sock.close()
    with peer, ours, stranger:
        os.dup2(ours.fileno(), number)
        transport.write(b"secret")
        assert (await protocol.lost).errno == errno.EBADF
        os.write(number, b"own")
        assert stranger.recv(99) == b"own"
        os.close(number)


async def test_a_transport_shows_its_state_and_takes_attributes(any_loop):
    transport, protocol, peer = await connect()
    number = transport._sock_fd
    assert repr(transport).endswith(f"Transport fd={number} read=polling write=<idle, bufsize=0>>")
    transport.note = "mine"
    transport.max_size = 2
    sizes = []
    protocol.data_received = lambda data: sizes.append(len(data))
    with peer:
        peer.send(b"abcde")
    await protocol.lost
    assert sizes == [2, 2, 1] and transport.get_protocol() is None
    assert repr(transport).endswith(f"Transport closed fd={number}>")


async def test_a_lost_connection_is_freed_without_the_collector(our_loop):
    gc.disable()
    try:
        transport, protocol, peer = await connect()
        references = weakref.ref(transport), weakref.ref(protocol)
        transport.write(bytes(FLOOD))
        reset(peer)
        await protocol.lost
        del transport, protocol
        await turns()
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


async def test_a_dropped_transport_warns_and_closes(any_loop):
    transport, protocol, peer = await connect()
    transport.pause_reading()
    await turns()
    with pytest.warns(ResourceWarning, match="unclosed") as caught:
        del transport, protocol
        gc.collect()
    assert any("unclosed transport" in str(warning.message) for warning in caught)
    assert await read_to_end(peer) == b""


@pytest.mark.skipif(sys.version_info < (3, 13), reason="close_clients is new in Python 3.13")
async def test_a_server_closes_its_clients(any_loop):
    protocol = Recorder()
    server = await any_loop.create_server(lambda: protocol, "127.0.0.1")
    with contextlib.closing(socket.create_connection(server.sockets[0].getsockname())):
        await until(lambda: protocol.calls)
        server.close()
        server.close_clients()
        await server.wait_closed()
    assert protocol.calls == ["made", "lost"]


async def test_datagrams_keep_their_bounds_and_senders(any_loop):
    class Inbox(asyncio.DatagramProtocol):
        def datagram_received(self, data, address):
            got.append((data, address))

    got = []
    transport, _ = await any_loop.create_datagram_endpoint(Inbox, ("127.0.0.1", 0))
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        datagrams = [b"one", b"", bytes(60_000), b"last"]
        for data in datagrams:
            peer.sendto(data, transport.get_extra_info("sockname"))
        await until(lambda: len(got) == 4)
        assert got == [(data, peer.getsockname()) for data in datagrams]
    assert "read=polling write=<idle" in repr(transport)
    transport.close()


async def test_a_datagram_socket_of_ones_own_class_has_its_methods_called(any_loop):
    class Unwrapping(socket.socket):
        def recvfrom(self, size):
            data, address = super().recvfrom(size)
            return data.removeprefix(b"header "), address

    class Receiver(asyncio.DatagramProtocol):
        def datagram_received(self, data, address):
            received.set_result(data)

    received, sock = any_loop.create_future(), Unwrapping(type=socket.SOCK_DGRAM)
    sock.bind(("127.0.0.1", 0))
    transport, _ = await any_loop.create_datagram_endpoint(Receiver, sock=sock)
    transport.sendto(b"header body", sock.getsockname())
    assert await received == b"body"
    transport.close()


async def test_a_socket_class_put_in_place_of_the_standard_one_is_used(any_loop, monkeypatch):
    class Shouting(socket.socket):
        def send(self, data):
            return super().send(bytes(data).upper())

    monkeypatch.setattr(socket, "socket", Shouting)
    transport, _, peer = await connect()
    transport.write(b"hello")
    transport.close()
    assert await read_to_end(peer) == b"HELLO"


async def test_a_numeric_connection_needs_no_task_and_no_thread(our_loop):
    def refuse(*args, **options):
        raise AssertionError("not needed")

    protocol = Recorder()
    async with await our_loop.create_server(lambda: protocol, "127.0.0.1") as server:
        our_loop.set_task_factory(refuse)
        our_loop.getaddrinfo = our_loop.run_in_executor = refuse
        transport, _ = await our_loop.create_connection(Recorder, *server.sockets[0].getsockname())
        # As in asyncio, a server in the same loop has heard of the connection by now.
        assert protocol.calls == ["made"]
        assert transport.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        our_loop.set_task_factory(None)
        transport.close()
        await protocol.lost


async def test_a_refused_connection_names_its_address(any_loop):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionRefusedError, match=r"Connect call failed \('127.0.0.1', "):
            await any_loop.create_connection(Recorder, *unheard.getsockname())


async def test_a_patch_that_forbids_connecting_is_heard(any_loop, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await any_loop.create_connection(Recorder, "127.0.0.1", 9)


@pytest.mark.parametrize("owner", ["class", "instance"])
@pytest.mark.parametrize("method", ["feed_data", "data_received"])
async def test_a_patch_of_a_stream_is_heard(any_loop, monkeypatch, method, owner):
    ours, peer = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=ours)
    patched = reader if method == "feed_data" else writer.transport.get_protocol()
    stock = getattr(patched, method)
    target = type(patched) if owner == "class" else patched
    monkeypatch.setattr(target, method, lambda *args: stock(args[-1].upper()))
    with peer:
        peer.send(b"quiet")
    assert await reader.read() == b"QUIET"
    writer.close()


async def test_a_transport_whose_socket_was_closed_leaves_the_numbers_next_owner_alone(our_loop):
    transport, protocol, peer = await connect()
    number = transport._sock.fileno()
    original, stranger = socket.socketpair()
    transport._sock.close()
    transport.abort()
    with peer, original, stranger, socket.socket(fileno=os.dup2(original.fileno(), number)) as ours:
        got = our_loop.create_future()
        our_loop.add_reader(ours, lambda: got.set_result(ours.recv(9)))
        await protocol.lost
        stranger.send(b"heard")
        assert await got == b"heard"
        our_loop.remove_reader(ours)


async def test_clients_wait_for_room_in_a_unix_servers_backlog(our_loop, tmp_path):
    async def ask():
        reader, writer = await asyncio.open_unix_connection(tmp_path / "s")
        with contextlib.closing(writer):
            return await reader.read()

    def answer(reader, writer):
        writer.write(b"served")
        writer.close()

    async with await asyncio.start_unix_server(answer, tmp_path / "s", backlog=1):
        assert await asyncio.gather(*[ask() for _ in range(12)]) == [b"served"] * 12
