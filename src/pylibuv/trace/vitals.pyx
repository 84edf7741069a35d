# A loop's turns, busy time and delay, kept without the GIL and without a timer.
#
# A turn waits in poll and then works. So an event at some instant would have been taken at once
# if the loop was waiting, and otherwise at the end of the turn. We count one such imaginary
# event for each millisecond. Unlike a real timer, that wakes no idle loop and changes no order.
cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from pylibuv.uv._libuv cimport uv_prepare_t
from pylibuv.uv._uv cimport Handle, Loop, Observer


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_mutex_t:
        pass
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)

cdef enum:
    SAMPLE_NANOSECONDS = 1_000_000
    # Buckets of microseconds: one each up to 256, then 128 for each doubling, up to 19 hours.
    STEPS = 128
    BUCKETS = 30 * STEPS


cdef struct Tally:
    uint64_t turns
    uint64_t idle, busy
    uint64_t counted_to, idle_at  # the two clocks when the totals were last brought up to date
    uint64_t next_sample
    uint64_t delays[BUCKETS]


cdef inline size_t bucket_of(uint64_t microseconds) noexcept nogil:
    cdef size_t doublings = 0
    while microseconds >= 2 * STEPS:
        microseconds >>= 1
        doublings += 1
    return min(doublings * STEPS + microseconds, <uint64_t>BUCKETS - 1)


cdef inline uint64_t floor_of(size_t bucket) noexcept:
    if bucket < STEPS:
        return bucket
    return <uint64_t>(bucket % STEPS + STEPS) << (bucket // STEPS - 1)


@cython.cdivision(True)
cdef void count_until(Tally* tally, uint64_t now, uint64_t idle_clock) noexcept nogil:
    cdef uint64_t elapsed = now - tally.counted_to
    cdef uint64_t waited = min(idle_clock - tally.idle_at, elapsed)
    cdef uint64_t woke = tally.counted_to + waited
    cdef uint64_t prompt
    tally.idle += waited
    tally.busy += elapsed - waited
    tally.counted_to, tally.idle_at = now, idle_clock
    if tally.next_sample < woke:
        prompt = (woke - tally.next_sample) // SAMPLE_NANOSECONDS + 1
        tally.delays[0] += prompt
        tally.next_sample += prompt * SAMPLE_NANOSECONDS
    while tally.next_sample <= now:
        tally.delays[bucket_of((now - tally.next_sample) // 1000)] += 1
        tally.next_sample += SAMPLE_NANOSECONDS


@cython.final
cdef class Vitals(Observer):
    """Shared by all that watch one loop's health. Any thread may read it."""

    cdef pthread_mutex_t guard
    # Borrowed, so that a watchdog's thread keeps no dropped loop alive. NULL once it closes.
    cdef PyObject* loop
    cdef uv_prepare_t* pulse
    cdef unsigned long process
    cdef int users
    cdef bint counting  # inside a run
    cdef uint64_t episode  # rises whenever the loop shows that it is not stuck
    cdef Tally tally
    cdef public object on_interrupted

    def __cinit__(self):
        pthread_mutex_init(&self.guard, NULL)

    cdef inline uint64_t idle_clock(self) noexcept nogil:
        return (<Loop>self.loop).api.uv_metrics_idle_time((<Loop>self.loop).raw)

    cdef void run_began(self) noexcept:
        pthread_mutex_lock(&self.guard)
        if self.loop != NULL:
            # The next sample comes as far into this run as it was beyond the end of the last.
            self.tally.next_sample -= self.tally.counted_to
            self.tally.idle_at, self.tally.counted_to = self.idle_clock(), monotonic()
            self.tally.next_sample += self.tally.counted_to
            self.counting = True
            self.episode += 1
        pthread_mutex_unlock(&self.guard)

    cdef void run_ended(self, bint alive) noexcept:
        if self.forked():
            return
        self.stop_counting()
        if alive and self.loop != NULL and (<Loop>self.loop).errors and self.on_interrupted:
            self.on_interrupted(<Loop>self.loop)

    cdef void beat(self) noexcept nogil:
        if self.forked():
            return
        pthread_mutex_lock(&self.guard)
        self.count(&self.tally)
        self.tally.turns += 1
        self.episode += 1
        if self.users == 0:
            self.counting = False
            (<Loop>self.loop).api.uv_prepare_stop(self.pulse)
        pthread_mutex_unlock(&self.guard)

    cdef inline bint forked(self) noexcept nogil:
        """In a child, the guard may be held by a thread that is not there."""
        return self.loop != NULL and (<Loop>self.loop).inherited()

    cdef void stop_counting(self) noexcept:
        pthread_mutex_lock(&self.guard)
        self.count(&self.tally)
        self.counting = False
        self.episode += 1
        pthread_mutex_unlock(&self.guard)

    cdef inline void count(self, Tally* tally) noexcept nogil:
        cdef uint64_t idle_clock
        if self.counting:
            idle_clock = self.idle_clock()
            count_until(tally, monotonic(), idle_clock)

    def read(self):
        """Turns, idle and busy nanoseconds, and samples by microseconds of delay."""
        cdef Tally copy
        cdef int i
        if self.forked():
            raise RuntimeError("the loop belongs to the parent process; make a new one after fork")
        pthread_mutex_lock(&self.guard)
        memcpy(&copy, &self.tally, sizeof(Tally))
        self.count(&copy)
        pthread_mutex_unlock(&self.guard)
        delays = {floor_of(i): copy.delays[i] for i in range(BUCKETS) if copy.delays[i]}
        return copy.turns, copy.idle, copy.busy, delays

    def release(self):
        """From any thread. The pulse stops itself in the loop's next turn."""
        if not self.forked():
            pthread_mutex_lock(&self.guard)
            self.users -= 1
            pthread_mutex_unlock(&self.guard)


cdef void on_pulse(uv_prepare_t* raw) noexcept nogil:
    (<Pulse>raw.data).vitals.beat()


@cython.final
@cython.internal
cdef class Pulse(Handle):
    """Calls back in each turn. Like a probe, it stays until the loop closes."""

    cdef Vitals vitals

    def __init__(self, Loop loop):
        cdef uv_prepare_t* raw = <uv_prepare_t*>self.allocate(loop, sizeof(uv_prepare_t))
        self.opened(loop.api.uv_prepare_init(loop.raw, raw))
        self.make_internal()
        self.vitals = Vitals()
        self.vitals.loop, self.vitals.pulse = <PyObject*>loop, raw
        loop.monitor = self.vitals

    def __dealloc__(self):
        if self.vitals is not None:
            self.vitals.loop = NULL  # a forked child drops the loop without closing it

    cdef int closing(self) except -1:
        self.vitals.stop_counting()
        pthread_mutex_lock(&self.vitals.guard)
        self.vitals.loop = NULL
        pthread_mutex_unlock(&self.vitals.guard)
        return 0


def acquire_vitals(Loop loop not None):
    """Start to keep the loop's vitals, until as many calls of `release()`."""
    loop.configure(metrics_idle_time=True)
    if loop.monitor is None:
        Pulse(loop)
    cdef Vitals vitals = <Vitals?>loop.monitor
    loop.check()
    vitals.users += 1
    if vitals.users == 1 and loop.runner != 0:
        vitals.run_began()
    loop.api.uv_prepare_start(vitals.pulse, on_pulse)
    return vitals


def count_sources(Loop loop not None):
    """The program's open handles and its requests in flight. Any thread may ask."""
    cdef Handle handle
    handles = [handle for handle in loop.handles.copy().values() if not handle.internal]
    return sum([handle.is_open for handle in handles]), len(loop.requests)
