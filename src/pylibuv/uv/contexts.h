/* Whether a `contextvars` context is empty, which both layers above ask for every callback. */
#include <Python.h>

#if PY_VERSION_HEX < 0x030F0000 && !defined(Py_GIL_DISABLED)
/* Reads CPython's private layout, which these versions share: a context's second field is its
 * mapping, and that mapping's third field is its length. */
static inline int context_is_empty(PyObject* context) {
    PyObject* mapping = ((PyObject**)(context + 1))[1];
    return ((Py_ssize_t*)(mapping + 1))[2] == 0;
}
#else
static inline int context_is_empty(PyObject* context) {
    return PyContext_Type.tp_as_mapping->mp_length(context) == 0;
}
#endif

static inline int current_context_is_empty(void) {
    PyObject* context = PyThreadState_Get()->context;
    return context == NULL || context_is_empty(context);
}
