"""Connections over loopback for the tests of the asyncio loop."""

import asyncio
import contextlib
import socket
import ssl
import struct

from support.system import IS_WINDOWS


class Recorder(asyncio.Protocol):
    """Notes each call that it gets. `lost` is a future of connection_lost's argument."""

    def __init__(self):
        self.calls = []
        self.data = bytearray()
        self.lost = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.calls.append("made")

    def data_received(self, data):
        self.data += data

    def eof_received(self):
        self.calls.append("eof")

    def pause_writing(self):
        self.calls.append("pause")

    def resume_writing(self):
        self.calls.append("resume")

    def connection_lost(self, exc):
        self.calls.append("lost")
        self.lost.set_result(exc)


def tcp_pair():
    """Two connected, non-blocking sockets."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ours = socket.create_connection(listener.getsockname())
        peer, _ = listener.accept()
    for sock in ours, peer:
        sock.setblocking(False)
    return ours, peer


async def connect(protocol=Recorder):
    """A transport, its protocol, and the plain socket at the other end."""
    ours, peer = tcp_pair()
    return *await asyncio.get_running_loop().create_connection(protocol, sock=ours), peer


async def connect_tls(client=Recorder, server=Recorder):
    """The protocols at both ends of a TLS connection."""
    loop = asyncio.get_running_loop()
    ours, peer = tcp_pair()
    (_, one), (_, other) = await asyncio.gather(
        loop.create_connection(client, sock=ours, ssl=tls_context(False), server_hostname=""),
        loop.connect_accepted_socket(server, peer, ssl=tls_context(True)),
    )
    return one, other


def tls_context(server_side):
    """With anonymous ciphers, so that no certificate is needed."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server_side else ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("aNULL:!eNULL:@SECLEVEL=0")
    return context


def reset(sock):
    sock.setsockopt(
        socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("HH" if IS_WINDOWS else "ii", 1, 0)
    )
    sock.close()


async def read_to_end(sock):
    data = bytearray()
    with sock:
        while chunk := await asyncio.get_running_loop().sock_recv(sock, 1 << 18):
            data += chunk
    return data


async def turns(count=5):
    for _ in range(count):
        await asyncio.sleep(0)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


def unread(sock):
    """How many bytes wait in a non-blocking socket."""
    with contextlib.suppress(BlockingIOError):
        return len(socket.socket.recv(sock, 1 << 24, socket.MSG_PEEK))  # also under TLS
    return 0
