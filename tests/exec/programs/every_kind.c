/* One callback of each kind, each started by the one before. It prints what libuv passes them. */
#include <stdio.h>
#include <unistd.h>
#include <uv.h>

#define HANDLE(handle) ((uv_handle_t*)(handle))
#define STREAM(handle) ((uv_stream_t*)(handle))

static uv_loop_t* loop;
static uv_pipe_t server, client, peer;
static uv_udp_t udp;
static uv_buf_t hello = {"hello", 5};

static void allocate(uv_handle_t* handle, size_t size, uv_buf_t* buffer) {
    static char space[64];
    (void)handle, (void)size;
    *buffer = uv_buf_init(space, sizeof(space));
}

static void on_close(uv_handle_t* handle) {
    printf("close %s\n", uv_handle_type_name(handle->type));
}

static void on_recv(uv_udp_t* handle, ssize_t count, const uv_buf_t* buffer,
                    const struct sockaddr* sender, unsigned flags) {
    printf("recv %.*s %d %u\n", (int)count, buffer->base, sender->sa_family == AF_INET, flags);
    uv_close(HANDLE(handle), on_close);
}

static void on_send(uv_udp_send_t* request, int status) {
    printf("send %d\n", status);
    uv_udp_recv_start(request->handle, allocate, on_recv);
}

static void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
    static uv_udp_send_t send;
    struct sockaddr_in address;
    int size = sizeof(address);
    printf("read %.*s\n", (int)count, buffer->base);
    uv_close(HANDLE(stream), NULL);
    uv_close(HANDLE(&client), NULL);
    uv_udp_init(loop, &udp);
    uv_ip4_addr("127.0.0.1", 0, &address);
    uv_udp_bind(&udp, (struct sockaddr*)&address, 0);
    uv_udp_getsockname(&udp, (struct sockaddr*)&address, &size);
    uv_udp_send(&send, &udp, &hello, 1, (struct sockaddr*)&address, on_send);
}

static void on_connection(uv_stream_t* listener, int status) {
    printf("connection %d\n", status);
    uv_pipe_init(loop, &peer, 0);
    uv_accept(listener, STREAM(&peer));
    uv_close(HANDLE(listener), NULL);
}

static void on_shutdown(uv_shutdown_t* request, int status) {
    (void)request;
    printf("shutdown %d\n", status);
    uv_read_start(STREAM(&peer), allocate, on_read);
    /* A start that fails must leave the first callback in place. */
    printf("again %d\n", uv_read_start(STREAM(&peer), allocate, (uv_read_cb)(void*)on_close) < 0);
}

static void on_write(uv_write_t* request, int status) {
    static uv_shutdown_t shutdown;
    printf("write %d\n", status);
    uv_shutdown(&shutdown, request->handle, on_shutdown);
}

static void on_check(uv_check_t* check) {
    static uv_write_t write;
    if (peer.loop == NULL)
        return;
    puts("check");
    uv_close(HANDLE(check), NULL);
    uv_write(&write, STREAM(&client), &hello, 1, on_write);
}

static void on_connect(uv_connect_t* request, int status) {
    static uv_check_t check;
    (void)request;
    printf("connect %d\n", status);
    uv_check_init(loop, &check);
    uv_check_start(&check, on_check);
}

static void on_child(uv_process_t* child, int64_t status, int signal) {
    static uv_connect_t connect;
    printf("exit %d %d\n", (int)status, signal);
    uv_close(HANDLE(child), NULL);
    uv_pipe_init(loop, &server, 0);
    uv_pipe_init(loop, &client, 0);
    uv_pipe_bind2(&server, "socket!", 6, 0);
    uv_listen(STREAM(&server), 1, on_connection);
    uv_pipe_connect2(&connect, &client, "socket?", 6, 0, on_connect);
}

static void on_signal(uv_signal_t* handle, int number) {
    static uv_process_t child;
    char* words[] = {"sh", "-c", "exit 3", NULL};
    uv_process_options_t options = {.exit_cb = on_child, .file = "sh", .args = words};
    printf("signal %d\n", number == SIGUSR1);
    uv_close(HANDLE(handle), NULL);
    uv_spawn(loop, &child, &options);
}

static void on_poll(uv_poll_t* poll, int status, int events) {
    static uv_signal_t handle;
    printf("poll %d %d\n", status, events);
    uv_close(HANDLE(poll), NULL);
    uv_signal_init(loop, &handle);
    uv_signal_start_oneshot(&handle, on_signal, SIGUSR1);
    raise(SIGUSR1);
}

static void on_fs_poll(uv_fs_poll_t* watcher, int status, const uv_stat_t* a, const uv_stat_t* b) {
    static uv_poll_t poll;
    int ends[2];
    printf("fs_poll %s %d\n", uv_err_name(status), a != NULL && b != NULL);
    uv_close(HANDLE(watcher), NULL);
    uv_pipe(ends, 0, 0);
    uv_poll_init(loop, &poll, ends[1]);
    uv_poll_start(&poll, UV_WRITABLE, on_poll);
}

static void on_fs_event(uv_fs_event_t* handle, const char* name, int events, int status) {
    static uv_fs_poll_t watcher;
    printf("fs_event %s %d %d\n", name, events, status);
    uv_close(HANDLE(handle), NULL);
    uv_fs_poll_init(loop, &watcher);
    uv_fs_poll_start(&watcher, on_fs_poll, "missing", 1000);
}

static void on_utime(uv_fs_t* request) {
    static uv_fs_event_t watcher;
    uv_fs_req_cleanup(request);
    uv_fs_stat(loop, request, "file", NULL);
    printf("utime %ld\n", (long)request->statbuf.st_mtim.tv_sec);
    uv_fs_req_cleanup(request);
    uv_fs_event_init(loop, &watcher);
    uv_fs_event_start(&watcher, on_fs_event, ".", 0);
    unlink("file");
}

static void on_open(uv_fs_t* request) {
    printf("open %d\n", request->result > 0);
    close((int)request->result);
    uv_fs_req_cleanup(request);
    uv_fs_utime(loop, request, "file", 1000.0, 2000.0, on_utime); /* the same request again */
}

static void on_random(uv_random_t* request, int status, void* bytes, size_t size) {
    static uv_fs_t open;
    (void)request, (void)bytes;
    printf("random %d %zu\n", status, size);
    uv_fs_open(loop, &open, "file", UV_FS_O_CREAT, 0600, on_open);
}

static void on_name(uv_getnameinfo_t* request, int status, const char* host, const char* service) {
    static uv_random_t random;
    static char bytes[7];
    (void)request;
    printf("getnameinfo %d %s %s\n", status, host, service);
    uv_random(loop, &random, bytes, sizeof(bytes), 0, on_random);
}

static void on_addresses(uv_getaddrinfo_t* request, int status, struct addrinfo* found) {
    static uv_getnameinfo_t name;
    (void)request;
    printf("getaddrinfo %d\n", status);
    uv_getnameinfo(loop, &name, on_name, found->ai_addr, NI_NUMERICHOST | NI_NUMERICSERV);
    uv_freeaddrinfo(found);
}

static void work(uv_work_t* request) { (void)request; }

static void after_work(uv_work_t* request, int status) {
    static uv_getaddrinfo_t lookup;
    (void)request;
    printf("work %d\n", status);
    uv_getaddrinfo(loop, &lookup, on_addresses, "127.0.0.1", "80", NULL);
}

static void on_async(uv_async_t* async) {
    static uv_work_t request;
    puts("async");
    uv_close(HANDLE(async), NULL);
    uv_queue_work(loop, &request, work, after_work);
}

static void on_prepare(uv_prepare_t* prepare) {
    static uv_async_t async;
    puts("prepare");
    uv_close(HANDLE(prepare), NULL);
    uv_async_init(loop, &async, on_async);
    uv_async_send(&async);
}

static void on_idle(uv_idle_t* idle) {
    static uv_prepare_t prepare;
    puts("idle");
    uv_close(HANDLE(idle), NULL);
    uv_prepare_init(loop, &prepare);
    uv_prepare_start(&prepare, on_prepare);
}

static void never(uv_idle_t* idle) { (void)idle, puts("never"); }

static void on_timer(uv_timer_t* timer) {
    static uv_idle_t idle;
    static int count;
    puts("timer");
    if (++count == 1) {
        uv_timer_set_repeat(timer, 1);
        uv_timer_again(timer);
        return;
    }
    uv_close(HANDLE(timer), NULL);
    uv_idle_init(loop, &idle);
    uv_idle_start(&idle, on_idle);
    uv_idle_start(&idle, never); /* libuv ignores a second start */
}

int main(void) {
    uv_timer_t timer;
    loop = uv_default_loop();
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, on_timer, 0, 0);
    uv_run(loop, UV_RUN_DEFAULT);
    return uv_loop_close(loop);
}
