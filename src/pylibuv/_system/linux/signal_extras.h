/* What posix/sys_signals.h builds on, for Linux. */
#include <sys/syscall.h>
#include <time.h>

#define is_from_terminal(details) ((details)->si_pid == 0)

/* Giving a Python handler two seconds for a fatal signal, after which the signal takes effect. */

static void (*python_on_signal)(int);

static void on_termination(int number) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct itimerspec deadline = {.it_value = {.tv_sec = 2}};
    struct sigaction present;
    int timer, earlier_errno = errno;
    /* A handler that has replaced ours may pass the signal on, as Rust's libraries do. */
    if (sigaction(number, NULL, &present) < 0 || present.sa_handler != on_termination) return;
    signal(number, SIG_DFL);
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0
        || syscall(SYS_timer_settime, timer, 0, &deadline, NULL) < 0)
        raise(number);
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
