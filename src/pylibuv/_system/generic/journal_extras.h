/* linux/journal_extras.h explains these. Standard C has only the last. */
#include <errno.h>
#include <stdio.h>

#define COUNTS_BYTES_IN_PIPES 0
#define sys_bytes_in_pipe(descriptor) 0
#define leave_out_of_core_files(base, size) ((void)0)
#define sys_open_memory_file() (errno = ENOSYS, -1)
#define sys_resize_pipe(descriptor, size) ((void)0)
#define sys_end_with_parent(parent) ((void)0)
#define sys_flush_stdout() fflush(stdout)
