# What all requests share. See Handle for who owns what.
from cpython.ref cimport Py_DECREF, Py_INCREF


cdef class Request(Source):
    """The base of all requests."""

    def __init__(self):
        raise TypeError("requests are made by the calls that start them")

    cdef int started(self, int status) except -1:
        self.loop.checked(status)
        # Hidden from the garbage collector: a pool thread may be using the request.
        Py_INCREF(self)
        self.loop.user_work += 1
        self.loop.requests[self] = None
        if self.loop.track_origins:
            self.origin = caller_outside_package()
        return 0

    cdef int finished(self) except -1:
        self.raw = NULL
        self.loop.user_work -= 1
        Py_DECREF(self)
        del self.loop.requests[self]
        return 0
