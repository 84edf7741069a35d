# Child processes.
#
# libuv learns of an exit from SIGCHLD. The process has one handler for that, so a second copy of
# libuv, asyncio or signal.signal() would leave the exit unreported and the loop alive for ever.
# Hence uv_spawn only starts the child: we close its handle at once, put the earlier handler
# back, and watch a pidfd, or poll with a timer where the system has none.
import os

from cpython.object cimport PyObject_AsFileDescriptor
from libc.errno cimport ENOMEM, ESRCH
from libc.signal cimport SIG_DFL, SIG_IGN, SIGCHLD, SIGTERM
from libc.stdlib cimport calloc, free
from libc.string cimport memset
from posix.signal cimport SIG_SETMASK, kill as c_kill, sigaction, sigaction_t, siginfo_t, sigset_t
from posix.unistd cimport close as c_close, getpid
from posix.wait cimport (
    P_ALL,
    WEXITED,
    WEXITSTATUS,
    WIFEXITED,
    WNOHANG,
    WNOWAIT,
    WTERMSIG,
    waitid,
    waitpid,
)

cimport cython

from pylibuv.uv._libuv cimport (
    UV_CREATE_PIPE,
    UV_IGNORE,
    UV_INHERIT_FD,
    UV_PROCESS_DETACHED,
    UV_PROCESS_SETGID,
    UV_PROCESS_SETUID,
    UV_READABLE,
    UV_READABLE_PIPE,
    UV_WRITABLE_PIPE,
    uv_handle_t,
    uv_poll_t,
    uv_process_options_t,
    uv_process_t,
    uv_stdio_container_t,
    uv_stdio_flags,
    uv_stream_t,
    uv_timer_t,
)


cdef extern from "io.h" nogil:
    int open_pidfd(int pid)

cdef enum:
    EXIT_POLL_INTERVAL = 5  # ms


@cython.final
@cython.internal
cdef class SpawnOptions:
    """Owns the memory that `raw` points into."""

    cdef uv_process_options_t raw
    cdef list strings
    cdef list new_pipes
    cdef list other_loops  # of the handles that the child inherits

    def __cinit__(self):
        self.strings = []
        self.new_pipes = []
        self.other_loops = []

    def __dealloc__(self):
        free(self.raw.args)
        free(self.raw.env)
        free(self.raw.stdio)

    cdef char* keep(self, text) except NULL:
        cdef bytes encoded = c_string(text)
        self.strings.append(encoded)
        return encoded

    cdef int keep_all(self, list texts, char*** array) except -1:
        array[0] = <char**>calloc(len(texts) + 1, sizeof(char*))
        if array[0] == NULL:
            raise MemoryError
        for index, text in enumerate(texts):
            array[0][index] = self.keep(text)
        return 0

    cdef int set_environment(self, variables) except -1:
        cdef list entries = []
        for name, value in dict(variables).items():
            encoded = c_string(name)
            if not encoded or b"=" in encoded:
                raise ValueError(f"{name!r} cannot name an environment variable")
            entries.append(encoded + b"=" + c_string(value))
        return self.keep_all(entries, &self.raw.env)

    cdef int set_stdio(self, Loop loop, list entries) except -1:
        cdef uv_stdio_container_t* slot
        self.raw.stdio = <uv_stdio_container_t*>calloc(len(entries) + 1, sizeof(slot[0]))
        if self.raw.stdio == NULL:
            raise MemoryError
        for entry in entries:
            slot = &self.raw.stdio[self.raw.stdio_count]
            self.raw.stdio_count += 1
            if entry is None:
                slot.flags = UV_IGNORE
            elif isinstance(entry, Pipe) and is_blank(entry):
                if (<Pipe>entry).loop is not loop:
                    raise ValueError("a Pipe in stdio belongs to another loop")
                if entry in self.new_pipes:
                    raise ValueError("a new Pipe can stand only once in stdio")
                self.new_pipes.append(entry)
                slot.flags = <uv_stdio_flags>(UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE)
                slot.stream = <uv_stream_t*>(<Pipe>entry).raw
            else:
                slot.flags = UV_INHERIT_FD
                slot.fd = PyObject_AsFileDescriptor(entry)
                os.fstat(slot.fd)
                if isinstance(entry, IOHandle):
                    self.other_loops.append(entry.loop)
        return 0


cdef bint is_blank(Pipe pipe) except -1:
    pipe.check()
    return pipe.descriptor() < 0


cdef class Process(Handle):
    """Starts a program, and calls `callback(handle, exit_status, term_signal)` when it ends."""

    cdef readonly int pid
    """The child's process id."""
    cdef int pidfd
    cdef bint reaped
    cdef bint is_awaited

    def __init__(
        self,
        Loop loop not None,
        args,
        callback=None,
        *,
        file=None,
        env=None,
        cwd=None,
        stdio=(0, 1, 2),
        uid=None,
        gid=None,
        bint detached=False,
    ):
        if callback is not None:
            require_callable(callback)
        if isinstance(args, (str, bytes)) or hasattr(args, "__fspath__"):
            raise TypeError("args must be a list of the program and its arguments")
        cdef list words = list(args)
        if not words:
            raise ValueError("args must at least name the program")
        program = words[0] if file is None else file
        cdef SpawnOptions options = SpawnOptions()
        options.raw.file = options.keep(program)
        options.keep_all(words, &options.raw.args)
        if env is not None:
            options.set_environment(env)
        if cwd is not None:
            options.raw.cwd = options.keep(cwd)
        if uid is not None:
            options.raw.uid = in_range(uid, 0, 0xfffffffe, "uid")
            options.raw.flags |= UV_PROCESS_SETUID
        if gid is not None:
            options.raw.gid = in_range(gid, 0, 0xfffffffe, "gid")
            options.raw.flags |= UV_PROCESS_SETGID
        if detached:
            options.raw.flags |= UV_PROCESS_DETACHED
        options.set_stdio(loop, list(stdio))
        for pipe in options.new_pipes:
            (<Pipe>pipe).require_blank()

        self.allocate(loop, max(sizeof(uv_poll_t), sizeof(uv_timer_t)))
        cdef int pid = spawn(loop, &options.raw)
        # libuv has made the child's standard files blocking, and so our ends of the same files.
        for writer in {loop, *options.other_loops}:
            keep_queued_writes_unblocked(writer)
        if pid < 0:
            free(self.raw)
            self.raw = NULL
            culprit = program if cwd is None or os.path.isdir(cwd) else cwd
            raise path_error(loop, pid, os.fspath(culprit), None)
        self.pid = pid
        self.callback = callback
        self.watch()
        if callback is not None:
            note_scheduled(loop, "exit", self, callback)

    cdef int watch(self) except -1:
        cdef uv_poll_t* poll = <uv_poll_t*>self.raw
        cdef uv_timer_t* timer = <uv_timer_t*>self.raw
        self.pidfd = off_standard(open_pidfd(self.pid))
        if self.pidfd >= 0 and self.loop.api.uv_poll_init(self.loop.raw, poll, self.pidfd) == 0:
            if must_postpone(self.loop):
                postpone(self, True, poll_for_exit)
            else:
                poll_for_exit(self)
        else:
            self.closing()
            self.loop.api.uv_timer_init(self.loop.raw, timer)
            self.loop.api.uv_timer_start(timer, on_exit_poll, 1, EXIT_POLL_INTERVAL)
        self.set_awaited(True)
        return self.opened(0)

    cdef void set_awaited(self, bint awaited) noexcept:
        count_child(self.loop, awaited - self.is_awaited)
        self.is_awaited = awaited

    cdef void unwatch(self) noexcept:
        self.set_awaited(False)
        if self.pidfd >= 0:
            self.loop.api.uv_poll_stop(<uv_poll_t*>self.raw)
        else:
            self.loop.api.uv_timer_stop(<uv_timer_t*>self.raw)

    cdef int closing(self) except -1:
        self.set_awaited(False)
        if self.pidfd >= 0:
            c_close(self.pidfd)
        self.pidfd = -1
        return 0

    cdef int fire(self) except -1:
        cdef int status = 0, exit_status = -1, term_signal = 0
        cdef int found = waitpid(self.pid, &status, WNOHANG)
        if found == 0:
            return 0
        if found > 0:  # else someone else has taken the status
            exit_status = WEXITSTATUS(status) if WIFEXITED(status) else 0
            term_signal = 0 if WIFEXITED(status) else WTERMSIG(status)
        self.reaped = True
        self.unwatch()
        if self.callback is not None:
            self.loop.call("exit", self, self.callback, (self, exit_status, term_signal))
        return 0

    def kill(self, int signum=SIGTERM):
        """Send the child a signal."""
        self.check()
        if self.reaped:  # its number may be another process's by now
            raise OSError(ESRCH, "the process has ended")
        self.loop.checked(self.loop.api.uv_kill(self.pid, signum))

    def stop(self):
        """Stop waiting for the child. It runs on, and is the caller's to reap."""
        self.check()
        if must_postpone(self.loop):
            postpone(self, False, Process.stop)
            return
        self.unwatch()
        note_cancelled(self.loop, self)


cdef int spawn(Loop loop, const uv_process_options_t* options) noexcept:
    """Returns the child's pid, or a libuv status."""
    cdef uv_process_t* process = <uv_process_t*>calloc(1, sizeof(uv_process_t))
    cdef sigaction_t earlier
    cdef sigset_t mask
    cdef int status
    if process == NULL:
        return -ENOMEM
    with disposition_lock:
        block_signal(SIGCHLD, &mask)
        sigaction(SIGCHLD, NULL, &earlier)
        status = loop.api.uv_spawn(loop.raw, process, options)
        status = status or process.pid
        if status < 0 and not is_listed(loop, <uv_handle_t*>process):
            free(process)
        else:
            if loop.hides_handles:
                hide_from_walks(<uv_handle_t*>process)
            loop.api.uv_close(<uv_handle_t*>process, free_raw_handle)
        sigaction(SIGCHLD, &earlier, NULL)
        pthread_sigmask(SIG_SETMASK, &mask, NULL)
    if earlier.sa_handler != SIG_DFL and earlier.sa_handler != SIG_IGN and any_child_has_ended():
        c_kill(getpid(), SIGCHLD)  # the handler may have missed it meanwhile
    return status


cdef bint any_child_has_ended() noexcept:
    cdef siginfo_t child
    memset(&child, 0, sizeof(child))
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 and child.si_pid != 0


cdef bint is_listed(Loop loop, uv_handle_t* raw) noexcept:
    """From 1.52 on, libuv may forget a handle whose spawn failed. Then it must not be closed."""
    cdef uv_handle_t* sought = raw
    loop.api.uv_walk(loop.raw, cross_off, &sought)
    return sought == NULL


cdef void cross_off(uv_handle_t* raw, void* sought) noexcept nogil:
    if (<uv_handle_t**>sought)[0] == raw:
        (<uv_handle_t**>sought)[0] = NULL


cdef void poll_for_exit(Process process) noexcept:
    process.loop.api.uv_poll_start(<uv_poll_t*>process.raw, UV_READABLE, on_pidfd)


cdef void on_pidfd(uv_poll_t* raw, int status, int events) noexcept nogil:
    dispatch(raw.data, deliver_fire, 0, NULL)


cdef void on_exit_poll(uv_timer_t* raw) noexcept nogil:
    dispatch(raw.data, deliver_fire, 0, NULL)
