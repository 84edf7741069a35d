# Reading a small file in one pool job, where separate requests wake a thread four times.
import os

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport free, malloc
from posix.fcntl cimport O_RDONLY
from posix.stat cimport S_ISREG, fstat as c_fstat, struct_stat
from posix.unistd cimport close as c_close, pread

from pylibuv.uv._libuv cimport uv_work_t


cdef extern from "io.h" nogil:
    int open_file(const char* path, int flags, int mode)

cdef enum:
    SMALL_FILE_SIZE = 512 * 1024

cdef struct SmallFile:
    uv_work_t work  # first, so that its address is that of the whole
    const char* path
    int fd  # or a libuv status
    char* contents  # NULL if the file was left open
    Py_ssize_t size


@cython.final
@cython.internal
cdef class SmallFileRequest(PoolRequest):
    cdef SmallFile file
    cdef object path
    cdef bytes c_path

    def __dealloc__(self):
        free(self.file.contents)

    @property
    def operation(self):
        return "read_file"


def _read_or_open(Loop loop, path, callback):
    """Gives the bytes of a small regular file, and for any other an open descriptor."""
    cdef SmallFileRequest job = SmallFileRequest.__new__(SmallFileRequest)
    job.prepare(loop, "fs", callback, &job.file.work)
    job.path = os.fspath(path)
    job.c_path = c_string(job.path)
    job.file.path = job.c_path
    check_for_pool(loop)
    return job.submitted(
        loop.api.uv_queue_work(loop.raw, &job.file.work, read_small_file, on_small_file)
    )


cdef void read_small_file(uv_work_t* work) noexcept nogil:
    cdef SmallFile* file = <SmallFile*>work
    cdef struct_stat status
    file.fd = open_file(file.path, O_RDONLY, 0)
    if file.fd < 0 or c_fstat(file.fd, &status) < 0:
        return
    if not S_ISREG(status.st_mode) or not 0 < status.st_size <= SMALL_FILE_SIZE:
        return
    file.size = status.st_size
    file.contents = <char*>malloc(file.size)
    if file.contents != NULL and pread(file.fd, file.contents, file.size, 0) == file.size:
        c_close(file.fd)
    else:  # the caller's own reads will find out why
        free(file.contents)
        file.contents = NULL


cdef void on_small_file(uv_work_t* work, int status) noexcept nogil:
    dispatch(work.data, deliver_small_file, status, NULL)


cdef int deliver_small_file(Source source, Py_ssize_t status, const void* detail) except -1:
    cdef SmallFileRequest job = <SmallFileRequest>source
    job.finished()
    if job.file.contents != NULL:
        job.complete(PyBytes_FromStringAndSize(job.file.contents, job.file.size), None)
        return 0
    status = status or fresh_descriptor(job.loop, job.file.fd)
    if status < 0:
        job.complete(None, path_error(job.loop, status, job.path, None))
    else:
        job.complete(status, None)
    return 0
