# Rejections that have no handler.
from cpython.object cimport PyObject

# From core/calls.pyx: call_packed
# From core/context.pyx: capture_context, use_context
# From core/drain.pyx: enter_job, leave_job, want_drain
# From core/scheduler.pyx: is_stopped


cdef int note_rejection(Scheduler scheduler, Promise promise) except -1:
    scheduler.rejected[promise] = capture_context()
    scheduler.has_rejections = True
    want_drain(scheduler)
    return 0


cdef int note_handler(Scheduler scheduler, Promise promise) except -1:
    if promise.handled:
        return 0
    promise.handled = True
    if promise.reported:
        scheduler.handled_late.append(promise)
        scheduler.has_rejections = True
        want_drain(scheduler)
    else:
        scheduler.rejected.pop(promise, None)
    return 0


cdef bint report_rejections(Scheduler scheduler) noexcept:
    """False if that raised. Nothing drains between two listeners."""
    cdef Promise promise
    while scheduler.handled_late:
        event = ("rejection_handled", scheduler.handled_late.popleft())
        if not emit_rejection(scheduler, None, event):
            return False
    # As in Node, a listener that handles a later promise of these does not stop its report.
    cdef list pending = [item for item in scheduler.rejected.items() if not is_handled(item[0])]
    scheduler.rejected.clear()
    scheduler.has_rejections = False
    for position, (promise, context) in enumerate(pending, 1):
        promise.reported = True
        if not report_unhandled(scheduler, promise, context):
            if not scheduler.ends_program:  # Node forgets the rest
                scheduler.rejected.update(pending[position:])
                scheduler.has_rejections = True
            return False
    return True


cdef bint report_unhandled(Scheduler scheduler, Promise promise, context) noexcept:
    if scheduler.events.listener_count("unhandled_rejection"):
        return emit_rejection(scheduler, context, ("unhandled_rejection", promise.outcome, promise))
    use_context(scheduler, <PyObject*>context)
    scheduler.loop.report(promise.outcome)
    return not is_stopped(scheduler)


cdef inline bint is_handled(Promise promise) noexcept:
    return promise.handled


cdef bint emit_rejection(Scheduler scheduler, context, tuple event) noexcept:
    listeners = scheduler.events.listeners(event[0])
    if not listeners:
        return True
    emit, first = scheduler.events.emit, listeners[0]
    use_context(scheduler, <PyObject*>context)
    enter_job(scheduler, "process", NULL, <PyObject*>first)
    cdef bint ok = call_packed(<PyObject*>emit, MANY_ARGUMENTS, <PyObject*>event)
    leave_job(scheduler, ok)
    return ok
