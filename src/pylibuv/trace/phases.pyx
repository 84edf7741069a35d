# Which phase and turn libuv is in, read off the handles and requests that it calls back for.
cimport cython
from libc.stdint cimport uint64_t

from pylibuv.uv._libuv cimport (
    UV_RUN_ONCE,
    uv_check_t,
    uv_handle_t,
    uv_prepare_t,
    uv_req_t,
    uv_run_mode,
)
from pylibuv.uv._uv cimport Handle, Loop, Request, Source, dispatch


cdef extern from *:
    """
    /* The handle of a request that can complete in the pending phase, or NULL. */
    static uv_handle_t* handle_of_deferred(uv_req_t* request) {
        switch (request->type) {
        case UV_CONNECT: return (uv_handle_t*)((uv_connect_t*)request)->handle;
        case UV_WRITE: return (uv_handle_t*)((uv_write_t*)request)->handle;
        case UV_SHUTDOWN: return (uv_handle_t*)((uv_shutdown_t*)request)->handle;
        case UV_UDP_SEND: return (uv_handle_t*)((uv_udp_send_t*)request)->handle;
        default: return NULL;
        }
    }

    #define type_of(handle) ((int)(handle)->type)
    """
    uv_handle_t* handle_of_deferred(uv_req_t* request)
    int type_of(uv_handle_t* handle)
    enum:
        UV_CHECK
        UV_IDLE
        UV_PREPARE
        UV_TIMER

cdef enum Phase:
    OUTSIDE
    UNKNOWN
    TIMERS
    PENDING
    IDLE
    PREPARE
    POLL
    POLL_OR_PENDING
    CHECK
    CLOSE

cdef tuple PHASE_NAMES = (
    "outside", "unknown", "timers", "pending", "idle", "prepare", "poll", "poll or pending",
    "check", "close",
)


cdef struct Position:
    Phase phase
    uint64_t turn
    uint64_t visit  # rises with each phase entered, so two timers passes in a row stay apart
    bint fresh  # the run has just begun
    bint turn_over  # check has been seen


@cython.final
@cython.internal
cdef class Probes:
    """Has libuv call back in every prepare and check phase. Unref'd, that changes no order.

    The handles stay until the loop closes, since a closing one would keep it alive for a turn.
    """

    cdef Position position
    cdef bint timers_come_first  # as before libuv 1.45
    cdef bint loud  # observers are to hear of the probes too, which takes the GIL
    cdef int users
    cdef bint tracked_origins  # what the loop did before the first user
    cdef uv_prepare_t* prepare
    cdef uv_check_t* check

    def __init__(self, Loop loop):
        cdef Probe first = Probe.__new__(Probe), second = Probe.__new__(Probe)
        self.timers_come_first = loop.libuv_version < (1, 45)
        self.prepare = <uv_prepare_t*>first.allocate(loop, sizeof(uv_prepare_t))
        first.adopt(self, loop.api.uv_prepare_init(loop.raw, self.prepare))
        self.check = <uv_check_t*>second.allocate(loop, sizeof(uv_check_t))
        second.adopt(self, loop.api.uv_check_init(loop.raw, self.check))

    cdef int acquire(self, Loop loop) except -1:
        loop.check()
        self.users += 1
        if self.users == 1:
            self.tracked_origins, loop.track_origins = loop.track_origins, True
            self.position.phase = UNKNOWN if loop.parked != NULL else OUTSIDE
            self.position.turn_over, self.position.fresh = True, False
            loop.api.uv_prepare_start(self.prepare, on_prepare_probe)
            loop.api.uv_check_start(self.check, on_check_probe)
        return 0

    cdef int release(self, Loop loop) except -1:
        loop.check()
        self.users -= 1
        if self.users == 0:
            loop.track_origins = self.tracked_origins
            loop.api.uv_prepare_stop(self.prepare)
            loop.api.uv_check_stop(self.check)
        return 0

    cdef void advance(self, Phase phase, uv_run_mode mode) noexcept nogil:
        """A second call for the same phase changes nothing, so each observer may make its own."""
        cdef bint opens_turn = PENDING <= phase <= PREPARE
        if phase == TIMERS:
            opens_turn = self.position.fresh or (self.timers_come_first and mode != UV_RUN_ONCE)
        if opens_turn and self.position.turn_over:
            self.position.turn += 1
            self.position.turn_over = False
        if phase == CHECK:
            self.position.turn_over = True
        if phase != self.position.phase:
            self.position.visit += 1
        self.position.phase = phase
        self.position.fresh = False


@cython.final
@cython.internal
cdef class Probe(Handle):
    cdef Probes probes

    cdef int adopt(self, Probes probes, int status) except -1:
        self.probes = probes
        self.opened(status)
        self.make_internal()
        return 0


cdef Probes probes_of(Loop loop):
    for handle in list(loop.handles.values()):
        if type(handle) is Probe:
            return (<Probe>handle).probes
    return Probes(loop)


cdef void on_prepare_probe(uv_prepare_t* raw) noexcept nogil:
    on_probe(raw.data, PREPARE)


cdef void on_check_probe(uv_check_t* raw) noexcept nogil:
    on_probe(raw.data, CHECK)


cdef inline void on_probe(void* probe, Phase phase) noexcept nogil:
    (<Probe>probe).probes.advance(phase, (<Probe>probe).loop.mode)
    if (<Probe>probe).probes.loud:
        dispatch(probe, deliver_nothing, 0, NULL)


cdef int deliver_nothing(Source source, Py_ssize_t status, const void* detail) except -1:
    return 0


cdef bint is_prepare_handle(Source source) noexcept:
    cdef uv_handle_t* raw = (<Handle>source).raw if isinstance(source, Handle) else NULL
    return raw != NULL and type_of(raw) == UV_PREPARE


cdef Phase phase_of(Source source, bint closing, Phase last) noexcept:
    cdef uv_handle_t* handle
    if closing:
        return CLOSE
    if isinstance(source, Handle):
        kind = type_of((<Handle>source).raw)
        if kind == UV_CHECK:
            return CHECK
        if kind == UV_PREPARE:
            return PREPARE
        if kind == UV_IDLE:
            return IDLE
        return TIMERS if kind == UV_TIMER else POLL
    if not isinstance(source, Request) or (<Request>source).raw == NULL:
        return POLL
    handle = handle_of_deferred((<Request>source).raw)
    if handle == NULL:
        return POLL
    if last == UNKNOWN:
        return UNKNOWN
    if PREPARE <= last <= POLL_OR_PENDING:
        return POLL_OR_PENDING  # no public call tells poll from the pending passes after it
    if last >= CHECK and source.loop.api.uv_is_closing(handle):
        return CLOSE
    return PENDING
