# next_tick and queue_microtask.
from cpython.object cimport PyObject

from pylibuv._internals.cpython cimport current_context_is_empty
from pylibuv.uv._uv cimport Loop, note_scheduled

# From core/calls.pyx: arity_of, check_call, check_callback, fast_function, pack_arguments
# From core/context.pyx: PyContext_CopyCurrent
# From core/current.pyx: current, scheduler_of
# From core/drain.pyx: want_drain
# From core/queue.pyx: add_job


cdef extern from "Python.h":
    PyObject* owned "Py_NewRef"(object)


cdef inline int queue_call(
    Scheduler scheduler, JobQueue* queue, str kind, callback, JobKind arity, argument
) except -1:
    cdef QueuedJob* job
    if current_context_is_empty():
        job = add_job(queue)
        job.context = NULL
    else:
        context = PyContext_CopyCurrent()
        job = add_job(queue)
        job.context = owned(context)
    job.kind = arity
    job.target = owned(callback)
    job.argument = NULL if arity == NO_ARGUMENTS else owned(argument)
    job.token = NULL
    want_drain(scheduler)
    if scheduler.loop.observer is not None:
        show_call(scheduler, kind, job)
    return 0


cdef int show_call(Scheduler scheduler, str kind, QueuedJob* job) except -1:
    token = object()
    job.token = owned(token)
    note_scheduled(scheduler.loop, kind, token, <object>job.target)
    return 0


cdef inline int queue_tick(Scheduler scheduler, callback, JobKind arity, argument) except -1:
    if not scheduler.exiting:
        queue_call(scheduler, &scheduler.ticks, "tick", callback, arity, argument)
    return 0


cdef object fast_next_tick(PyObject* _self, PyObject** args, Py_ssize_t count, PyObject* keywords):
    check_call("next_tick", args, count, keywords)
    cdef PyObject* callback = args[0]
    if count == 1:
        queue_tick(current(), <object>callback, NO_ARGUMENTS, None)
    else:
        argument = pack_arguments(args + 1, count - 1)
        queue_tick(current(), <object>callback, arity_of(count - 1), argument)


next_tick = fast_function(
    "next_tick",
    fast_next_tick,
    "next_tick(callback, /, *args)\n--\n\n"
    "Call `callback(*args)` when the running callback returns, ahead of promise jobs.",
)


def queue_microtask(callback, /):
    """Call `callback()` from the queue of promise jobs."""
    check_callback(callback)
    cdef Scheduler scheduler = current()
    queue_call(scheduler, &scheduler.microtasks, "microtask", callback, NO_ARGUMENTS, None)


def _tick_on(Loop loop not None, callback, *args):
    check_callback(callback)
    queue_tick(scheduler_of(loop), callback, MANY_ARGUMENTS, args)


def _microtask_on(Loop loop not None, callback):
    check_callback(callback)
    cdef Scheduler scheduler = scheduler_of(loop)
    queue_call(scheduler, &scheduler.microtasks, "microtask", callback, NO_ARGUMENTS, None)
