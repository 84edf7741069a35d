"""add_reader, add_writer and the sock_* calls."""

import asyncio
import errno
import os
import socket
import tempfile
import time

import pytest

from support.child import output_of
from support.connections import connect, read_to_end, reset, tcp_pair, turns, until
from support.system import pty, resource


@pytest.fixture
def pair():
    ours, peer = tcp_pair()
    with ours, peer:
        yield ours, peer


async def test_a_reader_and_a_writer_share_a_descriptor(any_loop, pair):
    ours, peer = pair
    seen = set()
    any_loop.add_reader(ours, seen.add, "replaced")
    any_loop.add_reader(ours.fileno(), seen.add, "read")
    any_loop.add_writer(ours, seen.add, "write")
    peer.send(b"x")
    await until(lambda: len(seen) == 2)
    assert seen == {"read", "write"}
    assert any_loop.remove_writer(ours) is True and any_loop.remove_writer(ours) is False
    seen.clear()
    await turns()
    assert seen == {"read"}
    assert any_loop.remove_reader(ours) is True and any_loop.remove_reader(ours) is False


async def test_a_callback_removed_in_the_turn_is_not_called(any_loop, pair):
    def remove_both():
        calls.append(None)
        for sock in pair:
            any_loop.remove_writer(sock)

    calls = []
    for sock in pair:
        any_loop.add_writer(sock, remove_both)
    await turns()
    assert len(calls) == 1


async def test_what_cannot_be_watched_is_refused(any_loop, pipe):
    any_loop.add_reader(pipe[0], int)
    await turns()
    any_loop.remove_reader(pipe[0])
    number = pipe[0].fileno()
    with tempfile.TemporaryFile() as file, open(os.devnull) as null:
        for unpollable in file, null:
            os.dup2(unpollable.fileno(), number)  # where a pipe was watched before
            with pytest.raises(PermissionError):
                any_loop.add_reader(number, int)
            assert any_loop.remove_reader(number) is False
    with pytest.raises(OSError) as caught:
        any_loop.add_writer(1 << 30, int)
    assert caught.value.errno == errno.EBADF
    for nonsense in -1, "0", None:
        with pytest.raises(ValueError, match="Invalid file"):
            any_loop.add_reader(nonsense, int)
        with pytest.raises(ValueError, match="Invalid file"):
            any_loop.remove_reader(nonsense)
    await turns()


@pytest.mark.parametrize("wait", [0, 3])
@pytest.mark.parametrize("replacement", [None, os.devnull, __file__])
async def test_a_descriptor_closed_under_its_reader_goes_quiet(any_loop, wait, replacement):
    calls = []
    reading, writing = os.pipe()
    any_loop.add_reader(reading, calls.append, None)
    await turns(wait)
    os.close(reading)
    if replacement:
        assert os.open(replacement, os.O_RDONLY) == reading
    await turns()
    assert any_loop.remove_reader(reading) is True and calls == []
    os.close(writing)
    if replacement:
        os.close(reading)


@pytest.mark.parametrize("replacement", ["nothing", "file"])
def test_a_descriptor_closed_by_another_thread_just_before_the_poll_goes_quiet(libuv, replacement):
    """A prepare handle stands in for that thread: it runs after the loop's last look."""
    assert output_of(f"""
        import os, sys
        from pylibuv import aio, uv
        reading, writing = os.pipe()
        def close(prepare):
            prepare.close()
            if {replacement!r} == "file":
                os.dup2(os.open(sys.executable, os.O_RDONLY), reading)
            else:
                os.close(reading)
        with uv.Loop({libuv!r}) as host:
            uv.Prepare(host).start(close)  # libuv calls the newest first
            loop = aio.attach(host)
            loop.add_reader(reading, print, "called")
            loop.call_later(0.01, host.stop)
            host.run()
            aio.detach(loop)
        print("alive")
    """) == ["alive"]


async def test_a_descriptor_number_out_of_range_is_refused(any_loop):
    with pytest.raises(OverflowError):
        any_loop.add_reader(2**70, int)
    assert any_loop.remove_reader(2**70) is False


async def test_a_closed_file_object_can_still_be_removed(any_loop, pair):
    any_loop.add_reader(pair[0], int)
    pair[0].close()
    assert any_loop.remove_reader(pair[0]) is True


async def test_a_number_is_watched_again_for_each_new_file(any_loop):
    for make in (os.pipe, pty.openpty, os.pipe, pty.openpty):
        reading, writing = make()
        got = any_loop.create_future()
        any_loop.add_reader(reading, got.set_result, None)
        os.write(writing, b"x")
        await got
        any_loop.remove_reader(reading)
        assert os.get_blocking(reading)
        os.close(reading)
        os.close(writing)


async def test_a_reader_left_on_a_closed_file_does_not_hinder_the_next(our_loop):
    stale = []
    ours, peer = socket.socketpair()
    number = ours.fileno()
    our_loop.add_writer(number, stale.append, None)
    ours.close()
    peer.close()
    ours, peer = socket.socketpair()
    assert ours.fileno() == number
    reader, writer = await asyncio.open_connection(sock=ours)
    with peer:
        peer.send(b"new")
    assert await reader.read() == b"new" and stale == []
    writer.close()


async def test_an_error_on_a_descriptor_is_signalled_until_it_is_dealt_with(any_loop, pipe):
    calls = []
    pipe[0].close()
    any_loop.add_reader(pipe[1], calls.append, None)
    await turns(6)
    any_loop.remove_reader(pipe[1])
    assert len(calls) == 5


async def test_a_reader_added_from_another_thread_works(any_loop, pipe):
    got = any_loop.create_future()
    await asyncio.to_thread(any_loop.add_reader, pipe[0], got.set_result, None)
    pipe[1].write(b"x")
    await got
    assert any_loop.remove_reader(pipe[0]) is True


async def test_thousands_of_ready_descriptors_are_each_called_once_a_turn(any_loop, pipe):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 3000), hard))
    calls = []
    copies = [os.dup(pipe[1].fileno()) for _ in range(2500)]
    for fd in copies:
        any_loop.add_writer(fd, calls.append, fd)
    await turns(4)
    for fd in copies:
        any_loop.remove_writer(fd)
        os.close(fd)
    assert sorted(calls) == sorted(copies * 3)
    got = any_loop.create_future()
    any_loop.add_reader(pipe[0], got.set_result, None)
    pipe[1].write(b"x")
    await got
    any_loop.remove_reader(pipe[0])


async def test_a_transports_descriptor_is_refused(any_loop):
    transport, protocol, peer = await connect()
    sock = transport.get_extra_info("socket")
    for call in any_loop.add_reader, any_loop.add_writer:
        with pytest.raises(RuntimeError, match="is used by transport"):
            call(sock.fileno(), int)
    with pytest.raises(RuntimeError, match="is used by transport"):
        await any_loop.sock_recv(transport._sock, 1)
    peer.close()
    await protocol.lost


async def test_a_large_send_arrives_whole(any_loop, pair):
    data = os.urandom(5_000_000)
    reading = asyncio.create_task(read_to_end(pair[1]))
    await any_loop.sock_sendall(pair[0], data)
    await any_loop.sock_sendall(pair[0], bytearray(b"!"))
    await any_loop.sock_sendall(pair[0], b"")
    pair[0].close()
    assert await reading == data + b"!"


async def test_receiving_with_any_size_or_buffer(any_loop, pair):
    ours, peer = pair
    any_loop.call_soon(peer.send, b"abcdef")
    assert await any_loop.sock_recv(ours, 2) == b"ab"
    assert await any_loop.sock_recv(ours, 0) == b""
    buffer = bytearray(3)
    assert await any_loop.sock_recv_into(ours, memoryview(buffer)[1:]) == 2
    assert buffer == b"\0cd"
    assert await any_loop.sock_recv(ours, 1 << 20) == b"ef"
    with pytest.raises(ValueError, match="negative"):
        await any_loop.sock_recv(ours, -1)
    with pytest.raises(TypeError):
        await any_loop.sock_recv_into(ours, b"read-only")
    with pytest.raises(TypeError, match="bytes-like"):
        await any_loop.sock_sendall(ours, "text")


async def test_socket_errors_come_out_of_the_call(any_loop, pair):
    ours, peer = pair
    any_loop.call_soon(reset, peer)
    with pytest.raises(ConnectionResetError):
        await any_loop.sock_recv(ours, 1)
    with pytest.raises(BrokenPipeError):
        await any_loop.sock_sendall(ours, b"x")
    ours.close()
    with pytest.raises(OSError) as caught:
        await any_loop.sock_recv(ours, 1)
    assert caught.value.errno == errno.EBADF


async def test_a_socket_class_of_ones_own_has_its_methods_called(any_loop, pair):
    class Shouting(socket.socket):
        def recv(self, size):
            return super().recv(size).upper()

    with Shouting(fileno=pair[0].detach()) as ours:
        ours.setblocking(False)
        pair[1].send(b"a")
        assert await any_loop.sock_recv(ours, 9) == b"A"
        reader, writer = await asyncio.open_connection(sock=ours)
        pair[1].send(b"b")
        assert await reader.read(9) == b"B"
        writer.close()
        await writer.wait_closed()


async def test_a_new_socket_with_the_number_of_one_just_read_works(any_loop):
    for close in socket.socket.close, lambda sock: os.close(sock.detach()), socket.socket.close:
        ours, peer = socket.socketpair()
        ours.setblocking(False)
        any_loop.call_soon(peer.send, b"x")
        assert await any_loop.sock_recv(ours, 1) == b"x"
        close(ours)
        assert ours.fileno() == -1
        peer.close()


@pytest.mark.parametrize("through_file", [False, True])
async def test_a_socket_closed_after_a_read_leaves_the_poller(any_loop, pair, through_file):
    """Else a copy of it, as a forked child has, would keep the loop spinning."""
    ours, peer = pair
    with ours.dup():
        any_loop.call_soon(peer.send, b"left unread")
        await any_loop.sock_recv(ours, 1)
        if through_file:
            ours.makefile().close()
        ours.close()
        started = time.thread_time()
        await asyncio.sleep(0.1)
        assert time.thread_time() - started < 0.02


async def test_unread_data_does_not_keep_the_loop_busy(any_loop, pair):
    any_loop.call_soon(pair[1].send, b"left unread")
    await any_loop.sock_recv(pair[0], 1)
    started = time.thread_time()
    await asyncio.sleep(0.1)
    assert time.thread_time() - started < 0.02 and type(pair[0]) is socket.socket


def test_a_socket_is_as_it_was_after_the_run(any_loop, pair):
    async def read_and_stop():
        await any_loop.sock_recv(pair[0], 1)
        any_loop.stop()

    task = any_loop.create_task(read_and_stop())
    any_loop.call_soon(pair[1].send, b"x")
    any_loop.run_forever()
    assert task.done() and type(pair[0]) is socket.socket
