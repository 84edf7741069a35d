"""What asyncio programs need on Windows. asyncio's own loops each lack some of it."""

import asyncio
import os
import socket
import subprocess
import sys

import pytest

import pylibuv
from support.child import output_of
from support.connections import Recorder, until
from support.system import pipe_name, pressing

PIPE = subprocess.PIPE


@pytest.fixture
def run(libuv):
    return lambda main: pylibuv.run(main, loop_factory=lambda: pylibuv.Loop(libuv))


def python(source, **options):
    return asyncio.create_subprocess_exec(sys.executable, "-S", "-c", source, **options)


def test_add_reader_and_a_subprocess_work_on_one_loop(run):
    async def main():
        loop, heard = asyncio.get_running_loop(), []
        ours, theirs = socket.socketpair()
        with ours, theirs:
            loop.add_reader(ours, lambda: heard.append(ours.recv(9)))  # it blocks on a false alarm
            child = await python("print(input())", stdin=PIPE, stdout=PIPE)
            theirs.send(b"x")
            output, _ = await child.communicate(b"typed\n")
            loop.remove_reader(ours)
            return heard, output, child.returncode

    assert run(main()) == ([b"x"], b"typed\r\n", 0)


def test_megabytes_go_through_a_child_under_flow_control(run):
    data = os.urandom(3 << 20)
    source = "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"

    async def main():
        child = await python(source, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        return await child.communicate(data)

    assert run(main()) == (data, b"")


def test_a_child_that_does_not_read_or_end_is_killed(run):
    async def main():
        child = await python("import time; time.sleep(600)", stdin=PIPE, stdout=PIPE)
        talking = asyncio.ensure_future(child.communicate(bytes(1 << 20)))
        await until(child.stdin.transport.get_write_buffer_size)
        child.kill()
        return await talking, child.returncode

    assert run(main()) == ((b"", None), 1)


def test_a_shell_command(run):
    async def main():
        child = await asyncio.create_subprocess_shell("echo hi& exit 5", stdout=PIPE)
        return await child.stdout.read(), await child.wait()

    assert run(main()) == (b"hi\r\n", 5)


@pytest.mark.parametrize("client_loop", [pylibuv.Loop, asyncio.ProactorEventLoop])
def test_named_pipes_as_on_the_proactor_loop(run, tmp_path, client_loop):
    name = pipe_name(tmp_path)

    class Upper(Recorder):
        def data_received(self, data):
            self.transport.write(data.upper())
            self.transport.close()

    async def ask(text):
        transport, client = await asyncio.get_running_loop().create_pipe_connection(Recorder, name)
        transport.write(text)
        await client.lost
        return client.data

    def ask_all():
        with asyncio.Runner(loop_factory=client_loop) as runner:
            return [runner.run(ask(b"client %d" % number)) for number in range(6)]

    async def main():
        [server] = await asyncio.get_running_loop().start_serving_pipe(Upper, name)
        answers = await asyncio.to_thread(ask_all)
        server.close()
        return answers

    assert run(main()) == [b"CLIENT %d" % number for number in range(6)]
    with pytest.raises(FileNotFoundError):
        run(ask(b""))


def test_the_wait_for_a_busy_pipe_ends_with_the_pipe_or_when_it_is_cancelled(run, tmp_path):
    name = pipe_name(tmp_path) + "-\N{GREEK SMALL LETTER PI}"

    async def main():
        loop = asyncio.get_running_loop()
        [server] = await loop.start_serving_pipe(Recorder, name)
        transport, client = await loop.create_pipe_connection(Recorder, name)
        await asyncio.sleep(0.05)
        server.close()  # the name lives on in the connection, with no room for another
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(loop.create_pipe_connection(Recorder, name), 0.05)
        loop.call_later(0.05, transport.close)
        with pytest.raises(FileNotFoundError):
            await loop.create_pipe_connection(Recorder, name)
        await client.lost

    run(main())


def test_the_ends_of_an_anonymous_pipe(run):
    async def main():
        loop, (reading, writing) = asyncio.get_running_loop(), os.pipe()
        reader, receiver = await loop.connect_read_pipe(Recorder, open(reading, "rb", 0))
        writer, sender = await loop.connect_write_pipe(Recorder, open(writing, "wb", 0))
        reader.pause_reading()
        writer.write(bytes(300_000))
        assert sender.calls == ["made", "pause"]
        reader.resume_reading()
        writer.write_eof()
        await asyncio.gather(sender.lost, receiver.lost)
        return len(receiver.data), receiver.calls, sender.calls

    assert run(main()) == (300_000, ["made", "eof", "lost"], ["made", "pause", "resume", "lost"])


def press(key, source):
    """The key is pressed, in a console of the program's own, once `main` waits."""
    return output_of(
        f"""
import asyncio, ctypes, os, signal, pylibuv
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # our parent may ignore Ctrl-C
def press_soon():
    asyncio.get_running_loop().call_later(0.01, lambda: {pressing(key)})
{source}
""",
        creationflags=subprocess.CREATE_NO_WINDOW,
    )


def test_ctrl_c_cancels_the_main_task_of_an_idle_loop():
    source = """
async def main():
    press_soon()
    try:
        await asyncio.Event().wait()
    finally:
        print("cancelled")
try:
    pylibuv.run(main())
except KeyboardInterrupt:
    print("interrupted")
"""
    assert press("C", source) == ["cancelled", "interrupted"]


@pytest.mark.parametrize(("key", "name"), [("C", "SIGINT"), ("BREAK", "SIGBREAK")])
def test_a_signal_handler_hears_the_consoles_keys(key, name):
    source = f"""
async def main():
    heard = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.{name}, heard.set)
    press_soon()
    print(await heard.wait())
pylibuv.run(main())
print(signal.getsignal(signal.{name}) in (signal.SIG_DFL, signal.default_int_handler))
"""
    assert press(key, source) == ["True", "True"]
