/* The end of posix/sys_sockets.h for Linux. */

#define HAS_ABSTRACT_NAMES 1

/* In a socket's type, this tells Python that the descriptor is non-blocking already. */
#define NONBLOCKING_TYPE SOCK_NONBLOCK

static inline int sys_accept(int listener, Address* peer) {
    int flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
    peer->size = sizeof(peer->room);
    return sys_outcome(accept4(listener, &peer->inet.any, &peer->size, flags));
}

/* How many bytes that a TCP socket took have yet to reach the peer; 0 if the system cannot say. */
static inline int sys_unacknowledged(int fd) {
    int size = 0;
    return ioctl(fd, TIOCOUTQ, &size) == 0 ? size : 0;
}

static inline void sys_describe(Datagram* datagram, struct mmsghdr* message, Part* part) {
    *part = sys_part(datagram->start, datagram->size);
    message->msg_hdr = (struct msghdr){
        .msg_name = datagram->address.size ? &datagram->address : NULL,
        .msg_namelen = datagram->address.size,
        .msg_iov = part,
        .msg_iovlen = 1,
    };
}

/* These return how many datagrams they moved; `count` is at most DATAGRAM_BATCH. */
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

static inline int sys_send_datagrams(int fd, Datagram* datagrams, int count) {
    struct mmsghdr messages[DATAGRAM_BATCH];
    Part parts[DATAGRAM_BATCH];
    for (int index = 0; index < count; index++)
        sys_describe(&datagrams[index], &messages[index], &parts[index]);
    return sys_outcome(sendmmsg(fd, messages, count, SEND_FLAGS));
}
