/* TCP echo in C on libuv, both ends in one process: the ceiling for the Python versions.
 *
 *     echo SIZE CONNECTIONS TRIPS
 *
 * Each connection sends SIZE bytes and waits for them to come back, TRIPS times. Prints round
 * trips a second.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

typedef struct {
    uv_tcp_t tcp;
    uv_connect_t connect;
    size_t received;
    long trips;
} client_t;

static size_t size;
static long connections, trips, connected, finished;
static client_t* clients;
static char* message;
static uint64_t began;

static void check(ssize_t status) {
    if (status < 0) {
        fprintf(stderr, "echo: %s\n", uv_strerror((int)status));
        exit(1);
    }
}

static void lend(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
    static char memory[64 * 1024];
    *buffer = uv_buf_init(memory, sizeof(memory));
}

static void on_written(uv_write_t* request, int status) {
    check(status);
    free(request);
}

/* Writes at once, and copies and queues only what the kernel leaves. */
static void send_all(uv_stream_t* stream, char* data, size_t length) {
    uv_buf_t buffer = uv_buf_init(data, length);
    int written = uv_try_write(stream, &buffer, 1);
    if (written == UV_EAGAIN)
        written = 0;
    check(written);
    if ((size_t)written < length) {
        uv_write_t* request = malloc(sizeof(*request) + length - written);
        buffer = uv_buf_init(memcpy(request + 1, data + written, length - written), length - written);
        check(uv_write(request, stream, &buffer, 1, on_written));
    }
}

static void on_request(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
    check(count);
    if (count > 0)
        send_all(stream, buffer->base, count);
}

static void on_connection(uv_stream_t* server, int status) {
    uv_tcp_t* peer = malloc(sizeof(*peer));
    check(status);
    check(uv_tcp_init(server->loop, peer));
    check(uv_accept(server, (uv_stream_t*)peer));
    check(uv_tcp_nodelay(peer, 1));
    check(uv_read_start((uv_stream_t*)peer, lend, on_request));
}

static void on_reply(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
    client_t* client = (client_t*)stream;
    check(count);
    client->received += count;
    if (client->received < size)
        return;
    client->received = 0;
    if (++client->trips < trips)
        send_all(stream, message, size);
    else if (++finished == connections)
        uv_stop(stream->loop);
}

static void on_connect(uv_connect_t* request, int status) {
    check(status);
    check(uv_tcp_nodelay((uv_tcp_t*)request->handle, 1));
    check(uv_read_start(request->handle, lend, on_reply));
    if (++connected < connections)
        return;
    began = uv_hrtime();
    for (long i = 0; i < connections; i++)
        send_all((uv_stream_t*)&clients[i].tcp, message, size);
}

int main(int count, char** arguments) {
    uv_loop_t* loop = uv_default_loop();
    uv_tcp_t server;
    struct sockaddr_in address;
    int length = sizeof(address);

    if (count != 4 || (size = atol(arguments[1])) < 1 || (connections = atol(arguments[2])) < 1 ||
        (trips = atol(arguments[3])) < 1) {
        fprintf(stderr, "usage: echo SIZE CONNECTIONS TRIPS\n");
        return 2;
    }
    message = memset(malloc(size), 'x', size);
    clients = calloc(connections, sizeof(*clients));
    check(uv_ip4_addr("127.0.0.1", 0, &address));
    check(uv_tcp_init(loop, &server));
    check(uv_tcp_bind(&server, (struct sockaddr*)&address, 0));
    check(uv_tcp_getsockname(&server, (struct sockaddr*)&address, &length));
    check(uv_listen((uv_stream_t*)&server, 511, on_connection));
    for (long i = 0; i < connections; i++) {
        check(uv_tcp_init(loop, &clients[i].tcp));
        check(uv_tcp_connect(
            &clients[i].connect, &clients[i].tcp, (struct sockaddr*)&address, on_connect));
    }
    uv_run(loop, UV_RUN_DEFAULT);
    printf("%.1f\n", connections * trips / ((uv_hrtime() - began) / 1e9));
    return 0;
}
