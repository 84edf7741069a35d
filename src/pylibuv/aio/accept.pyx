# Accepting connections with as few system calls and Python frames as their meaning allows.
import _socket

cimport cython
from libc.errno cimport EAGAIN, ECONNABORTED, EINTR, errno
from libc.stdint cimport uint16_t, uint32_t
from posix.unistd cimport close as close_descriptor

from pylibuv.aio import _stdlib

from pylibuv.uv._libuv cimport UV_READABLE


cdef extern from "support.h" nogil:
    int AF_INET, AF_INET6, IPPROTO_TCP, SHUT_WR, SOCK_STREAM, TCP_NODELAY
    int NONBLOCKING_TYPE
    enum:
        INET6_ADDRSTRLEN

    ctypedef unsigned int socklen_t

    cdef struct sockaddr_in:
        uint16_t sin_port
        uint32_t sin_addr

    cdef struct sockaddr_in6:
        int sin6_family
        uint16_t sin6_port
        uint32_t sin6_flowinfo
        uint32_t sin6_addr
        uint32_t sin6_scope_id

    int accept_nonblocking(int listener, void* address, socklen_t size)
    int setsockopt(int fd, int level, int option, const void* value, socklen_t size)
    const char* inet_ntop(int family, const void* address, char* text, socklen_t size)
    uint16_t ntohs(uint16_t value)
    uint32_t ntohl(uint32_t value)

cdef object Socket = _stdlib.Socket
# socket.socket wraps these three in Python code.
cdef object initialise_socket = _socket.socket.__init__
cdef object family_of = _socket.socket.family.__get__
cdef object type_of = _socket.socket.type.__get__


cdef inline bint is_plain_socket(sock) noexcept:
    """A subclass may have its own send and recv, which compiled code would pass by."""
    return type(sock) is Socket


cdef int set_nodelay(sock) except -1:
    cdef int on = 1
    if sock.proto == IPPROTO_TCP and type_of(sock) == SOCK_STREAM and is_internet(family_of(sock)):
        outcome(setsockopt(descriptor_of(sock), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
    return 0


cdef inline bint is_internet(int family) noexcept:
    return family == AF_INET or family == AF_INET6


@cython.final
@cython.internal
cdef class Acceptor:
    """A listening TCP socket, with the arguments of asyncio's `_accept_connection`."""

    cdef LoopCore core
    cdef tuple arguments
    cdef object factory
    cdef object listener
    cdef object sslcontext
    cdef object server
    cdef Py_ssize_t backlog

    cdef bint accept_waiting(self) except -1:
        """False on an error, which asyncio then meets too and knows what to do about."""
        cdef sockaddr_in6 peer
        cdef int fd, family = family_of(self.listener)
        kind, proto = type_of(self.listener) | NONBLOCKING_TYPE, self.listener.proto
        for _ in range(self.backlog + 1):
            fd = accept_nonblocking(descriptor_of(self.listener), &peer, sizeof(peer))
            if fd >= 0:
                self.core.create_task(self.serve(socket_around(fd, family, kind, proto), &peer))
            elif errno != ECONNABORTED:
                return errno == EAGAIN or errno == EINTR
        return True

    cdef object serve(self, sock, const sockaddr_in6* peer):
        """A coroutine that sets the connection up. As in asyncio, the factory runs in a task."""
        if self.sslcontext:
            extra = {"peername": address_from(peer)}
            return self.core._accept_connection2(
                self.factory, sock, extra, self.sslcontext, self.server, *self.arguments[5:]
            )
        cdef Stream stream = new_stream(self.core, sock, self.server)
        stream.peer = peer[0]
        return self.core._serve_accepted(stream, self.factory)


def start_accepting(LoopCore core not None, tuple arguments not None):
    """False if this listener is left to asyncio."""
    cdef Acceptor acceptor = Acceptor.__new__(Acceptor)
    acceptor.core = core
    acceptor.arguments = arguments
    acceptor.factory, listener, acceptor.sslcontext, acceptor.server, acceptor.backlog = (
        arguments[:5]
    )
    if not (NONBLOCKING_TYPE and is_plain_socket(listener) and is_internet(family_of(listener))):
        return False
    acceptor.listener = listener
    cdef Watcher watcher = watcher_for_socket(core, listener, descriptor_of(listener))
    watcher.watch(UV_READABLE, make_handle(core, ACCEPT, accept_ready, (acceptor,)))
    return True


def accept_ready(Acceptor acceptor not None, /):
    if acceptor.core.debug or not acceptor.accept_waiting():
        acceptor.core._accept_connection(*acceptor.arguments)


def serve_accepted(Stream stream not None, factory, /):
    try:
        stream.start(factory(), None)
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException:  # asyncio reports it only in debug mode, which does not come here
        if stream.transport is None:
            stream.server = None
        stream.release()


cdef object socket_around(int fd, int family, kind, proto):
    try:
        sock = Socket.__new__(Socket)
        sock._io_refs = 0
        sock._closed = False
        initialise_socket(sock, family, kind, proto, fd)
    except BaseException:
        close_descriptor(fd)
        raise
    return sock


cdef tuple address_from(const sockaddr_in6* peer):
    cdef int family = peer.sin6_family
    cdef char[INET6_ADDRSTRLEN] host
    cdef const sockaddr_in* peer4 = <const sockaddr_in*>peer
    if family == AF_INET:
        inet_ntop(family, &peer4.sin_addr, host, sizeof(host))
        return host.decode("ascii"), ntohs(peer4.sin_port)
    inet_ntop(family, &peer.sin6_addr, host, sizeof(host))
    return (
        host.decode("ascii"), ntohs(peer.sin6_port), ntohl(peer.sin6_flowinfo), peer.sin6_scope_id
    )
