/* Keeping libuv's thread pool from aborting or hanging the process. */
#ifndef PYLIBUV_POOL_H
#define PYLIBUV_POOL_H

#include "sys_threads.h"

enum { MAX_POOL_SIZE = 1024, POOL_STACK_SIZE = 8 << 20 };

static void wait_at_gate(void* gate) {
    sys_lock(gate);
    sys_unlock(gate);
}

/* libuv aborts if it cannot start a pool thread, so try first. Returns 0 or an errno. */
static int try_threads(int count) {
    Thread threads[MAX_POOL_SIZE];
    Mutex gate;
    int started = 0, failure = 0;
    sys_init_mutex(&gate);
    sys_lock(&gate);
    while (started < count && !failure) {
        failure = -sys_start_thread(&threads[started], wait_at_gate, &gate, POOL_STACK_SIZE);
        started += !failure;
    }
    sys_unlock(&gate);
    while (started > 0) sys_join_thread(&threads[--started]);
    sys_free_mutex(&gate);
    return failure;
}

/* Pool threads that are in Python, and whether more may enter. */
static int python_jobs, python_jobs_barred;

#define count_python_jobs() LOAD(python_jobs)
#define forget_python_jobs() STORE(python_jobs, 0)
#define bar_python_jobs() STORE(python_jobs_barred, 1)
#define are_python_jobs_barred() LOAD(python_jobs_barred)

static void leave_python_job(void) { TAKE(python_jobs, -1); }

static int enter_python_job(void) {
    TAKE(python_jobs, 1);
    if (!are_python_jobs_barred()) return 1;
    leave_python_job();
    return 0;
}

#endif
