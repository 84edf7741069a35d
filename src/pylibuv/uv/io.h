/* What the I/O families need from C that Cython cannot say, or that differs between systems. */
#ifndef PYLIBUV_IO_H
#define PYLIBUV_IO_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>
#ifdef __linux__
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#endif

enum { READ_BUFFER_SIZE = 64 * 1024 };

static pthread_key_t read_buffer_key;

static int prepare_read_buffers(void) { return pthread_key_create(&read_buffer_key, free); }

/* Each read is copied out before any other code runs, so one buffer serves a whole thread. */
static char* thread_read_buffer(void) {
    char* buffer = pthread_getspecific(read_buffer_key);
    if (buffer == NULL && (buffer = malloc(READ_BUFFER_SIZE)) != NULL)
        pthread_setspecific(read_buffer_key, buffer);
    return buffer;
}

/* For our own jobs on the pool. Returns a descriptor, or a libuv status. */
static int open_file(const char* path, int flags, mode_t mode) {
    int fd;
    do
        fd = open(path, flags | O_CLOEXEC, mode);
    while (fd < 0 && errno == EINTR);
    return fd < 0 ? -errno : fd;
}

/* A descriptor that is readable once the process has ended, or -1. */
static int open_pidfd(int pid) {
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    return -1;
#endif
}

/* Empties libuv's own copy of the path that uv_close removes. False if it has none. */
static int forget_socket_file(uv_pipe_t* pipe) {
    if (pipe->pipe_fname == NULL)
        return 0;
    ((char*)pipe->pipe_fname)[0] = '\0';
    return 1;
}

#ifdef __linux__
/* The kernel refuses pollers that watch each other, but libuv asks it only as it polls, and then
 * aborts. So a file that may be a poller is entered at once, under a descriptor that libuv ignores.
 * Returns that descriptor, 0 if none is needed, or a negated errno. */
static int reserve_watch(int poller, int fd) {
    struct stat found;
    struct epoll_event event = {.events = EPOLLONESHOT, .data = {.u64 = UINT64_MAX}};
    if (fstat(fd, &found) < 0)
        return -errno;
    if (S_ISSOCK(found.st_mode) || S_ISFIFO(found.st_mode) || S_ISCHR(found.st_mode))
        return 0;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (copy >= 0 && epoll_ctl(poller, EPOLL_CTL_ADD, copy, &event) == 0)
        return copy;
    int failure = errno;
    if (copy >= 0)
        close(copy);
    return -failure;
}

static void release_watch(int poller, int reserved) {
    if (reserved > 0) {
        epoll_ctl(poller, EPOLL_CTL_DEL, reserved, NULL);
        close(reserved);
    }
}
#else
#define reserve_watch(poller, fd) 0
#define release_watch(poller, reserved) ((void)0)
#endif

#endif
