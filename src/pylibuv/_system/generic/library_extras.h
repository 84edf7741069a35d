/* What posix/sys_libraries.h builds on, for macOS. linux/library_extras.h explains each name. */

#define ISOLATION_FLAG 0
#define write_unchecked write

#ifdef __APPLE__
#include <mach-o/dyld.h>

/* macOS binds each call to the library that it was linked against. */
#define obstacle_to_isolation() NULL

static inline int has_loaded_luv(void) {
    const char* path;
    for (uint32_t index = 0; (path = _dyld_get_image_name(index)) != NULL; index++) {
        const char* name = strrchr(path, '/');
        if (name != NULL && strstr(name, "luv.so") != NULL) return 1;
    }
    return 0;
}
#else
#define obstacle_to_isolation() "this build has no RTLD_DEEPBIND to keep the two apart"
#define has_loaded_luv() 0
#endif
