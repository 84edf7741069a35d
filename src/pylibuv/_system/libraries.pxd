# What Cython uses of sys_libraries.h.

cdef extern from "sys_libraries.h":
    void* sys_find_library(const char* path)
    void* sys_load_libuv(const char* path, bint is_ours) except NULL
    void* sys_global_symbol(const char* name)
    const void* sys_image_of(const void* address)
    str sys_file_of(const void* address)
    void* sys_library_of(const void* address)
    int sys_read_memory(void* copy, const void* address, Py_ssize_t size)
    bint host_is_luv()
