/* linux/signal_extras.h explains these. With no timer to set from a handler, we catch nothing. */

#define is_unhandled(number) 0
#define add_deadline(number) ((void)0)
