/* What Cython cannot say about the interpreter's own structures. */
#include <Python.h>

#include "../uv/contexts.h"
#include "../uv/identity.h"
#include "../uv/inlining.h"

static inline PyObject* try_call(PyObject* callback, PyObject** args, size_t count) {
    if (PyFunction_Check(callback))
        return ((PyFunctionObject*)callback)->vectorcall(callback, args, count, NULL);
    return PyObject_Vectorcall(callback, args, count, NULL);
}

/* Take the raised exception. Unlike Cython's `except`, this adds no frame to its traceback. */
static PyObject* take_error(void) {
#if PY_VERSION_HEX >= 0x030C0000
    return PyErr_GetRaisedException();
#else
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback != NULL) PyException_SetTraceback(error, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return error;
#endif
}

/* Raise `error` as it is, with its traceback and no new `__context__`. */
static inline void restore_error(PyObject* error) {
#if PY_VERSION_HEX >= 0x030C0000
    PyErr_SetRaisedException(Py_NewRef(error));
#else
    PyErr_Restore(Py_NewRef(Py_TYPE(error)), Py_NewRef(error), PyException_GetTraceback(error));
#endif
}

/* 1 and a new reference, 0 if there is no such attribute, or -1. */
#if PY_VERSION_HEX >= 0x030D0000
#define find_attribute PyObject_GetOptionalAttr
#else
#define find_attribute _PyObject_LookupAttr
#endif

/* A copy of the current context, or None if it is empty. */
static inline PyObject* capture_context(void) {
    return current_context_is_empty() ? Py_NewRef(Py_None) : PyContext_CopyCurrent();
}

/* Threads that all use one object would otherwise fight over its reference count. */
static inline void share_between_threads(PyObject* object) {
#if FREE_THREADED && PY_VERSION_HEX >= 0x030E0000
    PyUnstable_Object_EnableDeferredRefcount(object);
#endif
}

static inline int is_shared(PyObject* object) { return FREE_THREADED || Py_REFCNT(object) > 1; }

/* Whether nobody but its owner has seen this StopIteration. */
static inline int stop_is_unseen(PyObject* stop) {
    return Py_REFCNT(stop) == 1 && ((PyBaseExceptionObject*)stop)->traceback == NULL;
}

static inline PyObject* stop_value(PyObject* stop) {
    return ((PyStopIterationObject*)stop)->value;
}

static inline void set_stop_value(PyObject* stop, PyObject* value) {
    Py_XSETREF(((PyStopIterationObject*)stop)->value, Py_NewRef(value));
}

static void set_iternext(PyObject* type, iternextfunc function) {
    ((PyTypeObject*)type)->tp_iternext = function;
}

/* A builtin function stored in a class is static, and the interpreter caches its lookup. */
static int set_class_attribute(PyObject* type, const char* name, PyObject* value) {
    int status = PyDict_SetItemString(((PyTypeObject*)type)->tp_dict, name, value);
    PyType_Modified((PyTypeObject*)type);
    return status;
}
