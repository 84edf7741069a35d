"""The calls of the thin API that the state machine makes, each with arguments that make sense.

An entry takes the machine, a number to choose by and a callback. Every address is that of one of
the machine's own handles, and every path lies in its own folder.
"""

import os
import signal
import socket

from pylibuv import uv
from support.system import IS_WINDOWS

LOOPBACK = ("127.0.0.1", 0)
PAYLOADS = [b"", b"x", bytearray(100), [b"a", b"", b"b"], memoryview(b"abcd")[::2], bytes(300_000)]
KILL = 9
PIPES = rf"\\.\pipe\pylibuv-{os.getpid()}-" if IS_WINDOWS else ""
if IS_WINDOWS:
    SIGNALS = [signal.SIGBREAK, signal.SIGTERM, 99]
else:
    SIGNALS = [
        signal.SIGWINCH,
        signal.SIGURG,
        signal.SIGKILL,
    ]  # the first two do no harm


def nothing(machine, n, callback):
    return []


def just_callback(machine, n, callback):
    return [callback]


def flag(machine, n, callback):
    return [n % 2]


def own_file(machine, n, callback):
    return [machine.file(n)]


def payload(n):
    return PAYLOADS[n % len(PAYLOADS)]


# The arguments that follow the loop.
CONSTRUCTORS = {
    uv.Timer: nothing,
    uv.Idle: nothing,
    uv.Prepare: nothing,
    uv.Check: nothing,
    uv.Async: just_callback,
    uv.Poll: own_file,
    uv.TCP: lambda m, n, cb: [socket.AF_INET * (n % 2)],
    uv.Pipe: flag,
    uv.TTY: lambda m, n, cb: [m.terminal() if n % 2 else m.file(n)],
    uv.UDP: lambda m, n, cb: [socket.AF_INET * (n % 2)],
    uv.Signal: nothing,
    uv.FSEvent: nothing,
    uv.FSPoll: nothing,
}

METHODS = {
    uv.Handle: {"ref": nothing, "unref": nothing, "has_ref": nothing, "stop": nothing},
    uv.Timer: {"start": lambda m, n, cb: [cb, [0, 1, 10**9][n % 3], n % 2], "again": nothing},
    uv.Idle: {"start": just_callback},
    uv.Prepare: {"start": just_callback},
    uv.Check: {"start": just_callback},
    uv.Async: {"send": nothing},
    uv.Poll: {"start": lambda m, n, cb: [n % 16, cb], "fileno": nothing},
    uv.IOHandle: {"fileno": nothing},
    uv.Stream: {
        "listen": lambda m, n, cb: [cb, n % 4],
        "accept": lambda m, n, cb: [m.handle(n, uv.IOHandle) if n % 3 else None],
        "read_start": just_callback,
        "read_stop": nothing,
        "write": lambda m, n, cb: [payload(n), cb],
        "try_write": lambda m, n, cb: [payload(n)],
        "shutdown": just_callback,
    },
    uv.TCP: {
        "open": own_file,
        "bind": lambda m, n, cb: [LOOPBACK],
        "connect": lambda m, n, cb: [m.address(n, uv.TCP), cb],
        "getpeername": nothing,
        "nodelay": flag,
        "keepalive": lambda m, n, cb: [n % 2, n],
        "close_reset": just_callback,
    },
    uv.Pipe: {
        "open": own_file,
        "bind": lambda m, n, cb: [f"{PIPES}socket{n % 2}"],
        "connect": lambda m, n, cb: [f"{PIPES}socket{n % 2}", cb],
        "getsockname": nothing,
        "chmod": lambda m, n, cb: [n % 4],
    },
    uv.TTY: {"set_mode": lambda m, n, cb: [n % 3], "get_winsize": nothing},
    uv.UDP: {
        "open": own_file,
        "bind": lambda m, n, cb: [LOOPBACK],
        "connect": lambda m, n, cb: [m.address(n, uv.UDP) if n % 2 else None],
        "send": lambda m, n, cb: [payload(n), m.address(n, uv.UDP), cb],
        "try_send": lambda m, n, cb: [payload(n), m.address(n, uv.UDP)],
        "recv_start": just_callback,
        "set_ttl": lambda m, n, cb: [n],
    },
    uv.Signal: {
        "start": lambda m, n, cb: [cb, SIGNALS[n % 3]],
        "start_oneshot": lambda m, n, cb: [cb, SIGNALS[n % 3]],
    },
    uv.Process: {"kill": lambda m, n, cb: [KILL]},
    uv.FSEvent: {"start": lambda m, n, cb: [cb, [".", "data", "missing"][n % 3]]},
    uv.FSPoll: {"start": lambda m, n, cb: [cb, ["data", "missing"][n % 2], n % 3]},
}

# Those of them whose callback comes exactly once.
ONE_SHOT = {"write", "shutdown", "connect", "send", "close_reset"}

REQUESTS = {
    uv.queue_work: lambda m, n, cb: [[int, m.meddle][n % 2], cb],
    uv.fs_stat: lambda m, n, cb: [["data", "missing"][n % 2], cb],
    uv.fs_fstat: lambda m, n, cb: [m.data_fd, cb],
    uv.fs_read: lambda m, n, cb: [m.data_fd, [n, bytearray(n), [bytearray(1)] * n][n % 3], cb, n],
    uv.fs_write: lambda m, n, cb: [m.data_fd, payload(n), cb, n],
    uv.fs_ftruncate: lambda m, n, cb: [m.data_fd, n, cb],
    uv.fs_scandir: lambda m, n, cb: [".", cb],
    uv.fs_mkdir: lambda m, n, cb: ["folder", cb],
    uv.fs_rmdir: lambda m, n, cb: ["folder", cb],
    uv.fs_symlink: lambda m, n, cb: ["data", "link", cb],
    uv.fs_readlink: lambda m, n, cb: ["link", cb],
    uv.fs_realpath: lambda m, n, cb: [b"link", cb],
    uv.fs_rename: lambda m, n, cb: ["link", "moved", cb],
    uv.fs_utime: lambda m, n, cb: ["data", n, n, cb],
    uv.fs_access: lambda m, n, cb: ["data", os.R_OK, cb],
    lambda *args: uv.getaddrinfo(*args, flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV): (
        lambda m, n, cb: ["127.0.0.1", n, cb]
    ),
    lambda *args: uv.getnameinfo(*args, flags=socket.NI_NUMERICHOST | socket.NI_NUMERICSERV): (
        lambda m, n, cb: [("127.0.0.1", n), cb]
    ),
}

JUNK = [
    *(None, "text", "\ud800", "x" * 5000, b"\0", object(), [], [None], {}, ("127.0.0.1", -1)),
    *(-1, 2**31 - 1, 2**31, 2**63, 2**64, -(2**70), 0.5, float("nan"), float("inf")),
    *(uv.TCP.__new__(uv.TCP), uv.Loop.__new__(uv.Loop)),
]
