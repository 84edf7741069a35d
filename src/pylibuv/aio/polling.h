/* Where the asyncio loop goes round libuv to the kernel's poller. Only Linux needs any of it. */
#include <uv.h>

#ifdef __linux__
#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

/* Puts an empty poller in the place of `fd`. Returns what `restore_poller` needs, or -1. */
static int blank_poller(int fd) {
    int saved = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    int empty = saved < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
    int swapped = empty >= 0 && dup3(empty, fd, O_CLOEXEC) >= 0;
    if (empty >= 0) close(empty);
    if (saved >= 0 && !swapped) close(saved);
    return swapped ? saved : -1;
}

static void restore_poller(int fd, int saved) {
    dup3(saved, fd, O_CLOEXEC);
    close(saved);
}

/* The rest uses fields that uv.h calls private. A newer libuv gets `lasting_copy` instead. */
#define NEWEST_KNOWN_LIBUV 0x0134ff /* 1.52 */

/* Whether `register_poll` will find a closed descriptor before libuv does. */
static inline int registers_polls(unsigned int version) { return version <= NEWEST_KNOWN_LIBUV; }

/* A copy of `fd` that no other thread can close, or -1. */
static int private_copy(int fd) {
    struct stat found;
    /* Closing a copy of a file or a device would give up the process's locks on it. */
    if (fstat(fd, &found) < 0 || S_ISREG(found.st_mode) || S_ISCHR(found.st_mode)) return -1;
    return fcntl(fd, F_DUPFD_CLOEXEC, 3);
}

/* A copy for libuv to watch in the place of `fd`, or -1. */
static inline int lasting_copy(unsigned int version, int fd) {
    return version > NEWEST_KNOWN_LIBUV ? private_copy(fd) : -1;
}

/* A copy for uv_poll_init to try out, or -1. */
static int stand_in_for(unsigned int version, const uv_loop_t* loop, int fd) {
    if (version > NEWEST_KNOWN_LIBUV) return -1;
    /* Another handle has the descriptor, which uv_poll_init has to see to refuse it. */
    if ((unsigned int)fd < loop->nwatchers && loop->watchers[fd] != NULL) return -1;
    return private_copy(fd);
}

static inline void point_poll_at(uv_poll_t* poll, int fd) { poll->io_watcher.fd = fd; }

/* Does now what libuv would do for a started handle as it next polls. Returns 0 or an errno. */
static int register_poll(unsigned int version, uv_poll_t* poll) {
    if (version > NEWEST_KNOWN_LIBUV) return 0;
    uv__io_t* watcher = &poll->io_watcher;
    struct uv__queue* link = &watcher->watcher_queue;
    struct epoll_event event = {.events = watcher->pevents, .data = {.u64 = 0}};
    event.data.fd = watcher->fd;
    if (epoll_ctl(poll->loop->backend_fd, EPOLL_CTL_ADD, watcher->fd, &event) < 0) return errno;
    watcher->events = watcher->pevents;
    link->prev->next = link->next;
    link->next->prev = link->prev;
    link->next = link->prev = link;
    return 0;
}
#else
#define blank_poller(fd) (-1)
#define restore_poller(fd, saved) ((void)0)
#define registers_polls(version) 0
#define lasting_copy(version, fd) (-1)
#define stand_in_for(version, loop, fd) (-1)
#define point_poll_at(poll, fd) ((void)0)
#define register_poll(version, poll) 0
#endif
