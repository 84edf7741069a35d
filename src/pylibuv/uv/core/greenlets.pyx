# Changes to handles that are made from another greenlet than the one that runs the loop.
#
# While libuv calls back, it keeps lists of handles on the C stack. A switch to another greenlet
# can copy that stack away and use its memory for something else. A call that takes a handle off
# such a list would then write to the wrong memory, so it waits until the callback has returned.
# libuv does nothing in between, and so the order of callbacks stays the same.
import sys

from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from libc.stdint cimport uintptr_t

# From core/handle.pyx: close_later


cdef enum:
    MAIN_GREENLET = 1

cdef dict imported_modules = sys.modules


cdef uintptr_t this_greenlet() noexcept:
    module = imported_modules.get("greenlet")
    if module is None or not hasattr(module, "getcurrent"):
        return MAIN_GREENLET
    current = module.getcurrent()
    return MAIN_GREENLET if current.parent is None else <uintptr_t><void*>current


cdef inline bint must_postpone(Loop loop) noexcept:
    """Once one change waits, later ones wait behind it."""
    return loop.delivering != NULL and (
        loop.postponed is not None or loop.running_greenlet != this_greenlet()
    )


cdef inline bint must_postpone_among(Loop loop, type family) noexcept:
    """For a change to a list that is on the stack only while a handle of `family` calls back."""
    return (
        loop.delivering != NULL
        and PyObject_TypeCheck(<object>loop.delivering, <PyTypeObject*>family)
        and must_postpone(loop)
    )


cdef int postpone(Handle handle, bint leaves_active, change, tuple arguments=()) except -1:
    """Have `change(handle, *arguments)` called when the current callback has returned."""
    if handle.loop.postponed is None:
        handle.loop.postponed = []
    handle.loop.postponed.append((handle, leaves_active, change, arguments))
    return 0


cdef bint will_be_active(Handle handle) except -1:
    if handle.loop.postponed is not None:
        for other, leaves_active, _, _ in reversed(handle.loop.postponed):
            if other is handle:
                return leaves_active
    return handle.loop.api.uv_is_active(handle.raw) != 0


cdef void make_postponed_changes(Loop loop) noexcept:
    changes, loop.postponed = loop.postponed, None
    for handle, _, change, arguments in changes:
        if (<Handle>handle).is_open or change is close_later:
            try:
                change(handle, *arguments)
            except BaseException as error:
                loop.report(error)
