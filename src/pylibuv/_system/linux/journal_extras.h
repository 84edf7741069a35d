/* What posix/sys_journal.h builds on, for Linux. */
#include <signal.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Whether the writing end of a pipe can be asked how many bytes are in it. */
#define COUNTS_BYTES_IN_PIPES 1

static inline int sys_bytes_in_pipe(int descriptor) {
    int count = 0;
    ioctl(descriptor, FIONREAD, &count);
    return count;
}

/* A core file would fill in every page. */
#define leave_out_of_core_files(base, size) madvise(base, size, MADV_DONTDUMP)

/* Python has these two only if it was built against a recent glibc, and conda-forge's is not. */
#define sys_open_memory_file() ((int)syscall(SYS_memfd_create, "pylibuv journal", 1 /* CLOEXEC */))
#define sys_resize_pipe(descriptor, size) fcntl(descriptor, F_SETPIPE_SZ, size)

static inline void sys_end_with_parent(int parent) {
    if (getppid() == parent) prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Unless another thread is using it. */
static inline void sys_flush_stdout(void) {
    if (ftrylockfile(stdout) != 0) return;
    if (__fpending(stdout) > 0) fflush(stdout);
    funlockfile(stdout);
}
