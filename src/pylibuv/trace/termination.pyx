# A moment for last words when SIGTERM comes to a process that does not handle it.
#
# A Python handler alone would keep a process alive for as long as its main thread is stuck in C.
import signal


cdef extern from *:
    """
    #ifdef __linux__
    #include <sys/syscall.h>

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

    static int is_unhandled(int number) {
        struct sigaction action;
        return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
    }

    static void add_deadline(int number) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        python_on_signal = action.sa_handler;
        action.sa_handler = on_termination;
        sigaction(number, &action, NULL);
    }
    #else
    #define is_unhandled(number) 0
    #define add_deadline(number) ((void)0)
    #endif
    """
    bint is_unhandled(int number)
    void add_deadline(int number)


def delay_termination(handler, /):
    """If SIGTERM would kill the process, have it call `handler` first, for at most two seconds."""
    cdef int number = signal.SIGTERM
    if is_unhandled(number):
        signal.signal(number, handler)
        add_deadline(number)
