# The errors of the `sys_` functions as Python's.
from pylibuv.aio import _system


cdef object os_error(int number):
    return _system.os_error(number)
