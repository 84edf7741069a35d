/* `sys_confine_libuv` makes a libuv that is not bundled fit for daemons and sandboxes. */
#include "_internals/libuv_imports.h"
