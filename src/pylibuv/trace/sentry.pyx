# Noticing, from another thread, that a loop is blocked.
import sys

cimport cython
from cpython.object cimport PyObject
from cpython.pythread cimport (
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from libc.stdint cimport uint64_t, uintptr_t
from posix.unistd cimport write as c_write

from pylibuv.uv._uv cimport Loop


cdef extern from "Python.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int interruptible)

cdef extern from *:
    """
    #include <signal.h>
    #define signal_thread(thread, number) pthread_kill((pthread_t)(thread), number)
    """
    int signal_thread(uintptr_t thread, int number) nogil


cdef struct Block:
    uint64_t episode, watched, length
    uintptr_t thread


@cython.final
cdef class Sentry:
    """Waits, without the GIL, for a loop to have been busy for too long without a turn."""

    cdef Vitals vitals
    cdef PyThread_type_lock dismissal  # held until `dismiss()`
    cdef bint dismissed
    cdef uint64_t dumped  # the last episode that `back_up` reported
    cdef uint64_t acknowledged  # the last episode for which `wait` got the GIL

    def __cinit__(self, Vitals vitals not None):
        self.vitals = vitals
        self.acknowledged = self.dumped = <uint64_t>-1
        self.dismissal = PyThread_allocate_lock()
        if self.dismissal == NULL:
            raise MemoryError
        PyThread_acquire_lock_timed(self.dismissal, 0, 0)

    def __dealloc__(self):
        if self.dismissal != NULL:
            PyThread_free_lock(self.dismissal)

    def dismiss(self):
        with cython.critical_section(self):
            if not self.dismissed:
                self.dismissed = True
                PyThread_release_lock(self.dismissal)

    def wait(self, uint64_t limit):
        """The thread and nanoseconds of the next block, or None when the watch is over."""
        cdef Block block
        block.episode = self.acknowledged
        with nogil:
            self.await_block(limit, &block)
        if block.length:
            # Stands in for the GIL on a free-threaded build: it waits for the same calls.
            sys._current_frames()
        self.acknowledged = block.episode
        return (block.thread, block.length) if block.length else None

    def still_blocked(self):
        return not self.dismissed and self.vitals.episode == self.acknowledged

    def was_dumped(self):
        return self.dumped == self.acknowledged

    def back_up(self, uint64_t limit, bytes notice not None, int dump_signal):
        """When `wait` cannot get the GIL, have the blocked thread print its own stack."""
        cdef Block block
        cdef const char* text = notice
        cdef size_t size = len(notice)
        block.episode = <uint64_t>-1
        with nogil:
            while self.await_block(limit, &block):
                if self.acknowledged != block.episode and c_write(2, text, size) > 0:
                    self.dumped = block.episode
                    pthread_mutex_lock(&self.vitals.guard)
                    if self.vitals.episode == block.episode:  # so the thread is still there
                        signal_thread(block.thread, dump_signal)
                    pthread_mutex_unlock(&self.vitals.guard)

    @cython.cdivision(True)
    cdef bint await_block(self, uint64_t limit, Block* block) noexcept nogil:
        """Wait for one in another episode than `block.episode`, and fill `block` in."""
        cdef uint64_t length, nap, episode, now, since = 0
        block.length = 0
        while True:
            pthread_mutex_lock(&self.vitals.guard)
            if self.vitals.loop == NULL:
                pthread_mutex_unlock(&self.vitals.guard)
                return False
            nap, length, episode = limit, 0, self.vitals.episode
            block.thread = (<Loop>self.vitals.loop).owner
            if self.vitals.counting and not (<Loop>self.vitals.loop).borrowed:
                length = busy_in_this_turn(self.vitals)
                since = 0
            else:
                # Outside our runs only looking often tells how long a callback has taken.
                nap, now = max(limit // 8, <uint64_t>1_000_000), monotonic()
                if not keeps_work_waiting(self.vitals.loop):
                    since = 0
                elif since == 0 or episode != block.watched:
                    since, block.watched = now, episode
                length = now - since if since else 0
            pthread_mutex_unlock(&self.vitals.guard)
            if length < limit:
                nap = min(nap, limit - length)
            elif episode != block.episode:
                block.episode, block.length = episode, length
                return True
            if PyThread_acquire_lock_timed(self.dismissal, nap // 1000 + 1, 0):
                PyThread_release_lock(self.dismissal)
                return False


cdef uint64_t busy_in_this_turn(Vitals vitals) noexcept nogil:
    cdef uint64_t now = monotonic()
    if vitals.waiting_since:
        return 0
    return now - vitals.tally.counted_to - vitals.waited_until(now)


cdef bint keeps_work_waiting(PyObject* loop) noexcept nogil:
    """A script's body blocks nothing until it has scheduled something."""
    if (<Loop>loop).depth == 0:
        return False
    return (
        (<Loop>loop).borrowed
        or (<Loop>loop).drain_wanted
        or (<Loop>loop).api.uv_loop_alive((<Loop>loop).raw)
    )
