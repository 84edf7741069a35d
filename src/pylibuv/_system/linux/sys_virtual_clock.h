/* Puts the clock of uv/core/virtual_time.h under a copy of libuv.
 *
 * libuv learns the time from clock_gettime, and waits in epoll. `redirect_clock` points one copy's
 * imports of those at the functions here.
 */
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "_internals/libuv.h"
#include "elf_imports.h"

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
    const void* inside; /* any address in the copy of libuv */
    const struct dl_phdr_info* image;
    bool has_clock, has_poll;
} redirection;

static const ElfW(Phdr)* segment_of(const struct dl_phdr_info* image, const void* at, int type) {
    for (int i = 0; i < image->dlpi_phnum; i++) {
        const ElfW(Phdr)* segment = &image->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)at - image->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == (ElfW(Word))type && offset < segment->p_memsz)
            return segment;
    }
    return NULL;
}

/* `next` is the variable that is to keep what the slot held, or NULL. */
static bool replace_import(const struct dl_phdr_info* image, void** slot, void* ours, void* next) {
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)slot & -size;
    const ElfW(Phdr)* locked = segment_of(image, slot, PT_GNU_RELRO);
    bool is_locked = locked && page + size <= image->dlpi_addr + locked->p_vaddr + locked->p_memsz;
    if (*slot == ours)
        return true;
    if (is_locked && mprotect((void*)page, size, PROT_READ | PROT_WRITE) < 0)
        return false;
    /* An address in the image itself is that of a stub, which would bind the slot anew. */
    if (next != NULL && segment_of(image, *slot, PT_LOAD) == NULL)
        memcpy(next, slot, sizeof(*slot));
    __atomic_store_n(slot, ours, __ATOMIC_RELEASE);
    if (is_locked)
        mprotect((void*)page, size, PROT_READ);
    return true;
}

static void redirect_import(const char* name, void** slot, void* argument) {
    redirection* job = argument;
    const struct dl_phdr_info* image = job->image;
    if (strcmp(name, "clock_gettime") == 0)
        job->has_clock |= replace_import(image, slot, virtual_clock_gettime, &next_clock_gettime);
    else if (strcmp(name, "epoll_pwait") == 0)
        job->has_poll |= replace_import(image, slot, virtual_epoll_pwait, &next_epoll_pwait);
    else if (strcmp(name, "epoll_wait") == 0)
        job->has_poll |= replace_import(image, slot, virtual_epoll_wait, NULL);
}

static int redirect_image(struct dl_phdr_info* image, size_t size, void* argument) {
    redirection* job = argument;
    (void)size;
    if (segment_of(image, job->inside, PT_LOAD) == NULL)
        return 0;
    job->image = image;
    for_each_import(image, redirect_import, job);
    return 1;
}

/* Whether it worked. It lasts, and changes nothing for a thread with no clock. */
static bool redirect_clock(const void* inside_libuv) {
    redirection job = {inside_libuv, NULL, false, false};
    dl_iterate_phdr(redirect_image, &job); /* whose lock keeps two threads apart */
    return job.has_clock && job.has_poll;
}
