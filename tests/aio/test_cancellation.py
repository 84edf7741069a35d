"""A call that is cancelled after any number of turns leaves nothing open, paused or hanging."""

import asyncio
import contextlib
import errno
import gc
import io
import itertools
import os
import socket
import tempfile
import threading

import pytest

from support.connections import (
    Recorder,
    connect,
    connect_tls,
    read_to_end,
    tcp_pair,
    tls_context,
    turns,
    until,
)
from support.system import IS_WINDOWS, open_descriptors

CLOSED = errno.ENOTSOCK if IS_WINDOWS else errno.EBADF  # what a closed socket's own calls raise


@pytest.fixture(autouse=True)
def no_garbage_of_other_tests():
    gc.collect()


async def cancelled_after(count, coroutine):
    """The task, which has ended one way or the other."""
    task = asyncio.ensure_future(coroutine)
    await turns(count)
    task.cancel()
    await asyncio.wait([task])
    return task


async def at_each_point(attempt):
    """`attempt(count)` returns its task. Goes on until one is too late to be cancelled."""
    before = open_descriptors()
    for count in itertools.count(1):
        task = await attempt(count)
        await until(lambda: len(open_descriptors()) <= len(before))
        if not task.cancelled():
            assert count > 1 and task.exception() is None
            return


@pytest.mark.parametrize("kind", ["tcp", "by name", "unix", "tls"])
async def test_connecting(our_loop, kind):
    async def attempt(count):
        if kind == "unix":
            connecting = our_loop.create_unix_connection(Recorder, address)
        elif kind == "by name":
            connecting = our_loop.create_connection(Recorder, "localhost", address[1])
        else:
            context = tls_context(False) if kind == "tls" else None
            connecting = our_loop.create_connection(Recorder, *address, ssl=context)
        task = await cancelled_after(count, connecting)
        if not task.cancelled():
            task.result()[0].close()
        return task

    with tempfile.TemporaryDirectory() as folder:
        if kind == "unix":
            server = await our_loop.create_unix_server(Recorder, f"{folder}/s")
        else:
            context = tls_context(True) if kind == "tls" else None
            server = await our_loop.create_server(Recorder, "127.0.0.1", ssl=context)
        address = server.sockets[0].getsockname()
        await at_each_point(attempt)
        server.close()


async def test_a_connect_that_gets_no_answer(our_loop):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full:
        with socket.create_connection(full.getsockname()):
            before = open_descriptors()
            task = await cancelled_after(
                9, our_loop.create_connection(Recorder, *full.getsockname())
            )
            assert task.cancelled() and open_descriptors() == before


@pytest.mark.parametrize("server_side", [False, True])
async def test_start_tls(our_loop, server_side):
    async def attempt(count):
        ours, peer = tcp_pair()
        transport, protocol = await our_loop.create_connection(Recorder, sock=ours)
        peer_transport, peer_protocol = await our_loop.create_connection(Recorder, sock=peer)
        far_end = our_loop.create_task(
            our_loop.start_tls(
                peer_transport, peer_protocol, tls_context(not server_side),
                server_side=not server_side,
            )
        )  # fmt: skip
        task = await cancelled_after(
            count,
            our_loop.start_tls(
                transport, protocol, tls_context(server_side), server_side=server_side
            ),
        )
        if not task.cancelled():
            task.result().close()
        await asyncio.gather(protocol.lost, peer_protocol.lost, far_end, return_exceptions=True)
        return task

    await at_each_point(attempt)


@pytest.mark.parametrize("call", ["sock_accept", "sock_recv", "sock_recv_into", "sock_recvfrom"])
async def test_a_cancelled_call_has_taken_nothing_from_its_socket(our_loop, call):
    async def attempt(count):
        with contextlib.ExitStack() as sockets:
            if call == "sock_accept":
                ours = sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
                ours.setblocking(False)
                our_loop.call_soon(
                    our_loop.call_soon,
                    lambda: sockets.enter_context(socket.create_connection(ours.getsockname())),
                )
            else:
                ours, peer = map(sockets.enter_context, tcp_pair())
                our_loop.call_soon(our_loop.call_soon, peer.send, b"x")
            arguments = {"sock_accept": [], "sock_recv_into": [bytearray(1)]}.get(call, [1])
            task = await cancelled_after(count, getattr(our_loop, call)(ours, *arguments))
            await turns(2)
            result = await (getattr(our_loop, call)(ours, *arguments) if task.cancelled() else task)
            if call == "sock_accept":
                result[0].close()
            return task

    await at_each_point(attempt)


@pytest.mark.parametrize("way", ["by the system", "by reading", "tls"])
@pytest.mark.parametrize("backlog", [0, 8 << 20])
async def test_sendfile_leaves_the_transport_as_it_was(our_loop, way, backlog):
    content = os.urandom(1 << 20) * 8
    with io.BytesIO() if way == "by reading" else tempfile.TemporaryFile() as file:
        file.write(content)
        file.flush()
        for count in 1, 2, 3, 5, 9, 40:
            if way == "tls":
                ours, theirs = await connect_tls()
            else:
                _, ours, peer = await connect()
                _, theirs = await our_loop.create_connection(Recorder, sock=peer)
            theirs.transport.pause_reading()
            ours.transport.write(bytes(backlog))
            task = await cancelled_after(count, our_loop.sendfile(ours.transport, file))
            assert task.cancelled() and ours.transport.is_reading()
            assert ours.transport.get_protocol() is ours
            ours.transport.write(b"end")
            ours.transport.close()
            theirs.transport.resume_reading()
            await asyncio.gather(ours.lost, theirs.lost)
            middle = theirs.data[backlog:-3]
            assert theirs.data.endswith(b"end") and content.startswith(middle)
            flow = [call for call in ours.calls if call in ("pause", "resume")]
            assert flow == ["pause", "resume"] * (len(flow) // 2)


@pytest.mark.parametrize("ending", ["close", "abort"])
@pytest.mark.parametrize("way", ["by the system", "by reading"])
async def test_closing_the_transport_ends_sendfile(our_loop, way, ending):
    with io.BytesIO() if way == "by reading" else tempfile.TemporaryFile() as file:
        file.write(bytes(32 << 20))
        transport, protocol, peer = await connect()
        sending = our_loop.create_task(our_loop.sendfile(transport, file))
        await our_loop.sock_recv(peer, 1)
        getattr(transport, ending)()
        assert len(await read_to_end(peer)) < 32 << 20
        with pytest.raises(ConnectionError):
            await sending


async def test_spawning(our_loop):
    class Child(asyncio.SubprocessProtocol):
        def connection_made(self, transport):
            pids.append(transport.get_pid())

    async def attempt(count):
        task = await cancelled_after(count, our_loop.subprocess_exec(Child, "sleep", "1000"))
        if not task.cancelled():
            task.result()[0].close()
        return task

    pids = []
    await at_each_point(attempt)
    for pid in pids:
        await until(lambda pid=pid: not os.path.exists(f"/proc/{pid}"))  # a zombie is still there
        with pytest.raises(ChildProcessError):
            os.waitpid(pid, os.WNOHANG)


class OwnSocket(socket.socket):
    pass


@pytest.mark.parametrize("closing", ["close", "detach", "in a thread", "own class"])
@pytest.mark.parametrize("call", ["sock_recv", "sock_sendall", "sock_accept", "sock_sendfile"])
async def test_closing_a_socket_ends_the_call_that_waits_on_it(our_loop, call, closing):
    ours, peer = tcp_pair()
    if call == "sock_accept":
        ours.close()
        ours = socket.create_server(("127.0.0.1", 0))
    if closing == "own class":
        ours = OwnSocket(fileno=ours.detach())
    ours.setblocking(False)
    kind, close = type(ours), ours.close
    with peer, tempfile.TemporaryFile() as file:
        file.truncate(64 << 20)
        arguments = {"sock_recv": [1], "sock_sendall": [bytes(32 << 20)], "sock_sendfile": [file]}
        task = our_loop.create_task(getattr(our_loop, call)(ours, *arguments.get(call, [])))
        await turns()
        assert ours.__class__ is kind and not task.done()
        if closing == "in a thread":
            threading.Thread(target=close).start()
        else:
            socket.close(ours.detach()) if closing == "detach" else close()
        with pytest.raises(OSError) as caught:
            await task
    assert caught.value.errno == CLOSED and type(ours) is kind


async def test_a_wait_ends_although_the_closing_thread_is_slow(our_loop):
    class SlowToClose(socket.socket):
        def _real_close(self):
            may_finish.wait()
            super()._real_close()

    may_finish = threading.Event()
    ours, peer = tcp_pair()
    ours = SlowToClose(fileno=ours.detach())
    ours.setblocking(False)
    task = our_loop.create_task(our_loop.sock_recv(ours, 1))
    await turns()
    closer = threading.Thread(target=ours.close)
    closer.start()
    try:
        with peer, pytest.raises(OSError) as caught:
            await task
        assert caught.value.errno == CLOSED
    finally:
        may_finish.set()
        closer.join()


async def test_a_socket_class_may_have_a_closed_of_its_own(our_loop):
    class Flagged(socket.socket):
        _closed = False

    ours, peer = tcp_pair()
    with Flagged(fileno=ours.detach()) as ours, peer:
        ours.setblocking(False)
        task = our_loop.create_task(our_loop.sock_recv(ours, 1))
        await turns()
        peer.send(b"x")
        assert await task == b"x"
