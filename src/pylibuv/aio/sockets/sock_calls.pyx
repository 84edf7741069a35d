# The compiled halves of the sock_* coroutines.
#
# A coroutine waits until its socket is ready and then makes the call itself, so a task that is
# cancelled has taken nothing from the socket.
import _socket
import socket

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from libc.math cimport INFINITY

from pylibuv._internals.cpython cimport descriptor_of
from pylibuv._system.sockets cimport (
    CLOSED_DESCRIPTOR,
    IPPROTO_TCP,
    NONBLOCKING_TYPE,
    WOULD_BLOCK,
    Datagram,
    is_still_connecting,
    sys_is_connected,
    sys_receive,
    sys_receive_datagrams,
    sys_send,
)
from pylibuv.uv._libuv cimport UV_READABLE, UV_WRITABLE

# From polling/files.pyx: require_no_transport, watcher_for_file, watcher_for_socket
# From polling/watchers.pyx: Watcher
# From scheduling/core.pyx: LoopCore, check_open, set_timer
# From scheduling/entry_points.pyx: new_future
# From scheduling/handles.pyx: Handle, Kind, READER, WRITER, make_handle
# From scheduling/poll_sharing.pyx: expect_io
# From sockets/addresses.pyx: address_object, is_known_family, small_number
# From sockets/errors.pyx: os_error
# From sockets/socket_guard.pyx: CloseGuard, is_being_closed
# From sockets/socket_io.pyx: MOST_PER_READ, Socket, checked, family_of, is_plain_socket,
#     read_into_object, receive, socket_around
# From transports/tls_session.pyx: ssl

cdef dict socket_namespace = vars(socket)
cdef object stock_connect = _socket.socket.connect


def check_socket(LoopCore core not None, sock, /):
    if not is_plain_socket(sock) and ssl is not None and isinstance(sock, ssl.SSLSocket):
        raise TypeError("Socket cannot be of type SSLSocket")
    if core.debug and sock.gettimeout() != 0:
        raise ValueError("the socket must be non-blocking")


# Each `try_` function returns None if the socket is not ready.

def try_recv(LoopCore core not None, sock, size, /):
    if is_usual_socket(sock) and small_number(size, MOST_PER_READ) > 0:
        return receive(core, descriptor_of(sock), size, 0)
    return try_call_of(sock.recv, size)


def try_recv_into(LoopCore core not None, sock, buffer, /):
    if not is_usual_socket(sock):
        return try_call_of(sock.recv_into, buffer)
    cdef Py_ssize_t count = read_into_object(sys_receive, descriptor_of(sock), buffer)
    return None if count == WOULD_BLOCK else count


def try_recvfrom(LoopCore core not None, sock, size, /):
    """A buffer of the full size for each datagram would cost more than the system call."""
    cdef Datagram datagram
    if not (
        is_usual_socket(sock)
        and small_number(size, MOST_PER_READ) > 0
        and is_known_family(family_of(sock))
    ):
        return try_call_of(sock.recvfrom, size)
    datagram.start = core.scratch.for_reading()
    datagram.size = size
    if checked(sys_receive_datagrams(descriptor_of(sock), &datagram, 1)) == WOULD_BLOCK:
        return None
    return datagram.start[:datagram.size], address_object(&datagram.address)


def try_call_of(method, /, *args):
    try:
        return method(*args)
    except (BlockingIOError, InterruptedError):
        return None


def send_some(LoopCore core not None, sock, data, /):
    """Returns what is left of `data`, or None if all of it was sent."""
    cdef Py_buffer view
    cdef Py_ssize_t sent
    expect_io(core)
    PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
    try:
        if is_usual_socket(sock):
            sent = max(checked(sys_send(descriptor_of(sock), view.buf, view.len)), 0)
        else:
            sent = try_call_of(sock.send, data) or 0
        return None if sent >= view.len else memoryview(data).cast("B")[sent:]
    finally:
        PyBuffer_Release(&view)


cdef inline bint is_usual_socket(sock) noexcept:
    """One that a transport holds bytes for has to be used through its methods."""
    return type(sock) is Socket or type(sock) is CloseGuard


def new_tcp_socket(family, /):
    """A non-blocking one, of the class that the socket module has now."""
    if socket_namespace["socket"] is Socket and NONBLOCKING_TYPE:
        return socket_around(None, family, IPPROTO_TCP)
    sock = socket_namespace["socket"](family, socket.SOCK_STREAM, IPPROTO_TCP)
    sock.setblocking(False)
    return sock


def start_connecting(LoopCore core not None, sock, address, /):
    """What to wait for, as a `SocketWait`; None if the socket has connected already."""
    expect_io(core)
    if type(sock) is Socket and Socket.connect is stock_connect and sock.gettimeout() == 0:
        error = sock.connect_ex(address)  # which saves making an exception
        if error == 0:
            return None
        if not is_still_connecting(error):
            raise os_error(error)
    else:
        try:
            sock.connect(address)
            return None
        except (BlockingIOError, InterruptedError) as waiting:
            if not is_still_connecting(waiting.errno or 0) and waiting.errno == -WOULD_BLOCK:
                raise
    if is_plain_socket(sock) and sys_is_connected(descriptor_of(sock)):
        return after_next_poll(core)  # as on loopback, where the poller has nothing to add
    return writable(core, sock)


@cython.final
cdef class SocketWait:
    """As a context manager, a future that is done when the socket is ready, or has been closed."""

    cdef object future
    cdef Watcher watcher
    cdef int event

    @property
    def is_polled(self):
        return self.watcher is not None

    def __enter__(self):
        return self.future

    def __exit__(self, kind, error, traceback, /):
        if self.watcher is not None and self.watcher.calls(self.event, <PyObject*>self):
            self.watcher.unwatch_or_linger(self.event)


def readable(LoopCore core not None, sock, /):
    require_no_transport(core, sock)
    return wait_for_socket(core, sock, UV_READABLE)


def writable(LoopCore core not None, sock, bint of_transport=False, /):
    if not of_transport:
        require_no_transport(core, sock)
    return wait_for_socket(core, sock, UV_WRITABLE)


cdef SocketWait wait_for_socket(LoopCore core, sock, int event):
    cdef SocketWait wait = SocketWait.__new__(SocketWait)
    cdef Kind kind = READER if event == UV_READABLE else WRITER
    wait.future = new_future(core)
    wait.event = event
    if is_plain_socket(sock) or issubclass(type(sock), Socket):
        wait.watcher = watcher_for_socket(core, sock)
        wait.watcher.guard()
    else:
        wait.watcher = watcher_for_file(core, sock)
    wait.watcher.watch(event, make_handle(core, kind, socket_ready, (wait,), None))
    if wait.watcher.is_guarded and is_being_closed(wait.watcher.file):
        wait.watcher.unwatch(event)
        raise os_error(CLOSED_DESCRIPTOR)
    return wait


def socket_ready(SocketWait wait not None, /):
    if not wait.future.done():
        wait.future.set_result(None)


cdef int end_socket_wait(Watcher watcher, int event) except -1:
    """The coroutine's next try finds that the socket is closed. From any thread."""
    cdef Handle handle = watcher.handle_for(event)
    if handle is None or handle.first == NULL or type(<object>handle.first) is not SocketWait:
        return 0
    wait = <object>handle.first
    watcher.unwatch(event)
    if watcher.core.is_open:
        watcher.core.call_soon_threadsafe(socket_ready, wait)
    return 0


cdef SocketWait after_next_poll(LoopCore core):
    """Done when the poll would have found a descriptor that is ready already."""
    cdef SocketWait wait = SocketWait.__new__(SocketWait)
    cdef PyObject* argument = <PyObject*>wait
    check_open(core)
    wait.future = new_future(core)
    # Due timers come right after the descriptors in a turn.
    set_timer(core, -INFINITY, False, socket_ready, &argument, 1, None)
    return wait
