"""Blocking clients that run in another process, so that they cost the measured loop nothing."""

import contextlib
import random
import socket
import ssl
import struct
import subprocess
import sys
import time

STAMP = struct.Struct("d")


@contextlib.contextmanager
def running(peer, server, count):
    """Run `peer` against an asyncio server. Its connections stay open until the block ends."""
    port = server.sockets[0].getsockname()[1]
    command = [sys.executable, __file__, peer.__name__, str(port), str(count)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        try:
            yield
        finally:
            process.kill()


def _connect(port):
    sock = socket.create_connection(("127.0.0.1", port))
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Close with a reset, so that thousands of ports do not linger into the next measurement.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return sock


def hold_connections(port, count):
    for _ in range(count):
        sock = _connect(port)
        sock.sendall(b"x" * 1024)
        sock.recv(1024, socket.MSG_WAITALL)
        yield sock


def hold_tls(port, count):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    for _ in range(count):
        sock = context.wrap_socket(_connect(port))
        sock.sendall(b"x" * 1024)
        sock.recv(1024)
        yield sock


def send_stamps(port, count):
    sock = _connect(port)
    for _ in range(count):
        time.sleep(random.uniform(0.0002, 0.0008))
        sock.sendall(STAMP.pack(time.monotonic()))
    yield sock


if __name__ == "__main__":
    name, *numbers = sys.argv[1:]
    held = list(globals()[name](*map(int, numbers)))
    sys.stdin.read()
