# Streams on Windows, where libuv needs little help.
from pylibuv.uv._libuv cimport uv_tty_t

# From streams/descriptor.pyx: IOHandle
# From streams/pipe.pyx: Pipe
# From streams/stream.pyx: Stream
# From streams/tcp.pyx: TCP
# From streams/tty.pyx: TTY
# From windows/descriptors.pyx: close_descriptor, duplicate, reset_socket_on_close


cdef int change_backlog(Stream server, int backlog) noexcept:
    return 0  # Windows keeps the first


cdef IOHandle handle_to_drop_with(Stream server):
    """libuv takes the handle for one of the right kind, unseen."""
    if isinstance(server, Pipe) and not (<Pipe>server).ipc:
        return Pipe(server.loop)
    return TCP(server.loop)


cdef int settle_after_accept(Stream server) except -1:
    return 0


cdef bint has_unread_bytes(Stream stream) noexcept:
    return False


cdef int reset_on_close(TCP tcp) noexcept:
    return reset_socket_on_close(tcp.loop.api, tcp.descriptor())


cdef int open_terminal(TTY terminal, Loop loop, int original) except -1:
    cdef uv_tty_t* raw = <uv_tty_t*>terminal.allocate(loop, sizeof(uv_tty_t))
    cdef int fd = duplicate(original)
    cdef int status = fd if fd < 0 else loop.api.uv_tty_init(loop.raw, raw, fd, 0)
    if status < 0:
        close_descriptor(fd)
    return terminal.opened(status)
