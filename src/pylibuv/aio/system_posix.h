/* The seam of system.h for Linux and other POSIX systems. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif
#ifndef O_PATH
#define O_PATH 0
#endif
/* In a socket's type, this tells Python that the descriptor is non-blocking already. */
#ifdef SOCK_NONBLOCK
#define NONBLOCKING_TYPE SOCK_NONBLOCK
#else
#define NONBLOCKING_TYPE 0
#endif

#define WOULD_BLOCK (-EAGAIN)
#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

static inline ssize_t sys_outcome(ssize_t result) {
    return result >= 0 ? result : errno == EINTR ? WOULD_BLOCK : -errno;
}

/* Streams of bytes */

typedef struct iovec Part;

static inline Part sys_part(const void* start, size_t size) { return (Part){(void*)start, size}; }

static inline ssize_t sys_receive(int fd, void* buffer, size_t size) {
    return sys_outcome(recv(fd, buffer, size, MSG_DONTWAIT));
}

static inline ssize_t sys_receive_parts(int fd, Part* parts, int count) {
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    return sys_outcome(recvmsg(fd, &message, MSG_DONTWAIT));
}

static inline ssize_t sys_send(int fd, const void* data, size_t size) {
    return sys_outcome(send(fd, data, size, SEND_FLAGS));
}

static inline ssize_t sys_send_parts(int fd, Part* parts, int count) {
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    return sys_outcome(sendmsg(fd, &message, SEND_FLAGS));
}

static inline ssize_t sys_read_pipe(int fd, void* buffer, size_t size) {
    return sys_outcome(read(fd, buffer, size));
}

static inline ssize_t sys_write_pipe(int fd, Part* parts, int count) {
    return sys_outcome(writev(fd, parts, count));
}

static inline int sys_end_sending(int fd) { return sys_outcome(shutdown(fd, SHUT_WR)); }

static inline int sys_duplicate(int fd) { return sys_outcome(fcntl(fd, F_DUPFD_CLOEXEC, 3)); }

static inline void sys_close(int fd) { close(fd); }

static inline int sys_has_hung_up(int fd) {
    struct pollfd found = {.fd = fd};
    return poll(&found, 1, 0) > 0 && (found.revents & POLLHUP);
}

/* Addresses */

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} InetAddress;

typedef struct {
    union {
        InetAddress inet;
        struct sockaddr_un local;
        struct sockaddr_storage room;
    };
    socklen_t size;
} Address;

static inline int sys_family(const InetAddress* address) { return address->any.sa_family; }

static inline int sys_port(const InetAddress* address) { return ntohs(address->v4.sin_port); }

static inline uint32_t sys_flow(const InetAddress* address) {
    return ntohl(address->v6.sin6_flowinfo);
}

static inline uint32_t sys_scope(const InetAddress* address) { return address->v6.sin6_scope_id; }

/* `text` has room for INET6_ADDRSTRLEN bytes. Returns the length. */
static size_t sys_format_host(const InetAddress* address, char* text) {
    if (sys_family(address) == AF_INET6)
        return strlen(inet_ntop(AF_INET6, &address->v6.sin6_addr, text, INET6_ADDRSTRLEN));
    /* inet_ntop would call sprintf, which is a twentieth of the cost of a datagram. */
    const unsigned char* octets = (const unsigned char*)&address->v4.sin_addr;
    char* end = text;
    for (int index = 0; index < 4; index++) {
        if (octets[index] >= 100) *end++ = '0' + octets[index] / 100;
        if (octets[index] >= 10) *end++ = '0' + octets[index] / 10 % 10;
        *end++ = '0' + octets[index] % 10;
        *end++ = '.';
    }
    return end - text - 1;
}

/* Whether `host` is a numeric address of that family. */
static int sys_parse_address(
    Address* address, int family, const char* host, int port, uint32_t flow, uint32_t scope
) {
    InetAddress* inet = memset(&address->inet, 0, sizeof(*inet));
    inet->any.sa_family = family;
    inet->v4.sin_port = htons(port);
    address->size = family == AF_INET ? sizeof(inet->v4) : sizeof(inet->v6);
    if (family == AF_INET) return inet_pton(family, host, &inet->v4.sin_addr) == 1;
    inet->v6.sin6_flowinfo = htonl(flow);
    inet->v6.sin6_scope_id = scope;
    return inet_pton(family, host, &inet->v6.sin6_addr) == 1;
}

/* The name of a Unix socket: a path, or on Linux an abstract name, which begins with a zero. */
static inline const char* sys_local_name(const Address* address, size_t* size) {
    const char* name = address->local.sun_path;
    size_t start = offsetof(struct sockaddr_un, sun_path);
    *size = address->size > start ? address->size - start : 0;
#ifdef __linux__
    if (*size && name[0] == '\0') return name;
#endif
    *size = strnlen(name, *size);
    return name;
}

static inline int sys_own_address(int fd, Address* address) {
    address->size = sizeof(address->room);
    return sys_outcome(getsockname(fd, &address->inet.any, &address->size));
}

static inline int sys_peer_address(int fd, Address* address) {
    address->size = sizeof(address->room);
    return sys_outcome(getpeername(fd, &address->inet.any, &address->size));
}

/* Connections */

static inline int sys_accept(int listener, Address* peer) {
    peer->size = sizeof(peer->room);
#ifdef SOCK_NONBLOCK
    int flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
    return sys_outcome(accept4(listener, &peer->inet.any, &peer->size, flags));
#else
    int fd = sys_outcome(accept(listener, &peer->inet.any, &peer->size));
    if (fd >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        fcntl(fd, F_SETFL, O_NONBLOCK);
    }
    return fd;
#endif
}

/* How many bytes that a TCP socket took have yet to reach the peer; 0 if the system cannot say. */
static inline int sys_unacknowledged(int fd) {
    int size = 0;
    return ioctl(fd, TIOCOUTQ, &size) == 0 ? size : 0;
}

/* A failure means that the protocol is not TCP, or that the peer has gone; neither matters. */
static inline void sys_turn_nagle_off(int fd) {
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

/* Datagrams */

enum { DATAGRAM_BATCH = 32 };

typedef struct {
    char* start;
    size_t size;
    Address address; /* of size 0 on a connected socket */
} Datagram;

static inline ssize_t sys_send_datagram(int fd, const Datagram* datagram) {
    const Address* to = &datagram->address;
    const struct sockaddr* name = to->size ? &to->inet.any : NULL;
    return sys_outcome(sendto(fd, datagram->start, datagram->size, SEND_FLAGS, name, to->size));
}

/* These return how many datagrams they moved; `count` is at most DATAGRAM_BATCH. */
static inline int sys_receive_datagram(int fd, Datagram* datagram) {
    Address* from = &datagram->address;
    from->size = sizeof(from->room);
    ssize_t size = sys_outcome(
        recvfrom(fd, datagram->start, datagram->size, MSG_DONTWAIT, &from->inet.any, &from->size)
    );
    if (size < 0) return size;
    datagram->size = size;
    return 1;
}

#ifdef __linux__
static inline void sys_describe(Datagram* datagram, struct mmsghdr* message, Part* part) {
    *part = sys_part(datagram->start, datagram->size);
    message->msg_hdr = (struct msghdr){
        .msg_name = datagram->address.size ? &datagram->address : NULL,
        .msg_namelen = datagram->address.size,
        .msg_iov = part,
        .msg_iovlen = 1,
    };
}

static inline int sys_receive_datagrams(int fd, Datagram* datagrams, int count) {
    struct mmsghdr messages[DATAGRAM_BATCH];
    Part parts[DATAGRAM_BATCH];
    if (count == 1) return sys_receive_datagram(fd, datagrams);
    for (int index = 0; index < count; index++) {
        datagrams[index].address.size = sizeof(datagrams->address.room);
        sys_describe(&datagrams[index], &messages[index], &parts[index]);
    }
    count = sys_outcome(recvmmsg(fd, messages, count, MSG_DONTWAIT, NULL));
    for (int index = 0; index < count; index++) {
        datagrams[index].size = messages[index].msg_len;
        datagrams[index].address.size = messages[index].msg_hdr.msg_namelen;
    }
    return count;
}

static int sys_send_datagrams(int fd, Datagram* datagrams, int count) {
    struct mmsghdr messages[DATAGRAM_BATCH];
    Part parts[DATAGRAM_BATCH];
    for (int index = 0; index < count; index++)
        sys_describe(&datagrams[index], &messages[index], &parts[index]);
    return sys_outcome(sendmmsg(fd, messages, count, SEND_FLAGS));
}
#else
#define sys_receive_datagrams(fd, datagrams, count) sys_receive_datagram(fd, datagrams)

static int sys_send_datagrams(int fd, Datagram* datagram, int count) {
    ssize_t size = sys_send_datagram(fd, datagram);
    return size < 0 ? size : 1;
}
#endif

/* Threads that never run Python */

typedef pthread_mutex_t Mutex;
typedef pthread_cond_t Condition;

typedef struct {
    pthread_t handle;
    void (*work)(void* argument);
    void* argument;
    long kernel_id;
} Thread;

static inline void sys_init_mutex(Mutex* mutex) { pthread_mutex_init(mutex, NULL); }
static inline void sys_free_mutex(Mutex* mutex) { pthread_mutex_destroy(mutex); }
static inline void sys_lock(Mutex* mutex) { pthread_mutex_lock(mutex); }
static inline void sys_unlock(Mutex* mutex) { pthread_mutex_unlock(mutex); }
static inline void sys_signal(Condition* condition) { pthread_cond_signal(condition); }
static inline void sys_wait(Condition* condition, Mutex* mutex) {
    pthread_cond_wait(condition, mutex);
}

/* Nanoseconds on a clock that only goes forward. */
static inline int64_t sys_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

static void sys_init_condition(Condition* condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void sys_wait_until(Condition* condition, Mutex* mutex, int64_t time) {
#ifdef __APPLE__
    time -= sys_now();
    struct timespec span = {time / 1000000000, time % 1000000000};
    if (time > 0) pthread_cond_timedwait_relative_np(condition, mutex, &span);
#else
    struct timespec limit = {time / 1000000000, time % 1000000000};
    pthread_cond_timedwait(condition, mutex, &limit);
#endif
}

static void* sys_run_thread(void* address) {
    Thread* thread = address;
#ifdef __linux__
    thread->kernel_id = syscall(SYS_gettid);
#endif
    thread->work(thread->argument);
    return NULL;
}

/* The thread takes no signals, since they are meant to interrupt the program's own threads. */
static int sys_start_thread(Thread* thread, void (*work)(void*), void* argument) {
    sigset_t all, earlier;
    thread->work = work;
    thread->argument = argument;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    int error = pthread_create(&thread->handle, NULL, sys_run_thread, thread);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return -error;
}

static void sys_join_thread(Thread* thread) {
    pthread_join(thread->handle, NULL);
#ifdef __linux__
    /* The kernel counts it for a moment longer, and os.fork() warns by that count. */
    int64_t limit = sys_now() + 100 * 1000 * 1000;
    while (syscall(SYS_tgkill, getpid(), thread->kernel_id, 0) == 0 && sys_now() < limit)
        sched_yield();
#endif
}

static int sys_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    return -pthread_atfork(before, in_parent, in_child);
}

/* Libraries */

/* The function that the loaded library at `path` means by `name`, or NULL if that is in doubt. */
static void* sys_function_of(const char* path, const char* name) {
    void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void* own = library == NULL ? NULL : dlsym(library, name);
    if (library != NULL) dlclose(library);
    /* A program that exports the name, as Node does OpenSSL's, comes before the library. */
    void* program = dlopen(NULL, RTLD_LAZY);
    void* exported = dlsym(program, name);
    dlclose(program);
    return exported == NULL || exported == own ? own : NULL;
}
