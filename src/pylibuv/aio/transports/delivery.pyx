# Handing received bytes to a protocol, with a short way into asyncio's own `StreamReader`.
import asyncio

from cpython.bytearray cimport PyByteArray_CheckExact
from cpython.method cimport PyMethod_Check, PyMethod_GET_FUNCTION
from cpython.object cimport PyObject

from pylibuv._internals.calls cimport drop, hold, try_method_call

cdef object StreamProtocol = asyncio.StreamReaderProtocol, StreamReader = asyncio.StreamReader
cdef dict streams_namespace = vars(asyncio.streams)


cdef object stock_function(kind, str name):
    """None if someone has replaced it before we were imported."""
    function = getattr(kind, name)
    return function if getattr(function, "__globals__", None) is streams_namespace else None


cdef object stock_data_received = stock_function(StreamProtocol, "data_received")
cdef object stock_feed_data = stock_function(StreamReader, "feed_data")

# The type of `feed_stream`, but leaving an exception set.
ctypedef int (*TryFeed)(object, object) noexcept


cdef inline PyObject* try_delivering(protocol, PyObject* data) noexcept:
    """`protocol.data_received(data)`; NULL if that raised."""
    cdef PyObject* call[2]
    cdef PyObject* result = NULL
    cdef int fed = 0
    call[0] = hold(<PyObject*>protocol)  # it may replace itself
    call[1] = data
    if type(protocol) is StreamProtocol:
        fed = (<TryFeed><void*>feed_stream)(protocol, <object>data)
    if fed == 0:
        result = try_method_call("data_received", call, 2, NULL)
    elif fed > 0:
        result = hold(<PyObject*>None)
    drop(call[0])
    return result


cdef int feed_stream(protocol, data) except -1:
    """The usual case, without four Python frames. Returns 0, having done nothing, in any other."""
    if method_function(protocol, "data_received") != <PyObject*>stock_data_received:
        return 0
    reference = protocol._stream_reader_wr
    reader = None if reference is None else reference()
    if type(reader) is not StreamReader or reader._eof:
        return 0
    if method_function(reader, "feed_data") != <PyObject*>stock_feed_data:
        return 0
    buffer = reader._buffer
    if not PyByteArray_CheckExact(buffer) or len(buffer) + len(data) > <Py_ssize_t>reader._limit:
        return 0
    (<bytearray>buffer).extend(data)
    waiter = reader._waiter
    if waiter is not None:
        reader._waiter = None
        if not waiter.cancelled():
            waiter.set_result(None)
    return 1


cdef inline PyObject* method_function(owner, str name) except? NULL:
    """Only to be compared."""
    bound = getattr(owner, name)
    return PyMethod_GET_FUNCTION(bound) if PyMethod_Check(bound) else NULL
