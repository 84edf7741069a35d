# What all requests share. See Handle for who owns what.
from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF, Py_INCREF


cdef class Request(Source):
    """The base of all requests."""

    def __init__(self):
        raise TypeError("requests are made by the calls that start them")

    cdef int started(self, int status) except -1:
        """Once libuv has the request nothing may fail, so the loop's list needs no allocation."""
        cdef Loop loop = self.loop
        loop.checked(status)
        # Hidden from the garbage collector: a pool thread may be using the request.
        Py_INCREF(self)
        count_user_work(loop, 1)
        loop.request_count += 1
        self.older, loop.newest_request = loop.newest_request, <PyObject*>self
        if self.older != NULL:
            (<Request>self.older).newer = <PyObject*>self
        if loop.track_origins:
            try:
                self.origin = caller_outside_package()
            except MemoryError:
                pass
        return 0

    cdef void finished(self) noexcept:
        self.raw = NULL
        count_user_work(self.loop, -1)
        self.loop.request_count -= 1
        if self.older != NULL:
            (<Request>self.older).newer = self.newer
        if self.newer != NULL:
            (<Request>self.newer).older = self.older
        else:
            self.loop.newest_request = self.older
        Py_DECREF(self)


cdef list requests_of(Loop loop):
    """The requests in flight, oldest first."""
    cdef list found = []
    cdef PyObject* request = loop.newest_request
    while request != NULL:
        found.append(<object>request)
        request = (<Request>request).older
    found.reverse()
    return found
