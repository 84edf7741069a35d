# What Cython uses of spares.h.
from cpython.object cimport PyObject

ctypedef void (*Destructor)(PyObject*) noexcept


cdef extern from "_internals/spares.h":
    ctypedef struct Spares:
        void* newest
    ctypedef struct Pool:
        pass

    void push_spare(Spares* spares, void* block)
    PyObject* pop_spare_object(Spares* spares)

    size_t spare_bytes
    void* take_spare(Spares* spares, size_t size)
    bint keep_spare(Spares* spares, void* block, size_t size)
    void open_pool(Pool* pool, object cls, Destructor deallocate)
    void recycle(Pool* pool, PyObject* dead, Destructor empty)
    void drain_pool(Pool* pool)
