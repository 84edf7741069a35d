# Which thread and process may touch a loop.
import sys

cimport cython
from libc.stdint cimport uintptr_t


cdef extern from "runtime.h" nogil:
    bint FREE_THREADED
    unsigned long process_fork_count
    int start_counting_forks()
    uintptr_t this_thread()

cdef cython.pymutex transfer_lock

if start_counting_forks() != 0:
    raise MemoryError


cdef int take_ownership(Loop loop) except -1:
    """An idle loop moves to whichever thread uses it; a running one stays with its runner."""
    cdef uintptr_t me = this_thread()
    if loop.borrowed and loop.runner not in (0, me) and not thread_exists(loop.runner):
        loop.runner = me  # the host ran it in a thread that has ended
    if FREE_THREADED and loop.runner == 0:
        with transfer_lock:
            # Stand in for the GIL. This call stops every thread where it could have dropped
            # the GIL, so the last owner is out of libuv, and its next check ends up here.
            loop.owner = 0
            sys._current_frames()
            if loop.runner == 0:
                loop.owner = me
                return 0
    if loop.runner != 0 and loop.runner != me:
        raise RuntimeError(
            "the loop is running in another thread; from here only Async.send() may be called"
        )
    loop.owner = me
    return 0


cdef bint thread_exists(uintptr_t thread) except -1:
    # Unlike sys._current_frames(), this lists the threads that are in C with no Python frame.
    return thread in sys._current_exceptions()


cdef int require_usable(Loop loop) except -1:
    if loop.inherited():
        raise RuntimeError("the loop belongs to the parent process; make a new one after fork")
    if loop.owner != this_thread() and loop.state == LOOP_OPEN:
        take_ownership(loop)
    if loop.state != LOOP_OPEN:
        raise RuntimeError("the loop is closed")
    return 0
