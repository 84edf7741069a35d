# Python's signal wake-up descriptor.
#
# libuv goes back to waiting after EINTR, so a Python signal handler would wait for the next
# callback. A loop that runs on the main thread, or listens for signals, therefore makes its own
# pipe the wake-up descriptor. The newest such loop has it, and passes each signal on to the other
# listeners and to the descriptor that was set before ours.
import _signal
import os
import threading

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.errno cimport errno
from posix.fcntl cimport F_SETFL, O_APPEND, O_NONBLOCK, fcntl
from posix.unistd cimport close as c_close, pipe as c_pipe, read as c_read, write as c_write

from pylibuv.uv._libuv cimport UV_READABLE, uv_poll_t


cdef extern from "Python.h":
    int Py_AddPendingCall(int (*call)(void*) except -1, void* argument)

cdef enum:
    PASSED_ON = 0x80  # marks a signal number that another relay has already shared out

# Only the main thread changes these.
cdef list wakeup_holders = []
cdef int installed_wakeup_fd = -1
cdef int earlier_wakeup_fd = -1


@cython.internal
cdef class WakeupPipe:
    """Apart from its relay, because it must stay open for as long as Python may write to it."""

    cdef int ends[2]
    cdef unsigned long fork_count
    cdef bint for_run
    cdef bint for_listener

    def __cinit__(self):
        cdef int low[2]
        cdef int end, failure = 0
        self.fork_count = process_fork_count
        self.ends[0] = self.ends[1] = -1
        if c_pipe(low) < 0:
            raise OSError(errno, os.strerror(errno))
        for end in range(2):
            self.ends[end] = duplicate(low[end])
            # O_APPEND means nothing to a pipe. By it `pylibuv watch` finds this one, to wake us.
            if self.ends[end] < 0 or fcntl(self.ends[end], F_SETFL, O_NONBLOCK | O_APPEND) < 0:
                failure = errno
            c_close(low[end])
        if failure:
            raise OSError(failure, os.strerror(failure))

    def __dealloc__(self):
        if self.fork_count == process_fork_count:
            c_close(self.ends[0])
            c_close(self.ends[1])

    cdef bytes receive(self):
        """Read some signal numbers, and share them out."""
        cdef unsigned char numbers[256]
        cdef unsigned char marked
        cdef WakeupPipe other
        cdef Py_ssize_t i, count = max(c_read(self.ends[0], numbers, sizeof(numbers)), 0)
        for i in range(count):
            marked = numbers[i] | PASSED_ON
            if numbers[i] != marked:
                if earlier_wakeup_fd >= 0:
                    c_write(earlier_wakeup_fd, &numbers[i], 1)
                for other in wakeup_holders:
                    if other is not self and other.for_listener:
                        c_write(other.ends[1], &marked, 1)
            numbers[i] &= ~PASSED_ON
        return numbers[:count].replace(b"\0", b"")  # that one only wakes the loop


@cython.internal
cdef class SignalRelay(Handle):
    cdef WakeupPipe pipe

    def __init__(self, Loop loop):
        self.pipe = WakeupPipe()
        cdef uv_poll_t* raw = <uv_poll_t*>self.allocate(loop, sizeof(uv_poll_t))
        self.opened(loop.api.uv_poll_init(loop.raw, raw, self.pipe.ends[0]))
        self.make_internal()
        loop.api.uv_poll_start(raw, UV_READABLE, on_wakeup)

    cdef int fire(self) except -1:
        cdef bytes numbers = self.pipe.receive()
        cdef bint ok = True
        # A scope, so that what a Python signal handler queues is drained.
        enter_scope(self.loop, "signal", self, self.callback)
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            ok = False
            self.loop.fail(error)
        try:
            for number in numbers:
                if self.callback is not None:
                    self.callback(number)
        finally:
            leave_scope(self.loop, ok)
        return 0

    cdef int closing(self) except -1:
        pipe, self.pipe = self.pipe, None
        self.loop.signal_relay = None
        pipe.for_run = pipe.for_listener = False
        if pipe in wakeup_holders:
            try:
                install_wakeup_fd(NULL)
            except ValueError:  # not the main thread
                Py_AddPendingCall(install_wakeup_fd, NULL)
        return 0


cdef void on_wakeup(uv_poll_t* raw, int status, int events) noexcept nogil:
    dispatch(raw.data, deliver_fire, 0, NULL)


cdef bint on_main_thread() except -1:
    return threading.get_ident() == threading.main_thread().ident


cdef SignalRelay signal_relay_of(Loop loop):
    if loop.signal_relay is None:
        loop.signal_relay = SignalRelay(loop)
    return <SignalRelay>loop.signal_relay


cdef int install_wakeup_fd(void* unused) except -1:
    """Make Python write to the newest pipe that is still wanted, or where it wrote before."""
    global earlier_wakeup_fd, installed_wakeup_fd, wakeup_holders
    cdef WakeupPipe pipe
    cdef list wanted = [pipe for pipe in wakeup_holders if pipe.for_run or pipe.for_listener]
    cdef int fd = (<WakeupPipe>wanted[-1]).ends[1] if wanted else -1
    cdef int found = _signal.set_wakeup_fd(fd, warn_on_full_buffer=False)
    if found != installed_wakeup_fd and found not in [pipe.ends[1] for pipe in wakeup_holders]:
        earlier_wakeup_fd = found
    installed_wakeup_fd = fd
    for pipe in wakeup_holders:
        while pipe not in wanted and pipe.receive():
            pass
    wakeup_holders = wanted
    if not wanted:
        restore_wakeup_fd()
    return 0


cdef int restore_wakeup_fd() except -1:
    global earlier_wakeup_fd
    cdef int earlier = earlier_wakeup_fd
    earlier_wakeup_fd = -1
    if earlier >= 0:
        try:
            _signal.set_wakeup_fd(earlier)
        except (OSError, ValueError):
            pass  # its owner has closed it since
    return 0


cdef int promote(WakeupPipe pipe) except -1:
    if pipe in wakeup_holders:
        wakeup_holders.remove(pipe)
    wakeup_holders.append(pipe)
    return install_wakeup_fd(NULL)


cdef int hold_signal_wakeup(Loop loop) except -1:
    if (loop.state == LOOP_OPEN or loop.signal_relay is not None) and on_main_thread():
        pipe = signal_relay_of(loop).pipe
        pipe.for_run = True
        promote(pipe)
        PyErr_CheckSignals()  # one that came just before wrote to no pipe
    return 0


cdef int release_signal_wakeup(Loop loop) except -1:
    cdef SignalRelay relay = <SignalRelay>loop.signal_relay
    if relay is not None and relay.pipe.for_run:
        relay.pipe.for_run = False
        if not relay.pipe.for_listener:
            install_wakeup_fd(NULL)
    return 0


cdef int set_signal_listener(Loop loop, listener) except -1:
    if not on_main_thread():
        raise RuntimeError("set_wakeup_fd only works in main thread of the main interpreter")
    if listener is None and loop.signal_relay is None:
        return 0
    cdef SignalRelay relay = signal_relay_of(loop)
    relay.callback = listener
    relay.pipe.for_listener = listener is not None
    return promote(relay.pipe)


cdef int close_signal_relay(Loop loop) except -1:
    if loop.signal_relay is not None:
        loop.signal_relay.shut()
    return 0


def _forget_parent_wakeup():
    """A child's signals must not reach its parent's loops."""
    global installed_wakeup_fd
    if wakeup_holders:
        wakeup_holders.clear()
        installed_wakeup_fd = -1
        _signal.set_wakeup_fd(-1)
        restore_wakeup_fd()


os.register_at_fork(after_in_child=_forget_parent_wakeup)
