"""A TCP proxy on the thin binding, with back-pressure and half-close.

Run: python examples/proxy.py TARGET_PORT
It prints the loopback port on which it listens, and stops at Ctrl-C or SIGTERM.
"""

import signal
import sys

from pylibuv import uv

HOST = "127.0.0.1"
MOST_QUEUED = 256 * 1024


def close(*handles):
    for handle in handles:
        if not handle.closed:
            handle.close()


def forward(source, sink):
    """Copy one direction. `sink.data` marks that it is done."""
    paused = False

    def on_read(source, data, error):
        nonlocal paused
        if error or not sink.writable:
            close(source, sink)
        elif not data:
            sink.shutdown(on_shutdown)
        else:
            sink.write(data, on_written)
            if sink.write_queue_size > MOST_QUEUED:
                paused = True
                source.read_stop()

    def on_written(sink, error):
        nonlocal paused
        if error or not source.readable:
            close(source, sink)
        elif paused and sink.write_queue_size == 0:
            paused = False
            source.read_start(on_read)

    def on_shutdown(sink, error):
        sink.data = "done"
        if error or source.data == "done":
            close(source, sink)

    source.read_start(on_read)


def on_connection(server, error):
    def on_connect(target, error):
        if error:
            close(client, target)
        else:
            forward(client, target)
            forward(target, client)

    if not error:
        client = uv.TCP(server.loop)
        server.accept(client)
        uv.TCP(server.loop).connect((HOST, target_port), on_connect)


if len(sys.argv) != 2 or not sys.argv[1].isdecimal():
    sys.exit(__doc__)
target_port = int(sys.argv[1])
with uv.Loop() as loop:
    for number in signal.SIGINT, signal.SIGTERM:
        uv.Signal(loop).start(lambda handle, number: loop.walk(close), number)
    listener = uv.TCP(loop)
    listener.bind((HOST, 0))
    listener.listen(on_connection)
    print(listener.getsockname()[1], flush=True)
    loop.run()
