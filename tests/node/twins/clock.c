/* Preloaded into Node and Python alike: a clock that moves only when the program says so, with
 * access("advance-clock-by-MS"), or when the loop would sleep. Every order is then repeatable,
 * however busy the machine, and no program waits. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* 0 until the thread first advances it; other threads keep the real clock. */
static _Thread_local long long now_ms;

int clock_gettime(clockid_t clock, struct timespec* time) {
    if (!now_ms || (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE))
        return (int)syscall(SYS_clock_gettime, clock, time);
    time->tv_sec = now_ms / 1000;
    time->tv_nsec = now_ms % 1000 * 1000000;
    return 0;
}

int access(const char* path, int mode) {
    struct timespec real;
    int ms;
    if (sscanf(path, "advance-clock-by-%d", &ms) != 1)
        return (int)syscall(SYS_faccessat, AT_FDCWD, path, mode);
    if (!now_ms) {
        clock_gettime(CLOCK_MONOTONIC, &real);
        now_ms = (real.tv_sec + 1) * 1000;
    }
    now_ms += ms;
    return 0;
}

int epoll_pwait(int fd, struct epoll_event* events, int size, int timeout, const sigset_t* mask) {
    int skipped = now_ms && timeout > 0 ? timeout : 0;
    now_ms += skipped;
    return (int)syscall(SYS_epoll_pwait, fd, events, size, timeout - skipped, mask, _NSIG / 8);
}

int epoll_wait(int fd, struct epoll_event* events, int size, int timeout) {
    return epoll_pwait(fd, events, size, timeout, NULL);
}
