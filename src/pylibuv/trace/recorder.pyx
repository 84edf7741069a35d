# The bounded store of one trace, which any number of loops and threads write to.
from collections import deque

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint64_t, uintptr_t

from pylibuv.uv._uv cimport Loop

cdef enum:
    MAX_OUTPUT_CHARACTERS = 16_000_000
    MIN_WRITES = 10_000


@cython.final
@cython.no_gc
@cython.internal
cdef class Job(Described):
    """One callback, from its scheduling to its end or its cancellation."""

    cdef str kind
    cdef tuple loop
    cdef PyObject* callback  # only to compare
    cdef object origin_code
    cdef int origin_offset
    cdef bint direct  # the origin is the line that scheduled it, not an earlier link's
    cdef bint asked_for  # and that line handed it to the loop itself
    cdef int64_t scheduler, scheduled  # -1 if that was not seen
    cdef int64_t number, parent, start, end
    cdef Position position
    cdef int depth
    cdef bint raised
    # While it runs:
    cdef object source
    cdef PyFrameObject* base
    cdef Job outer


@cython.final
@cython.internal
cdef class Strand:
    """One thread's innermost running callback, on whichever loop."""

    cdef Job running


@cython.final
cdef class Recorder:
    """Keeps the last `limit` callbacks. `delays` has a bit for each pause to take or leave."""

    cdef bint recording
    cdef uint64_t epoch
    cdef int64_t latest, callback_count, loop_count
    cdef uint64_t delays
    cdef object ran, abandoned, runs, writes
    cdef Py_ssize_t max_writes, characters, dropped_characters, prune_at
    cdef list watches
    cdef dict strands

    def __init__(self, Py_ssize_t limit, uint64_t delays=0):
        self.ran, self.abandoned = deque(maxlen=limit), deque(maxlen=limit)
        self.runs, self.writes = deque(maxlen=limit), deque()
        self.max_writes = max(4 * min(limit, MAX_OUTPUT_CHARACTERS), MIN_WRITES)
        self.watches, self.strands = [], {}
        self.delays = delays
        self.epoch = monotonic()
        self.recording = True

    cdef inline int64_t now(self) noexcept:
        """Never the same twice, so times alone put events in order."""
        self.latest = max(<int64_t>(monotonic() - self.epoch), self.latest + 1)
        return self.latest

    cdef Strand strand(self, uintptr_t thread):
        found = self.strands.get(thread)
        if found is None:
            found = self.strands[thread] = Strand()
        return <Strand>found

    def watch(self, Loop loop not None):
        cdef Watch watch
        cdef Probes probes = probes_of(loop)
        probes.acquire(loop)
        with cython.critical_section(self):
            if len(self.watches) >= self.prune_at:
                self.watches = [watch for watch in self.watches if not watch.retire()]
                self.prune_at = 2 * len(self.watches) + 16
            self.loop_count += 1
            watch = Watch(self, loop, probes, self.loop_count)
            self.watches.append(watch)
        watch.join(loop)

    def stop(self):
        cdef Watch watch
        self.recording = False
        for watch in list(self.watches):
            watch.detach()

    cdef int note_output(self, str stream, str text) except -1:
        cdef int offset = 0
        cdef Job job
        with cython.critical_section(self):
            strand = self.strands.get(this_thread())
            job = None if strand is None else (<Strand>strand).running
            code = program_line(NULL if job is None else job.base, &offset)
            self.dropped_characters += max(len(text) - MAX_OUTPUT_CHARACTERS, 0)
            text = text[-MAX_OUTPUT_CHARACTERS:]
            number = None if job is None else job.number
            self.writes.append((self.now(), number, stream, text, code, offset))
            self.characters += len(text)
            while self.characters > MAX_OUTPUT_CHARACTERS or len(self.writes) > self.max_writes:
                self.drop_write()
        return 0

    cdef int drop_write(self) except -1:
        cdef Py_ssize_t size = len(self.writes.popleft()[3])
        self.characters -= size
        self.dropped_characters += size
        return 0

    def snapshot(self):
        """What is kept, as plain tuples; `_recording.py` names their fields."""
        cdef Job job
        cdef Watch watch
        cdef dict places = {}
        with cython.critical_section(self):
            end = self.now() if self.recording else self.latest
            ran, waiting = list(self.ran), list(self.abandoned)
            runs, writes = list(self.runs), list(self.writes)
            for watch in list(self.watches):
                watch.retire()
                waiting += list(watch.waiting.values())
            dropped = self.callback_count - len(ran), self.dropped_characters
        return (
            [(*job_fields(job, places), *run_fields(job, end)) for job in ran],
            [
                (*job_fields(job, places), known(job.end))
                for job in waiting if job.kind != "then"
            ],
            runs,
            [(*write[:4], place(write[4], write[5], places)) for write in writes],
            *dropped,
        )


cdef inline object known(int64_t value):
    return None if value < 0 else value


cdef tuple job_fields(Job job, dict places):
    return (
        job.loop,
        "task step" if job.is_task_step else job.kind,
        short_name(job.name),
        place(job.code, job.offset, places),
        place(job.origin_code, job.origin_offset, places),
        known(job.scheduler),
        known(job.scheduled),
    )


cdef tuple run_fields(Job job, int64_t now):
    return (
        job.number,
        job.position.turn,
        PHASE_NAMES[job.position.phase],
        job.position.visit,
        known(job.parent),
        job.depth,
        job.start,
        now if job.end < 0 else job.end,
        job.raised,
        job.code is None and not job.asked_for,
    )


@cython.final
cdef class Tap:
    """Stands in for a stream's `write`. Being compiled, it adds no frame to a traceback."""

    cdef Recorder recorder
    cdef str stream
    cdef object write

    def __init__(self, Recorder recorder not None, str stream not None, write):
        self.recorder, self.stream, self.write = recorder, stream, write

    def __call__(self, text, /):
        written = self.write(text)
        if self.recorder.recording and isinstance(text, str) and str.__len__(text):
            self.recorder.note_output(self.stream, str.__str__(text))
        return written
