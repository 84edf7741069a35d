# The compiled halves of the sock_* coroutines.
cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject, PyObject_RichCompare

from pylibuv.uv._libuv cimport UV_READABLE


def is_plain_call(LoopCore core not None, sock, /):
    """Whether the functions below may stand in for asyncio's."""
    return is_plain_socket(sock) and not core.debug


cdef inline int require_plain_socket(sock) except -1:
    if not is_plain_socket(sock):
        raise TypeError(f"sock must be a socket.socket, not {type(sock).__name__}")
    return 0


# Each `try_` function returns None if the socket is not ready.

def try_recv(LoopCore core not None, sock, size, /):
    require_plain_socket(sock)
    if PyLong_CheckExact(size) and 0 < size <= SCRATCH_SIZE:
        return receive(core, sock, size, 0)
    return try_method(core, sock, (sock.recv, size))


def try_recv_into(LoopCore core not None, sock, buffer, /):
    require_plain_socket(sock)
    cdef Py_ssize_t count = receive_into_object(sock, buffer)
    return None if count == WOULD_BLOCK else count


def try_recvfrom(LoopCore core not None, sock, size, /):
    """A buffer of the full size for each datagram would cost more than the system call."""
    if not (PyLong_CheckExact(size) and 0 < size <= SCRATCH_SIZE):
        return try_method(core, sock, (sock.recvfrom, size))
    cdef char* scratch = scratch_of(core)
    found = try_method(core, sock, (sock.recvfrom_into, core.scratch, size))
    return None if found is None else (scratch[:min(found[0], size)], found[1])


def try_method(LoopCore core not None, sock, tuple call not None, /):
    try:
        return call[0](*call[1:])
    except (BlockingIOError, InterruptedError):
        return None


def send_now(LoopCore core not None, sock, data, /):
    """Returns what is left of `data`, or None if all of it was sent."""
    cdef Py_buffer view
    cdef Py_ssize_t sent
    require_plain_socket(sock)
    PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
    try:
        sent = send_some(core, sock, view.buf, view.len)
        return None if sent == view.len else memoryview(data).cast("B")[sent:]
    finally:
        PyBuffer_Release(&view)


@cython.final
cdef class ReadWait:
    """Sets `future` to `attempt(loop, sock, argument)` as soon as that is not None."""

    cdef readonly object future
    cdef Watcher watcher
    cdef object attempt
    cdef object sock
    cdef object argument

    def end(self):
        if self.watcher is not None and self.watcher.reader is not None:
            if self.watcher.reader.first == <PyObject*>self:
                self.watcher.unwatch_or_linger()


def wait_to_read(LoopCore core not None, attempt, sock, argument, /):
    require_plain_socket(sock)
    require_no_transport(core, sock)
    cdef ReadWait wait = ReadWait.__new__(ReadWait)
    wait.future = new_future(core)
    wait.attempt = attempt
    wait.sock = sock
    wait.argument = argument
    wait.watcher = watcher_for_socket(core, sock, descriptor_of(sock))
    wait.watcher.watch(UV_READABLE, make_handle(core, READER, socket_ready, (wait,)))
    return wait


def socket_ready(ReadWait wait not None, /):
    if wait.future.done():  # cancelled, so the data is left for the next call
        return
    try:
        result = wait.attempt(wait.watcher.core, wait.sock, wait.argument)
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:
        wait.future.set_exception(error)
    else:
        if result is not None:
            wait.future.set_result(result)


@cython.final
@cython.internal
cdef class CloseAlarm:
    """Stands for the zero in a socket's `_io_refs` while its watcher lingers.

    A task that has read from a socket mostly reads again in the same turn, so the descriptor is
    left with the kernel's poller until the turn ends. But it has to be taken out before it is
    closed: if another process has a copy, it could never be. `socket.close` compares
    `_io_refs` with zero first, and so tells us in time.
    """

    cdef Watcher watcher

    def __richcmp__(self, other, int operator):
        self.ring()
        return PyObject_RichCompare(0, other, operator)

    def __add__(self, other):
        self.ring()
        return other

    cdef int ring(self) except -1:
        return self.watcher is not None and self.watcher.stop_lingering()
