# Idle, Prepare and Check: handles that call back once in each iteration, in a phase of their own.
from pylibuv.uv._libuv cimport uv_check_t, uv_idle_t, uv_prepare_t

# From core/greenlets.pyx: must_postpone, postpone
# From core/handle.pyx: call_with_handle, deliver_fire


cdef class PhaseHandle(Handle):
    """The base of Idle, Prepare and Check."""

    cdef void arm(self) noexcept:
        if self.loop.postponed is not None:  # a start is safe, but must follow an earlier stop
            postpone(self, True, start_phase_handle)
        else:
            self.start_raw()

    cdef void disarm(self) noexcept:
        if must_postpone(self.loop):
            postpone(self, False, stop_phase_handle)
        else:
            self.stop_raw()

    cdef void start_raw(self) noexcept:
        pass

    cdef void stop_raw(self) noexcept:
        pass

    cdef int fire(self) except -1:
        call_with_handle(self, self.kind, self.callback)
        return 0

    def start(self, callback):
        """Call `callback(handle)` in each iteration. Starting again replaces the callback."""
        require_callable(callback)
        self.check()
        self.arm()
        self.callback = callback
        note_scheduled(self.loop, self.kind, self, callback)

    def stop(self):
        """Stop calling back."""
        self.check()
        self.disarm()
        note_cancelled(self.loop, self)


cdef class Idle(PhaseHandle):
    """Calls back before prepare handles, and keeps poll from blocking."""

    def __init__(self, Loop loop):
        cdef uv_idle_t* raw = <uv_idle_t*>self.allocate(loop, sizeof(uv_idle_t))
        self.kind = "idle"
        self.opened(loop.api.uv_idle_init(loop.raw, raw))

    cdef void start_raw(self) noexcept:
        self.loop.api.uv_idle_start(<uv_idle_t*>self.raw, on_idle)

    cdef void stop_raw(self) noexcept:
        self.loop.api.uv_idle_stop(<uv_idle_t*>self.raw)


cdef class Prepare(PhaseHandle):
    """Calls back right before poll."""

    def __init__(self, Loop loop):
        cdef uv_prepare_t* raw = <uv_prepare_t*>self.allocate(loop, sizeof(uv_prepare_t))
        self.kind = "prepare"
        self.opened(loop.api.uv_prepare_init(loop.raw, raw))

    cdef void start_raw(self) noexcept:
        self.loop.api.uv_prepare_start(<uv_prepare_t*>self.raw, on_prepare)

    cdef void stop_raw(self) noexcept:
        self.loop.api.uv_prepare_stop(<uv_prepare_t*>self.raw)


cdef class Check(PhaseHandle):
    """Calls back right after poll."""

    def __init__(self, Loop loop):
        cdef uv_check_t* raw = <uv_check_t*>self.allocate(loop, sizeof(uv_check_t))
        self.kind = "check"
        self.opened(loop.api.uv_check_init(loop.raw, raw))

    cdef void start_raw(self) noexcept:
        self.loop.api.uv_check_start(<uv_check_t*>self.raw, on_check)

    cdef void stop_raw(self) noexcept:
        self.loop.api.uv_check_stop(<uv_check_t*>self.raw)


cdef void start_phase_handle(PhaseHandle handle) noexcept:
    handle.start_raw()


cdef void stop_phase_handle(PhaseHandle handle) noexcept:
    handle.stop_raw()


cdef void on_idle(uv_idle_t* raw) noexcept nogil:
    dispatch(raw.data, deliver_idle, 0, NULL)


cdef int deliver_idle(Source idle, Py_ssize_t status, const void* detail) except -1:
    note_spinning(idle.loop, <Handle>idle)
    return (<Handle>idle).fire()


cdef void on_prepare(uv_prepare_t* raw) noexcept nogil:
    dispatch(raw.data, deliver_fire, 0, NULL)


cdef void on_check(uv_check_t* raw) noexcept nogil:
    dispatch(raw.data, deliver_fire, 0, NULL)
