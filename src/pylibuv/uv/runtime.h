/* Per-thread and per-process state that Cython cannot declare. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "identity.h"

/* The loop whose run or callback this thread is in; whoever sets it holds the reference. */
static _Thread_local PyObject* thread_loop;

/* Whether this thread has a Python state that lasts from one callback to the next. */
static _Thread_local int thread_state_kept;

/* A thread and its Python state each hold the thread's mark, and either may end first. */
typedef struct {
    atomic_int holders;
} thread_mark;

static pthread_key_t thread_mark_key;

static void drop_thread_mark(void* mark) {
    if (--((thread_mark*)mark)->holders == 0)
        free(mark);
}

static int start_marking_threads(void) {
    return pthread_key_create(&thread_mark_key, drop_thread_mark);
}

static thread_mark* mark_this_thread(void) {
    thread_mark* mark = malloc(sizeof(*mark));
    if (mark != NULL)
        atomic_init(&mark->holders, pthread_setspecific(thread_mark_key, mark) == 0 ? 2 : 1);
    return mark;
}

/* Differs in a forked child from what its parent saw. */
static unsigned long process_fork_count;

static void count_fork(void) { process_fork_count++; }

static int start_counting_forks(void) { return pthread_atfork(NULL, NULL, count_fork); }
