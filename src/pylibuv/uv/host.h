/* Telling whether an address is a uv_loop_t, and which copy of libuv made it. */
#include <errno.h>
#include <unistd.h>
#include <uv.h>

/* Only the kernel is to judge the address: in a sanitized host, write() would abort on a bad one. */
#ifdef __linux__
#include <sys/syscall.h>
#define write_unchecked(fd, address, size) syscall(SYS_write, fd, address, size)
#else
#define write_unchecked write
#endif

/* Copies through a pipe, so that a bad address is EFAULT and not a crash. Returns an errno. */
static int read_loop(uv_loop_t* copy, const void* address) {
    int ends[2], failure = 0;
    if (pipe(ends) < 0)
        return errno;
    if (write_unchecked(ends[1], address, sizeof(*copy)) != sizeof(*copy)
        || read(ends[0], copy, sizeof(*copy)) != sizeof(*copy))
        failure = EFAULT;
    close(ends[0]);
    close(ends[1]);
    return failure;
}

/* uv_loop_init gives each loop an async handle for the thread pool, which points back at the loop
 * and calls a function of that very copy. Its place is the same in every 1.x release.
 * Returns that function, or NULL if `copy` is not of an open loop at `address`. */
static const void* maker_of(const uv_loop_t* copy, const void* address) {
    const uv_async_t* handle = &copy->wq_async;
    if (handle->loop != address || handle->type != UV_ASYNC || copy->backend_fd < 0)
        return NULL;
    return (const void*)handle->async_cb;
}
