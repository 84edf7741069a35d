"""Setting up connected streams, and waiting for what they deliver."""

import socket

from pylibuv import uv
from support.handles import owned
from support.system import IS_WINDOWS, two_way_pipe

LOOPBACK = ("127.0.0.1", 0)


def run_until(loop, condition):
    while not condition():
        assert loop.run(uv.RunMode.ONCE) or condition(), "the loop ran dry first"


def recorder(log):
    """A callback that appends its arguments, less the handle, to `log`."""
    return lambda handle, *rest: log.append(rest[0] if len(rest) == 1 else rest)


def outcome(function, loop, *args, **options):
    """Run one pool request, and return its result or raise its error."""
    ends = []
    function(loop, *args, lambda *end: ends.append(end), **options)
    run_until(loop, lambda: ends)
    [(result, error)] = ends
    if error is not None:
        assert result is None
        raise error
    return result


def tcp_and_socket(loop):
    """A connected `uv.TCP`, and a blocking socket at the other end."""
    with socket.create_server(LOOPBACK) as server:
        tcp, errors = owned(uv.TCP(loop)), []
        tcp.connect(server.getsockname(), recorder(errors))
        run_until(loop, lambda: errors)
        assert errors == [None]
        return tcp, server.accept()[0]


def pipe_pair(loop, ipc=False):
    """A named pipe cannot be shut down one way, so on Windows a plain pair is of TCP handles."""
    if IS_WINDOWS and not ipc:
        tcp, end = tcp_and_socket(loop)
        with end:
            (other := owned(uv.TCP(loop))).open(end)
        return tcp, other
    pipes = owned(uv.Pipe(loop, ipc)), owned(uv.Pipe(loop, ipc))
    for pipe, end in zip(pipes, two_way_pipe(), strict=True):
        with end:
            pipe.open(end)
    return pipes


def read_to_end(loop, stream):
    reads = []
    stream.read_start(recorder(reads))
    run_until(loop, lambda: reads and not reads[-1][0])
    assert {error for _, error in reads} == {None}
    return b"".join(data for data, _ in reads)
