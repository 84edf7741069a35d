/* Registering a descriptor as libuv's linux.c does. libuv_watchers.h says on what terms. */
#ifndef PYLIBUV_INTERNALS_LIBUV_EPOLL_H
#define PYLIBUV_INTERNALS_LIBUV_EPOLL_H

#include <errno.h>
#include <sys/epoll.h>

#include "libuv_watchers.h"

#define NEWEST_CHECKED_LIBUV 0x0134ff /* 1.52 */

/* Returns 0 or an errno. */
static inline int register_with_kernel(uv_poll_t* poll) {
    uv__io_t* watcher = &poll->io_watcher;
    struct epoll_event event = {.events = watcher->pevents, .data = {.u64 = 0}};
    event.data.fd = watcher->fd;
    if (epoll_ctl(poll->loop->backend_fd, EPOLL_CTL_ADD, watcher->fd, &event) < 0) return errno;
    note_as_registered(watcher);
    return 0;
}

#endif
