/* The seam between the asyncio loop and the operating system.
 *
 * A platform's file supplies the `sys_` functions and their types. None of them needs the GIL. A
 * call that fails returns the negated error number, and one that would have to wait returns
 * WOULD_BLOCK. Spawning and files go through the same seam in Python: see `_system.py`.
 */
#ifndef PYLIBUV_SYSTEM_H
#define PYLIBUV_SYSTEM_H

#include "system_posix.h"

#endif
