# One turn of asyncio: callbacks that were ready, then those of descriptors, then due timers.
import asyncio

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY


cdef enum:
    QUIET_POLLS_BEFORE_SHARING = 16

cdef double LONGEST_POLL_SHARE = 50e-6  # seconds
cdef object StockHandle = asyncio.Handle, stock_run = asyncio.Handle._run


cdef int run_turns(LoopCore core) except -1:
    """What follows one poll: a turn, and more of them only while they may share that poll."""
    cdef double polled_at = monotonic(), now = polled_at
    core._in_turn = True
    core.handles_patched = StockHandle._run is not stock_run
    core.joiner.begin_turn(now)
    try:
        if core.resolver.waits:
            core.resolver.collect(core)
        if queue_signalled(core):
            core.quiet_polls = 0
        elif core.quiet_polls < QUIET_POLLS_BEFORE_SHARING:
            core.quiet_polls += 1
        while True:
            if core.timers.size or core.timers.fresh.size:
                queue_due_timers(core, now)
            run_batch(core)
            if not may_share_poll(core):
                return 0
            now = monotonic()
            if now - polled_at >= LONGEST_POLL_SHARE:
                return 0
    finally:
        try:
            core.joiner.end_turn()
        finally:
            plan_next_turn(core)


cdef int queue_due_timers(LoopCore core, double now) except -1:
    if core._clock_replaced:
        now = core.time()
    with cython.critical_section(core):
        core.timers.sort_in(core)
        core.timers.move_due(now, core.ready)
    return 0


cdef int run_batch(LoopCore core) except -1:
    cdef Section section
    cdef PyObject* handle
    cdef size_t left = core.ready.size
    while left and core.ready.size and not core.uv.halted:
        left -= 1
        lock(&section, core)
        handle = core.ready.take_first()
        unlock(&section)
        try:
            run_handle(core, <Handle>handle)
        finally:
            retire(core, handle)
    return 0


cdef inline bint may_share_poll(LoopCore core) noexcept:
    return (
        core.ready.size
        and core.quiet_polls >= QUIET_POLLS_BEFORE_SHARING
        and core.poll_sharing
        and core.in_own_run
        and not (core._stopping or core.debug)
        and not (core.uv.user_work or core.uv.lent or core.uv.halted)
        and core.uv.observer is None
    )


cdef int plan_next_turn(LoopCore core) except -1:
    """Tell libuv how long its next poll may wait."""
    cdef double due = INFINITY, now = 0
    try:
        with cython.critical_section(core):
            core.timers.sort_in(core)
            core.ready.trim()
            due = core.timers.next_due()
        if core._clock_replaced:
            now = core.time()
            core.armed_for = -INFINITY  # that clock may have jumped
    finally:
        core._in_turn = False
    if core.driver is None or not may_use_libuv(core):
        return 0
    if due != core.armed_for:
        core.driver.set_alarm(due, now if core._clock_replaced else monotonic())
    # Whoever schedules from another thread after this test also rings the bell.
    core.driver.keep_turning(
        core.ready.size
        or core.timers.fresh.size
        or (core.changed_watchers.size and not core.in_own_run)  # a host must not sleep on them
    )
    if core._stopping and core.in_own_run:
        core.uv.api.uv_stop(core.uv.raw)
    return 0


cdef inline int request_turn(LoopCore core) except -1:
    """Call after any change that `plan_next_turn` has to see. From any thread."""
    if core._in_turn and (not FREE_THREADED or core.uv.owner == this_thread()):
        return 0
    return wake(core)


cdef int wake(LoopCore core) except -1:
    cdef Driver driver = core.driver
    core.quiet_polls = 0
    if driver is None:
        return 0
    if core.uv.owner == this_thread() and may_use_libuv(core):
        driver.keep_turning(True)
    else:
        driver.bell.ring()
    return 0
