# One watcher per descriptor, which transports, sock_* calls and add_reader share.
#
# libuv registers a descriptor with the kernel only when it next polls, and aborts if it has been
# closed by then. So what a watcher wants reaches libuv in the prepare phase, after a last look at
# the descriptor; and since another thread can close it even then, we register it in libuv's stead
# where we know how (polling.h). Only stopping is done at once, because the caller is about to
# close it.
cimport cython
from cpython.object cimport PyObject
from libc.errno cimport EBADF, EPERM, errno
from posix.fcntl cimport F_GETFL, F_SETFL, O_NONBLOCK, fcntl
from posix.stat cimport S_ISFIFO, S_ISSOCK, fstat, struct_stat
from posix.types cimport dev_t, ino_t
from posix.unistd cimport close as close_descriptor

from pylibuv.uv._libuv cimport UV_READABLE, UV_WRITABLE, uv_loop_t, uv_poll_t
from pylibuv.uv._uv cimport Handle as UvHandle


cdef extern from "polling.h" nogil:
    int stand_in_for(unsigned int version, const uv_loop_t* loop, int fd)
    void point_poll_at(uv_poll_t* poll, int fd)
    int register_poll(unsigned int version, uv_poll_t* poll)


@cython.final
@cython.internal
cdef class Poller(UvHandle):
    """It outlasts its file: the next one with that number saves the system calls of a new one."""

    cdef Watcher watcher


@cython.final
@cython.internal
cdef class Watcher:
    cdef LoopCore core
    cdef Poller poller
    cdef Handle reader
    cdef Handle writer
    cdef object file  # what the program named the descriptor by
    cdef PyObject* stream  # borrowed: the Stream that the descriptor belongs to
    cdef object transport  # or a weak reference to a transport of another kind
    cdef PyObject* next_signalled
    cdef dev_t device  # with `inode`, which file this is; 0 until it has been looked up
    cdef ino_t inode
    cdef int fd
    cdef unsigned char by_socket  # `file` is a socket.socket, which knows when it is closed
    cdef unsigned char polled  # the events that libuv has
    cdef unsigned char stale  # libuv has to be told again, even of the same events
    cdef unsigned char unproven  # the file may be one that cannot be polled
    cdef unsigned char changed
    cdef unsigned char signalled
    cdef unsigned char lingers

    cdef inline int wanted(self) noexcept:
        return (
            (UV_READABLE if self.reader is not None else 0)
            | (UV_WRITABLE if self.writer is not None else 0)
        )

    cdef int watch(self, int event, Handle handle) except -1:
        reveal(<PyObject*>handle)
        announce(self.core, handle)
        earlier = self.exchange(event, handle)
        self.mark_changed()
        if earlier is not None:
            cancel_handle(earlier)
        return 0

    cdef bint unwatch(self, int event) except -1:
        earlier = self.exchange(event, None)
        if earlier is None:
            return False
        if self.wanted() or not may_use_libuv(self.core):
            self.mark_changed()
        else:
            self.stop()
        cancel_handle(earlier)
        return True

    cdef int unwatch_or_linger(self) except -1:
        """End a socket's read. See `CloseAlarm`."""
        cdef CloseAlarm alarm
        if not (self.by_socket and self.core._in_turn and self.polled == UV_READABLE):
            return self.unwatch(UV_READABLE)
        if not self.lingers:
            if self.file._io_refs != 0:
                return self.unwatch(UV_READABLE)
            alarm = CloseAlarm.__new__(CloseAlarm)
            alarm.watcher = self
            self.file._io_refs = alarm
            self.lingers = True
        self.mark_changed()
        return cancel_handle(self.exchange(UV_READABLE, None))

    cdef inline int remove_alarm(self) except -1:
        if self.lingers:
            self.lingers = False
            self.file._io_refs = 0
        return 0

    cdef int stop_lingering(self) except -1:
        self.remove_alarm()
        if not self.wanted() and may_use_libuv(self.core):
            self.stop()
        return 0

    cdef inline Handle exchange(self, int event, Handle handle):
        cdef Handle earlier
        with cython.critical_section(self.core):
            if event == UV_READABLE:
                earlier, self.reader = self.reader, handle
            else:
                earlier, self.writer = self.writer, handle
        self.core.quiet_polls = 0
        return earlier

    cdef int mark_changed(self) except -1:
        with cython.critical_section(self.core):
            if not self.changed:
                self.core.changed_watchers.push(self)
                self.changed = True
        if self.core.uv.runner != this_thread():
            return wake(self.core)
        return request_turn(self.core)

    cdef int stop(self) except -1:
        self.remove_alarm()
        if self.poller is not None and self.poller.is_open:
            if self.core._attached:
                # Closing a poller later could end the host's watch on a file of the same number.
                self.close_poller()
            elif self.polled:
                resume_polling(self.core)  # a signal handler may run in the middle of a poll
                self.core.uv.api.uv_poll_stop(<uv_poll_t*>self.poller.raw)
        self.polled = 0
        self.by_socket = False
        self.file = None
        return 0

    cdef int close_poller(self) except -1:
        cdef Poller poller = self.poller
        self.poller = None
        self.polled = 0
        if poller is not None and poller.is_open and not poller.loop.inherited():
            resume_polling(self.core)
            poller.shut()
        return 0

    cdef int open_poller(self) except -1:
        """Raises OSError if the file cannot be polled."""
        cdef Poller poller = Poller.__new__(Poller)
        cdef uv_poll_t* raw = <uv_poll_t*>poller.allocate(self.core.uv, sizeof(uv_poll_t))
        if self.polled:
            self.close_poller()
        poller.opened(self.initialise(raw))
        poller.make_internal()
        self.core.uv.api.uv_ref(poller.raw)
        poller.watcher = self
        self.close_poller()
        self.poller = poller
        self.unproven = False
        return 0

    cdef int initialise(self, uv_poll_t* raw) noexcept:
        """uv_poll_init, less its abort on a close by another thread and its change of mode."""
        cdef int copy = -1
        if FREE_THREADED or not self.by_socket:  # a socket object needs the GIL to begin closing
            copy = stand_in_for(self.core.uv.api.uv_version(), self.core.uv.raw, self.fd)
        cdef int fd = self.fd if copy < 0 else copy
        cdef int flags = fcntl(fd, F_GETFL)
        if flags < 0:
            return -errno
        cdef int status = self.core.uv.api.uv_poll_init(self.core.uv.raw, raw, fd)
        if status == 0 and not flags & O_NONBLOCK:
            fcntl(fd, F_SETFL, flags)
        if copy >= 0:
            point_poll_at(raw, self.fd)
            close_descriptor(copy)
        return status

    cdef int update(self) except -1:
        cdef int wanted = self.wanted()
        self.remove_alarm()
        if wanted == self.polled and not self.stale:
            return 0 if wanted else self.stop()
        self.stale = False
        if not wanted:
            return self.stop()
        if not self.is_same_file():
            # As in asyncio, the callbacks of a descriptor that was closed are never called.
            return self.close_poller()
        if self.poller is None or self.unproven:
            try:
                self.open_poller()
            except OSError as error:
                return self.is_same_file() and self.report(error)
        cdef uv_poll_t* raw = <uv_poll_t*>self.poller.raw
        cdef int status = self.core.uv.api.uv_poll_start(raw, wanted, on_poll)
        if status < 0:
            return self.report(os_error(-status))
        self.polled = wanted
        cdef int failure = register_poll(self.core.uv.api.uv_version(), raw)
        if failure:
            self.close_poller()
            if failure != EBADF and failure != EPERM:  # those say that it was closed just now
                self.report(os_error(failure))
        return 0

    cdef int report(self, error) except -1:
        details = {"message": f"Cannot watch file descriptor {self.fd}", "exception": error}
        return call_soon_with(self.core, self.core.call_exception_handler, (details,))

    cdef bint is_same_file(self) noexcept:
        cdef struct_stat found
        if (self.by_socket and descriptor_of(self.file) != self.fd) or fstat(self.fd, &found) < 0:
            return False
        if self.inode == 0 and S_ISSOCK(found.st_mode):
            self.device, self.inode = found.st_dev, found.st_ino
        return self.inode == found.st_ino and self.device == found.st_dev

    cdef int identify(self, const struct_stat* found) except -1:
        """Callbacks that were left on an earlier file of this number are dropped."""
        cdef bint other = self.inode != found.st_ino or self.device != found.st_dev
        if other and (self.inode != 0 or descriptor_of_file(self) != self.fd):
            self.unwatch(UV_READABLE)
            self.unwatch(UV_WRITABLE)
        self.device, self.inode = found.st_dev, found.st_ino
        return 0


cdef inline int descriptor_of_file(Watcher watcher) noexcept:
    return descriptor_of(watcher.file) if watcher.by_socket else -1


cdef inline Watcher find_watcher(LoopCore core, Py_ssize_t fd):
    return <Watcher>core.watchers[fd] if 0 <= fd < len(core.watchers) else None


cdef Watcher watcher_at(LoopCore core, int fd):
    cdef Watcher watcher = find_watcher(core, fd)
    if watcher is None:
        watcher = Watcher.__new__(Watcher)
        watcher.core = core
        watcher.fd = fd
        with cython.critical_section(core):
            while len(core.watchers) <= fd:
                core.watchers.append(None)
            core.watchers[fd] = watcher
    return watcher


cdef Watcher watcher_for_socket(LoopCore core, sock, int fd):
    """`sock` is a socket.socket, which is known to be pollable."""
    cdef struct_stat found
    check_open(core)
    if fd < 0 or descriptor_of(sock) != fd:
        raise os_error(EBADF)
    cdef Watcher watcher = watcher_at(core, fd)
    if watcher.file is sock and watcher.by_socket:
        return watcher
    watcher.remove_alarm()
    if not watcher.wanted():
        watcher.inode = 0
    elif fstat(fd, &found) == 0:
        watcher.identify(&found)
    watcher.file = sock
    watcher.by_socket = watcher.stale = True
    return watcher


cdef Watcher watcher_for_file(LoopCore core, file):
    """Raises as asyncio's selector does, for a closed descriptor or a regular file."""
    cdef struct_stat found
    check_open(core)
    cdef int fd = descriptor_named(core, file)  # OverflowError, as in asyncio
    if fstat(fd, &found) < 0:
        raise os_error(errno)
    cdef Watcher watcher = watcher_at(core, fd)
    watcher.remove_alarm()
    watcher.identify(&found)
    cdef bint pollable = (
        (S_ISSOCK(found.st_mode) or S_ISFIFO(found.st_mode)) and not fcntl(fd, F_GETFL) & O_PATH
    )
    if not pollable:  # or not known to be: libuv finds out when it opens a poller
        watcher.unproven = not may_use_libuv(core)
        if not watcher.unproven:
            watcher.open_poller()
    if not watcher.wanted():
        watcher.by_socket = False
        watcher.file = file
    watcher.stale = True  # some kinds of file share an inode, so it may be another
    return watcher


cdef object descriptor_named(LoopCore core, file):
    cdef Watcher watcher
    try:
        fd = file if isinstance(file, int) else int(file.fileno())
    except (AttributeError, TypeError, ValueError):
        fd = None
    if fd is not None and fd >= 0:
        return fd
    for watcher in core.watchers:  # a file object can be removed after it was closed
        if watcher is not None and watcher.file is file and watcher.wanted():
            return watcher.fd
    if fd is None:
        raise ValueError(f"Invalid file object: {file!r}")
    raise ValueError(f"Invalid file descriptor: {fd}")


def watch_file(LoopCore core not None, file, bint writing, callback, tuple args not None):
    cdef Watcher watcher = watcher_for_file(core, file)
    cdef Handle handle = make_handle(core, WRITER if writing else READER, callback, args)
    watcher.watch(UV_WRITABLE if writing else UV_READABLE, handle)
    return handle


def unwatch_file(LoopCore core not None, file, bint writing):
    if not core.is_open:
        return False
    fd = descriptor_named(core, file)
    cdef Watcher watcher = find_watcher(core, fd) if fd < len(core.watchers) else None
    return watcher is not None and watcher.unwatch(UV_WRITABLE if writing else UV_READABLE)


def watched_files(LoopCore core not None, fd=None):
    """(descriptor, file, reader, writer) for each watched descriptor, or for the one given."""
    cdef Watcher watcher
    return [
        (watcher.fd, watcher.file, watcher.reader, watcher.writer)
        for watcher in (core.watchers if fd is None else [find_watcher(core, fd)])
        if watcher is not None and watcher.wanted()
    ]


cdef int update_watchers(LoopCore core) except -1:
    cdef Watcher watcher
    while core.changed_watchers.size:
        with cython.critical_section(core):
            watcher = <Watcher>core.changed_watchers.take_first()
            drop(<PyObject*>watcher)
            watcher.changed = False
        watcher.update()
    return 0


cdef int stop_all_lingering(LoopCore core) except -1:
    cdef Watcher watcher
    if core.changed_watchers.size:
        for watcher in core.changed_watchers.snapshot():
            watcher.stop_lingering()
    return 0


cdef int renew_watchers(LoopCore core) except -1:
    """The loop has moved to another libuv loop."""
    cdef Watcher watcher
    forget_signalled(core)
    for watcher in core.watchers:
        if watcher is not None:
            watcher.close_poller()
            watcher.mark_changed()
    return 0


cdef int close_watchers(LoopCore core) except -1:
    cdef Watcher watcher
    cdef list watchers = [watcher for watcher in core.watchers if watcher is not None]
    for watcher in watchers:
        watcher.close_poller()
    forget_signalled(core)
    core.changed_watchers.clear()
    core.watchers = []
    for watcher in watchers:
        watcher.remove_alarm()
        watcher.by_socket = False
        watcher.reader = watcher.writer = watcher.file = None
    return 0
