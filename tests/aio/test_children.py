"""Subprocesses and pipes."""

import asyncio
import contextvars
import errno
import os
import signal
import socket
import subprocess
import sys

import pytest

from support.connections import Recorder, turns, until
from support.system import pty

user = contextvars.ContextVar("user", default=None)


@pytest.fixture(params=["pidfd", "thread", "no pidfd_open"])
def watcher(request, monkeypatch):
    def refuse(pid):
        raise OSError(errno.ENOSYS, "an older kernel")

    if request.param == "thread":
        monkeypatch.setattr(os, "pidfd_open", refuse, raising=False)
    elif request.param == "no pidfd_open":  # as on macOS
        monkeypatch.delattr(os, "pidfd_open", raising=False)


async def test_a_child_gets_its_input_and_gives_its_output_and_status(our_loop, watcher):
    data = os.urandom(3 << 20)
    child = await asyncio.create_subprocess_shell(
        "cat; echo $NAME >&2; exit 3",
        stdin=-1,
        stdout=-1,
        stderr=-1,
        env=os.environ | {"NAME": "x"},
    )
    assert await child.communicate(data) == (data, b"x\n") and child.returncode == 3


async def test_a_child_that_is_stopped_has_not_ended(our_loop, watcher):
    child = await asyncio.create_subprocess_exec("sleep", "60")
    child.send_signal(signal.SIGSTOP)
    await asyncio.sleep(0.02)
    assert child.returncode is None
    child.kill()
    assert await child.wait() == -signal.SIGKILL


async def test_the_events_come_in_order_and_in_one_context(our_loop, watcher):
    class Child(asyncio.SubprocessProtocol):
        def connection_made(self, transport):
            user.set("child")
            events.append("made")

        def pipe_data_received(self, fd, data):
            events.append((fd, data, user.get()))

        def pipe_connection_lost(self, fd, exc):
            events.append((fd, exc, user.get()))

        def process_exited(self):
            events.append(("exited", user.get()))

        def connection_lost(self, exc):
            events.append(("lost", user.get()))

    events = []
    transport, _ = await our_loop.subprocess_exec(Child, "echo", "hi", stdin=None, stderr=None)
    await until(lambda: len(events) == 5)
    assert events[:2] == ["made", (1, b"hi\n", "child")] and events[-1] == ("lost", "child")
    assert set(events[2:4]) == {(1, None, "child"), ("exited", "child")}
    with pytest.raises(ProcessLookupError):
        transport.kill()
    transport.close()


async def test_closing_kills_and_reaps_a_child(our_loop, watcher):
    transport, _ = await our_loop.subprocess_exec(asyncio.SubprocessProtocol, "sleep", "1000")
    assert "running" in repr(transport)
    transport.close()
    await until(lambda: transport.get_returncode() is not None)
    assert transport.get_returncode() == -signal.SIGKILL
    assert transport.get_extra_info("subprocess").returncode == -signal.SIGKILL


@pytest.mark.parametrize("reaper, status", [("Popen", 4), ("os", 255)])
async def test_a_child_that_someone_else_reaps_still_ends(our_loop, watcher, reaper, status):
    child = await asyncio.create_subprocess_shell("read line; exit 4", stdin=subprocess.PIPE)
    child.stdin.write(b"\n")
    popen = child._transport.get_extra_info("subprocess")
    popen.wait() if reaper == "Popen" else os.waitpid(child.pid, 0)
    child.send_signal(0)
    assert await child.wait() == status
    await turns()


async def test_a_device_that_cannot_be_polled_is_always_ready(our_loop):
    transport, zeros = await our_loop.connect_read_pipe(Recorder, open("/dev/zero", "rb", 0))
    await until(lambda: len(zeros.data) > 1 << 20)
    transport.pause_reading()
    size = len(zeros.data)
    await turns()
    assert len(zeros.data) == size
    transport.resume_reading()
    await until(lambda: len(zeros.data) > size)
    transport.close()
    _, empty = await our_loop.connect_read_pipe(Recorder, open(os.devnull, "rb", 0))
    sink, sunk = await our_loop.connect_write_pipe(Recorder, open(os.devnull, "wb", 0))
    sink.write(bytes(1 << 20))
    sink.close()
    assert await asyncio.gather(zeros.lost, empty.lost, sunk.lost) == [None] * 3
    assert empty.calls == ["made", "eof", "lost"]


async def test_a_regular_file_is_refused(any_loop):
    with open(sys.executable, "rb") as file:
        for connect in any_loop.connect_read_pipe, any_loop.connect_write_pipe:
            with pytest.raises(ValueError, match="Pipe transport is"):
                await connect(Recorder, file)


async def test_one_terminal_serves_a_reader_and_a_writer(any_loop):
    master, terminal = pty.openpty()
    with open(master, "r+b", 0) as file:
        _, reader = await any_loop.connect_read_pipe(Recorder, file)
        transport, writer = await any_loop.connect_write_pipe(Recorder, file)
        transport.write(b"echo\n")
        await until(lambda: reader.data == b"echo\r\n")
        os.close(terminal)
        assert (await reader.lost).errno == errno.EIO
        transport.close()
        await writer.lost


async def test_a_named_pipe_that_is_open_both_ways_is_not_taken_for_closed(our_loop, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    transport, writer = await our_loop.connect_write_pipe(
        Recorder, open(tmp_path / "fifo", "r+b", 0)
    )
    transport.write(b"unread")
    await turns()
    assert not transport.is_closing()
    transport.close()
    await writer.lost


async def test_a_writer_hears_that_its_reader_has_gone(any_loop):
    ours, peer = socket.socketpair()
    _, writer = await any_loop.connect_write_pipe(Recorder, ours)
    peer.close()
    assert await writer.lost is None
