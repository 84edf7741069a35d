# For a library that has replaced `loop._selector.select`, as looptime and aiotools do.
#
# It expects to be told how long each wait may last, and to make that wait itself. So the loop is
# then run a step at a time, and the real `select` is a run of libuv in which no turn is taken.
cimport cython
from libc.math cimport INFINITY, NAN, isnan

from pylibuv.uv._libuv cimport UV_RUN_NOWAIT, UV_RUN_ONCE

# From polling/readiness.pyx: BOTH_WAYS, take_signalled
# From polling/watchers.pyx: Watcher
# From scheduling/core.pyx: LoopCore, run_libuv
# From scheduling/driver.pyx: LONGEST_WAIT, may_use_libuv


@cython.final
@cython.internal
cdef class SelectStep:
    cdef size_t ready_before
    cdef list found  # (descriptor, libuv's events), while the real `select` is under way


cdef int take_step(LoopCore core) except -1:
    cdef SelectStep step = SelectStep.__new__(SelectStep)
    with cython.critical_section(core):
        core.timers.sort_in(core)
        step.ready_before = core.ready.size
    timeout = None
    if step.ready_before or core._stopping:
        timeout = 0
    elif core.timers.size:
        timeout = min(max(0, core.timers.next_due() - core.time()), LONGEST_WAIT)
    core.step = step
    try:
        core._selector.select(timeout)
    finally:
        core.step = None
    return run_libuv(core, UV_RUN_NOWAIT)


def select(LoopCore core not None, timeout, /):
    """The (descriptor, libuv's events) that are ready, and whether something else woke the loop."""
    cdef double longest = INFINITY if timeout is None else timeout
    cdef SelectStep step = core.step
    if step is None or core.uv.running or core.driver is None or not may_use_libuv(core):
        raise RuntimeError("libuv polls for this loop, so only the loop can call its selector")
    cdef bint waits = longest > 0 and core.ready.size <= step.ready_before
    core.driver.keep_turning(False)
    core.driver.set_alarm(longest if waits else INFINITY, 0)
    found = step.found = []
    try:
        run_libuv(core, UV_RUN_ONCE if waits else UV_RUN_NOWAIT)
    finally:
        step.found = None
    cdef bint was_rung = core.turn_wanted and not isnan(core.armed_for)
    core.armed_for = NAN  # the alarm is not that of the first timer
    return found, was_rung or core.ready.size > step.ready_before


cdef inline bint is_selecting(LoopCore core) noexcept:
    return core.step is not None and core.step.found is not None


cdef int note_selected(LoopCore core) except -1:
    """They will be ready at the turn's own poll too."""
    cdef Watcher watcher
    while core.first_signalled != NULL:
        watcher = <Watcher>core.first_signalled
        core.step.found.append((watcher.fd, take_signalled(core, watcher) & BOTH_WAYS))
    return 0
