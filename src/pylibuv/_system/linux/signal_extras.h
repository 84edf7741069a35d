/* What posix/sys_signals.h builds on, for Linux. */
#include <sys/syscall.h>
#include <time.h>

#define is_from_terminal(details) ((details)->si_pid == 0)

/* Giving a Python handler two seconds for a fatal signal, after which the signal takes effect.
 * Sending it again does not cut them short, since masters such as hypercorn's send it twice at once. */

static void (*python_on_signal)(int);
static struct timespec end_of_grace;

static void on_termination(int number) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct timespec now;
    struct sigaction present;
    int timer, earlier_errno = errno;
    /* A handler that has replaced ours may pass the signal on, as Rust's libraries do. */
    if (sigaction(number, NULL, &present) < 0 || present.sa_handler != on_termination) return;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (end_of_grace.tv_sec == 0)
        end_of_grace = (struct timespec){.tv_sec = now.tv_sec + 2, .tv_nsec = now.tv_nsec};
    struct itimerspec deadline = {.it_value = end_of_grace};
    int is_over = now.tv_sec > end_of_grace.tv_sec
                  || (now.tv_sec == end_of_grace.tv_sec && now.tv_nsec >= end_of_grace.tv_nsec);
    /* Each signal sets a timer, since a forked child has the deadline but not its parent's timer. */
    if (is_over || syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0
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
