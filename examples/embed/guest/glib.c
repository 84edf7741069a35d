/* A GLib program hosts the loop.
 *
 *     PYTHONPATH=guest guest/glib
 */
#include <pylibuv_glib.h>

static GMainLoop* main_loop;
static PyObject* chatter;

static PyObject* require(PyObject* result) {
    if (result == NULL) {
        PyErr_Print();
        exit(1);
    }
    return result;
}

static PyObject* quit(PyObject* self, PyObject* unused) {
    (void)self;
    (void)unused;
    g_main_loop_quit(main_loop);
    Py_RETURN_NONE;
}

static gboolean start_chatter(gpointer data) {
    static PyMethodDef definition = {"quit", quit, METH_NOARGS, NULL};
    pylibuv_loop* loop = data;
    pylibuv_scope scope;
    if (pylibuv_enter_scope(loop, &scope) == 0) {
        PyObject* function = PyCFunction_New(&definition, NULL);
        Py_DECREF(require(PyObject_CallMethod(chatter, "start", "ON", loop->object, function)));
        pylibuv_leave_scope(loop, &scope);
    }
    return G_SOURCE_REMOVE;
}

int main(void) {
    if (pylibuv_initialize_python() != 0)
        return 1;
    chatter = require(PyImport_ImportModule("chatter"));
    PyObject* uv_loop = require(PyObject_CallMethod(chatter, "make_loop", NULL));
    pylibuv_loop* loop = pylibuv_join(uv_loop);
    GSource* source = loop == NULL ? NULL : pylibuv_glib_source_new(loop);
    if (source == NULL) {
        PyErr_Print();
        return 1;
    }

    main_loop = g_main_loop_new(NULL, FALSE);
    g_source_attach(source, NULL);
    g_timeout_add(50, start_chatter, loop);
    Py_BEGIN_ALLOW_THREADS
    g_main_loop_run(main_loop);
    Py_END_ALLOW_THREADS

    g_source_destroy(source);
    g_source_unref(source);
    g_main_loop_unref(main_loop);
    pylibuv_release(loop);
    Py_DECREF(require(PyObject_CallMethod(uv_loop, "close", NULL)));
    Py_DECREF(uv_loop);
    Py_DECREF(chatter);
    return Py_FinalizeEx() < 0;
}
