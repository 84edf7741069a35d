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


cdef long long in_range(value, long long low, long long high, str name) except? -1:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    number = value.__index__()
    if not low <= number <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {number}")
    return number


cdef int require_libuv(Loop loop, int minor, str feature) except -1:
    if loop.library.version < (1, minor):
        loaded = ".".join(map(str, loop.library.version))
        raise NotImplementedError(f"{feature} needs libuv 1.{minor} or later, not {loaded}")
    return 0
