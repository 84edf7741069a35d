/* The memory and the files that a trace's journal needs. A call that fails sets errno. */
#ifndef PYLIBUV_SYS_JOURNAL_H
#define PYLIBUV_SYS_JOURNAL_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal_extras.h"

/* Zeroed memory that costs nothing until it is touched, or NULL. With a descriptor other than -1
 * it is that file, which is given this size if it `is_new`. */
static inline void* sys_map(int descriptor, size_t size, int is_new) {
    int sharing = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    if (is_new && descriptor >= 0 && ftruncate(descriptor, (off_t)size) < 0) return NULL;
    void* base = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_NORESERVE, descriptor, 0);
    if (base == MAP_FAILED) return NULL;
    leave_out_of_core_files(base, size);
    return base;
}

static inline void sys_unmap(void* base, size_t size) { munmap(base, size); }

static inline int sys_open_shared(const char* path) {
    return open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static inline void sys_close_shared(int descriptor) { close(descriptor); }

static inline int sys_read_start(int descriptor, void* into, size_t size) {
    return pread(descriptor, into, size, 0) == (ssize_t)size;
}

static inline ssize_t sys_read_file(int descriptor, void* into, size_t size) {
    return read(descriptor, into, size);
}

/* Two numbers that tell this file from any other. False if there is no such descriptor. */
static inline int sys_name_file(int descriptor, uint64_t* device, uint64_t* inode) {
    struct stat status;
    if (fstat(descriptor, &status) < 0) return 0;
    *device = status.st_dev;
    *inode = status.st_ino;
    return 1;
}

/* Writes all of it without waiting, or none. */
static inline int write_at_once(int descriptor, const char* bytes, ssize_t size) {
    struct pollfd room = {descriptor, POLLOUT, 0};
    return size <= PIPE_BUF && poll(&room, 1, 0) == 1 && room.revents == POLLOUT &&
           write(descriptor, bytes, size) == size;
}

static inline uint64_t sys_file_size(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 ? (uint64_t)status.st_size : 0;
}

#endif
