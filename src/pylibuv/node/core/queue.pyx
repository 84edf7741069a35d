# The queue of ticks or microtasks: plain structs in chunks, which the collector never walks.
from cpython.ref cimport Py_XDECREF

# From core/allocation.pyx: allocate_chunk, free_chunk


cdef inline bint has_jobs(JobQueue* queue) noexcept:
    return queue.oldest != queue.vacant


cdef int add_chunk(JobQueue* queue) except -1:
    cdef Chunk* chunk = allocate_chunk()
    chunk.next = NULL
    if queue.last == NULL:
        queue.first = chunk
        queue.oldest = chunk.jobs
    else:
        queue.last.next = chunk
    queue.last = chunk
    queue.vacant = chunk.jobs
    return 0


cdef inline QueuedJob* add_job(JobQueue* queue) except NULL:
    """The caller fills in every field, with references that the job owns."""
    if queue.vacant == &queue.last.jobs[CHUNK_JOBS]:
        add_chunk(queue)
    queue.vacant += 1
    return queue.vacant - 1


cdef inline QueuedJob take_job(JobQueue* queue) noexcept:
    cdef QueuedJob job = queue.oldest[0]
    cdef Chunk* spent = queue.first
    queue.oldest += 1
    if queue.oldest == queue.vacant:
        queue.oldest = queue.vacant = spent.jobs
    elif queue.oldest == &spent.jobs[CHUNK_JOBS]:
        queue.first = spent.next
        queue.oldest = queue.first.jobs
        free_chunk(spent)
    return job


cdef inline void release_job(QueuedJob* job) noexcept:
    Py_XDECREF(job.target)
    Py_XDECREF(job.argument)
    Py_XDECREF(job.context)
    Py_XDECREF(job.token)
