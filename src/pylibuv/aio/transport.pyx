# The transport that programs see. asyncio's classes cannot be bases of a compiled type, so this
# is a Python class, which inherits the flow control and leaves the rest to a `Stream`.
import warnings

from cpython.object cimport PyObject

from pylibuv.aio import _stdlib

from pylibuv.uv._libuv cimport UV_READABLE, UV_WRITABLE


class SocketTransport(_stdlib.FlowControl):
    """The transport of a TCP or Unix connection."""

    __slots__ = ("__dict__", "__weakref__", "_stream")

    _start_tls_compatible = True
    _sendfile_compatible = _stdlib.TRY_NATIVE_SENDFILE

    def __init__(self):
        raise TypeError("transports are made by the loop")

    def __repr__(self):
        cdef Stream stream = stream_of(self)
        words = [type(self).__name__]
        if stream.closing:
            words.append("closed" if stream.transport is None else "closing")
        words.append(f"fd={stream.watcher.fd}")
        if stream.transport is not None and stream.core.is_open:
            reading = "polling" if stream.is_watching(UV_READABLE) else "idle"
            writing = "polling" if stream.is_watching(UV_WRITABLE) else "idle"
            words.append(f"read={reading} write=<{writing}, bufsize={stream.unsent_size}>")
        return f"<{' '.join(words)}>"

    def __del__(self, _warn=warnings.warn):
        cdef Stream stream = getattr(self, "_stream", None)
        if stream is not None and stream.transport is not None:
            try:
                _warn(f"unclosed transport {self!r}", ResourceWarning, source=self)
            finally:
                stream.release()

    def get_extra_info(self, name, default=None):
        return stream_of(self).extra_info().get(name, default)

    def get_protocol(self):
        return stream_of(self).protocol

    def set_protocol(self, protocol):
        stream_of(self).set_protocol(protocol)

    def is_closing(self):
        return stream_of(self).closing != 0

    def is_reading(self):
        cdef Stream stream = stream_of(self)
        return not (stream.closing or stream.paused)

    def pause_reading(self):
        stream_of(self).pause_reading()

    def resume_reading(self):
        stream_of(self).resume_reading()

    def write(self, data):
        stream_of(self).write(data)

    def writelines(self, list_of_data):
        stream_of(self).write_lines(list_of_data)

    def get_write_buffer_size(self):
        return stream_of(self).unsent_size

    def can_write_eof(self):
        return True

    def write_eof(self):
        stream_of(self).write_eof()

    def close(self):
        stream_of(self).close()

    def abort(self):
        stream_of(self).abort(None)

    @property
    def max_size(self):
        """The most that one read asks for."""
        return stream_of(self).most_per_read

    @max_size.setter
    def max_size(self, size):
        if size < 1:
            raise ValueError(f"max_size must be positive, not {size!r}")
        stream_of(self).most_per_read = min(size, SCRATCH_SIZE)

    # asyncio's TLS and sendfile use these, and some libraries read them.

    def _force_close(self, exc):
        stream_of(self).abort(exc)

    def _fatal_error(self, exc, message="Fatal error on transport"):
        stream_of(self).fail(exc, message)

    def _call_connection_lost(self, exc):
        stream_of(self).finish(exc)

    def _make_empty_waiter(self):
        cdef Stream stream = stream_of(self)
        if stream.empty_waiter is not None:
            raise RuntimeError("Empty waiter is already set")
        stream.empty_waiter = stream.core.create_future()
        if stream.unsent is None:
            stream.end_wait_for_empty(None)
        return stream.empty_waiter

    def _reset_empty_waiter(self):
        stream_of(self).empty_waiter = None

    @property
    def _sock(self):
        cdef Stream stream = stream_of(self)
        return None if stream.transport is None else stream.sock

    @property
    def _sock_fd(self):
        return stream_of(self).watcher.fd

    @property
    def _extra(self):
        return stream_of(self).extra_info()

    @property
    def _server(self):
        return stream_of(self).server

    @property
    def _closing(self):
        return stream_of(self).closing != 0

    @_closing.setter
    def _closing(self, bint closing):
        stream_of(self).closing = closing

    @property
    def _paused(self):
        return stream_of(self).paused != 0

    @_paused.setter
    def _paused(self, bint paused):
        stream_of(self).paused = paused

    @property
    def _buffer(self):
        cdef Stream stream = stream_of(self)
        if stream.unsent is None:
            return b""
        return b"".join(stream.unsent.snapshot())[stream.sent_of_first:]

    @property
    def _conn_lost(self):
        return stream_of(self).lost

    @property
    def _eof(self):
        return stream_of(self).wrote_eof != 0

    _protocol = property(get_protocol, set_protocol)


cdef object transport_class = SocketTransport
cdef Py_ssize_t stream_offset = slot_offset(SocketTransport._stream)


cdef inline Stream stream_of(transport):
    cdef PyObject* slot = NULL
    if not FREE_THREADED and type(transport) is transport_class:
        slot = (<PyObject**>(<char*><PyObject*>transport + stream_offset))[0]
    stream = transport._stream if slot == NULL else <object>slot
    if type(stream) is not Stream:
        raise TypeError("not a transport of this loop")
    return <Stream>stream


cdef object general_write = SocketTransport.write
cdef PyMethodDef write_entry = method("write", <void*>enter_write, METH_FASTCALL | METH_KEYWORDS, (
    "write($self, /, data)\n--\n\nSend what the socket takes now, and keep the rest for later."
))
SocketTransport.write = PyDescr_NewMethod(SocketTransport, &write_entry)


cdef object enter_write(transport, PyObject** args, Py_ssize_t count, PyObject* names):
    """The interpreter calls this directly, as it does the loop's entry points."""
    if count != 1 or names != NULL:
        return call_general(general_write, transport, args, count, names)
    stream_of(transport).write(<object>args[0])


cdef tuple DEFAULT_WRITE_LIMITS = _stdlib.FlowControl(loop=object()).get_write_buffer_limits()


cdef object transport_around(Stream stream):
    transport = SocketTransport.__new__(SocketTransport)
    transport._loop = stream.core
    transport._protocol_paused = False
    transport._low_water, transport._high_water = DEFAULT_WRITE_LIMITS
    transport._stream = stream
    return transport


def make_socket_transport(LoopCore core not None, sock, protocol, waiter, extra, server):
    require_plain_socket(sock)
    require_no_transport(core, sock)
    cdef Stream stream = new_stream(core, sock, server)
    stream.extra = dict(extra or ())
    if "peername" not in stream.extra:
        stream.extra["peername"] = address_or_none(sock, "getpeername")
    stream.start(protocol, waiter)
    return stream.transport


cdef inline int require_no_transport(LoopCore core, sock) except -1:
    cdef Watcher watcher = find_watcher(core, descriptor_of(sock))
    if watcher is not None and (watcher.stream != NULL or watcher.transport is not None):
        core._ensure_fd_no_transport(watcher.fd)
    return 0


def transport_at(LoopCore core not None, fd):
    cdef Watcher watcher = find_watcher(core, fd) if 0 <= fd < len(core.watchers) else None
    if watcher is None:
        return None
    if watcher.stream != NULL:
        return (<Stream>watcher.stream).transport
    return None if watcher.transport is None else watcher.transport()


def set_transport_at(LoopCore core not None, int fd, reference):
    cdef Watcher watcher
    if fd >= 0 and core.is_open:
        watcher = watcher_at(core, fd)
        watcher.stream = NULL
        watcher.transport = reference


def descriptor_limit(LoopCore core not None):
    return len(core.watchers)
