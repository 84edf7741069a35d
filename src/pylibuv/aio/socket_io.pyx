# Reading and writing a socket that is ready. None of these calls can block, so the GIL stays.
#
# They ask the socket object for its descriptor each time: if the program has closed it, the
# number may by now be another file's.
from cpython.bytearray cimport PyByteArray_AS_STRING
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from libc.errno cimport EAGAIN, EINTR, errno
from libc.string cimport memcpy, memset
from posix.uio cimport iovec


cdef extern from "support.h" nogil:
    int MSG_DONTWAIT, MSG_NOSIGNAL

    cdef struct msghdr:
        iovec* msg_iov
        size_t msg_iovlen

    ssize_t recv(int fd, void* buffer, size_t size, int flags)
    ssize_t recvmsg(int fd, msghdr* message, int flags)
    ssize_t send(int fd, const void* buffer, size_t size, int flags)
    ssize_t sendmsg(int fd, const msghdr* message, int flags)

cdef enum:
    SCRATCH_SIZE = 262144  # what asyncio reads at most
    LARGE_READ = 16384
    WOULD_BLOCK = -2


cdef inline Py_ssize_t outcome(Py_ssize_t count) except -1:
    if count >= 0:
        return count
    if errno == EAGAIN or errno == EINTR:
        return WOULD_BLOCK
    raise os_error(errno)


cdef inline char* scratch_of(LoopCore core) except NULL:
    if core.scratch is None:
        core.scratch = bytearray(SCRATCH_SIZE)
    return PyByteArray_AS_STRING(core.scratch)


cdef inline Py_ssize_t receive_into(sock, void* buffer, Py_ssize_t size) except -1:
    return outcome(recv(descriptor_of(sock), buffer, size, MSG_DONTWAIT))


cdef inline bytes receive(LoopCore core, sock, Py_ssize_t most, Py_ssize_t expected):
    """Up to `most` bytes, or None if there are none yet. `most` is at most SCRATCH_SIZE."""
    cdef char* scratch = scratch_of(core)
    cdef Py_ssize_t count
    if expected >= LARGE_READ:
        return receive_large(sock, scratch, most, min(expected, most))
    count = receive_into(sock, scratch, most)
    return None if count == WOULD_BLOCK else PyBytes_FromStringAndSize(scratch, count)


cdef bytes receive_large(sock, char* scratch, Py_ssize_t most, Py_ssize_t expected):
    """Reads straight into the result, so that a read of the expected size is not copied."""
    cdef bytes data = PyBytes_FromStringAndSize(NULL, expected)
    cdef iovec[2] parts
    cdef msghdr message
    parts[0] = iovec(PyBytes_AS_STRING(data), expected)
    parts[1] = iovec(scratch, most - expected)
    memset(&message, 0, sizeof(message))
    message.msg_iov = parts
    message.msg_iovlen = 2
    cdef Py_ssize_t count = outcome(recvmsg(descriptor_of(sock), &message, MSG_DONTWAIT))
    if count <= expected:
        return None if count == WOULD_BLOCK else data if count == expected else data[:count]
    cdef bytes whole = PyBytes_FromStringAndSize(NULL, count)
    memcpy(PyBytes_AS_STRING(whole), PyBytes_AS_STRING(data), expected)
    memcpy(PyBytes_AS_STRING(whole) + expected, scratch, count - expected)
    return whole


cdef inline Py_ssize_t send_some(LoopCore core, sock, const void* data, size_t size) except -1:
    core.quiet_polls = 0
    return max(outcome(send(descriptor_of(sock), data, size, MSG_DONTWAIT | MSG_NOSIGNAL)), 0)


cdef enum:
    MOST_CHUNKS_PER_SEND = 1024


cdef Py_ssize_t send_chunks(LoopCore core, sock, Ring chunks, size_t skipped) except -1:
    """One vectored write of `bytes` objects, less the first `skipped` bytes."""
    cdef iovec[MOST_CHUNKS_PER_SEND] parts
    cdef msghdr message
    cdef size_t index
    memset(&message, 0, sizeof(message))
    message.msg_iov = parts
    message.msg_iovlen = min(chunks.size, <size_t>MOST_CHUNKS_PER_SEND)
    for index in range(message.msg_iovlen):
        parts[index].iov_base = PyBytes_AS_STRING(<object>chunks.at(index)) + skipped
        parts[index].iov_len = PyBytes_GET_SIZE(<object>chunks.at(index)) - skipped
        skipped = 0
    core.quiet_polls = 0
    return max(outcome(sendmsg(descriptor_of(sock), &message, MSG_DONTWAIT | MSG_NOSIGNAL)), 0)
