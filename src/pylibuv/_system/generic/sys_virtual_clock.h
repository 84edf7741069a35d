/* Only on Linux can we put a virtual clock under libuv. */

#define redirect_clock(inside_libuv) false
