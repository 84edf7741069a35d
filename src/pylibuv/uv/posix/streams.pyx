# Where streams go round libuv on POSIX systems.
from libc.errno cimport errno

from pylibuv.uv._libuv cimport uv_handle_t, uv_tty_t

# From posix/descriptors.pyx: close_descriptor, duplicate
# From streams/buffers.pyx: Buffers, lend_read_buffer
# From streams/descriptor.pyx: IOHandle
# From streams/pipe.pyx: Pipe
# From streams/stream.pyx: Stream, on_read
# From streams/tcp.pyx: TCP
# From streams/tty.pyx: TTY


cdef extern from "<sys/ioctl.h>" nogil:
    enum:
        FIONREAD
    int ioctl(int, unsigned long, ...)

cdef extern from "<poll.h>" nogil:
    enum:
        POLLIN
    cdef struct pollfd:
        int fd
        short events
        short revents
    int c_poll "poll"(pollfd*, unsigned long, int)

cdef extern from "<sys/socket.h>" nogil:
    enum:
        SOL_SOCKET, SO_LINGER
    struct linger:
        int l_onoff
        int l_linger
    int setsockopt(int, int, int, const void*, unsigned int)
    int c_listen "listen"(int, int)


cdef extern from "<stdlib.h>" nogil:
    int ptsname_r(int, char*, size_t)


cdef int change_backlog(Stream server, int backlog) noexcept:
    return -errno if c_listen(server.descriptor(), backlog) < 0 else 0


cdef IOHandle handle_to_drop_with(Stream server):
    return Pipe(server.loop)  # libuv gives it a descriptor of any kind


cdef inline unsigned int count_to_write(Stream stream, Buffers buffers) noexcept:
    return buffers.count


cdef int is_part_of_a_stream(Loop loop, uv_handle_t* raw) except -1:
    return False


cdef void cancel_connect(Stream stream) noexcept:
    pass  # uv_close does it


cdef int settle_after_accept(Stream server) except -1:
    """For a pipe that has handed over a descriptor."""
    if not server.active:
        # uv_accept watches the pipe again, and with no reader the loop would spin.
        server.loop.api.uv_read_start(server.stream(), lend_read_buffer, on_read)
        server.loop.api.uv_read_stop(server.stream())
    return 0


cdef bint has_unread_bytes(Stream stream) noexcept:
    cdef int unread = 0
    cdef pollfd ready = pollfd(stream.descriptor(), POLLIN, 0)
    if not isinstance(stream, TCP):
        c_poll(&ready, 1, 0)  # a terminal counts the bytes that are on their way only after this
    return ioctl(stream.descriptor(), FIONREAD, &unread) == 0 and unread != 0


cdef int reset_on_close(TCP tcp) noexcept:
    cdef linger at_once = linger(l_onoff=1, l_linger=0)
    if setsockopt(tcp.descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)) < 0:
        return -errno
    return 0


cdef int open_terminal(TTY terminal, Loop loop, int original) except -1:
    cdef char name[128]
    if ptsname_r(original, name, sizeof(name)) == 0:
        raise ValueError("libuv's writes to the master side of a pty block; open it as a Pipe")
    cdef uv_tty_t* raw = <uv_tty_t*>terminal.allocate(loop, sizeof(uv_tty_t))
    cdef int fd = duplicate(original)
    cdef int status = fd if fd < 0 else loop.api.uv_tty_init(loop.raw, raw, fd, 0)
    # Where it can, libuv opens the terminal anew and has no more use for what it was given.
    if fd >= 0 and (status < 0 or terminal.descriptor() != fd):
        close_descriptor(fd)
    return terminal.opened(status)
