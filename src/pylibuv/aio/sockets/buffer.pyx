# A queue of bytes that can be used without the GIL.


cdef extern from "sockets/buffer.h" nogil:
    ctypedef struct Buffer:
        char* memory
        char* start
        size_t size
        size_t capacity

    bint buffer_grow(Buffer* buffer, size_t more)
    bint buffer_append(Buffer* buffer, const char* data, size_t size)
    void buffer_consume(Buffer* buffer, size_t size)
    void buffer_free(Buffer* buffer)
    void buffer_clear(Buffer* buffer, size_t kept)
