/* What posix/sys_libraries.h builds on, for Linux. */
#include <link.h>
#include <sys/syscall.h>

/* The flag of dlopen that binds a library's inner calls to itself, and why it cannot be used. */
#ifdef RTLD_DEEPBIND
#define ISOLATION_FLAG RTLD_DEEPBIND
static inline const char* obstacle_to_isolation(void) {
    if (dlsym(RTLD_DEFAULT, "__asan_init") == NULL) return NULL;
    return "AddressSanitizer forbids the RTLD_DEEPBIND that would keep the two apart";
}
#else
#define ISOLATION_FLAG 0
#define obstacle_to_isolation() "this C library has no RTLD_DEEPBIND to keep the two apart"
#endif

/* Only the kernel is to judge the address: in a sanitized host, write() would abort on a bad one. */
#define write_unchecked(fd, address, size) syscall(SYS_write, fd, address, size)

static inline int is_named_luv(struct dl_phdr_info* image, size_t size, void* unused) {
    const char* name = strrchr(image->dlpi_name, '/');
    return name != NULL && strstr(name, "luv.so") != NULL;
}

/* Lua loads it with its names kept local. */
#define has_loaded_luv() dl_iterate_phdr(is_named_luv, NULL)
