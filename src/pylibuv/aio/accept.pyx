# Accepting connections with as few system calls and Python frames as their meaning allows.
import _socket
import socket

from libc.errno cimport EAGAIN, ECONNABORTED, EINTR, errno
from libc.stdint cimport uint16_t, uint32_t
from posix.unistd cimport close as close_descriptor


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
        uint16_t sin6_port
        uint32_t sin6_flowinfo
        uint32_t sin6_addr
        uint32_t sin6_scope_id

    int accept_nonblocking(int listener, void* address, socklen_t size)
    int setsockopt(int fd, int level, int option, const void* value, socklen_t size)
    const char* inet_ntop(int family, const void* address, char* text, socklen_t size)
    uint16_t ntohs(uint16_t value)
    uint32_t ntohl(uint32_t value)

cdef object Socket = socket.socket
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


def accept_waiting(LoopCore core not None, listener, Py_ssize_t most, serve):
    """Call `serve(connection, address)` for each waiting connection, `most` times at most.

    False if asyncio has to go on from here: it knows what to do about each error.
    """
    cdef sockaddr_in6 peer
    cdef int fd, family
    if not is_plain_socket(listener) or core.debug or not NONBLOCKING_TYPE:
        return False
    family = family_of(listener)
    if not is_internet(family):
        return False
    kind, proto = type_of(listener) | NONBLOCKING_TYPE, listener.proto
    for _ in range(most):
        fd = accept_nonblocking(descriptor_of(listener), &peer, sizeof(peer))
        if fd >= 0:
            serve(socket_around(fd, family, kind, proto), address_from(family, &peer))
        elif errno != ECONNABORTED:
            return errno == EAGAIN or errno == EINTR
    return True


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


cdef tuple address_from(int family, const sockaddr_in6* peer):
    cdef char[INET6_ADDRSTRLEN] host
    cdef const sockaddr_in* peer4 = <const sockaddr_in*>peer
    if family == AF_INET:
        inet_ntop(family, &peer4.sin_addr, host, sizeof(host))
        return host.decode("ascii"), ntohs(peer4.sin_port)
    inet_ntop(family, &peer.sin6_addr, host, sizeof(host))
    return (
        host.decode("ascii"), ntohs(peer.sin6_port), ntohl(peer.sin6_flowinfo), peer.sin6_scope_id
    )
