# Checks and conversions that the handle families share.
from libc.math cimport ceil
from libc.stdint cimport UINT64_MAX, uint64_t


cdef int require_callable(callback) except -1:
    if not callable(callback):
        raise TypeError(f"the callback must be callable, not {type(callback).__name__}")
    return 0


cdef uint64_t milliseconds(value, str name) except? 0:
    """A fraction is rounded up, and what libuv's clock cannot count means never."""
    if not isinstance(value, float) and not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a number of milliseconds, not {type(value).__name__}")
    if not value >= 0:
        raise ValueError(f"{name} must be 0 or more milliseconds, not {value!r}")
    if value >= UINT64_MAX:
        return UINT64_MAX
    if isinstance(value, float):
        return <uint64_t>ceil(<double>value)
    return value
