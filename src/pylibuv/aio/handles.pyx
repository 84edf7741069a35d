# What call_soon and call_later return.
#
# While the loop runs, whatever is queued is reachable, so queued handles are hidden from the
# garbage collector, and one that nobody else holds when it leaves its queue is used again.
import asyncio
import sys
import time

cimport cython
from cpython.contextvars cimport PyContext_CopyCurrent, PyContext_New
from cpython.object cimport PyObject, PyObject_RichCompare, Py_EQ, Py_GE, Py_GT, Py_LE, Py_LT, Py_NE
from libc.stdint cimport uint64_t

from pylibuv.aio import _stdlib

from pylibuv.uv._uv cimport note_cancelled


cdef extern from "Python.h":
    void PyObject_GC_Track(void* candidate)
    void PyObject_GC_UnTrack(void* candidate)

cdef enum:
    INLINE_ARGUMENTS = 2
    MAX_SPARE_HANDLES = 4096

cdef enum Kind:
    CALL_SOON
    CALL_THREADSAFE
    CALL_LATER
    SIGNAL
    READER
    WRITER
    READ
    WRITE
    ACCEPT

# For the tracer, in the order of `Kind`.
cdef tuple KIND_NAMES = (
    "call_soon", "call_soon_threadsafe", "call_later", "signal",
    "reader", "writer", "read", "write", "accept",
)


cdef class Handle:
    """A scheduled callback. It has the methods of `asyncio.Handle`, and passes for one."""

    cdef LoopCore core
    cdef object callback
    cdef object first  # with more than INLINE_ARGUMENTS arguments, the tuple of them all
    cdef object second
    cdef object context  # None stands for an empty one, which is made only when it is needed
    cdef Provenance provenance
    cdef object __weakref__
    cdef unsigned char count
    cdef unsigned char kind
    cdef unsigned char is_cancelled
    cdef unsigned char is_running
    cdef unsigned char is_hidden  # from the garbage collector
    cdef unsigned char is_waiting  # in the timer queue

    def __init__(self):
        raise TypeError("handles are made by the loop's call_soon and call_later")

    @property
    def __class__(self):
        # asyncio's classes have slots of their own, so they cannot be real bases.
        return _stdlib.ThreadSafeHandle if self.kind == CALL_THREADSAFE else asyncio.Handle

    def __repr__(self):
        return self.__class__.__repr__(self)

    def _repr_info(self):
        return self.__class__._repr_info(self)

    def _run(self):
        return asyncio.Handle._run(self)

    def cancel(self):
        """Keep the callback from being called."""
        if self.kind == CALL_THREADSAFE:
            wait_for_callback(self)
        cancel_handle(self)

    def cancelled(self):
        if self.kind == CALL_THREADSAFE:
            wait_for_callback(self)
        return self.is_cancelled != 0

    def get_context(self):
        """The `contextvars.Context` that the callback runs in."""
        with cython.critical_section(self):
            if self.context is None:
                self.context = PyContext_New()
            return self.context

    # asyncio's own code, and libraries written against it, read these.

    @property
    def _loop(self):
        return self.core

    @property
    def _callback(self):
        with cython.critical_section(self):
            return None if self.is_cancelled else self.callback

    @property
    def _args(self):
        with cython.critical_section(self):
            return None if self.is_cancelled else arguments_of(self)

    @property
    def _context(self):
        return self.get_context()

    @property
    def _cancelled(self):
        return self.is_cancelled != 0

    @property
    def _source_traceback(self):
        return None if self.provenance is None else self.provenance.stack

    @property
    def _repr(self):
        return None if self.provenance is None else self.provenance.last_repr


@cython.final
cdef class TimerHandle(Handle):
    """A callback scheduled for a time. It passes for an `asyncio.TimerHandle`."""

    cdef double due
    cdef uint64_t serial  # orders timers that are due at the same time

    @property
    def __class__(self):
        return asyncio.TimerHandle

    def __hash__(self):
        return hash(self.due)

    def __richcmp__(self, other, int operator):
        if not isinstance(other, asyncio.TimerHandle):
            return NotImplemented
        if operator == Py_LT or operator == Py_GT:
            return PyObject_RichCompare(self.due, other.when(), operator)
        cdef bint same = asyncio.TimerHandle.__eq__(self, other)
        if operator == Py_LE or operator == Py_GE:
            return same or (self < other if operator == Py_LE else self > other)
        return same == (operator == Py_EQ) if operator in (Py_EQ, Py_NE) else NotImplemented

    def when(self):
        """When the callback is due, by `loop.time()`."""
        return self.due

    @property
    def _when(self):
        return self.due

    @property
    def _scheduled(self):
        return self.is_waiting != 0


@cython.final
@cython.internal
cdef class Provenance:
    """Where a handle comes from. Only debug mode and the health report pay for one."""

    cdef object stack
    cdef object origin
    cdef object last_repr


cdef inline Handle make_handle(
    LoopCore core, Kind kind, callback, PyObject** args, Py_ssize_t count, context
):
    cdef Handle handle
    cdef PyObject* spares = <PyObject*>core.spare_handles
    if kind == CALL_LATER:
        spares = <PyObject*>core.spare_timers
    if (<Ring>spares).size:
        handle = <Handle>(<Ring>spares).take_last()
        drop(<PyObject*>handle)
    else:
        handle = allocate_handle(core, kind)
    handle.kind = kind
    handle.callback = callback
    if count > INLINE_ARGUMENTS:
        handle.first = tuple_of(args, count)
        count = INLINE_ARGUMENTS + 1
    elif count > 0:
        handle.first = <object>args[0]
        if count > 1:
            handle.second = <object>args[1]
    handle.count = count
    if context is not None:
        handle.context = context
    elif not current_context_is_empty():
        handle.context = PyContext_CopyCurrent()
    if core.debug or core.uv.track_origins:
        record_provenance(handle)
    return handle


cdef Handle allocate_handle(LoopCore core, Kind kind):
    cdef Handle handle
    if kind == CALL_LATER:
        handle = TimerHandle.__new__(TimerHandle)
    else:
        handle = Handle.__new__(Handle)
    handle.core = core
    if core.hides_handles:
        PyObject_GC_UnTrack(<void*>handle)
        handle.is_hidden = True
    return handle


cdef tuple tuple_of(PyObject** items, Py_ssize_t count):
    return tuple([<object>items[index] for index in range(count)])


cdef tuple arguments_of(Handle handle):
    if handle.count > INLINE_ARGUMENTS:
        return handle.first
    return (handle.first, handle.second)[:handle.count]


cdef int record_provenance(Handle handle) except -1:
    cdef Provenance provenance = Provenance.__new__(Provenance)
    try:
        frame = sys._getframe()
    except ValueError:  # called from C
        return 0
    if handle.core.debug:
        provenance.stack = _stdlib.extract_stack(frame)
    while frame is not None and provenance.origin is None:
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in ("asyncio", "pylibuv"):
            provenance.origin = frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back
    handle.provenance = provenance
    return 0


cdef inline void reveal(PyObject* handle) noexcept:
    if (<Handle>handle).is_hidden:
        (<Handle>handle).is_hidden = False
        PyObject_GC_Track(handle)


cdef void stop_hiding_handles(LoopCore core) noexcept:
    """A loop that is not running may become garbage, so the collector has to see all of it."""
    cdef Ring queue
    cdef size_t index
    if core.hides_handles:
        core.hides_handles = False
        for queue in (core.ready, core.timers.fresh):
            for index in range(queue.size):
                reveal(queue.at(index))
        core.spare_handles.clear()
        core.spare_timers.clear()


cdef inline int retire(LoopCore core, PyObject* address) except -1:
    """Takes the reference that a queue had to a handle."""
    if reference_count(address) != 1 or not core.hides_handles or has_weak_references(address):
        reveal(address)
        drop(address)
        return 0
    cdef Handle handle = <Handle>address
    drop(address)
    if not handle.is_hidden:
        PyObject_GC_UnTrack(address)
        handle.is_hidden = True
    forget_call(handle)
    handle.context = None
    handle.provenance = None
    handle.is_cancelled = False
    cdef PyObject* spares = <PyObject*>core.spare_handles
    if handle.kind == CALL_LATER:
        spares = <PyObject*>core.spare_timers
    if (<Ring>spares).size < MAX_SPARE_HANDLES and core.hides_handles:
        (<Ring>spares).push(handle)
    return 0


cdef inline void forget_call(Handle handle) noexcept:
    cdef unsigned char count = handle.count
    handle.count = 0
    handle.callback = None
    if count:
        handle.first = None
        handle.second = None


cdef int cancel_handle(Handle handle) except -1:
    cdef LoopCore core = handle.core
    cdef bint in_use
    if core is None:
        return 0
    with cython.critical_section(handle):
        if handle.is_cancelled:
            return 0
        handle.is_cancelled = True
        in_use = handle.is_running
    if core.debug:
        remember_repr(handle)
    if handle.is_waiting:
        note_timer_cancelled(core)
    note_cancelled(core.uv, handle)
    if not in_use:  # else the call has borrowed them
        forget_call(handle)
    return 0


cdef int remember_repr(Handle handle) except -1:
    """In debug mode a cancelled handle still shows what it would have called."""
    if handle.provenance is None:
        handle.provenance = Provenance.__new__(Provenance)
    words = handle._repr_info()
    call = _stdlib.describe_call(handle.core, handle.callback, arguments_of(handle))
    words.insert(3 if handle.kind == CALL_LATER else 2, call)
    handle.provenance.last_repr = f"<{' '.join(words)}>"
    return 0


cdef int wait_for_callback(Handle handle) except -1:
    """From Python 3.14 another thread sees a thread-safe handle only between calls."""
    if PY_VERSION_HEX >= 0x030E0000:
        while handle.is_running and handle.core.uv.owner != this_thread():
            time.sleep(0.0002)
    return 0
