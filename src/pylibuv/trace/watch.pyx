# A recorder's observer on one loop.
import weakref

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint64_t, uintptr_t
from posix.time cimport nanosleep, timespec

from pylibuv.uv._uv cimport LOOP_OPEN, Handle, Loop, Request, Source

cdef enum:
    PAUSE_NANOSECONDS = 1_500_000  # enough for the shortest timer to fall due
    MAX_PAUSES = 128

cdef frozenset DRAINED = frozenset(("tick", "microtask"))
cdef frozenset TIMED = frozenset(("timer", "timeout", "interval", "call_later"))
# Scheduled once, and called until cancelled. A handle says so itself, by staying active.
cdef frozenset STANDING = frozenset(("reader", "writer", "read", "accept", "signal"))


@cython.final
@cython.internal
cdef class Watch(Link):
    cdef Recorder recorder
    # Weak, so that a dropped loop still dies. It is alive whenever it calls us.
    cdef object loop_reference
    cdef PyObject* loop
    cdef tuple identity
    cdef bint attached
    cdef dict waiting  # by the job's address
    cdef Probes probes
    cdef uint64_t earlier_turns
    cdef uintptr_t thread
    cdef Strand strand
    cdef int open_count
    cdef bint joined_midway  # inside a callback whose start we did not see
    cdef Job last  # the latest callback of this dispatch
    cdef Job anchor  # the one that a drain would follow
    cdef int64_t run_start
    cdef bint run_by_program
    cdef bint pause_wanted
    cdef int pause_count

    def __init__(self, Recorder recorder, Loop loop, Probes probes, number):
        self.recorder = recorder
        self.loop_reference, self.loop = weakref.ref(loop), <PyObject*>loop
        self.identity = (number, "{}.{}.{}".format(*loop.libuv_version))
        self.waiting = {}
        self.attached = True
        self.joined_midway = loop.depth > 0
        self.probes = probes
        self.earlier_turns = probes.position.turn - (not probes.position.turn_over)
        probes.loud |= recorder.delays != 0

    cdef int detach(self) except -1:
        cdef Loop loop = self.loop_reference()
        if loop is None or not self.attached:
            return 0
        if loop.state == LOOP_OPEN and not loop.inherited():
            try:
                self.probes.release(loop)
            except RuntimeError:
                return 0  # it runs in another thread, which will come by `dispatched`
        self.attached = False
        self.leave(loop)
        return 0

    cdef bint retire(self) except -1:
        """If the loop is gone, give up on what still waits for it."""
        cdef Loop loop = self.loop_reference()
        if loop is not None and not loop.closed:
            return False
        for job in list(self.waiting.values()):
            self.abandon(<Job>job)
        self.waiting.clear()
        return True

    cdef inline Strand own_strand(self):
        if self.thread != this_thread():
            self.strand = self.recorder.strand(this_thread())
            self.thread = this_thread()
        return self.strand

    cdef Job new_job(self, str kind):
        cdef Job job = Job.__new__(Job)
        job.kind, job.loop = kind, self.identity
        job.scheduler = job.scheduled = job.parent = job.end = -1
        return job

    cdef int abandon(self, Job job) except -1:
        if job.kind != "then":
            job.end = self.recorder.now()
            self.recorder.abandoned.append(job)
        return 0

    cdef inline bint inside_callback(self) noexcept:
        """A script's body may run the loop itself, and the callbacks are then not part of it."""
        cdef Job running = self.own_strand().running
        return self.open_count > 0 and running is not None and running.kind != "main"

    cdef bint between_callbacks(self) noexcept:
        """Whether a layer is at work, and the frames below are only those that started the run."""
        cdef PyObject* loop = self.loop
        if self.joined_midway or (<Loop>loop).owner != this_thread():
            return False
        if self.open_count:
            return (<Loop>loop).parked != NULL and not self.inside_callback()
        return (<Loop>loop).depth > 0 or ((<Loop>loop).runner != 0 and not (<Loop>loop).borrowed)

    cdef void scheduled(self, str kind, source, callback) noexcept:
        Link.scheduled(self, kind, source, callback)
        if self.recorder.recording:
            with cython.critical_section(self.recorder):
                self.note_scheduled(kind, source, callback)

    cdef int note_scheduled(self, str kind, source, callback) except -1:
        cdef Job job = self.new_job(kind)
        cdef Job cause = self.last
        cdef PyFrameObject* base
        key = <uintptr_t><PyObject*>source
        job.describe(callback, about_to_run=False)
        job.callback = <PyObject*>callback
        if not self.between_callbacks():
            cause = self.own_strand().running
            base = NULL if cause is None else cause.base
            job.origin_code = program_line(base, &job.origin_offset)
            job.direct = job.origin_code is not None
            job.asked_for = job.direct and is_innermost(job.origin_code)
        cdef Job earlier = <Job>self.waiting.get(key)
        if earlier is not None and earlier.kind == "then" and earlier.callback == job.callback:
            if kind != "then" and earlier.origin_code is not None:
                job.origin_code, job.origin_offset = earlier.origin_code, earlier.origin_offset
                job.direct, job.asked_for = earlier.direct, earlier.asked_for
        elif earlier is not None:
            self.abandon(earlier)
        if cause is not None:
            job.scheduler = cause.number
            if job.origin_code is None:
                job.origin_code, job.origin_offset = cause.origin_code, cause.origin_offset
                job.asked_for = cause.asked_for and cause.callback == job.callback  # an interval
            if kind == "fs" and cause.is_relayed and cause.callback == job.callback:
                name_after_request(cause)
        job.scheduled = self.recorder.now()
        self.waiting[key] = job
        if self.recorder.delays and (kind in TIMED or isinstance(source, Request)):
            self.pause_wanted = True
        return 0

    cdef void cancelled(self, source) noexcept:
        Link.cancelled(self, source)
        if not self.recorder.recording:
            return
        with cython.critical_section(self.recorder):
            job = self.waiting.pop(<uintptr_t><PyObject*>source, None)
            if job is not None:
                self.abandon(<Job>job)
            elif self.last is not None and self.last.source is source:
                self.last.source = None

    cdef void entered(self, str kind, source, callback) noexcept:
        Link.entered(self, kind, source, callback)
        if self.recorder.recording:
            with cython.critical_section(self.recorder):
                self.note_entered(kind, source, callback)

    cdef int note_entered(self, str kind, source, callback) except -1:
        cdef Strand strand = self.own_strand()
        key = <uintptr_t><PyObject*>source
        cdef Job job = <Job>self.waiting.get(key)
        if job is not None and job.kind == kind:
            del self.waiting[key]
        else:
            job = self.new_job(kind)
        # A coroutine may have been running when it was scheduled, and has its line only now.
        if job.callback != <PyObject*>callback or job.is_coroutine or job.name is None:
            job.describe(callback)
            job.callback = <PyObject*>callback
        if job.offset != FIRST_LINE and not job.direct:
            job.origin_code, job.origin_offset = job.code, job.offset

        cdef Job parent = None
        if self.inside_callback():
            parent = strand.running
        elif kind in DRAINED:
            parent = self.anchor
        else:
            self.anchor = job
        if parent is not None:
            job.parent, job.depth = parent.number, parent.depth + 1
        job.position = self.probes.position
        job.position.turn -= self.earlier_turns
        job.source, job.base, job.outer = source, PyEval_GetFrame(), strand.running
        strand.running = self.last = job
        self.open_count += 1
        job.number = self.recorder.callback_count
        self.recorder.callback_count += 1
        self.recorder.ran.append(job)
        job.start = self.recorder.now()
        return 0

    cdef void left(self, bint ok) noexcept:
        Link.left(self, ok)
        if self.open_count:
            with cython.critical_section(self.recorder):
                self.note_left(ok)
        else:
            self.joined_midway = False

    cdef int note_left(self, bint ok) except -1:
        cdef Strand strand = self.own_strand()
        cdef Job job = strand.running
        self.open_count -= 1
        if job is None:
            return 0
        source = job.source
        strand.running, job.outer, job.source = job.outer, None, None
        if not self.recorder.recording:
            return 0
        job.end, job.raised = self.recorder.now(), not ok
        if job.scheduled >= 0 and calls_again(job.kind, source):
            self.renew(job, source)
        return 0

    cdef int renew(self, Job done, source) except -1:
        cdef Job job = self.new_job(done.kind)
        job.name, job.code, job.offset = done.name, done.code, done.offset
        job.callback, job.direct, job.asked_for = done.callback, done.direct, done.asked_for
        job.origin_code, job.origin_offset = done.origin_code, done.origin_offset
        job.scheduler, job.scheduled = done.scheduler, self.recorder.now()
        self.waiting.setdefault(<uintptr_t><PyObject*>source, job)
        return 0

    cdef void dispatched(self, Source source, bint closing) noexcept:
        cdef Watch kept = self  # `detach` may drop the last other reference
        Link.dispatched(self, source, closing)
        if not self.recorder.recording:
            kept.detach()
            return
        self.probes.advance(phase_of(source, closing, self.probes.position.phase), source.loop.mode)
        self.last = self.anchor = None
        if self.pause_wanted and (closing or type(source) is Probe):
            self.pause()

    cdef void run_began(self) noexcept:
        cdef PyFrameObject* caller = PyEval_GetFrame()
        Link.run_began(self)
        self.probes.position.phase = OUTSIDE
        self.probes.position.fresh = self.probes.position.turn_over = True
        self.last = self.anchor = None
        self.run_by_program = caller != NULL and is_program_code((<object>caller).f_code)
        with cython.critical_section(self.recorder):
            self.run_start = self.recorder.now()
        if self.pause_wanted:
            self.pause()

    cdef void run_ended(self, bint alive) noexcept:
        Link.run_ended(self, alive)
        self.probes.advance(OUTSIDE, (<Loop>self.loop).mode)
        self.last = self.anchor = None
        if self.recorder.recording and self.run_by_program and (<Loop>self.loop).state == LOOP_OPEN:
            with cython.critical_section(self.recorder):
                mode = ("DEFAULT", "ONCE", "NOWAIT")[<int>(<Loop>self.loop).mode]
                self.recorder.runs.append(
                    (self.identity, mode, self.run_start, self.recorder.now(), alive)
                )

    cdef void pause(self) noexcept:
        """Be a slower machine, at the first phase boundary after a timer or request began."""
        cdef timespec length
        self.pause_wanted = False
        if self.pause_count >= MAX_PAUSES:
            return
        self.pause_count += 1
        if self.recorder.delays >> (self.pause_count - 1) % 64 & 1:
            length.tv_sec, length.tv_nsec = 0, PAUSE_NANOSECONDS
            with nogil:
                nanosleep(&length, NULL)


cdef int name_after_request(Job job) except -1:
    """It was one of the requests of a file operation, and the program's callback is yet to come."""
    if job.kind == "fs" and job.source is not None:
        job.name, job.code, job.asked_for = f"({job.source.operation})", None, False
    return 0


cdef inline bint calls_again(str kind, source) except -1:
    if isinstance(source, Handle):
        return (<Handle>source).is_open and (<Handle>source).active
    return source is not None and kind in STANDING
