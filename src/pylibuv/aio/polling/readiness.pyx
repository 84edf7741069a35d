# From libuv's poll to the ready queue. The poll only notes what it finds, without the GIL.
cimport cython
from cpython.object cimport PyObject

from pylibuv._system.sockets cimport sys_has_hung_up
from pylibuv._system.watching cimport POLLS_COMPLETE, blank_poller, restore_poller, sys_still_ready
from pylibuv.uv._libuv cimport UV_READABLE, UV_WRITABLE, uv_poll_t

# From polling/watchers.pyx: Poller, Watcher
# From scheduling/core.pyx: LoopCore


cdef enum:
    POLL_FAILED = 0x80  # beside libuv's events
    BOTH_WAYS = UV_READABLE | UV_WRITABLE


cdef void on_poll(uv_poll_t* raw, int status, int events) noexcept nogil:
    if status < 0:
        # An error on the descriptor, which is for its callbacks to find. libuv has stopped.
        events = BOTH_WAYS | POLL_FAILED
    if POLLS_COMPLETE and events:  # or libuv would poll again before the turn has read
        (<Poller>raw.data).loop.api.uv_poll_stop(raw)
    if events:
        note_signalled((<Poller>raw.data).watcher.core, (<Poller>raw.data).watcher, events)


cdef inline void note_signalled(LoopCore core, Watcher watcher, int events) noexcept nogil:
    if watcher.signalled:
        end_poll(core)
    else:
        watcher.next_signalled = NULL
        if core.first_signalled == NULL:
            core.first_signalled = <PyObject*>watcher
        else:
            (<Watcher>core.last_signalled).next_signalled = <PyObject*>watcher
        core.last_signalled = <PyObject*>watcher
        core.turn_wanted = True
    watcher.signalled |= events


cdef void end_poll(LoopCore core) noexcept nogil:
    """Every ready descriptor has been seen, so make libuv's next look find none.

    After a full batch of 1024 events libuv looks again, up to 48 times, expecting the callbacks
    to have read. Ours read in the turn, so it would find the same ones each time. This is done
    only while no other handle could need the real poller before `resume_polling`.
    """
    if core.real_poller < 0 and core.in_own_run and not (core.uv.user_work or core.uv.lent):
        core.real_poller = blank_poller(core.uv.api.uv_backend_fd(core.uv.raw))


cdef inline void resume_polling(LoopCore core) noexcept nogil:
    if core.real_poller >= 0:
        restore_poller(core.uv.api.uv_backend_fd(core.uv.raw), core.real_poller)
        core.real_poller = -1


cdef inline int take_signalled(LoopCore core, Watcher watcher) except -1:
    cdef int events = watcher.signalled
    core.first_signalled = watcher.next_signalled
    watcher.signalled = 0
    if events & POLL_FAILED:
        watcher.stale = True
        watcher.mark_changed()
    elif POLLS_COMPLETE:
        watcher.polled = 0
        watcher.mark_changed()
    return events


cdef bint queue_signalled(LoopCore core) except -1:
    """Queue the callbacks of the descriptors that are ready; false if there is none."""
    cdef Watcher watcher
    cdef int events = 0
    with cython.critical_section(core):
        while core.first_signalled != NULL:
            watcher = <Watcher>core.first_signalled
            events = take_signalled(core, watcher)
            if watcher.poller is not None and watcher.poller.copy and not watcher.has_its_inode():
                watcher.close_poller()  # only our copy was left, and asyncio would hear nothing
                continue
            if watcher.wanted() == BOTH_WAYS and events != BOTH_WAYS:
                # libuv does not pass a hang-up on if it comes with another event.
                events = BOTH_WAYS if sys_has_hung_up(watcher.fd) else events
            if POLLS_COMPLETE and watcher.endpoint == NULL:  # a transport bears a false alarm
                events = sys_still_ready(watcher.fd, events)
            if events & UV_READABLE and watcher.reader is not None:
                core.ready.push(watcher.reader)
            if events & UV_WRITABLE and watcher.writer is not None:
                core.ready.push(watcher.writer)
    return events != 0


cdef int forget_signalled(LoopCore core) except -1:
    while core.first_signalled != NULL:
        take_signalled(core, <Watcher>core.first_signalled)
    return 0
