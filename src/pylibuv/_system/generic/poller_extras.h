/* The end of posix/sys_watching.h, by libuv's public calls alone. linux/poller_extras.h explains
 * each name.
 *
 * With kqueue too, libuv aborts if a descriptor is closed just before it is registered. So libuv
 * watches a copy of each.
 */

#define sys_is_bare_path(fd) 0
#define blank_poller(fd) (-1)
#define restore_poller(fd, saved) ((void)0)
#define bears_closed_descriptors(version) ((void)(version), 0)
#define lasting_copy(version, fd) ((void)(version), private_copy(fd))
#define stand_in_for(version, loop, fd) (-1)
#define point_poll_at(poll, fd) ((void)0)
#define register_poll(version, poll) 0
