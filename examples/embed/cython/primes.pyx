# cython: freethreading_compatible=True
"""Waits on a uv_timer_t of its own, counts primes in libuv's thread pool, and settles a future."""
import asyncio

from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdlib cimport calloc, free

from pylibuv.embed cimport (
    pylibuv_enter_scope,
    pylibuv_import,
    pylibuv_join,
    pylibuv_leave_scope,
    pylibuv_loop,
    pylibuv_release,
    pylibuv_resolve,
    pylibuv_scope,
    uv_handle_t,
    uv_timer_t,
    uv_work_t,
)

pylibuv_import()


cdef struct Job:
    pylibuv_loop* loop
    PyObject* future
    uv_timer_t timer
    uv_work_t work
    long limit
    long count


def count(long limit, unsigned int delay):
    """Return a future of the number of primes below `limit`, counted after `delay` ms."""
    asyncio_loop = asyncio.get_running_loop()
    future = asyncio_loop.create_future()
    cdef pylibuv_loop* loop = pylibuv_join(asyncio_loop)
    cdef Job* job = <Job*>calloc(1, sizeof(Job))
    if job == NULL:
        pylibuv_release(loop)
        raise MemoryError
    Py_INCREF(future)
    job.loop = loop
    job.future = <PyObject*>future
    job.limit = limit
    job.timer.data = job.work.data = job
    loop.uv.uv_timer_init(loop.raw, &job.timer)
    loop.uv.uv_timer_start(&job.timer, on_timer, delay, 0)
    return future


cdef void on_timer(uv_timer_t* timer) noexcept nogil:
    (<Job*>timer.data).loop.uv.uv_close(<uv_handle_t*>timer, on_timer_closed)


cdef void on_timer_closed(uv_handle_t* timer) noexcept nogil:
    cdef Job* job = <Job*>timer.data
    job.loop.uv.uv_queue_work(job.loop.raw, &job.work, count_in_pool, on_counted)


cdef void count_in_pool(uv_work_t* work) noexcept nogil:
    cdef Job* job = <Job*>work.data
    cdef long number, divisor
    for number in range(2, job.limit):
        divisor = 2
        while divisor <= number // divisor and number % divisor != 0:
            divisor += 1
        job.count += divisor > number // divisor


cdef void on_counted(uv_work_t* work, int status) noexcept with gil:
    cdef Job* job = <Job*>work.data
    cdef pylibuv_scope scope
    pylibuv_enter_scope(job.loop, &scope)
    try:
        pylibuv_resolve(job.loop, <object>job.future, job.count)
    finally:
        pylibuv_leave_scope(job.loop, &scope)
        Py_DECREF(<object>job.future)
        pylibuv_release(job.loop)
        free(job)
