/* Sends one second's HTTP requests at random times, whether or not earlier ones were answered.
 *
 * Usage: open_loop PORT CONNECTIONS RATE BODY. A request's latency counts from when it was due, so
 * a wait for a free connection counts too. It prints the median and the 99th percentile as JSON.
 */
#include <arpa/inet.h>
#include <math.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static const char REQUEST[] = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";

typedef struct {
    int fd;
    double due;
    size_t size;
    char response[1024];
} Connection;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void require(int condition, const char* what) {
    if (condition) return;
    perror(what);
    exit(1);
}

static int compare(const void* one, const void* other) {
    return (*(double*)one > *(double*)other) - (*(double*)one < *(double*)other);
}

static void connect_to(Connection* connection, int port, int poller) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    struct epoll_event event = {EPOLLIN, {connection}};
    connection->fd = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(connection->fd, (struct sockaddr*)&address, sizeof(address)) == 0, "connect");
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    require(epoll_ctl(poller, EPOLL_CTL_ADD, connection->fd, &event) == 0, "epoll_ctl");
}

static int read_whole_response(Connection* connection, const char* body) {
    size_t room = sizeof(connection->response) - connection->size, body_size = strlen(body);
    ssize_t size = read(connection->fd, connection->response + connection->size, room);
    require(size > 0, "read");
    connection->size += size;
    return connection->size >= body_size &&
           memcmp(connection->response + connection->size - body_size, body, body_size) == 0;
}

int main(int argc, char** argv) {
    require(argc == 5, "usage: open_loop PORT CONNECTIONS RATE BODY");
    int count = atoi(argv[2]), total = atoi(argv[3]), poller = epoll_create1(0);
    int sent = 0, answered = 0, idle_count = count;
    Connection *connections = calloc(count, sizeof(Connection)), *idle[count];
    double* latencies = calloc(total, sizeof(double));
    struct epoll_event events[count];
    for (int index = 0; index < count; index++)
        connect_to(idle[index] = &connections[index], atoi(argv[1]), poller);

    double due = now() + 0.05; /* the server has accepted them by then */
    while (answered < total) {
        while (sent < total && idle_count && due <= now()) {
            Connection* connection = idle[--idle_count];
            connection->due = due;
            connection->size = 0;
            require(write(connection->fd, REQUEST, strlen(REQUEST)) > 0, "write");
            due -= log(1 - drand48()) / total;
            sent++;
        }
        for (int ready = epoll_wait(poller, events, count, 0); ready > 0; ready--) {
            Connection* connection = events[ready - 1].data.ptr;
            if (!read_whole_response(connection, argv[4])) continue;
            latencies[answered++] = now() - connection->due;
            idle[idle_count++] = connection;
        }
    }
    qsort(latencies, total, sizeof(double), compare);
    printf("{\"median\": %.7f, \"p99\": %.7f}\n", latencies[total / 2], latencies[total * 99 / 100]);
    return 0;
}
