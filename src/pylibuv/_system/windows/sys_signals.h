/* posix/sys_signals.h for Windows, where no signal can be sent to a thread or passed on. */
#ifndef PYLIBUV_SYS_SIGNALS_H
#define PYLIBUV_SYS_SIGNALS_H

#include <signal.h>
#include <uv.h>

#define signal_thread(thread, number) ((void)0)

/* A process that is told to end gets no signal, so there is none to catch. */
#define is_unhandled(number) 0
#define add_deadline(number) ((void)0)

static inline void write_to_stderr(const char* text, size_t size) {
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), text, (DWORD)size, &written, NULL);
}

/* Ctrl-C and Ctrl-Break reach every process of the console, so we only have to outlive them. */

static BOOL WINAPI outlive_keys(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

#define relay_to(target) ((void)0)

static inline int start_relaying(int number) {
    return number == SIGINT && SetConsoleCtrlHandler(outlive_keys, TRUE);
}

static inline void stop_relaying(int number) { SetConsoleCtrlHandler(outlive_keys, FALSE); }

#endif
