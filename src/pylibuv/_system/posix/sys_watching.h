/* What the asyncio loop's watchers ask of a descriptor. */
#ifndef PYLIBUV_SYS_WATCHING_H
#define PYLIBUV_SYS_WATCHING_H

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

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
    if (fstat(fd, &found) < 0) return -errno;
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

#endif
