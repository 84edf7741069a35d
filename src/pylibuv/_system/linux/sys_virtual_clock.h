/* Puts the clock of uv/core/virtual_time.h under a copy of libuv.
 *
 * libuv learns the time from clock_gettime, and waits in epoll. `redirect_clock` points one copy's
 * imports of those at the functions here.
 */
#include <sys/epoll.h>

#include "_internals/libuv.h"
#include "elf_editing.h"

/* A host that is under `--exec` may have had the same copy redirected before Python does it. */
static int (*next_clock_gettime)(clockid_t, struct timespec*) = clock_gettime;
static int (*next_epoll_pwait)(int, struct epoll_event*, int, int, const sigset_t*) = epoll_pwait;

static int virtual_clock_gettime(clockid_t kind, struct timespec* time) {
    uint64_t now;
    if (thread_clock == NULL || (kind != CLOCK_MONOTONIC && kind != CLOCK_MONOTONIC_COARSE))
        return next_clock_gettime(kind, time);
    now = read_virtual_clock(thread_clock, true);
    time->tv_sec = (time_t)(now / (1000 * MILLISECOND));
    time->tv_nsec = (long)(now % (1000 * MILLISECOND));
    return 0;
}

static bool awaits_real_work(const virtual_clock* clock) {
    return clock->held || clock->children > 0 || has_other_work(clock->loop, clock->stream_requests);
}

static int virtual_epoll_pwait(
    int poller, struct epoll_event* events, int room, int timeout, const sigset_t* mask
) {
    virtual_clock* clock = thread_clock;
    uint64_t began, waited, length = (uint64_t)timeout * MILLISECOND;
    bool flows;
    int count;
    if (clock == NULL || clock->loop == NULL)
        return next_epoll_pwait(poller, events, room, timeout, mask);
    clock->reads = 0;
    if (timeout == 0) {
        count_spin(clock, &clock->polls, PATIENT_POLLS);
        return epoll_pwait(poller, events, room, 0, mask);
    }
    clock->polls = 0;
    if (timeout < 0 || isinf(clock->threshold) || clock->now >= END_OF_TIME)
        return epoll_pwait(poller, events, room, -1, mask);

    /* Standing still would turn a time-out on a stuck job into a hang. */
    flows = awaits_real_work(clock);
    if (!flows && clock->threshold * 1000 < timeout)
        timeout = (int)(clock->threshold * 1000 + 0.999);
    began = sys_now();
    count = epoll_pwait(poller, events, room, timeout, mask);
    if (count == 0) {
        clock->jumped_to = clock->now += length;
        clock->owed = 0;
    } else if (flows) {
        waited = sys_now() - began;
        let_time_pass(clock, waited < length ? waited : length);
    }
    return count;
}

static int virtual_epoll_wait(int poller, struct epoll_event* events, int room, int timeout) {
    return virtual_epoll_pwait(poller, events, room, timeout, NULL);
}

typedef struct {
    bool has_clock, has_poll;
} redirection;

static void redirect_import(const Image* image, const char* name, void** slot, void* argument) {
    redirection* job = argument;
    if (strcmp(name, "clock_gettime") == 0)
        job->has_clock |= replace_import(image, slot, virtual_clock_gettime, &next_clock_gettime);
    else if (strcmp(name, "epoll_pwait") == 0)
        job->has_poll |= replace_import(image, slot, virtual_epoll_pwait, &next_epoll_pwait);
    else if (strcmp(name, "epoll_wait") == 0)
        job->has_poll |= replace_import(image, slot, virtual_epoll_wait, NULL);
}

/* Whether it worked. It lasts, and changes nothing for a thread with no clock. */
static bool redirect_clock(const void* inside_libuv) {
    redirection job = {false, false};
    edit_imports(inside_libuv, redirect_import, &job);
    return job.has_clock && job.has_poll;
}
