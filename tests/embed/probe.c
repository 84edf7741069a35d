/* The uses of the C API that ctypes cannot make, as each of its callbacks takes the GIL. */
#include <pylibuv.h>

#include <stdatomic.h>
#ifndef _WIN32
#include <pthread.h>
#endif

/* ---- A callback of C's own that calls Python in a scope ---- */

typedef struct visit {
    uv_timer_t timer;
    pylibuv_loop* loop;
    PyObject* callable;
} visit;

/* Returns 0, -1 if there was no scope, or -2 if the GIL was not put back as it was. */
int call_in_scope(pylibuv_loop* loop, PyObject* callable) {
    pylibuv_scope scope;
    int held = PyGILState_Check();
    int status = pylibuv_enter_scope(loop, &scope);
    if (status == 0) {
        Py_XDECREF(PyObject_CallNoArgs(callable));
        pylibuv_leave_scope(loop, &scope);
    }
    return PyGILState_Check() == held ? status : -2;
}

static void free_handle(uv_handle_t* handle) { free(handle); }

static void on_visit(uv_timer_t* timer) {
    visit* self = (visit*)timer;
    self->loop->uv->uv_close((uv_handle_t*)timer, free_handle);
    if (call_in_scope(self->loop, self->callable) != 0)
        abort();
}

/* The caller keeps `callable` alive. */
void call_from_timer(pylibuv_loop* loop, PyObject* callable) {
    visit* self = malloc(sizeof(*self));
    *self = (visit){.loop = loop, .callable = callable};
    loop->uv->uv_timer_init(loop->raw, &self->timer);
    loop->uv->uv_timer_start(&self->timer, on_visit, 0, 0);
}

int reject_with_raised(pylibuv_loop* loop, PyObject* target) {
    PyErr_SetString(PyExc_KeyError, "from C");
    return pylibuv_reject(loop, target, NULL);
}

void raise_from_job(pylibuv_loop* loop, void* data, int status) {
    (void)loop, (void)data, (void)status;
    PyErr_SetString(PyExc_KeyError, "from C");
}

/* ---- A timer, then pool work, then a post from the pool: all while someone else has the GIL ---- */

static struct {
    uv_timer_t timer;
    uv_work_t work;
    pylibuv_loop* loop;
    atomic_int ticks, gil_is_taken, steps;
} relay;

static void relay_posted(pylibuv_loop* loop, void* data, int status) {
    (void)loop, (void)data;
    relay.steps += status == 0;
}

static void relay_worked(uv_work_t* work, int status) {
    (void)work;
    relay.steps += status == 0;
}

static void relay_work(uv_work_t* work) {
    (void)work;
    relay.steps += pylibuv_post(relay.loop, relay_posted, NULL) == 0;
}

static void relay_tick(uv_timer_t* timer) {
    relay.ticks++;
    if (relay.gil_is_taken) {
        relay.loop->uv->uv_close((uv_handle_t*)timer, NULL);
        relay.steps += relay.loop->uv->uv_queue_work(timer->loop, &relay.work, relay_work,
                                                     relay_worked) == 0;
    }
}

void start_relay(pylibuv_loop* loop) {
    relay.loop = loop;
    relay.ticks = relay.gil_is_taken = relay.steps = 0;
    loop->uv->uv_timer_init(loop->raw, &relay.timer);
    loop->uv->uv_timer_start(&relay.timer, relay_tick, 1, 1);
}

/* A few turns, in which Python finishes what it was doing. */
void wait_for_relay(void) {
    while (relay.ticks < 10)
        relay.loop->uv->uv_sleep(1);
}

/* Called with the GIL, which it keeps. Returns how many of the four steps were taken meanwhile. */
int keep_gil_during_relay(void) {
    relay.gil_is_taken = 1;
    for (int waited = 0; relay.steps < 4 && waited < 30000; waited++)
        relay.loop->uv->uv_sleep(1);
    return relay.steps;
}

/* ---- Posting from many threads ---- */

typedef struct poster {
    pylibuv_loop* loop;
    long wanted, accepted, delivered, cancelled, out_of_order;
} poster;

typedef struct parcel {
    poster* sender;
    long number;
} parcel;

static void on_parcel(pylibuv_loop* loop, void* data, int status) {
    parcel* self = data;
    poster* sender = self->sender;
    sender->out_of_order += self->number != sender->delivered + sender->cancelled;
    sender->delivered += status == 0 && loop == sender->loop;
    sender->cancelled += status == UV_ECANCELED;
    free(self);
}

/* Posts until it has had enough, or is refused. Returns the last status. */
int post_parcels(poster* self) {
    for (; self->accepted < self->wanted; self->accepted++) {
        parcel* fresh = malloc(sizeof(*fresh));
        *fresh = (parcel){self, self->accepted};
        int status = pylibuv_post(self->loop, on_parcel, fresh);
        if (status < 0) {
            free(fresh);
            return status;
        }
    }
    return 0;
}

/* ---- A host that runs its loop in a thread that Python has never seen ---- */

#ifdef _WIN32

static DWORD WINAPI run_host(void* loop) {
    pylibuv_loop* python = loop;
    return python->uv->uv_run(python->raw, UV_RUN_DEFAULT);
}

void run_in_c_thread(pylibuv_loop* loop) {
    HANDLE thread = CreateThread(NULL, 0, run_host, loop, 0, NULL);
    if (thread == NULL || WaitForSingleObject(thread, INFINITE) != WAIT_OBJECT_0) abort();
    CloseHandle(thread);
}

#else

static void* run_host(void* loop) {
    pylibuv_loop* python = loop;
    return (void*)(intptr_t)python->uv->uv_run(python->raw, UV_RUN_DEFAULT);
}

void run_in_c_thread(pylibuv_loop* loop) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_host, loop) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

#endif
