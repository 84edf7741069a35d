# Calls that need no loop.
from cpython.object cimport PyObject_AsFileDescriptor

from pylibuv.uv._libuv cimport pylibuv_uv_table

# From core/library.pyx: load_library
# From platform.pyx: kind_of
# From streams/descriptor.pyx: kind_name

cdef Library loopless_library = None


cdef const pylibuv_uv_table* any_libuv() except NULL:
    global loopless_library
    if loopless_library is None:
        loopless_library = load_library(None)
    return &loopless_library.table


def hrtime():
    """Nanoseconds on the monotonic clock, or in a callback on that of its loop."""
    cdef Loop loop = running_loop()
    return any_libuv().uv_hrtime() if loop is None else loop.precise_time()


def guess_handle(file):
    """The kind of a descriptor: "tcp", "pipe", "udp", "tty", "file", or None."""
    cdef const pylibuv_uv_table* api = any_libuv()
    return kind_name(api, kind_of(api, PyObject_AsFileDescriptor(file)))
