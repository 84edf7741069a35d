/* The end of posix/sys_watching.h for Linux, where the loop goes round libuv to epoll. */
#include <sys/epoll.h>

#include "_internals/libuv_epoll.h"

/* Whether the descriptor only names a file, and cannot be polled whatever kind that is. */
static inline int sys_is_bare_path(int fd) { return (fcntl(fd, F_GETFL) & O_PATH) != 0; }

/* Puts an empty poller in the place of `fd`. Returns what `restore_poller` needs, or -1. */
static inline int blank_poller(int fd) {
    int saved = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    int empty = saved < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
    int swapped = empty >= 0 && dup3(empty, fd, O_CLOEXEC) >= 0;
    if (empty >= 0) close(empty);
    if (saved >= 0 && !swapped) close(saved);
    return swapped ? saved : -1;
}

static inline void restore_poller(int fd, int saved) {
    dup3(saved, fd, O_CLOEXEC);
    close(saved);
}

/* Whether libuv can be given a descriptor that has been closed, without aborting. */
static inline int bears_closed_descriptors(unsigned int version) {
    return is_checked_libuv(version); /* `register_poll` finds it first */
}

/* A copy for libuv to watch in the place of `fd`, or -1. */
static inline int lasting_copy(unsigned int version, int fd) {
    return is_checked_libuv(version) ? -1 : private_copy(fd);
}

/* A copy for uv_poll_init to try out, or -1. `point_poll_at` then gives it the real one. */
static inline int stand_in_for(unsigned int version, const uv_loop_t* loop, int fd) {
    /* If another handle has the descriptor, uv_poll_init has to see that to refuse it. */
    return !is_checked_libuv(version) || is_watched_by(loop, fd) ? -1 : private_copy(fd);
}

/* Does now what libuv would do for a started handle as it next polls. Returns 0 or an errno. */
static inline int register_poll(unsigned int version, uv_poll_t* poll) {
    return is_checked_libuv(version) ? register_with_epoll(poll) : 0;
}
