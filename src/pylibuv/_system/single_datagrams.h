/* Batches of datagrams, for a system that moves one with each call. */

static inline int sys_receive_datagrams(int fd, Datagram* datagrams, int count) {
    return sys_receive_datagram(fd, datagrams);
}

static inline int sys_send_datagrams(int fd, Datagram* datagrams, int count) {
    ssize_t size = sys_send_datagram(fd, datagrams);
    return size < 0 ? (int)size : 1;
}
