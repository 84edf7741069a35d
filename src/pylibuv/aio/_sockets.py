"""The loop's transports, servers and `sock_*` calls, where they differ from asyncio's."""

import asyncio
import socket
from typing import TYPE_CHECKING, Any

from pylibuv.aio import _core, _stdlib
from pylibuv.aio._core import is_plain_call, wait_to_read

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

_Stock: Any = asyncio.SelectorEventLoop


class CustomDatagramTransport(_stdlib.DatagramTransport, asyncio.DatagramTransport):  # type: ignore[misc]
    """The transport of a datagram endpoint whose socket is of a class of the program's own."""

    def sendto(self, data: Any, addr: Any = None) -> None:
        if self._loop is not None:
            self._loop._note_write()
        super().sendto(data, addr)


class DatagramTransport(CustomDatagramTransport):
    """The transport of a UDP or Unix datagram endpoint."""

    def _read_ready(self) -> None:
        if self._conn_lost:
            return
        try:
            datagram = _core.try_recvfrom(self._loop, self._sock, self.max_size)
        except OSError as error:
            self._protocol.error_received(error)
        else:
            if datagram is not None:
                self._protocol.datagram_received(*datagram)


class _TellsOfWrites:
    """A write ends poll sharing, since it may have made something ready."""

    _loop: Any

    def write(self, data: Any) -> None:
        if self._loop is not None:
            self._loop._note_write()
        super().write(data)  # type: ignore[misc]


class WritePipeTransport(_TellsOfWrites, _stdlib.WritePipeTransport):  # type: ignore[misc]
    """The transport of a pipe's writing end."""


class CustomSocketTransport(_TellsOfWrites, _stdlib.SocketTransport):  # type: ignore[misc]
    """The transport of a connection whose socket is of a class of the program's own."""


class Sockets(_core.LoopCore):
    """The socket methods of `Loop`."""

    __slots__ = ()

    _ensure_fd_no_transport: Any

    def _make_socket_transport(
        self,
        sock: socket.socket,
        protocol: asyncio.BaseProtocol,
        waiter: asyncio.Future[None] | None = None,
        *,
        extra: dict[str, Any] | None = None,
        server: asyncio.Server | None = None,
    ) -> Any:
        if type(sock) is _stdlib.Socket:
            return _core.make_socket_transport(self, sock, protocol, waiter, extra, server)
        self._ensure_fd_no_transport(sock)
        return CustomSocketTransport(self, sock, protocol, waiter, extra, server)

    def _make_ssl_transport(
        self,
        rawsock: socket.socket,
        protocol: asyncio.BaseProtocol,
        sslcontext: Any,
        waiter: asyncio.Future[None] | None = None,
        *,
        extra: dict[str, Any] | None = None,
        server: asyncio.Server | None = None,
        **options: Any,
    ) -> Any:
        self._ensure_fd_no_transport(rawsock)
        tls = _stdlib.sslproto.SSLProtocol.__new__(_stdlib.sslproto.SSLProtocol)
        tls.max_size = 0  # so that it makes its read buffer only if it is asked for one
        tls.__init__(self, protocol, sslcontext, waiter, **options)
        del tls.max_size
        self._make_socket_transport(rawsock, tls, extra=extra, server=server)
        return tls._app_transport

    def _make_datagram_transport(self, sock: socket.socket, *args: Any, **options: Any) -> Any:
        self._ensure_fd_no_transport(sock)
        kind: Any = DatagramTransport if type(sock) is _stdlib.Socket else CustomDatagramTransport
        return kind(self, sock, *args, **options)

    def _make_write_pipe_transport(self, *args: Any, **options: Any) -> Any:
        return WritePipeTransport(self, *args, **options)

    def _start_serving(self, *arguments: Any) -> None:
        if not _core.start_accepting(self, arguments):
            _Stock._start_serving(self, *arguments)

    async def _serve_accepted(self, stream: object, factory: object) -> None:
        _core.serve_accepted(stream, factory)

    async def sock_recv(self, sock: socket.socket, n: int) -> bytes:
        """Receive at most `n` bytes."""
        if not is_plain_call(self, sock):
            return await _Stock.sock_recv(self, sock, n)  # type: ignore[no-any-return]
        data = _core.try_recv(self, sock, n)
        if data is not None:
            return data
        wait = wait_to_read(self, _core.try_recv, sock, n)
        try:
            return await wait.future  # type: ignore[no-any-return]
        finally:
            wait.end()

    async def sock_recv_into(self, sock: socket.socket, buf: "WriteableBuffer") -> int:
        """Receive into `buf`, and return the number of bytes."""
        if not is_plain_call(self, sock):
            return await _Stock.sock_recv_into(self, sock, buf)  # type: ignore[no-any-return]
        return await self._sock_read(_core.try_recv_into, sock, buf)  # type: ignore[no-any-return]

    async def sock_recvfrom(self, sock: socket.socket, bufsize: int) -> Any:
        """Receive a datagram of at most `bufsize` bytes, and return it with its sender."""
        if not is_plain_call(self, sock):
            return await _Stock.sock_recvfrom(self, sock, bufsize)
        return await self._sock_read(_core.try_recvfrom, sock, bufsize)

    async def sock_recvfrom_into(
        self, sock: socket.socket, buf: "WriteableBuffer", nbytes: int = 0
    ) -> Any:
        """Receive a datagram into `buf`, and return its size and its sender."""
        if not is_plain_call(self, sock):
            return await _Stock.sock_recvfrom_into(self, sock, buf, nbytes)
        return await self._sock_read(_core.try_method, sock, (sock.recvfrom_into, buf, nbytes))

    async def _sock_read(self, attempt: Any, sock: socket.socket, argument: object) -> Any:
        result = attempt(self, sock, argument)
        if result is not None:
            return result
        wait = wait_to_read(self, attempt, sock, argument)
        try:
            return await wait.future
        finally:
            wait.end()

    async def sock_sendall(self, sock: socket.socket, data: "ReadableBuffer") -> None:
        """Send all of `data`."""
        if is_plain_call(self, sock):
            rest = _core.send_now(self, sock, data)
            if rest is None:
                return
            data = rest
        self._note_write()
        await _Stock.sock_sendall(self, sock, data)

    async def sock_sendto(self, sock: socket.socket, data: "ReadableBuffer", address: Any) -> Any:
        """Send a datagram to `address`."""
        self._note_write()
        return await _Stock.sock_sendto(self, sock, data, address)

    def _sock_connect(self, *args: Any) -> None:
        self._note_write()
        _Stock._sock_connect(self, *args)

    def _sock_sendfile_native_impl(self, *args: Any) -> None:
        self._note_write()
        _Stock._sock_sendfile_native_impl(self, *args)
