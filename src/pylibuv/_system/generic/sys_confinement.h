/* linux/sys_confinement.h, where we cannot change a library's imports. */
#define sys_confine_libuv(api) ((void)0)
