# libuv's status codes as Python exceptions.
from pylibuv.uv._libuv cimport pylibuv_uv_table


cdef object os_error(const pylibuv_uv_table* api, Py_ssize_t status):
    # On POSIX a status is a negated errno, from which OSError picks its subclass.
    cdef char text[128]
    return OSError(-status, api.uv_strerror_r(<int>status, text, sizeof(text)).decode())


cdef void report_unraisable(error) noexcept:
    """For an exception with no caller to take it: Cython passes it to sys.unraisablehook."""
    raise error
