"""The thread that sends held bytes, raced by closes, forks and exits. CI adds ThreadSanitizer."""

import os
import socket
from pathlib import Path

import pytest

from support.child import output_of, run_python

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), ""])}
ENVIRONMENT["PYTHONPATH"] += os.environ.get("PYTHONPATH", "")
PRELUDE = """
import asyncio, ctypes, os, random, socket, sys, threading, time, warnings
from os import _exit, execv
import pylibuv
from support.holding import KINDS, link_of
warnings.simplefilter("error", DeprecationWarning)
"""


def lines_of(source):
    return output_of(PRELUDE + source, env=ENVIRONMENT)


@pytest.mark.parametrize(
    "ending",
    [
        "os._exit(0)",
        "_exit(status=0)",
        "execv('/bin/true', ['true'])",
        "os.execlpe('true', 'true', os.environ)",
        "ctypes.PyDLL(None).exit(0)",
        "sys.exit(0)",
        "_exit(0) if os.fork() else time.sleep(0.02) or _exit(0)",
    ],
)
def test_all_arrives_once_however_the_process_ends(ending):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"""
async def main():
    _, writer = await asyncio.open_connection(*{listener.getsockname()})
    for _ in range(200):
        writer.write(b"x")
    {ending}
pylibuv.run(main())
"""
        done = run_python(PRELUDE + source, env=ENVIRONMENT)
        assert done.returncode == 0, done.stderr
        with listener.accept()[0] as peer:
            assert peer.recv(999, socket.MSG_WAITALL) == b"x" * 200


def test_the_ways_out_of_a_process_are_otherwise_unchanged():
    assert lines_of("""
async def main():
    link = await link_of("tcp")
    link.hold()
    link.close()
before = repr(os._exit), os.execve.__doc__, os.execve in os.supports_fd
pylibuv.run(main())
print(before == (repr(os._exit), os.execve.__doc__, os.execve in os.supports_fd))
for call in lambda: os._exit("text"), lambda: os.execv("/no/such/file", ["x"]):
    try:
        call()
    except Exception as error:
        print(type(error).__name__)
""") == ["True", "TypeError", "FileNotFoundError"]


def test_a_fork_finds_no_thread_and_sends_nothing_twice():
    assert lines_of("""
async def main():
    links = [await link_of(kind) for kind in KINDS]
    links[0].wait_for(len(links[0].hold()))
    threads = len(os.listdir("/proc/self/task")) - 1
    for round in range(40):
        for link in links:
            link.hold()
        time.sleep(round % 8 / 1000)
        child = os.fork()
        if child == 0:
            _exit(0)
        assert len(os.listdir("/proc/self/task")) <= threads
        assert [link.arrived() for link in links] == [b"held"] * len(links)
        os.waitpid(child, 0)
        await asyncio.sleep(0)
        assert not any(link.arrived() for link in links)
    for link in links:
        link.close()
    print("done")
pylibuv.run(main())
""") == ["done"]


def test_a_descriptor_that_is_used_again_gets_nothing_from_the_sender_thread():
    assert lines_of("""
async def serve(seed):
    chance = random.Random(seed)
    for round in range(60):
        link = await link_of(chance.choice(KINDS))
        link.hold()
        time.sleep(chance.uniform(0.003, 0.006))  # about when the sender thread wakes
        link.transport.write(b" and more")
        if link.sock is not None and round % 2:
            socket.socket.__base__.close(link.sock)
        else:
            link.transport.abort()
            await link.protocol.lost
        strangers = [sock for _ in range(3) for sock in socket.socketpair()]
        assert link.wait_for(13) == b"held and more"
        for sock in strangers:
            with sock:
                sock.setblocking(False)
                try:
                    assert sock.recv(99) == b""
                except BlockingIOError:
                    pass
        link.close()
    done.append(seed)

done = []
threads = [threading.Thread(target=pylibuv.run, args=[serve(seed)]) for seed in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sorted(done))
""") == ["[0, 1, 2]"]


@pytest.mark.parametrize("ending", ["_exit(0)", "pass"])
def test_other_threads_may_fork_and_exit_while_loops_hold(ending):
    assert lines_of(f"""
async def write_for_ever(kind):
    link = await link_of(kind)
    started.release()
    while True:
        for number in range(20):
            link.transport.write(bytes([number]))
        time.sleep(random.choice([0, 0, 0.005]))
        await asyncio.sleep(0)
        assert link.wait_for(20) == bytes(range(20))

warnings.simplefilter("ignore")
started = threading.Semaphore(0)
for kind in "tcp", "tls":
    threading.Thread(target=pylibuv.run, args=[write_for_ever(kind)], daemon=True).start()
    started.acquire()
for _ in range(30):
    time.sleep(0.003)
    child = os.fork()
    if child == 0:
        _exit(0)
    assert os.waitpid(child, 0)[1] == 0
print("done", flush=True)
{ending}
""") == ["done"]


def test_the_sender_thread_ends_with_the_last_loop():
    assert lines_of("""
async def main():
    link = await link_of("tcp")
    link.hold()
    link.close()
    return len(os.listdir("/proc/self/task"))
print(pylibuv.run(main()) - len(os.listdir("/proc/self/task")))
""") == ["1"]
