/* linux/signal_extras.h explains these. */

/* For a key, macOS names as the sender whoever wrote it to the terminal, such as sshd. So while we
 * are in the foreground, such a signal from outside our session is taken to be the terminal's. */
static inline int is_from_terminal(const siginfo_t* details) {
    int number = details->si_signo;
    if (details->si_pid == 0) return 1;
    if (number != SIGINT && number != SIGQUIT && number != SIGWINCH) return 0;
    if (getsid(details->si_pid) == getsid(0)) return 0;
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0) return 0;
    int is_in_foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return is_in_foreground;
}

/* With no timer to set from a handler, we catch no fatal signal. */
#define is_unhandled(number) 0
#define add_deadline(number) ((void)0)
