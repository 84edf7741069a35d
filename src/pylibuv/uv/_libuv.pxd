# Raw libuv declarations. Functions are reached only through a loop's table.
from libc.stdint cimport uint64_t


cdef extern from "pylibuv_table.h" nogil:
    ctypedef struct uv_loop_t:
        pass

    ctypedef struct uv_handle_t:
        void* data

    ctypedef struct uv_req_t:
        void* data

    ctypedef struct uv_timer_t:
        void* data

    ctypedef struct uv_idle_t:
        void* data

    ctypedef struct uv_prepare_t:
        void* data

    ctypedef struct uv_check_t:
        void* data

    ctypedef struct uv_poll_t:
        void* data

    ctypedef struct uv_async_t:
        void* data

    ctypedef struct uv_metrics_t:
        uint64_t loop_count
        uint64_t events
        uint64_t events_waiting

    ctypedef enum uv_run_mode:
        UV_RUN_DEFAULT
        UV_RUN_ONCE
        UV_RUN_NOWAIT

    ctypedef enum uv_loop_option:
        UV_METRICS_IDLE_TIME

    enum:
        UV_READABLE
        UV_WRITABLE
        UV_DISCONNECT
        UV_PRIORITIZED

    enum:
        UV_EBADF
        UV_EBUSY

    ctypedef void (*uv_close_cb)(uv_handle_t*) noexcept
    ctypedef void (*uv_walk_cb)(uv_handle_t*, void*) noexcept
    ctypedef void (*uv_timer_cb)(uv_timer_t*) noexcept
    ctypedef void (*uv_idle_cb)(uv_idle_t*) noexcept
    ctypedef void (*uv_prepare_cb)(uv_prepare_t*) noexcept
    ctypedef void (*uv_check_cb)(uv_check_t*) noexcept
    ctypedef void (*uv_async_cb)(uv_async_t*) noexcept
    ctypedef void (*uv_poll_cb)(uv_poll_t*, int, int) noexcept

    ctypedef struct pylibuv_uv_table:
        size_t size
        unsigned int (*uv_version)() noexcept
        const char* (*uv_version_string)() noexcept
        char* (*uv_strerror_r)(int, char*, size_t) noexcept
        uint64_t (*uv_hrtime)() noexcept

        size_t (*uv_loop_size)() noexcept
        int (*uv_loop_init)(uv_loop_t*) noexcept
        int (*uv_loop_close)(uv_loop_t*) noexcept
        int (*uv_loop_alive)(const uv_loop_t*) noexcept nogil
        int (*uv_loop_configure)(uv_loop_t*, uv_loop_option, ...) noexcept
        int (*uv_loop_fork)(uv_loop_t*) noexcept
        int (*uv_run)(uv_loop_t*, uv_run_mode) noexcept
        void (*uv_stop)(uv_loop_t*) noexcept
        void (*uv_update_time)(uv_loop_t*) noexcept
        uint64_t (*uv_now)(const uv_loop_t*) noexcept nogil
        int (*uv_backend_fd)(const uv_loop_t*) noexcept
        int (*uv_backend_timeout)(const uv_loop_t*) noexcept
        void (*uv_walk)(uv_loop_t*, uv_walk_cb, void*) noexcept
        uint64_t (*uv_metrics_idle_time)(uv_loop_t*) noexcept nogil
        int (*uv_metrics_info)(uv_loop_t*, uv_metrics_t*) noexcept

        void (*uv_ref)(uv_handle_t*) noexcept
        void (*uv_unref)(uv_handle_t*) noexcept
        int (*uv_has_ref)(const uv_handle_t*) noexcept
        int (*uv_is_active)(const uv_handle_t*) noexcept
        int (*uv_is_closing)(const uv_handle_t*) noexcept
        void (*uv_close)(uv_handle_t*, uv_close_cb) noexcept
        int (*uv_cancel)(uv_req_t*) noexcept

        int (*uv_timer_init)(uv_loop_t*, uv_timer_t*) noexcept
        int (*uv_timer_start)(uv_timer_t*, uv_timer_cb, uint64_t, uint64_t) noexcept
        int (*uv_timer_stop)(uv_timer_t*) noexcept
        int (*uv_timer_again)(uv_timer_t*) noexcept
        void (*uv_timer_set_repeat)(uv_timer_t*, uint64_t) noexcept
        uint64_t (*uv_timer_get_repeat)(const uv_timer_t*) noexcept
        uint64_t (*uv_timer_get_due_in)(const uv_timer_t*) noexcept

        int (*uv_idle_init)(uv_loop_t*, uv_idle_t*) noexcept
        int (*uv_idle_start)(uv_idle_t*, uv_idle_cb) noexcept nogil
        int (*uv_idle_stop)(uv_idle_t*) noexcept nogil
        int (*uv_prepare_init)(uv_loop_t*, uv_prepare_t*) noexcept
        int (*uv_prepare_start)(uv_prepare_t*, uv_prepare_cb) noexcept
        int (*uv_prepare_stop)(uv_prepare_t*) noexcept nogil
        int (*uv_check_init)(uv_loop_t*, uv_check_t*) noexcept
        int (*uv_check_start)(uv_check_t*, uv_check_cb) noexcept
        int (*uv_check_stop)(uv_check_t*) noexcept

        int (*uv_async_init)(uv_loop_t*, uv_async_t*, uv_async_cb) noexcept
        int (*uv_async_send)(uv_async_t*) noexcept

        int (*uv_poll_init)(uv_loop_t*, uv_poll_t*, int) noexcept
        int (*uv_poll_start)(uv_poll_t*, int, uv_poll_cb) noexcept
        int (*uv_poll_stop)(uv_poll_t*) noexcept
