# Pipes and Unix sockets, which can carry descriptors.
import os

from libc.errno cimport EINVAL, ENAMETOOLONG, ENOENT, ENOTSOCK
from posix.stat cimport S_ISSOCK, lstat as c_lstat, struct_stat
from posix.unistd cimport close as c_close, unlink as c_unlink

from pylibuv.uv._libuv cimport UV_EBADF, UV_READABLE, UV_WRITABLE, uv_pipe_t, uv_stream_t


cdef extern from "<sys/un.h>":
    size_t SOCKET_PATH_SIZE "sizeof(((struct sockaddr_un*)0)->sun_path)"

cdef extern from "io.h":
    bint forget_socket_file(uv_pipe_t* pipe)


cdef class Pipe(Stream):
    """A pipe, a FIFO or a Unix socket. With `ipc`, a socket that also carries handles."""

    cdef readonly bint ipc
    """Whether the pipe carries handles."""
    cdef bytes socket_file  # the full path that `bind` made
    cdef struct_stat socket_status  # which file that was

    def __init__(self, Loop loop, bint ipc=False):
        cdef uv_pipe_t* raw = <uv_pipe_t*>self.allocate(loop, sizeof(uv_pipe_t))
        self.opened(loop.api.uv_pipe_init(loop.raw, raw, ipc))
        self.ipc = ipc

    cdef int open_raw(self, int fd) noexcept:
        return self.loop.api.uv_pipe_open(<uv_pipe_t*>self.raw, fd)

    cdef int shut(self) except -1:
        # libuv would remove the name as it was given, which after a chdir is another file. And if
        # the close is postponed, a new server may have taken the name by then.
        if self.socket_file is not None and forget_socket_file(<uv_pipe_t*>self.raw):
            c_unlink(self.socket_file)
        return Stream.shut(self)

    cdef int require_acceptable(self, IOHandle client) except -1:
        if self.ipc and not self.pending_count:
            return 0  # libuv has the error for it
        kind = self.pending_type if self.ipc else "pipe"
        if not isinstance(client, {"tcp": TCP, "udp": UDP, "pipe": Pipe}.get(kind, ())):
            raise TypeError(
                f"a {type(client).__name__} cannot take a descriptor of kind {kind!r}; "
                "accept(None) drops it"
            )
        return 0

    def open(self, file):
        """Use a duplicate of an existing descriptor. The original stays the caller's to close."""
        self.open_duplicate(file, ("pipe", "tcp", "tty"))

    def bind(self, path):
        """Make a socket file, which `close` removes. A leading NUL means an abstract name."""
        cdef bytes name = socket_path(self, path)
        cdef bytes in_full = name if name[0] in b"\0/" else os.path.join(os.getcwdb(), name)
        self.require_blank()
        if name[0] == 0:
            status = self.loop.api.uv_pipe_bind2(<uv_pipe_t*>self.raw, name, len(name), 0)
        else:
            status = self.loop.api.uv_pipe_bind(<uv_pipe_t*>self.raw, name)
        if status < 0:
            raise path_error(self.loop, status, os.fspath(path), None)
        if name[0] != 0:
            self.socket_file = in_full
            c_lstat(in_full, &self.socket_status)

    def connect(self, path, callback):
        """Connect to a Unix socket; then `callback(handle, error)`."""
        require_callable(callback)
        cdef bytes name = socket_path(self, path)
        cdef IORequest request = new_io_request(self, "connect", callback)
        cdef uv_pipe_t* raw = <uv_pipe_t*>self.raw
        cdef int status = 0
        self.check_for_connect()
        if self.descriptor() >= 0 and not self.writable:  # libuv would leave it so
            raise OSError(EINVAL, "a pipe that is bound or shut down cannot connect")
        if name[0] == 0:
            status = self.loop.api.uv_pipe_connect2(
                &request.memory.connect, raw, name, len(name), 0, on_connect
            )
        else:
            self.loop.api.uv_pipe_connect(&request.memory.connect, raw, name, on_connect)
        self.connect_started(request, status)

    def getsockname(self):
        """The path that the socket is bound to."""
        cdef char name[256]
        cdef size_t size = sizeof(name)
        self.check()
        self.loop.checked(self.loop.api.uv_pipe_getsockname(<uv_pipe_t*>self.raw, name, &size))
        return os.fsdecode(name[:size])

    def getpeername(self):
        """The path that the peer is bound to."""
        cdef char name[256]
        cdef size_t size = sizeof(name)
        self.check()
        self.loop.checked(self.loop.api.uv_pipe_getpeername(<uv_pipe_t*>self.raw, name, &size))
        return os.fsdecode(name[:size])

    def chmod(self, int access):
        """Open a bound socket to all users: READABLE, WRITABLE or both."""
        if access not in (UV_READABLE, UV_WRITABLE, UV_READABLE | UV_WRITABLE):
            raise ValueError(f"access must be READABLE, WRITABLE or both, not {access}")
        # uv_pipe_chmod takes the name as it was bound, which after a chdir is another file.
        name = os.fsencode(Pipe.getsockname(self))
        if name[:1] in (b"", b"\0"):
            raise OSError(ENOENT, "the pipe is not bound to a file")
        path = self.socket_file or name
        found = os.lstat(path)
        bound = self.socket_status.st_dev, self.socket_status.st_ino
        is_another = self.socket_file is not None and (found.st_dev, found.st_ino) != bound
        if is_another or not S_ISSOCK(found.st_mode):
            raise OSError(ENOTSOCK, "another file has taken the socket's name", os.fsdecode(path))
        wanted = (0o444 if access & UV_READABLE else 0) | (0o222 if access & UV_WRITABLE else 0)
        if found.st_mode & wanted != wanted:
            os.chmod(path, found.st_mode & 0o7777 | wanted)

    @property
    def pending_count(self):
        """How many received descriptors wait for `accept`."""
        self.check()
        return self.loop.api.uv_pipe_pending_count(<uv_pipe_t*>self.raw)

    @property
    def pending_type(self):
        """The kind of the first of them, as `guess_handle` names it, or None."""
        self.check()
        return kind_name(self.loop.api, self.loop.api.uv_pipe_pending_type(<uv_pipe_t*>self.raw))


cdef bytes socket_path(Pipe pipe, path):
    cdef bytes name = bytes(os.fsencode(path))
    pipe.check()
    if not name:
        raise ValueError("the socket's path is empty")
    if name[0] == 0:
        require_libuv(pipe.loop, 46, "an abstract socket name")
    else:
        c_string(name)
    if <size_t>len(name) >= SOCKET_PATH_SIZE:  # libuv would cut it short
        raise OSError(ENAMETOOLONG, f"longer than a socket's {SOCKET_PATH_SIZE - 1} bytes", path)
    return name


cdef int write_with_handle(Stream stream, IORequest request, IOHandle sent) except -1:
    """libuv reads the sent handle when the write's turn comes, so it gets one of its own."""
    stream.check()
    if not (isinstance(stream, Pipe) and (<Pipe>stream).ipc):
        raise OSError(EINVAL, "only a Pipe made with ipc=True can send a handle")
    if request.buffers.size == 0:
        raise ValueError("a handle must be sent with at least one byte")
    cdef Pipe carrier = Pipe(stream.loop)
    cdef int fd
    carrier.make_internal()
    request.carrier = carrier
    try:
        sent.check()
        fd = stream.loop.checked(duplicate(sent.descriptor()))
        if carrier.open_raw(fd) < 0:
            c_close(fd)
            stream.loop.checked(UV_EBADF)
        submit_write(stream, request, <uv_stream_t*>carrier.raw)
    except BaseException:
        if carrier.is_open:
            carrier.shut()
        raise
    sent.shares_mode = True
    sent.release_mode()  # the receiver shares the mode, and needs it as it is
    return 0
