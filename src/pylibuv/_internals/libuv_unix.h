/* The part of libuv.h for libuv's Unix side. */
#include <string.h>

#define loop_was_closed(loop) ((loop)->backend_fd < 0)

/* Empties libuv's own copy of the path that uv_close removes. False if it has none.
 * Otherwise: libuv removes the file by the name that it was given.
 * Test: internals/test_libuv.py::test_a_forgotten_socket_file_outlasts_its_pipe */
static inline int forget_socket_file(uv_pipe_t* pipe) {
    if (pipe->pipe_fname == NULL) return 0;
    ((char*)pipe->pipe_fname)[0] = '\0';
    return 1;
}

/* Whether the loop has children, or more requests than `known`.
 * Otherwise: virtual time runs as real time does.
 * Test: internals/test_libuv.py::test_requests_and_children_are_other_work */
static inline int has_other_work(const uv_loop_t* loop, unsigned int known) {
    const void* first_child;
    memcpy(&first_child, &loop->process_handles, sizeof(first_child));
    return first_child != &loop->process_handles || loop->active_reqs.count > known;
}
