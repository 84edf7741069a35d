/* Per-thread and per-process state that Cython cannot declare. */
#include <pthread.h>
#include <stdint.h>

/* The loop whose run or callback this thread is in; whoever sets it holds the reference. */
static _Thread_local PyObject* thread_loop;

/* Whether this thread has a Python state that lasts from one callback to the next. */
static _Thread_local int thread_state_kept;

/* Differs in a forked child from what its parent saw. */
static unsigned long process_fork_count;

static void count_fork(void) { process_fork_count++; }

static int start_counting_forks(void) { return pthread_atfork(NULL, NULL, count_fork); }

static inline uintptr_t this_thread(void) { return (uintptr_t)pthread_self(); }

#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif
