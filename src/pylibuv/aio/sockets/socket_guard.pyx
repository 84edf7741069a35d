# Hearing what a program does to a socket object that the loop is using.
#
# A socket has no hook for that. So for as long as we need to know, the object belongs to a
# subclass that tells us, and that gives the original as its `__class__`.
import functools
import weakref

from cpython.object cimport Py_TYPE

from pylibuv._internals import stdlib as _stdlib
from pylibuv._internals.cpython cimport descriptor_of, exchange_type, has_open_files

# From polling/watchers.pyx: Watcher, find_watcher
# From scheduling/core.pyx: LoopCore
# From sockets/socket_io.pyx: Socket
# From transports/stream.pyx: Stream

cdef object set_class = vars(object)["__class__"].__set__
cdef object closed_slot = vars(_stdlib.Socket)["_closed"]
cdef dict open_loops = {}  # weak references, by address
cdef dict held_sockets = {}  # the Stream that holds bytes for each


def disguised_subclass(kind, **members):
    return type(kind)(kind.__name__, (kind,), {
        "__slots__": (),
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        "__class__": property(lambda sock: kind),
        **members,
    })


def note_closed(sock, closed):
    """`close` and `detach` both set `_closed` before they give the descriptor up."""
    cdef Watcher watcher
    closed_slot.__set__(sock, closed)
    for reference in open_loops.copy().values():
        core = reference()
        watcher = None if core is None else find_watcher(core, descriptor_of(sock))
        if watcher is not None and watcher.file is sock:
            watcher.socket_closing()


cdef inline bint is_being_closed(sock) except -1:
    """Whether another thread is past `note_closed`, so that nothing more will be heard of it."""
    try:
        closed = Py_TYPE(closed_slot).tp_descr_get(closed_slot, sock, None)
    except AttributeError:  # a subclass hides the slot
        return False
    return closed is True and not has_open_files(sock)


def send_held_first(sock, name):
    stream = held_sockets.get(sock)
    if stream is not None:
        (<Stream>stream).flush()
    return object.__getattribute__(sock, name)


@functools.lru_cache(maxsize=32)
def close_guard_for(kind):
    return disguised_subclass(kind, _closed=property(closed_slot.__get__, note_closed))


cdef object CloseGuard = close_guard_for(_stdlib.Socket)
cdef object UseGuard = disguised_subclass(_stdlib.Socket, __getattribute__=send_held_first)


cdef inline bint is_guarded_plain_socket(sock) noexcept:
    return type(sock) is CloseGuard or type(sock) is UseGuard


cdef bint guard_closing(sock) except -1:
    """From now `Watcher.socket_closing` is called in time. False if that is not our doing."""
    if type(sock) is Socket:
        exchange_type(sock, CloseGuard)
        return True
    if type(sock) is not sock.__class__:
        return False
    try:
        set_class(sock, close_guard_for(type(sock)))
    except TypeError:  # a class that allows no subclass, or no change of class
        return False
    return True


cdef int unguard_closing(sock) except -1:
    if type(sock) is CloseGuard:
        exchange_type(sock, Socket)
    else:
        set_class(sock, sock.__class__)
    return 0


cdef int guard_use(sock, Stream stream) except -1:
    """From now any use of this plain socket sends what `stream` holds first."""
    held_sockets[sock] = stream
    exchange_type(sock, UseGuard)
    return 0


cdef int unguard_use(sock) except -1:
    if type(sock) is UseGuard:
        exchange_type(sock, Socket)
    held_sockets.pop(sock, None)
    return 0


cdef int note_open(LoopCore core) except -1:
    open_loops[id(core)] = weakref.ref(core)
    return 0


cdef int note_shut(LoopCore core) except -1:
    open_loops.pop(id(core), None)
    return 0
