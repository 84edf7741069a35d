"""A connection on which a loop really holds bytes back, with a blocking socket at the far end."""

import asyncio
import contextlib
import select
import socket
import ssl
import tempfile

from support.connections import Recorder, tcp_pair, tls_context

KINDS = ["tcp", *["unix"] * hasattr(socket, "AF_UNIX"), "tls", "given socket"]
BUSY_WRITES = 8


class Link:
    def __init__(self, protocol, peer, sock=None):
        self.protocol, self.transport = protocol, protocol.transport
        self.peer, self.sock = peer, sock
        peer.setblocking(False)

    def arrived(self):
        """What has come since the last call. It does not wait."""
        data = b""
        with contextlib.suppress(BlockingIOError, ssl.SSLWantReadError):
            while chunk := self.peer.recv(1 << 20):
                data += chunk
        return data

    def wait_for(self, size):
        """Blocks the loop until that many bytes have come."""
        data = self.arrived()
        while len(data) < size and select.select([self.peer], [], [], 30)[0]:
            data += self.arrived()
        return data

    def hold(self, data=b"held"):
        """Writes `data` so that the loop holds it. Only a stall of milliseconds needs a retry."""
        for _ in range(200):
            for _ in range(BUSY_WRITES):
                self.transport.write(b".")
            self.transport.get_write_buffer_size()
            assert self.wait_for(BUSY_WRITES) == b"." * BUSY_WRITES
            self.transport.write(data)
            if not self.arrived():
                return data
        raise AssertionError("the loop holds nothing")

    def sends_at_once(self):
        for _ in range(3 * BUSY_WRITES):
            self.transport.write(b"x")
            if self.arrived() != b"x":
                return False
        return True

    def close(self):
        self.transport.abort()
        self.peer.close()


async def link_of(kind):
    loop = asyncio.get_running_loop()
    if kind == "given socket":
        ours, peer = tcp_pair()
        return Link((await loop.create_connection(Recorder, sock=ours))[1], peer, ours)
    with tempfile.TemporaryDirectory() as folder:
        made = loop.create_future()

        class Accepted(Recorder):
            def connection_made(self, transport):
                super().connection_made(transport)
                made.set_result(self)

        if kind == "unix":
            server = await loop.create_unix_server(Accepted, f"{folder}/s")
        else:
            context = tls_context(True) if kind == "tls" else None
            server = await loop.create_server(Accepted, "127.0.0.1", ssl=context)
        peer = socket.socket(server.sockets[0].family)
        peer.connect(server.sockets[0].getsockname())
        if kind == "tls":
            peer = tls_context(False).wrap_socket(peer, do_handshake_on_connect=False)
            peer.setblocking(False)
            while not _has_shaken_hands(peer):
                await asyncio.sleep(0.001)
        protocol = await made
        server.close()
    return Link(protocol, peer)


def _has_shaken_hands(peer):
    with contextlib.suppress(ssl.SSLWantReadError):
        peer.do_handshake()
        return True
    return False
