# Hearing that the process is about to end or be replaced with no clean-up.
#
# `os._exit` and `os.exec*` run no exit handlers. Their function objects are pointed at ours in
# place, since a wrapper put into `os` would miss `from os import _exit`.
import os

from cpython.object cimport PyObject


cdef extern from "Python.h":
    ctypedef struct PyMethodDef:
        const char* ml_name
        void* ml_meth
        int ml_flags
        const char* ml_doc

    ctypedef struct PyCFunctionObject:
        PyMethodDef* m_ml
        PyObject* m_self
        PyObject* m_module
        void* vectorcall

    int METH_VARARGS, METH_KEYWORDS
    bint PyCFunction_CheckExact(candidate)
    object PyCFunction_NewEx(PyMethodDef* definition, PyObject* module, PyObject* module_name)

cdef PyMethodDef ways_out[3]
cdef list leaving_listeners = []
cdef dict original_ways_out = {}


def _before_leaving(listener, /):
    """Call `listener(name)` before `os._exit`, `os.execv` or `os.execve` does its work."""
    divert(&ways_out[0], "_exit", <void*>leave_by_exit)
    divert(&ways_out[1], "execv", <void*>leave_by_execv)
    divert(&ways_out[2], "execve", <void*>leave_by_execve)
    if listener not in leaving_listeners:
        leaving_listeners.append(listener)


cdef int divert(PyMethodDef* ours, str name, void* code) except -1:
    # From the module under `os`, where a wrapper of someone else's ends up too.
    function = getattr(__import__(os.name), name)
    if name in original_ways_out or not PyCFunction_CheckExact(function):
        return 0
    cdef PyCFunctionObject* inside = <PyCFunctionObject*>function
    ours[0] = inside.m_ml[0]
    ours.ml_meth = code
    ours.ml_flags = METH_VARARGS | METH_KEYWORDS
    cdef bint takes_descriptors = function in os.supports_fd
    original_ways_out[name] = PyCFunction_NewEx(inside.m_ml, inside.m_self, inside.m_module)
    os.supports_fd.discard(function)  # its hash is about to change
    inside.vectorcall = NULL
    inside.m_ml = ours
    if takes_descriptors:
        os.supports_fd.add(function)
    return 0


cdef object leave(str name, tuple args, PyObject* keywords):
    for listener in leaving_listeners:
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
