/* The part of libuv.h for libuv's Windows side. */

/* uv_loop_close closes the thread pool's handle, which sets these two flags. */
#define loop_was_closed(loop) (((loop)->wq_async.flags & (0x01 | 0x02)) != 0)
