# Which phase and turn libuv is in, read off the handles and requests that it calls back for.
from libc.stdint cimport uint64_t

from pylibuv.uv._libuv cimport UV_RUN_ONCE, uv_handle_t, uv_req_t
from pylibuv.uv._uv cimport Check, Handle, Loop, PhaseHandle, Prepare, Request, Source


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


cdef class PrepareProbe(Prepare):
    """Makes libuv call back in every prepare phase. Unref'd, it changes no order."""

    cdef int users
    cdef bint tracked_origins  # what the loop did before the first user

    cdef int fire(self) except -1:
        return 0


cdef class CheckProbe(Check):
    cdef int fire(self) except -1:
        return 0


cdef PhaseHandle probe_of(Loop loop, type kind):
    """Probes stay until the loop closes: a closing handle would keep it alive for a turn."""
    cdef PhaseHandle probe
    for handle in list(loop.handles.values()):
        if type(handle) is kind:
            return <PhaseHandle>handle
    probe = kind(loop)
    probe.make_internal()
    return probe


cdef int use_probes(Loop loop, int change) except -1:
    loop.check()
    cdef PrepareProbe prepare = <PrepareProbe>probe_of(loop, PrepareProbe)
    cdef PhaseHandle check = probe_of(loop, CheckProbe)
    if prepare.users == 0:
        prepare.tracked_origins = loop.track_origins
    prepare.users += change
    loop.track_origins = prepare.users > 0 or prepare.tracked_origins
    if prepare.users:
        prepare.arm()
        check.arm()
    else:
        prepare.disarm()
        check.disarm()
    return 0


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


cdef void advance(Position* position, Phase phase, Loop loop) noexcept:
    cdef bint opens_turn = PENDING <= phase <= PREPARE
    if phase == TIMERS:
        opens_turn = position.fresh or (
            loop.api.uv_version() < 0x012D00 and loop.mode != UV_RUN_ONCE
        )
    if opens_turn and position.turn_over:
        position.turn += 1
        position.turn_over = False
    if phase == CHECK:
        position.turn_over = True
    if phase != position.phase:
        position.visit += 1
    position.phase = phase
    position.fresh = False
