/* The C side of embedding.py. Built as a program it uses plain libuv. Built with JOINED it is a
 * library that does the same on a loop of pylibuv's, and that calls Python as a host does. */
#ifdef JOINED
#include <pylibuv.h>
static pylibuv_loop* joined;
#define UV(function) joined->uv->function
#else
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>
#define UV(function) function
#endif

enum { TIMERS = 1000, JOBS = 64 };

static long wanted, done;
static uint64_t started;
static double rate;
static uv_idle_t idle;
static uv_async_t wake;
static uv_timer_t timers[TIMERS];
static uv_work_t jobs[JOBS];
static void (*on_finished)(void);

static void count(void) {
    if (done++ == 0)
        started = UV(uv_hrtime)();
    if (done == wanted) {
        rate = wanted * 1e9 / (UV(uv_hrtime)() - started);
        if (on_finished != NULL)
            on_finished();
    }
}

static void count_until_done(uv_handle_t* handle) {
    count();
    if (done >= wanted)
        UV(uv_close)(handle, NULL);
}

static void on_idle(uv_idle_t* handle) { count_until_done((uv_handle_t*)handle); }

static void on_wake(uv_async_t* handle) {
    UV(uv_async_send)(handle);
    count_until_done((uv_handle_t*)handle);
}

static void on_timer(uv_timer_t* handle) {
    UV(uv_timer_start)(handle, on_timer, 0, 0);
    count_until_done((uv_handle_t*)handle);
}

static void do_nothing(uv_work_t* job) { (void)job; }

static void on_worked(uv_work_t* job, int status) {
    (void)status;
    count();
    if (done < wanted)
        UV(uv_queue_work)(job->loop, job, do_nothing, on_worked);
}

static void start(uv_loop_t* loop, const char* row, long callbacks) {
    wanted = callbacks;
    if (strcmp(row, "idle") == 0) {
        UV(uv_idle_init)(loop, &idle);
        UV(uv_idle_start)(&idle, on_idle);
    } else if (strcmp(row, "async") == 0) {
        UV(uv_async_init)(loop, &wake, on_wake);
        UV(uv_async_send)(&wake);
    } else if (strcmp(row, "timer") == 0) {
        for (int i = 0; i < TIMERS; i++) {
            UV(uv_timer_init)(loop, &timers[i]);
            UV(uv_timer_start)(&timers[i], on_timer, 0, 0);
        }
    } else {
        for (int i = 0; i < JOBS; i++)
            UV(uv_queue_work)(loop, &jobs[i], do_nothing, on_worked);
    }
}

#ifndef JOINED

int main(int argc, char** argv) {
    if (argc != 3)
        return 2;
    start(uv_default_loop(), argv[1], atol(argv[2]));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    printf("%f\n", rate);
}

#else

void start_joined(PyObject* loop, const char* row, long callbacks, void (*finished)(void)) {
    if ((joined = pylibuv_join(loop)) == NULL)
        return;
    on_finished = finished;
    start(joined->raw, row, callbacks);
}

double callbacks_per_second(void) { return rate; }

/* Called without the GIL, unless the row is about a host that holds it. */
double nanoseconds_per_call(uv_loop_t* raw, PyObject* function, long calls, int in_scope) {
    pylibuv_scope scope;
    if ((joined = pylibuv_attach(raw, NULL)) == NULL)
        abort();
    uint64_t before = UV(uv_hrtime)();
    for (long i = 0; i < calls; i++) {
        if (in_scope) {
            pylibuv_enter_scope(joined, &scope);
            Py_DECREF(PyObject_CallNoArgs(function));
            pylibuv_leave_scope(joined, &scope);
        } else {
            PyGILState_STATE gil = PyGILState_Ensure();
            Py_DECREF(PyObject_CallNoArgs(function));
            PyGILState_Release(gil);
        }
    }
    double each = (double)(UV(uv_hrtime)() - before) / calls;
    pylibuv_detach(joined);
    pylibuv_release(joined);
    return each;
}

#endif
