# When a loop may hold writes back, to send fewer and larger ones. docs/asyncio.md has the rules.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uintptr_t

from pylibuv._internals.calls cimport drop
from pylibuv._internals.cpython cimport monotonic
from pylibuv._system.threads cimport this_thread
from pylibuv.uv import _uv

# From scheduling/core.pyx: LoopCore
# From scheduling/ring.pyx: Ring
# From sockets/buffer.pyx: Buffer
# From transports/stream.pyx: Stream


cdef extern from "transports/held.h" nogil:
    ctypedef int (*Encrypt)(void* session, const char* data, size_t size, Buffer* wire) noexcept

    ctypedef struct Hold:
        Buffer wire

    ctypedef struct Holder:
        pass

    bint prepare_holding()
    void send_all_held()
    Holder* holder_new()
    void holder_free(Holder* holder)
    Hold* holder_add(Holder* holder)
    void holder_finish(Holder* holder)
    bint hold_is_done(const Hold* hold)
    void holder_reset(Holder* holder)
    void hold_begin(Hold* hold, int fd, bint is_copy, Encrypt encrypt)
    bint hold_append(
        Holder* holder, Hold* hold, const char* data, size_t size, size_t most, void* session
    )
    void hold_encrypt_now(Holder* holder, Hold* hold)
    Py_ssize_t hold_finish(Holder* holder, Hold* hold, int own_fd, const char* more, size_t size)
    void hold_clear(Hold* hold)

cdef enum:
    BUSY_WRITES = 8
    LARGEST_HELD_WRITE = 16384  # copying a larger one would cost what the send saves
    MOST_HELD = 65536  # for one transport
    MOST_HELD_IN_ALL = 1048576

cdef double LONGEST_LULL = 1e-3  # seconds after a busy turn in which the next is taken for busy

if not prepare_holding():
    raise MemoryError


@cython.final
@cython.internal
cdef class Joiner:
    """A loop's count of writes, and the streams that have held some in this turn."""

    cdef Holder* holder
    cdef Ring streams
    cdef uintptr_t thread  # the one that runs the turn; 0 between turns
    cdef size_t writes  # in this turn
    cdef size_t held_size
    cdef double busy_until
    cdef bint was_busy

    def __cinit__(self):
        self.streams = Ring.__new__(Ring)

    def __dealloc__(self):
        if self.holder != NULL:
            holder_free(self.holder)

    cdef inline void begin_turn(self, double now) noexcept:
        self.thread = this_thread()
        self.writes = 0
        self.was_busy = self.was_busy and now < self.busy_until

    cdef inline int end_turn(self) except -1:
        self.thread = 0
        if self.streams.size:
            self.flush()
        self.was_busy = self.writes >= BUSY_WRITES
        if self.was_busy:
            self.busy_until = monotonic() + LONGEST_LULL
        return 0

    cdef inline int flush(self) except -1:
        cdef Stream stream
        if self.holder == NULL:
            return 0
        holder_finish(self.holder)
        while self.streams.size:
            stream = <Stream>self.streams.take_first()
            drop(<PyObject*>stream)
            stream.give_up_hold()
        holder_reset(self.holder)
        self.held_size = 0
        return 0

    cdef Hold* hold_for(self, Stream stream) except? NULL:
        if self.holder == NULL:
            _uv._before_leaving(send_before_leaving)
            self.holder = holder_new()
        if self.holder == NULL:
            return NULL
        self.streams.push(stream)
        return holder_add(self.holder)

    cdef int close(self) except -1:
        self.flush()
        if self.holder != NULL:
            holder_free(self.holder)
            self.holder = NULL
        return 0


cdef inline bint may_hold(LoopCore core, Py_ssize_t size) noexcept:
    return (
        (core.joiner.was_busy or core.joiner.writes >= BUSY_WRITES)
        and core.joiner.thread == this_thread()
        and size <= LARGEST_HELD_WRITE
        and core.write_joining
        and not core.debug
    )


def send_before_leaving(way_out, /):
    send_all_held()
