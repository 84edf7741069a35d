# Passing the signals that the command gets on to the program that it watches.
#
# This is C because Python's handlers are not told who sent a signal.
cimport cython
from libc.signal cimport SIG_IGN
from libc.string cimport memset
from posix.signal cimport SA_RESTART, SA_SIGINFO, sigaction, sigaction_t, siginfo_t


cdef extern from *:
    """
    #include <errno.h>
    #include <signal.h>

    static volatile sig_atomic_t relay_target, relay_held;

    static void relay_signal(int number, siginfo_t* details, void* context) {
        int earlier_errno = errno;
        (void)context;
        /* The terminal's signals, and the program's own, went to the whole process group. */
        if (relay_target == 0)
            relay_held = number;
        else if (number == SIGHUP || (details->si_pid != 0 && details->si_pid != relay_target))
            kill(relay_target, number);
        errno = earlier_errno;
    }

    static void relay_to(pid_t target) {
        relay_target = target;
        if (target != 0 && relay_held != 0)
            kill(target, relay_held);
        relay_held = 0;
    }
    """
    void relay_signal(int number, siginfo_t* details, void* context) noexcept nogil
    void relay_to(int target)


@cython.final
cdef class Relay:
    """Catches `numbers` until `close()`. One that comes before `aim(pid)` is held until then."""

    cdef dict earlier

    def __cinit__(self, numbers):
        cdef sigaction_t ours, found
        memset(&ours, 0, sizeof(ours))
        ours.sa_sigaction, ours.sa_flags = relay_signal, SA_SIGINFO | SA_RESTART
        self.earlier = {}
        relay_to(0)
        for number in numbers:
            # One that is ignored must stay so, for the program to inherit that.
            if sigaction(number, NULL, &found) == 0 and found.sa_handler != SIG_IGN:
                self.earlier[number] = (<char*>&found)[:sizeof(found)]
                sigaction(number, &ours, NULL)

    def aim(self, int pid):
        relay_to(pid)

    def close(self):
        while self.earlier:
            number, found = self.earlier.popitem()
            sigaction(number, <sigaction_t*><char*>found, NULL)
