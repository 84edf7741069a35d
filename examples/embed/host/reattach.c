/* The smallest host. It lends Python a fresh loop, runs it and takes it back, as often as asked.
 *
 *     PYTHONPATH=host host/reattach [ROUNDS]
 */
#include <pylibuv.h>

static int one_round(PyObject* visitor) {
    uv_loop_t* loop = malloc(sizeof(*loop));
    if (loop == NULL || uv_loop_init(loop) < 0)
        abort();

    pylibuv_scope scope;
    pylibuv_loop* python = pylibuv_attach(loop, NULL);
    if (python == NULL || pylibuv_enter_scope(python, &scope) < 0)
        return -1;
    Py_XDECREF(PyObject_CallMethod(visitor, "visit", "O", python->object));
    pylibuv_leave_scope(python, &scope);

    uv_run(loop, UV_RUN_DEFAULT);
    pylibuv_detach(python);
    uv_run(loop, UV_RUN_DEFAULT); /* finishes closing Python's handles */
    pylibuv_release(python);

    int status = uv_loop_close(loop);
    free(loop);
    return status;
}

int main(int argc, char** argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 1, status = 0;
    if (pylibuv_initialize_python() != 0)
        return 1;
    PyObject* visitor = PyImport_ImportModule("visitor");
    if (visitor == NULL) {
        PyErr_Print();
        return 1;
    }

    Py_BEGIN_ALLOW_THREADS
    while (rounds-- > 0 && status == 0)
        status = one_round(visitor);
    Py_END_ALLOW_THREADS

    Py_XDECREF(PyObject_CallMethod(visitor, "report", NULL));
    Py_DECREF(visitor);
    return Py_FinalizeEx() < 0 || status < 0;
}
