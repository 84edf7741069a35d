/* Each read is copied out before any other code runs, so one buffer serves a whole thread. */
#include <stdlib.h>

#include "sys_threads.h"

enum { READ_BUFFER_SIZE = 64 * 1024 };

static ThreadKey read_buffer_key;

static int prepare_read_buffers(void) { return sys_new_key(&read_buffer_key, free); }

static char* thread_read_buffer(void) {
    char* buffer = sys_get_key(read_buffer_key);
    if (buffer == NULL && (buffer = malloc(READ_BUFFER_SIZE)) != NULL)
        sys_set_key(read_buffer_key, buffer);
    return buffer;
}
