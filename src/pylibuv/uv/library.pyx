# Finding and loading copies of libuv.
import os

from libc.stdint cimport uintptr_t
from posix.dlfcn cimport RTLD_LOCAL, RTLD_NOW, dlerror, dlopen

from pylibuv.uv._libuv cimport pylibuv_uv_table


cdef extern from "library.h":
    const char* fill_table(pylibuv_uv_table* table, void* library)
    int isolation_flag()

BUNDLED_VERSIONS = ("1.50.0", "1.44.2")
cdef tuple OLDEST_VERSION = (1, 44, 2)
# By dlopen handle. A copy is never unloaded: its threads and fork handlers outlive any loop.
cdef dict libraries = {}


cdef class Library:
    """One copy of libuv in this process."""


cdef Library load_library(choice):
    """`choice` is a bundled version, a path, or None for PYLIBUV_LIBUV and then the default."""
    if choice is None:
        choice = os.environ.get("PYLIBUV_LIBUV") or BUNDLED_VERSIONS[0]
    name = os.fsdecode(choice)
    for version in BUNDLED_VERSIONS:
        if name in (version, version.rpartition(".")[0]):
            path = os.path.join(os.path.dirname(__file__), "libs", f"libuv-{version}.so")
            return open_library(path, 0)
    if not os.path.isfile(name):
        raise ValueError(
            f"libuv {name!r} is neither a bundled version ({', '.join(BUNDLED_VERSIONS)}) "
            "nor the path of a shared library"
        )
    return open_library(os.path.abspath(name), isolation_flag())


cdef Library open_library(str path, int flags):
    cdef bytes encoded = os.fsencode(path)
    cdef void* opened = dlopen(encoded, RTLD_NOW | RTLD_LOCAL | flags)
    if opened == NULL:
        raise OSError(f"cannot load libuv: {os.fsdecode(<bytes>dlerror())}")
    known = libraries.get(<uintptr_t>opened)
    if known is not None:
        return known

    cdef Library library = Library()
    cdef const char* missing = fill_table(&library.table, opened)
    cdef unsigned int packed
    if library.table.uv_version == NULL:
        raise ValueError(f"{path} is not libuv")
    packed = library.table.uv_version()
    library.version = (packed >> 16, packed >> 8 & 0xff, packed & 0xff)
    library.path = path
    if library.version < OLDEST_VERSION or library.version[0] != 1:
        found = ".".join(map(str, library.version))
        raise ValueError(f"{path} is libuv {found}; pylibuv needs a 1.x from 1.44.2 on")
    if missing != NULL:
        raise ValueError(f"{path} lacks {missing.decode()}")
    return libraries.setdefault(<uintptr_t>opened, library)
