/* Telling open files apart. */
#ifndef PYLIBUV_FILE_IDENTITY_H
#define PYLIBUV_FILE_IDENTITY_H

#include <sys/stat.h>

#ifdef __APPLE__
#include <libproc.h>
#include <unistd.h>

/* fstat, but there every internet socket has inode 0, so the kernel's own name for it stands in. */
static inline int stat_with_inode(int fd, struct stat* found) {
    struct socket_fdinfo details;
    if (fstat(fd, found) < 0) return -1;
    if (S_ISSOCK(found->st_mode) &&
        proc_pidfdinfo(getpid(), fd, PROC_PIDFDSOCKETINFO, &details, sizeof(details)) > 0)
        found->st_ino = details.psi.soi_so;
    return 0;
}
#else
#define stat_with_inode fstat
#endif

#endif
