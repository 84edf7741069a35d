/* A C extension that joins the running loop. count(limit, delay) waits on a uv_timer_t of its own,
 * counts primes in libuv's thread pool, and settles a promise. Only that last step takes the GIL.
 *
 * It is not linked to libuv: every call goes through the loop's function table.
 */
#include <pylibuv.h>

typedef struct job {
    pylibuv_loop* loop;
    PyObject* promise;
    uv_timer_t timer;
    uv_work_t work;
    long limit, count;
} job;

static void count_in_pool(uv_work_t* work) {
    job* self = work->data;
    for (long number = 2; number < self->limit; number++) {
        long divisor = 2;
        while (divisor <= number / divisor && number % divisor != 0)
            divisor++;
        self->count += divisor > number / divisor;
    }
}

static void on_counted(uv_work_t* work, int status) {
    job* self = work->data;
    pylibuv_scope scope;
    (void)status; /* nothing cancels the work */
    if (pylibuv_enter_scope(self->loop, &scope) == 0) {
        PyObject* count = PyLong_FromLong(self->count);
        if (count != NULL)
            pylibuv_resolve(self->loop, self->promise, count);
        else
            pylibuv_reject(self->loop, self->promise, NULL);
        Py_XDECREF(count);
        Py_DECREF(self->promise);
        pylibuv_leave_scope(self->loop, &scope);
    }
    pylibuv_release(self->loop);
    free(self);
}

static void on_timer_closed(uv_handle_t* timer) {
    job* self = timer->data;
    self->loop->uv->uv_queue_work(timer->loop, &self->work, count_in_pool, on_counted);
}

static void on_timer(uv_timer_t* timer) {
    job* self = timer->data;
    self->loop->uv->uv_close((uv_handle_t*)timer, on_timer_closed);
}

static PyObject* count(PyObject* module, PyObject* arguments) {
    long limit;
    unsigned int delay;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "lI", &limit, &delay))
        return NULL;
    pylibuv_loop* loop = pylibuv_join(NULL);
    if (loop == NULL)
        return NULL;
    job* self = calloc(1, sizeof(*self));
    PyObject* promise = self == NULL ? PyErr_NoMemory() : pylibuv_new_promise(loop);
    if (promise == NULL) {
        free(self);
        pylibuv_release(loop);
        return NULL;
    }
    self->loop = loop;
    self->promise = Py_NewRef(promise);
    self->limit = limit;
    self->timer.data = self->work.data = self;
    loop->uv->uv_timer_init(loop->raw, &self->timer);
    loop->uv->uv_timer_start(&self->timer, on_timer, delay, 0);
    return promise;
}

static PyMethodDef methods[] = {
    {"count", count, METH_VARARGS, "Promise the number of primes below limit, after delay ms."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "primes", .m_methods = methods};

PyMODINIT_FUNC PyInit_primes(void) {
    PyObject* module = pylibuv_import() == NULL ? NULL : PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    if (module != NULL)
        PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
