/* libuv's private record of what it has told epoll. These steps repeat its own, so they hold only
 * for the releases whose linux.c and poll.c we have read.
 *
 * Otherwise: a newer libuv watches copies of descriptors, which is slower and just as safe.
 * Test: robustness/test_libuv_faults.py.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <uv.h>

#define NEWEST_CHECKED_LIBUV 0x0134ff /* 1.52 */

static inline int is_checked_libuv(unsigned int version) { return version <= NEWEST_CHECKED_LIBUV; }

static inline int is_watched_by(const uv_loop_t* loop, int fd) {
    return (unsigned int)fd < loop->nwatchers && loop->watchers[fd] != NULL;
}

static inline void point_poll_at(uv_poll_t* poll, int fd) { poll->io_watcher.fd = fd; }

/* Returns 0 or an errno. */
static inline int register_with_epoll(uv_poll_t* poll) {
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
