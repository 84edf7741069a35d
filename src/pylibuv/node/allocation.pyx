# The busiest types reuse freed memory, and their objects start out untracked. Whoever makes one
# calls `track` once it could be garbage in a cycle.
from cpython.object cimport PyObject, PyTypeObject

ctypedef PyObject* (*Allocate)(PyTypeObject*, Py_ssize_t) noexcept
ctypedef void (*Release)(void*) noexcept


cdef extern from "interpreter.h":
    ctypedef struct Spares:
        pass

    PyObject* allocate_untracked(Spares* spares, PyTypeObject* cls, size_t size)
    void free_or_spare(Spares* spares, void* block)
    void set_allocator(object cls, Allocate allocate, Release release)

cdef Spares spare_promises, spare_awaiters, spare_timeouts, spare_immediates


cdef PyObject* allocate_promise(PyTypeObject* cls, Py_ssize_t _items) noexcept:
    return allocate_untracked(&spare_promises, cls, sizeof(Promise))


cdef void free_promise(void* block) noexcept:
    free_or_spare(&spare_promises, block)


cdef PyObject* allocate_awaiter(PyTypeObject* cls, Py_ssize_t _items) noexcept:
    return allocate_untracked(&spare_awaiters, cls, sizeof(Awaiter))


cdef void free_awaiter(void* block) noexcept:
    free_or_spare(&spare_awaiters, block)


cdef PyObject* allocate_timeout(PyTypeObject* cls, Py_ssize_t _items) noexcept:
    return allocate_untracked(&spare_timeouts, cls, sizeof(Timeout))


cdef void free_timeout(void* block) noexcept:
    free_or_spare(&spare_timeouts, block)


cdef PyObject* allocate_immediate(PyTypeObject* cls, Py_ssize_t _items) noexcept:
    return allocate_untracked(&spare_immediates, cls, sizeof(Immediate))


cdef void free_immediate(void* block) noexcept:
    free_or_spare(&spare_immediates, block)


set_allocator(Promise, allocate_promise, free_promise)
set_allocator(Awaiter, allocate_awaiter, free_awaiter)
set_allocator(Timeout, allocate_timeout, free_timeout)
set_allocator(Immediate, allocate_immediate, free_immediate)
