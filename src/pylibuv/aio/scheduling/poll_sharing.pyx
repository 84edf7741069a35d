# When busy turns may share one poll for I/O.
#
# A poll is a system call, which costs more than a short turn. So after many polls in a row have
# found nothing, turns may follow one another without a poll for a moment. Whatever could make a
# descriptor ready ends that at once, by `expect_io`.

# From scheduling/core.pyx: LoopCore
# From scheduling/patches.pyx: is_plain, patches_of


cdef enum:
    QUIET_POLLS_BEFORE_SHARING = 16

cdef double LONGEST_POLL_SHARE = 50e-6  # seconds


cdef inline void expect_io(LoopCore core) noexcept:
    """The loop has written, closed or begun to watch something, or was used from outside a turn."""
    core.quiet_polls = 0


cdef inline void count_poll(LoopCore core, bint found_io) noexcept:
    if found_io:
        expect_io(core)
    elif core.quiet_polls < QUIET_POLLS_BEFORE_SHARING:
        core.quiet_polls += 1


cdef bint keeps_own_polls(LoopCore core) except -1:
    """Neither a virtual clock nor a library's `select` counts them."""
    return core.virtual is None and not patches_of(core).has_selector


cdef inline bint may_share_poll(LoopCore core) except -1:
    return (
        core.ready.size
        and core.quiet_polls >= QUIET_POLLS_BEFORE_SHARING
        and core.poll_sharing
        and core.in_own_run
        and not (core._stopping or core.debug)
        and not (core.uv.user_work or core.uv.lent or core.uv.halted)
        and core.uv.observer is None
        and (is_plain(core) or keeps_own_polls(core))
    )
