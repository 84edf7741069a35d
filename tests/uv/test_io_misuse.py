"""Calls in a random order, inside callbacks too: each works or raises, and each request ends.

Run as a program: test_io_misuse.py LIBUV FIRST_SEED COUNT
"""

import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import warnings

from pylibuv import uv

FAMILIES = [uv.TCP, uv.TCP, uv.Pipe, lambda loop: uv.Pipe(loop, ipc=True), uv.UDP]
WATCHERS = [uv.Signal, uv.FSEvent, uv.FSPoll]
REFUSALS = (OSError, RuntimeError, TypeError, ValueError)


def abuse(libuv, seed, folder):
    chance, loop, unanswered, budget = random.Random(seed), uv.Loop(libuv), set(), [150]
    loop.exception_handler = lambda error: isinstance(error, OSError) or sys.exit(repr(error))
    handles = [make(loop) for make in FAMILIES * 2 + WATCHERS]
    tcp, udp = socket.create_server(("127.0.0.1", 0)), socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    sockets = [tcp, udp, socket.create_connection(tcp.getsockname()), *socket.socketpair()]
    keyboard, terminal = os.openpty()
    pipe = os.pipe()
    handles.append(uv.TTY(loop, terminal))
    paths = [f"{folder}/{seed}-{name}" for name in "ab"]

    def react(*_):
        for _ in range(chance.randint(0, 3)):
            step()

    def request(start):
        token = object()
        start(lambda *_: (unanswered.remove(token), react()))
        unanswered.add(token)

    def target(handle):
        if isinstance(handle, uv.Pipe):
            return chance.choice(paths)
        return (udp if isinstance(handle, uv.UDP) else tcp).getsockname()

    def data():
        return chance.choice([b"", b"x", bytes(300_000), [b"a", b"", bytearray(2)]])

    def bind(handle):
        handle.bind(target(handle) if isinstance(handle, uv.Pipe) else ("127.0.0.1", 0))

    def bound(handle):
        """libuv would bind an unbound one to every interface."""
        if isinstance(handle, (uv.TCP, uv.UDP)):
            try:
                assert handle.getsockname()[1]
            except (OSError, AssertionError):
                bind(handle)
        return handle

    calls = {
        "open": lambda h: h.open(chance.choice([*sockets, *pipe, keyboard])),
        "bind": bind,
        "listen": lambda h: bound(h).listen(react),
        "accept": lambda h: h.accept(chance.choice([*handles, None])),
        "connect": lambda h: request(lambda done: h.connect(target(h), done)),
        "read_start": lambda h: h.read_start(react),
        "recv_start": lambda h: bound(h).recv_start(react),
        "write": lambda h: request(
            lambda done: h.write(data(), done, send_handle=chance.choice([None] * 20 + handles))
        ),
        "try_write": lambda h: (h.try_write(data()), h.write(data())),
        "send": lambda h: request(lambda done: bound(h).send(data(), target(h), done)),
        "shutdown": lambda h: request(h.shutdown),
        "start": lambda h: h.start(
            react, *{uv.Signal: [signal.SIGWINCH], uv.FSEvent: [folder]}.get(type(h), [folder, 1])
        ),
        "signum": lambda h: signal.raise_signal(signal.SIGWINCH),
        "stop": lambda h: h.stop(),
        "fileno": lambda h: h.fileno(),
        "close": lambda h: chance.random() < 0.3 and request(h.close),
        "close_reset": lambda h: chance.random() < 0.3 and request(h.close_reset),
        "unref": lambda h: (h.unref(), handles.append(chance.choice(FAMILIES)(loop))),
    }

    def step():
        budget[0] -= 1
        handle = chance.choice(handles)
        name = chance.choice([name for name in calls if hasattr(type(handle), name)])
        try:
            if budget[0] > 0:
                calls[name](handle)
        except REFUSALS:
            pass

    while budget[0] > 0:
        react()
        loop.run(uv.RunMode.NOWAIT)
    loop.close()
    assert not unanswered, seed
    for each in sockets:
        each.close()
    for fd in keyboard, terminal, *pipe:
        os.close(fd)


def test_random_calls_crash_nothing_hang_nothing_and_leak_no_descriptor(libuv):
    command = [sys.executable, __file__, libuv, "0", "150"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ResourceWarning)
    libuv, first, count = sys.argv[1], *map(int, sys.argv[2:])
    uv.Loop(libuv).close()
    before = len(os.listdir("/dev/fd"))
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(first, first + count):
            print(seed, flush=True)
            abuse(libuv, seed, scratch)
            assert len(os.listdir("/dev/fd")) == before, seed
