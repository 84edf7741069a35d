# Signals. libuv leaves SIG_DFL behind, so we put back the handler that it replaced.
import os

cimport cython
from libc.errno cimport EBUSY, errno
from libc.signal cimport SIG_DFL
from posix.signal cimport (
    SIG_BLOCK,
    SIG_SETMASK,
    sigaction,
    sigaction_t,
    sigaddset,
    sigemptyset,
    sigset_t,
)

from pylibuv.uv._libuv cimport uv_signal_t


cdef extern from "<signal.h>" nogil:
    enum:
        NSIG
    int pthread_sigmask(int, const sigset_t*, sigset_t*)

cdef struct SignalClaim:
    Py_ssize_t handles
    void* copy  # tells the copies of libuv apart
    sigaction_t libuvs
    sigaction_t earlier

cdef SignalClaim signal_claims[NSIG]
cdef set started_signals = set()
cdef cython.pymutex disposition_lock


cdef class Signal(Handle):
    """Calls back when the process gets a signal, in place of Python's handler."""

    cdef readonly int signum
    """The signal that is being watched, or 0."""
    cdef bint oneshot

    def __init__(self, Loop loop):
        cdef uv_signal_t* raw = <uv_signal_t*>self.allocate(loop, sizeof(uv_signal_t))
        self.opened(loop.api.uv_signal_init(loop.raw, raw))

    def start(self, callback, signum):
        """Call `callback(handle, signum)` for each such signal."""
        start_signal(self, callback, signum, False)

    def start_oneshot(self, callback, signum):
        """Like `start`, but stop at the first signal."""
        start_signal(self, callback, signum, True)

    def stop(self):
        """Once no handle watches the signal, the earlier handler has it again."""
        self.check()
        release_signal(self)
        note_cancelled(self.loop, self)

    cdef int shut(self) except -1:
        release_signal(self)
        return Handle.shut(self)


cdef int start_signal(Signal handle, callback, signum, bint oneshot) except -1:
    require_callable(callback)
    cdef int number = in_range(signum, 1, NSIG - 1, "the signal number")
    cdef int status
    handle.check()
    if handle.signum != number:
        release_signal(handle)
    with disposition_lock:
        status = claim_signal(handle, number)
    if status == -EBUSY:
        raise OSError(EBUSY, f"another copy of libuv in this process watches signal {number}")
    handle.loop.checked(status)
    started_signals.add(handle)
    handle.oneshot = oneshot
    handle.callback = callback
    note_scheduled(handle.loop, "signal", handle, callback)
    return 0


cdef int claim_signal(Signal handle, int number) noexcept:
    cdef SignalClaim* claim = &signal_claims[number]
    cdef void* copy = <void*>handle.loop.api.uv_signal_start
    cdef sigaction_t found
    if claim.handles and claim.copy != copy:
        return -EBUSY
    if sigaction(number, NULL, &found) < 0:
        return -errno
    # Never libuv's own one-shot mode, which sets SIG_DFL as the signal arrives.
    cdef int status = handle.loop.api.uv_signal_start(<uv_signal_t*>handle.raw, on_signal, number)
    if status < 0:
        return status
    if claim.handles == 0:
        claim.copy, claim.earlier = copy, found
        sigaction(number, NULL, &claim.libuvs)
    elif found.sa_handler != claim.libuvs.sa_handler:  # signal.signal() has taken it since
        claim.earlier = found
        sigaction(number, &claim.libuvs, NULL)
    claim.handles += handle.signum == 0
    handle.signum = number
    return 0


cdef int release_signal(Signal handle) except -1:
    if handle.signum:
        with disposition_lock:
            give_signal_back(handle)
        started_signals.discard(handle)
    return 0


cdef void give_signal_back(Signal handle) noexcept:
    cdef int number = handle.signum
    cdef SignalClaim* claim = &signal_claims[number]
    cdef sigaction_t found, left
    cdef sigset_t mask
    block_signal(number, &mask)  # for the moment in which it would kill us
    sigaction(number, NULL, &found)
    handle.loop.api.uv_signal_stop(<uv_signal_t*>handle.raw)
    handle.signum = 0
    claim.handles -= 1
    if claim.handles == 0 and sigaction(number, NULL, &left) == 0 and left.sa_handler == SIG_DFL:
        replaced = found.sa_handler != claim.libuvs.sa_handler
        sigaction(number, &found if replaced else &claim.earlier, NULL)
    pthread_sigmask(SIG_SETMASK, &mask, NULL)


cdef void block_signal(int number, sigset_t* earlier_mask) noexcept:
    cdef sigset_t only
    sigemptyset(&only)
    sigaddset(&only, number)
    pthread_sigmask(SIG_BLOCK, &only, earlier_mask)


cdef void on_signal(uv_signal_t* raw, int number) noexcept nogil:
    dispatch(raw.data, deliver_signal, number, NULL)


cdef int deliver_signal(Source source, Py_ssize_t number, const void* detail) except -1:
    cdef Signal handle = <Signal>source
    if handle.oneshot:
        release_signal(handle)
    handle.loop.call("signal", handle, handle.callback, (handle, number))
    return 0


def _release_parent_signals():
    """In a child, libuv's handler would pass each signal on to the parent's loop."""
    cdef Signal handle
    while started_signals:
        handle = started_signals.pop()
        if handle.signum:
            give_signal_back(handle)


os.register_at_fork(after_in_child=_release_parent_signals)
