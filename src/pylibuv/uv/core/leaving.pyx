# Hearing that the process is about to end or be replaced with no clean-up.
#
# `os._exit`, `os.exec*` and a fatal signal to oneself run no exit handlers. Their function objects
# are pointed at ours in place, since a wrapper put into `os` would miss `from os import _exit`.
import _signal
import os

from cpython.object cimport PyObject

from pylibuv._internals.calls cimport PyMethodDef
from pylibuv._internals.cpython cimport divert_builtin


cdef extern from "Python.h":
    bint PyCFunction_CheckExact(candidate)


cdef PyMethodDef ways_out[5]
cdef list leaving_listeners = []
cdef dict original_ways_out = {}


def _before_leaving(listener, /):
    """Call `listener(name)` before the function of that name ends or replaces the process."""
    system = __import__(os.name)  # the module under `os`, where others' wrappers end up too
    divert(&ways_out[0], system, "_exit", <void*>leave_by_exit)
    divert(&ways_out[1], system, "execv", <void*>leave_by_execv)
    divert(&ways_out[2], system, "execve", <void*>leave_by_execve)
    divert(&ways_out[3], system, "kill", <void*>leave_by_kill)
    divert(&ways_out[4], _signal, "raise_signal", <void*>leave_by_signal)
    if listener not in leaving_listeners:
        leaving_listeners.append(listener)


cdef int divert(PyMethodDef* ours, module, str name, void* code) except -1:
    function = getattr(module, name)
    if name in original_ways_out or not PyCFunction_CheckExact(function):
        return 0
    cdef bint takes_descriptors = function in os.supports_fd
    os.supports_fd.discard(function)  # its hash is about to change
    original_ways_out[name] = divert_builtin(function, ours, code)
    if takes_descriptors:
        os.supports_fd.add(function)
    return 0


cdef bint is_fatal(number) except -1:
    if not isinstance(number, int) or not 0 < number < _signal.NSIG:
        return False
    for name in "CHLD CONT URG WINCH STOP TSTP TTIN TTOU".split():
        if number == getattr(_signal, "SIG" + name, None):
            return False
    return _signal.getsignal(number) == _signal.SIG_DFL


cdef object leave(str name, tuple args, PyObject* keywords, bint ends=True):
    for listener in leaving_listeners if ends else ():
        try:
            listener(name)
        except BaseException as error:  # the caller counts on never coming back
            report_unraisable(error)
    return original_ways_out[name](*args, **({} if keywords == NULL else <dict>keywords))


cdef object leave_by_exit(module, tuple args, PyObject* keywords):
    return leave("_exit", args, keywords)


cdef object leave_by_execv(module, tuple args, PyObject* keywords):
    return leave("execv", args, keywords)


cdef object leave_by_execve(module, tuple args, PyObject* keywords):
    return leave("execve", args, keywords)


cdef object leave_by_kill(module, tuple args, PyObject* keywords):
    cdef bint is_ours = len(args) == 2 and isinstance(args[0], int) and args[0] == os.getpid()
    return leave("kill", args, keywords, is_ours and is_fatal(args[1]))


cdef object leave_by_signal(module, tuple args, PyObject* keywords):
    return leave("raise_signal", args, keywords, len(args) == 1 and is_fatal(args[0]))
