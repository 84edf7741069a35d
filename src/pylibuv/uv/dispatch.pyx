# The way from a libuv callback into Python.
from cpython.object cimport PyObject
from cpython.pystate cimport PyGILState_STATE, PyThreadState
from libc.stdint cimport uintptr_t


cdef extern from "Python.h" nogil:
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState*)
    PyGILState_STATE PyGILState_Ensure()
    void PyGILState_Release(PyGILState_STATE)

cdef extern from "runtime.h" nogil:
    PyObject* thread_loop
    bint thread_state_kept

cdef enum:
    MOST_TURNS_WITH_GIL = 32

# Cython cannot see that these functions are called with the GIL taken by hand.
ctypedef void (*Entry)(void*, Delivery, Py_ssize_t, const void*) noexcept nogil


cdef class Drain:
    """What runs when the outermost callback scope closes."""

    cdef void run(self) noexcept:
        pass

    cdef bint claim(self, error) noexcept:
        return False


cdef class Observer:
    """What hears of each callback as it is scheduled and as it runs."""

    cdef void scheduled(self, str kind, job, callback) noexcept:
        pass

    cdef void entered(self, str kind, job, callback) noexcept:
        pass

    cdef void raised(self, error) noexcept:
        pass

    cdef void left(self, bint ok) noexcept:
        pass

    cdef void cancelled(self, job) noexcept:
        pass

    cdef void dispatched(self, Source source, bint closing) noexcept:
        pass

    cdef void run_began(self) noexcept:
        pass

    cdef void run_ended(self, bint alive) noexcept:
        pass

    cdef void inspected(self, Handle handle) noexcept:
        pass


cdef class Monitor:
    """What hears when a loop is at work."""

    cdef void run_began(self) noexcept:
        pass

    cdef void run_ended(self, bint alive) noexcept:
        pass

    cdef void before_dispatch(self) noexcept nogil:
        pass

    cdef void after_dispatch(self, Source source) noexcept:
        pass


cdef Loop running_loop():
    return None if thread_loop == NULL else <Loop>thread_loop


cdef PyObject* borrow_running_loop() noexcept:
    return thread_loop


cdef PyObject* swap_running_loop(PyObject* loop) noexcept:
    global thread_loop
    cdef PyObject* outer = thread_loop
    thread_loop = loop
    return outer


cdef void keep_thread_state() noexcept:
    global thread_state_kept
    if not thread_state_kept:
        thread_state_kept = True
        PyGILState_Ensure()  # never released
        note_host_thread()


cdef void dispatch(
    void* source, Delivery deliver, Py_ssize_t status, const void* detail
) noexcept nogil:
    cdef PyObject* loop = <PyObject*>(<Source>source).loop
    cdef PyThreadState* parked = (<Loop>loop).parked
    cdef int* turns = &(<Loop>loop).turns_with_gil
    cdef PyGILState_STATE earlier
    if (<Loop>loop).monitor is not None:
        (<Loop>loop).monitor.before_dispatch()
    if parked != NULL:
        if not turns[0]:
            PyEval_RestoreThread(parked)
        (<Loop>loop).spinning_idle = NULL
        (<Entry><void*>deliver_in_own_run)(source, deliver, status, detail)
        if may_keep_gil(<Loop>loop):
            turns[0] += 1
        else:
            turns[0] = 0
            PyEval_SaveThread()
    elif python_is_alive():
        earlier = PyGILState_Ensure()
        (<Entry><void*>deliver_in_foreign_run)(source, deliver, status, detail)
        PyGILState_Release(earlier)


cdef inline bint may_keep_gil(Loop loop) noexcept nogil:
    """While an Idle is active libuv does not wait, and only a callback of ours can stop it."""
    return (
        loop.spinning_idle != NULL
        and loop.turns_with_gil < MOST_TURNS_WITH_GIL
        and not loop.lent
        and loop.api.uv_is_active(loop.spinning_idle)
    )


cdef void deliver_in_own_run(
    void* address, Delivery deliver, Py_ssize_t status, const void* detail
) noexcept:
    cdef Source source = <Source>address
    cdef PyObject* outer = source.loop.delivering
    source.loop.delivering = <PyObject*>source
    if source.loop.observer is not None:
        source.loop.observer.dispatched(source, deliver == deliver_close)
    try:
        deliver(source, status, detail)
    except BaseException as error:
        source.loop.report(error)
    if source.loop.postponed is not None:
        make_postponed_changes(source.loop)
    source.loop.delivering = outer
    if source.loop.monitor is not None:
        source.loop.monitor.after_dispatch(source)
    if source.loop.fork_count != process_fork_count:
        leave_inherited_run(source.loop)


cdef void deliver_in_foreign_run(
    void* address, Delivery deliver, Py_ssize_t status, const void* detail
) noexcept:
    global thread_loop
    cdef Loop loop = (<Source>address).loop
    cdef PyObject* outer = thread_loop
    cdef uintptr_t runner = loop.runner, greenlet = loop.running_greenlet
    keep_thread_state()
    thread_loop = <PyObject*>loop
    loop.owner = loop.runner = this_thread()
    loop.running_greenlet = this_greenlet()
    deliver_in_own_run(address, deliver, status, detail)
    loop.running_greenlet = greenlet
    if not loop.borrowed or loop.state == LOOP_CLOSED:
        loop.runner = 0 if loop.borrowed else runner
    thread_loop = outer


cdef void leave_inherited_run(Loop loop) noexcept:
    """A callback forked and the child came back to the loop, whose poller is the parent's."""
    if loop.halted:
        return
    loop.halted = True
    if not loop.borrowed:
        loop.api.uv_loop_fork(loop.raw)
    if not loop.errors:
        loop.fail(RuntimeError("a forked child cannot go on running its parent's loop"))
