/* Registering a descriptor as libuv's kqueue.c does. libuv_watchers.h says on what terms. */
#include <errno.h>
#include <poll.h>
#include <sys/event.h>

#include "libuv_watchers.h"

#define NEWEST_CHECKED_LIBUV 0x0132ff /* 1.50 */

/* libuv would leave an unwanted filter until it fires, and 1.44 aborts if it then finds the
 * descriptor closed. Returns 0 or an errno. */
static inline int set_filter(const uv_poll_t* poll, int filter, int is_wanted) {
    struct kevent change;
    EV_SET(&change, poll->io_watcher.fd, filter, is_wanted ? EV_ADD : EV_DELETE, 0, 0, NULL);
    return kevent(poll->loop->backend_fd, &change, 1, NULL, 0, NULL) < 0 && is_wanted ? errno : 0;
}

static inline int register_with_kernel(uv_poll_t* poll) {
    uv__io_t* watcher = &poll->io_watcher;
    int failure = set_filter(poll, EVFILT_READ, watcher->pevents & POLLIN);
    if (!failure) failure = set_filter(poll, EVFILT_WRITE, watcher->pevents & POLLOUT);
    if (!failure) note_as_registered(watcher);
    return failure;
}
