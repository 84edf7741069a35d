/* The inline functions of _internals/libuv*.h, exported for test_libuv.py to call. */
#include "_internals/libuv.h"
#ifdef __APPLE__
#include "_internals/libuv_kqueue.h"
#else
#include "_internals/libuv_epoll.h"
#endif

void hide(uv_handle_t* handle) { hide_from_walks(handle); }
int is_on_ring(uv_req_t* request) { return went_to_ring(request); }
int forget_file(uv_pipe_t* pipe) { return forget_socket_file(pipe); }
int has_work(uv_loop_t* loop, unsigned int known) { return has_other_work(loop, known); }
int is_watched(uv_loop_t* loop, int fd) { return is_watched_by(loop, fd); }
void point_at(uv_poll_t* poll, int fd) { point_poll_at(poll, fd); }
int register_now(uv_poll_t* poll) { return register_with_kernel(poll); }
