/* What the asyncio loop's watchers ask of a descriptor. */
#ifndef PYLIBUV_SYS_WATCHING_H
#define PYLIBUV_SYS_WATCHING_H

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file_identity.h"
#include "pylibuv_table.h"

/* libuv learns what is ready, and calls back, within one poll. See windows/sys_watching.h. */
#define POLLS_COMPLETE 0
#define sys_still_ready(fd, events) (events)

/* Which file a descriptor is of. An inode of 0 means that it has not been looked up. */
typedef struct {
    uint64_t device, inode;
    int is_socket, is_pipe;
} FileIdentity;

/* Returns 0 or a negated error number. */
static inline int sys_identify(int fd, FileIdentity* identity) {
    struct stat found;
    if (stat_with_inode(fd, &found) < 0) return -errno;
    *identity = (FileIdentity){
        found.st_dev, found.st_ino, S_ISSOCK(found.st_mode), S_ISFIFO(found.st_mode)
    };
    return 0;
}

/* A copy of `fd` that no other thread can close, or -1. */
static inline int private_copy(int fd) {
    struct stat found;
    /* Closing a copy of a file or a device would give up the process's locks on it. */
    if (fstat(fd, &found) < 0 || S_ISREG(found.st_mode) || S_ISCHR(found.st_mode)) return -1;
    return fcntl(fd, F_DUPFD_CLOEXEC, 3);
}

/* uv_poll_init, without its change to the file's blocking mode. */
static inline int
sys_init_poll(const pylibuv_uv_table* api, uv_loop_t* loop, uv_poll_t* poll, int fd) {
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0) return -errno;
    int status = api->uv_poll_init(loop, poll, fd);
    if (status == 0 && !(flags & O_NONBLOCK)) fcntl(fd, F_SETFL, flags);
    return status;
}

#include "poller_extras.h"

static inline int is_checked_libuv(unsigned int version) { return version <= NEWEST_CHECKED_LIBUV; }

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
    return !is_checked_libuv(version) || is_watched_by(loop, fd) ? -1 : trial_descriptor(fd);
}

/* Does now what libuv would do for a started handle as it next polls. Returns 0 or an errno. */
static inline int register_poll(unsigned int version, uv_poll_t* poll) {
    return is_checked_libuv(version) ? register_with_kernel(poll) : 0;
}

#endif
