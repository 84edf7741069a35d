# libuv's status codes as Python exceptions.
from cpython.object cimport PyObject

from pylibuv.uv._libuv cimport UV_EOF, UV_EPIPE, pylibuv_uv_table

# From platform.pyx: error_number


cdef extern from "Python.h":
    void PyErr_SetObject(object kind, object error)
    void PyErr_WriteUnraisable(PyObject* where)


cdef object os_error(const pylibuv_uv_table* api, Py_ssize_t status):
    cdef char text[128]
    if status == UV_EOF:  # which is no error for a read; on Windows a write gets it
        status = UV_EPIPE
    reason = api.uv_strerror_r(<int>status, text, sizeof(text)).decode()
    return OSError(error_number(api, status), reason)


cdef void report_unraisable(error) noexcept:
    """For an exception with no caller to take it. Cython's own way would exit on SystemExit."""
    PyErr_SetObject(type(error), error)
    PyErr_WriteUnraisable(NULL)
