# The data path of an open TLS connection. The handshake, the shutdown and whatever is unusual
# stay with asyncio's SSLProtocol, whose state this keeps to.
cimport cython
from cpython.buffer cimport PyBUF_READ
from cpython.bytes cimport PyBytes_CheckExact
from cpython.memoryview cimport PyMemoryView_FromMemory

from pylibuv.aio import _stdlib


cdef object sslproto = _stdlib.sslproto
cdef object WRAPPED = sslproto.SSLProtocolState.WRAPPED
cdef object LONGEST_RECORD = 16384


@cython.final
@cython.internal
cdef class TlsPump:
    cdef Stream stream
    cdef object protocol
    cdef object incoming
    cdef object outgoing
    cdef object session  # the compiled object inside ssl.SSLObject

    cdef int feed(self, char* data, Py_ssize_t size) except -1:
        protocol = self.protocol
        self.incoming.write(PyMemoryView_FromMemory(data, size, PyBUF_READ))
        if (
            protocol._state is not WRAPPED
            or protocol._app_reading_paused
            or protocol._app_protocol_is_buffer
        ):
            protocol.buffer_updated(0)
            return 0
        try:
            self.deliver()
            if protocol._write_backlog:
                protocol._do_write()
            elif self.outgoing.pending or self.may_change_writing():
                protocol._process_outgoing()
            if self.incoming.pending or protocol._ssl_reading_paused:
                protocol._control_ssl_reading()
        except Exception as error:
            protocol._fatal_error(error, "Fatal error on SSL protocol")
        return 0

    cdef int deliver(self) except -1:
        cdef list records = []
        cdef bint peer_closed = False
        try:
            # A read takes one whole record, so no further one is needed to learn that none is left.
            while not records or self.incoming.pending:
                record = self.session.read(LONGEST_RECORD)
                if not record:
                    peer_closed = True
                    break
                records.append(record)
        except sslproto.SSLAgainErrors:
            pass
        if records:
            data = records[0] if len(records) == 1 else b"".join(records)
            self.protocol._app_protocol.data_received(data)
        if peer_closed:
            self.protocol._call_eof_received()
            self.protocol._start_shutdown()
        return 0

    cdef inline bint may_change_writing(self) except -1:
        """Whether flow control has anything to say although nothing is buffered."""
        return self.protocol._app_writing_paused or not self.protocol._outgoing_high_water

    cdef bint write(self, bytes data) except -1:
        """False if asyncio has to do it."""
        cdef Py_ssize_t taken
        protocol = self.protocol
        if (
            protocol._state is not WRAPPED
            or protocol._write_backlog
            or protocol._ssl_writing_paused
        ):
            return False
        try:
            try:
                taken = self.session.write(data)
            except sslproto.SSLAgainErrors:
                taken = 0
            if taken < len(data):
                protocol._write_appdata((data[taken:],))
                return True
            self.stream.write(self.outgoing.read())
            if self.may_change_writing():
                protocol._control_app_writing()
        except Exception as error:
            protocol._fatal_error(error, "Fatal error on SSL protocol")
        return True


class SSLSocketTransport(_stdlib.SSLTransport):
    """The transport of a TLS connection."""

    def write(self, data):
        cdef TlsPump pump = self._pump
        if not (pump is not None and PyBytes_CheckExact(data) and data and pump.write(data)):
            _stdlib.SSLTransport.write(self, data)

    def close(self):
        self._pump = None  # a program that keeps the transport must not keep the TLS session
        _stdlib.SSLTransport.close(self)


cdef TlsPump pump_for(Stream stream, protocol):
    """None unless the protocol is asyncio's own, on the standard library's TLS."""
    if type(protocol) is not sslproto.SSLProtocol:
        return None
    transport = protocol._app_transport
    if type(protocol._sslobj) is not sslproto.ssl.SSLObject or transport is None:
        return None
    cdef TlsPump pump = TlsPump.__new__(TlsPump)
    pump.stream = stream
    pump.protocol = protocol
    pump.incoming = protocol._incoming
    pump.outgoing = protocol._outgoing
    pump.session = protocol._sslobj._sslobj
    # The loop's scratch buffer takes the place of 256 KiB per connection.
    protocol._ssl_buffer = bytearray()
    protocol._ssl_buffer_view = memoryview(protocol._ssl_buffer)
    transport._pump = pump
    transport.__class__ = SSLSocketTransport  # start_tls leaves no other way to choose it
    return pump
