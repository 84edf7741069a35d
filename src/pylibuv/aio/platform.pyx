# Declarations that several parts share.
import os

from cpython.object cimport PyObject
from libc.stdint cimport uintptr_t


cdef extern from "support.h" nogil:
    bint FREE_THREADED
    uintptr_t this_thread()
    double monotonic()

cdef extern from "support.h":
    # cython.critical_section at no cost under the GIL, for hot code that cannot raise.
    ctypedef struct Section:
        pass
    void lock(Section* section, guarded)
    void unlock(Section* section)

    bint names_only_context(PyObject* names)
    bint context_is_empty(PyObject* context)
    bint current_context_is_empty()
    bint has_weak_references(PyObject* candidate)
    int raise_pending() except -1
    Py_ssize_t slot_offset(descriptor)
    int descriptor_of(sock)
    void exchange_type(candidate, kind)
    void cut_bytes(fresh, Py_ssize_t size)

cdef extern from "Python.h":
    int PY_VERSION_HEX
    size_t PY_VECTORCALL_ARGUMENTS_OFFSET
    object PyObject_Vectorcall(callback, PyObject** args, size_t count, PyObject* names)
    PyObject* try_method_call "PyObject_VectorcallMethod" (
        name, PyObject** args, size_t count, PyObject* names
    )
    PyObject** PySequence_Fast_ITEMS(sequence)
    Py_ssize_t reference_count "Py_REFCNT" (PyObject* candidate)
    PyObject* hold "Py_NewRef" (PyObject* candidate)
    void drop "Py_DECREF" (PyObject* candidate)
    void clear_field "Py_CLEAR" (PyObject* field)


cdef object os_error(int number):
    return OSError(number, os.strerror(number))


cdef object pending_error():
    """Takes the exception that a raw call left behind."""
    try:
        raise_pending()
    except BaseException as error:
        return error
