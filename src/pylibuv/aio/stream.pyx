# A connected TCP or Unix socket. Its steps, and the turns they fall in, are those of asyncio.
import asyncio

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport (
    PyBytes_AS_STRING,
    PyBytes_CheckExact,
    PyBytes_FromStringAndSize,
    PyBytes_GET_SIZE,
)
from cpython.object cimport PyObject

from pylibuv.aio import _stdlib

from pylibuv.uv._libuv cimport UV_READABLE, UV_WRITABLE


cdef object BufferedProtocol = asyncio.BufferedProtocol

# The type of `receive`, but leaving an exception set, which saves a `try` block.
ctypedef PyObject* (*TryReceive)(LoopCore, object, Py_ssize_t, Py_ssize_t) noexcept


@cython.final
@cython.internal
@cython.no_gc_clear  # __dealloc__ needs the watcher
cdef class Stream:
    """The state and the work of a `SocketTransport`."""

    cdef LoopCore core
    cdef object transport  # this, the protocol and the server are None after connection_lost
    cdef object protocol
    cdef object server
    cdef object sock
    cdef Watcher watcher
    cdef TlsPump pump
    cdef Ring unsent  # `bytes` objects; None while there is none
    cdef object empty_waiter  # sendfile's
    cdef dict extra
    cdef Py_ssize_t unsent_size
    cdef Py_ssize_t sent_of_first
    cdef sockaddr_in6 peer  # of an accepted connection
    cdef int most_per_read
    cdef int last_read
    cdef int lost  # and then how many writes came too late
    cdef unsigned char closing
    cdef unsigned char paused
    cdef unsigned char wrote_eof
    cdef unsigned char fills_buffers
    cdef unsigned char described

    def __dealloc__(self):
        self.disown_descriptor()

    cdef int start(self, protocol, waiter) except -1:
        self.set_protocol(protocol)
        self.transport = transport_around(self)
        server, self.server = self.server, None
        if server is not None:
            if _stdlib.SERVER_KNOWS_TRANSPORTS:
                server._attach(self.transport)
            else:
                server._attach()
        self.server = server
        self.watcher.stream = <PyObject*>self
        set_nodelay(self.sock)
        call_soon_with(self.core, protocol.connection_made, (self.transport,))
        call_soon_with(self.core, start_reading, (self,))
        if waiter is not None:
            call_soon_with(self.core, _stdlib.set_result_unless_cancelled, (waiter, None))
        return 0

    cdef void disown_descriptor(self) noexcept:
        if self.watcher is not None and self.watcher.stream == <PyObject*>self:
            self.watcher.stream = NULL

    cdef int set_protocol(self, protocol) except -1:
        self.fills_buffers = isinstance(protocol, BufferedProtocol)
        self.pump = pump_for(self, protocol) if self.fills_buffers else None
        self.protocol = protocol
        return 0

    cdef dict extra_info(self):
        """Filled on first use, since it would be most of an idle connection's memory."""
        if self.extra is None:
            self.extra = {"peername": address_from(&self.peer)}
        if not self.described:
            self.described = True
            self.extra["socket"] = _stdlib.TransportSocket(self.sock)
            self.extra["sockname"] = address_or_none(self.sock, "getsockname")
        return self.extra

    cdef int watch(self, int event) except -1:
        cdef Watcher watcher = watcher_for_socket(self.core, self.sock, self.watcher.fd)
        cdef Kind kind = READ if event == UV_READABLE else WRITE
        callback = read_ready if event == UV_READABLE else write_ready
        return watcher.watch(event, make_handle(self.core, kind, callback, (self,)))

    cdef bint is_watching(self, int event) noexcept:
        cdef Handle handle = self.watcher.reader if event == UV_READABLE else self.watcher.writer
        return handle is not None and handle.first == <PyObject*>self

    cdef int unwatch(self, int event) except -1:
        return self.is_watching(event) and self.watcher.unwatch(event)

    # Reading

    cdef inline int read(self) except -1:
        cdef PyObject* call[2]
        cdef PyObject* data = (<TryReceive><void*>receive)(
            self.core, self.sock, self.most_per_read, self.last_read
        )
        if data == NULL:
            return self.fail_with_pending("Fatal read error on socket transport")
        if data == <PyObject*>None:
            drop(data)
            return 0
        self.last_read = PyBytes_GET_SIZE(<object>data)
        if self.last_read == 0:
            drop(data)
            return self.read_eof()
        protocol = self.protocol
        call[0] = <PyObject*>protocol
        call[1] = data
        cdef PyObject* result = try_method_call("data_received", call, 2, NULL)
        drop(data)
        if result == NULL:
            return self.fail_with_pending("Fatal error: protocol.data_received() call failed.")
        drop(result)
        return 0

    cdef int read_into_buffer(self) except -1:
        cdef Py_ssize_t count
        step = "Fatal error: protocol.get_buffer() call failed."
        try:
            buffer = self.protocol.get_buffer(-1)
            if not len(buffer):
                raise RuntimeError("get_buffer() returned an empty buffer")
            step = "Fatal read error on socket transport"
            count = receive_into_object(self.sock, buffer)
            if count > 0:
                step = "Fatal error: protocol.buffer_updated() call failed."
                self.protocol.buffer_updated(count)
        except (SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:
            return self.fail(error, step)
        return self.read_eof() if count == 0 else 0

    cdef int read_into_pump(self, TlsPump pump) except -1:
        cdef Py_ssize_t count
        step = "Fatal read error on socket transport"
        try:
            count = receive_into(self.sock, scratch_of(self.core), SCRATCH_SIZE)
            if count > 0:
                step = "Fatal error: protocol.buffer_updated() call failed."
                pump.feed(scratch_of(self.core), count)
        except (SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:
            return self.fail(error, step)
        return self.read_eof() if count == 0 else 0

    cdef int read_eof(self) except -1:
        self.log("%r received EOF")
        try:
            keep_open = self.protocol.eof_received()
        except (SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:
            return self.fail(error, "Fatal error: protocol.eof_received() call failed.")
        if keep_open:
            return self.unwatch(UV_READABLE)
        if self.transport is not None:
            self.transport.close()
        return 0

    cdef int pause_reading(self) except -1:
        if not (self.closing or self.paused):
            self.paused = True
            self.unwatch(UV_READABLE)
            self.log("%r pauses reading")
        return 0

    cdef int resume_reading(self) except -1:
        if self.paused and not self.closing:
            self.paused = False
            self.watch(UV_READABLE)
            self.log("%r resumes reading")
        return 0

    # Writing

    cdef inline int write(self, data) except -1:
        if PyBytes_CheckExact(data):
            return self.write_from(<bytes>data, PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))
        return self.write_buffer(data)

    cdef int write_buffer(self, data) except -1:
        cdef Py_buffer view
        if not isinstance(data, (bytes, bytearray, memoryview)):
            _stdlib.refuse_data(data)
        try:
            PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
        except BufferError:  # not contiguous
            return self.write(bytes(data))
        try:
            return self.write_from(None, <const char*>view.buf, view.len)
        finally:
            PyBuffer_Release(&view)

    cdef inline int write_from(self, bytes owner, const char* start, Py_ssize_t size) except -1:
        """What cannot be sent at once is kept as `owner`, or copied if that is None."""
        cdef Py_ssize_t sent = 0
        if self.refuses_writes():
            self.refuse("write")
        if size == 0:
            return 0
        if self.lost:
            return self.write_too_late()
        if self.unsent is None:
            try:
                sent = send_some(self.core, self.sock, start, size)
            except OSError as error:
                return self.fail(error, "Fatal write error on socket transport")
            if sent == size:
                return 0
            self.watch(UV_WRITABLE)
        if owner is None:
            self.keep(PyBytes_FromStringAndSize(start + sent, size - sent), 0)
        else:
            self.keep(owner, sent)
        self.transport._maybe_pause_protocol()
        return 0

    cdef int write_lines(self, lines) except -1:
        if self.refuses_writes():
            self.refuse("writelines")
        cdef list chunks = [
            line if PyBytes_CheckExact(line) else bytes(memoryview(line)) for line in lines or ()
        ]
        if not any(chunks):
            return 0
        if self.lost:
            return self.write_too_late()
        cdef bint was_waiting = self.unsent is not None
        for chunk in chunks:
            if chunk:
                self.keep(chunk, 0)
        if not was_waiting and self.send_unsent() and self.unsent is not None:
            self.watch(UV_WRITABLE)
        if self.unsent is not None:
            self.transport._maybe_pause_protocol()
        return 0

    cdef int keep(self, bytes chunk, Py_ssize_t sent) except -1:
        with cython.critical_section(self):
            if self.unsent is None:
                self.unsent = Ring.__new__(Ring)
                self.sent_of_first = sent
            self.unsent.push(chunk)
            self.unsent_size += len(chunk) - sent
        return 0

    cdef bint send_unsent(self) except -1:
        """False if that failed, and so ended the connection."""
        cdef Py_ssize_t sent
        try:
            with cython.critical_section(self):
                if self.unsent is None:
                    return True
                sent = send_chunks(self.core, self.sock, self.unsent, self.sent_of_first)
                self.unsent_size -= sent
                sent += self.sent_of_first
                while self.unsent.size and sent >= PyBytes_GET_SIZE(<object>self.unsent.at(0)):
                    sent -= PyBytes_GET_SIZE(<object>self.unsent.at(0))
                    drop(self.unsent.take_first())
                self.sent_of_first = sent
                if self.unsent.size == 0:
                    self.unsent = None
        except OSError as error:
            self.fail(error, "Fatal write error on socket transport")
            self.end_wait_for_empty(error)
            return False
        return True

    cdef int continue_writing(self) except -1:
        if not self.send_unsent():
            return 0
        self.transport._maybe_resume_protocol()  # which may write more, or close
        if self.unsent is not None:
            return 0
        self.unwatch(UV_WRITABLE)
        self.end_wait_for_empty(None)
        if self.closing and not self.lost:
            self.lost = 1
            self.finish(None)
        elif self.wrote_eof and not self.lost:
            self.shut_down_writing()
        return 0

    cdef int write_eof(self) except -1:
        if not (self.closing or self.wrote_eof):
            self.wrote_eof = True
            if self.unsent is None:
                self.shut_down_writing()
        return 0

    cdef int shut_down_writing(self) except -1:
        self.core.quiet_polls = 0
        self.sock.shutdown(SHUT_WR)
        return 0

    cdef inline bint refuses_writes(self) noexcept:
        return self.wrote_eof or self.empty_waiter is not None

    cdef int refuse(self, str method) except -1:
        if self.wrote_eof:
            raise RuntimeError(f"Cannot call {method}() after write_eof()")
        raise RuntimeError(f"unable to {method}; sendfile is in progress")

    cdef int write_too_late(self) except -1:
        if self.lost >= _stdlib.constants.LOG_THRESHOLD_FOR_CONNLOST_WRITES:
            _stdlib.logger.warning("socket.send() raised exception.")
        else:
            self.lost += 1
        return 0

    cdef int end_wait_for_empty(self, error) except -1:
        if self.empty_waiter is not None and not self.empty_waiter.done():
            if error is None:
                self.empty_waiter.set_result(None)
            else:
                self.empty_waiter.set_exception(error)
        return 0

    # Closing

    cdef int close(self) except -1:
        if not self.closing:
            self.closing = True
            self.unwatch(UV_READABLE)
            if self.unsent is None:
                self.abort(None)
        return 0

    cdef int abort(self, error) except -1:
        if self.lost:
            return 0
        self.lost = 1
        self.closing = True
        with cython.critical_section(self):
            self.unsent = None
            self.unsent_size = 0
        self.unwatch(UV_WRITABLE)
        self.unwatch(UV_READABLE)
        return call_soon_with(self.core, self.transport._call_connection_lost, (error,))

    cdef int fail(self, error, message) except -1:
        if not isinstance(error, OSError):
            self.core.call_exception_handler({
                "message": message,
                "exception": error,
                "transport": self.transport,
                "protocol": self.protocol,
            })
        elif self.core.debug:
            _stdlib.logger.debug("%r: %s", self.transport, message, exc_info=error)
        return self.abort(error)

    cdef int fail_with_pending(self, str message) except -1:
        try:
            raise_pending()
        except (SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:
            return self.fail(error, message)

    cdef int finish(self, error) except -1:
        if self.transport is None:
            return 0
        try:
            self.protocol.connection_lost(error)
        finally:
            self.release()
            if self.empty_waiter is not None:
                self.end_wait_for_empty(ConnectionError("Connection is closed by peer"))
        return 0

    cdef int release(self) except -1:
        """Close the socket, and let go of the protocol and the server."""
        transport, server = self.transport, self.server
        self.closing = True
        self.lost = self.lost or 1
        self.unwatch(UV_WRITABLE)
        self.unwatch(UV_READABLE)
        self.disown_descriptor()
        self.extra_info()  # the address cannot be asked for later
        self.core.quiet_polls = 0
        self.transport = self.protocol = self.server = self.pump = None
        try:
            self.sock.close()
        finally:
            if server is not None:
                if _stdlib.SERVER_KNOWS_TRANSPORTS:
                    server._detach(transport)
                else:
                    server._detach()
        return 0

    cdef inline int log(self, str message) except -1:
        if self.core.debug:
            _stdlib.logger.debug(message, self.transport)
        return 0


cdef Stream new_stream(LoopCore core, sock, server):
    cdef int fd = descriptor_of(sock)
    if fd < 0:
        raise ValueError(f"Invalid file descriptor: {fd}")
    cdef Stream stream = Stream.__new__(Stream)
    stream.core = core
    stream.sock = sock
    stream.watcher = watcher_at(core, fd)
    stream.server = server
    stream.most_per_read = SCRATCH_SIZE
    return stream


def start_reading(Stream stream not None):
    if not (stream.closing or stream.paused):
        stream.watch(UV_READABLE)


def read_ready(Stream stream not None, /):
    read_stream(stream)


cdef inline object read_stream(Stream stream):
    if stream.lost:
        return
    if stream.pump is not None:
        stream.read_into_pump(stream.pump)
    elif stream.fills_buffers:
        stream.read_into_buffer()
    else:
        stream.read()


def write_ready(Stream stream not None, /):
    if not stream.lost:
        stream.continue_writing()


cdef Py_ssize_t receive_into_object(sock, buffer) except -1:
    cdef Py_buffer view
    try:
        PyObject_GetBuffer(buffer, &view, PyBUF_WRITABLE)
    except (BufferError, TypeError):
        return sock.recv_into(buffer)  # for its error
    try:
        return receive_into(sock, view.buf, view.len) if view.len else 0
    finally:
        PyBuffer_Release(&view)


cdef object address_or_none(sock, str method):
    try:
        return getattr(sock, method)()
    except OSError:
        return None
