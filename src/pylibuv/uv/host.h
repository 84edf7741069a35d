/* Telling whether an address is a uv_loop_t, and which copy of libuv and which host it has. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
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

/* Lua's luv takes the `data` field of every handle that it walks over for one of its own. */
#ifdef __linux__
#include <link.h>

static int is_named_luv(struct dl_phdr_info* image, size_t size, void* unused) {
    const char* name = strrchr(image->dlpi_name, '/');
    return name != NULL && strstr(name, "luv.so") != NULL;
}

#define has_loaded_luv() dl_iterate_phdr(is_named_luv, NULL)
#else
#define has_loaded_luv() 0
#endif

static int host_is_luv(void) { return dlsym(RTLD_DEFAULT, "luaopen_luv") || has_loaded_luv(); }

/* uv_walk skips the handles that libuv has marked as its own, such as the thread pool's. */
static void hide_from_walks(uv_handle_t* handle) {
    enum { INTERNAL = 0x10 };
    handle->flags |= handle->loop->wq_async.flags & INTERNAL;
}
