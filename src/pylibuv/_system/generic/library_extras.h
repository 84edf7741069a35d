/* What posix/sys_libraries.h builds on, by POSIX alone. linux/library_extras.h explains each name. */

/* macOS binds each call to the library that it was linked against. */
#define ISOLATION_FLAG 0
#ifdef __APPLE__
#define obstacle_to_isolation() NULL
#else
#define obstacle_to_isolation() "this system has no RTLD_DEEPBIND to keep the two apart"
#endif

#define write_unchecked write
#define has_loaded_luv() 0
