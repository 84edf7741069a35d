/* What the I/O families need from C that Cython cannot say, or that differs between systems. */
#ifndef PYLIBUV_IO_H
#define PYLIBUV_IO_H

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

enum { READ_BUFFER_SIZE = 64 * 1024 };

static pthread_key_t read_buffer_key;

static int prepare_read_buffers(void) { return pthread_key_create(&read_buffer_key, free); }

/* Each read is copied out before any other code runs, so one buffer serves a whole thread. */
static char* thread_read_buffer(void) {
    char* buffer = pthread_getspecific(read_buffer_key);
    if (buffer == NULL && (buffer = malloc(READ_BUFFER_SIZE)) != NULL)
        pthread_setspecific(read_buffer_key, buffer);
    return buffer;
}

/* A descriptor that is readable once the process has ended, or -1. */
static int open_pidfd(int pid) {
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    return -1;
#endif
}

#endif
