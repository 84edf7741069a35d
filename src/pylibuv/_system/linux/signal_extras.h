/* What posix/sys_signals.h builds on, for Linux. */
#include <sys/syscall.h>
#include <time.h>

#include "sys_threads.h"

#define is_from_terminal(details) ((details)->si_pid == 0)

/* Giving a Python handler two seconds for a fatal signal, after which the signal takes effect.
 * Sending it again does not cut them short, since masters such as hypercorn's send it twice at once. */

static void (*python_on_signal)(int);
static int64_t end_of_grace;

static void on_termination(int number) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct sigaction present;
    int timer, earlier_errno = errno;
    /* A handler that has replaced ours may pass the signal on, as Rust's libraries do. */
    if (sigaction(number, NULL, &present) < 0 || present.sa_handler != on_termination) return;
    int64_t now = sys_now();
    if (end_of_grace == 0) end_of_grace = now + 2 * (int64_t)1000000000;
    struct itimerspec deadline = {.it_value = sys_timespec(end_of_grace)};
    /* Each signal sets a timer, since a forked child has the deadline but not its parent's timer. */
    if (now >= end_of_grace || syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0
        || syscall(SYS_timer_settime, timer, TIMER_ABSTIME, &deadline, NULL) < 0) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = earlier_errno;
    python_on_signal(number);
}

static inline int is_unhandled(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

static inline void add_deadline(int number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    python_on_signal = action.sa_handler;
    action.sa_handler = on_termination;
    sigaction(number, &action, NULL);
}
