/* What we use of CPython beyond its documented API.
 *
 * Checked on 3.11 to 3.15, and setup.py refuses a newer Python. Each use says what happens on a
 * Python that differs. "It does not compile" holds where the C compiler sees the field that we use.
 * tests/internals/test_cpython.py tries each one.
 */
#ifndef PYLIBUV_INTERNALS_CPYTHON_H
#define PYLIBUV_INTERNALS_CPYTHON_H

#include <stdint.h>

#include "calls.h"

#include <structmember.h>

/* Layouts that no header shows. Otherwise: `check_layouts` makes the import fail. */

/* A context's second field is its mapping, and that mapping's third field is its length. */
static inline int context_is_empty(PyObject* context) {
#if PY_VERSION_HEX < 0x030F0000 && !FREE_THREADED
    PyObject* mapping = ((PyObject**)(context + 1))[1];
    return ((Py_ssize_t*)(mapping + 1))[2] == 0;
#else
    return PyContext_Type.tp_as_mapping->mp_length(context) == 0;
#endif
}

/* socket.fileno() without the call: the descriptor is the first field of a socket object. */
static inline int descriptor_of(PyObject* sock) { return *(int*)(sock + 1); }

/* Private fields and functions. Otherwise: it does not compile. */

static inline int current_context_is_empty(void) {
    PyObject* context = PyThreadState_Get()->context;
    return context == NULL || context_is_empty(context);
}

#define is_profiled() (PyThreadState_Get()->c_profilefunc != NULL)

/* time.monotonic(), to the last bit. */
static inline double monotonic(void) {
#if PY_VERSION_HEX >= 0x030D0000
    PyTime_t now;
    PyTime_MonotonicRaw(&now);
#else
    _PyTime_t now = _PyTime_GetMonotonicClock();
#endif
    return (double)now / 1e9;
}

/* 1 and a new reference, 0 if there is no such attribute, or -1. */
#if PY_VERSION_HEX >= 0x030D0000
#define find_attribute PyObject_GetOptionalAttr
#else
#define find_attribute _PyObject_LookupAttr
#endif

/* Changes when the class or a base does. It is 0 from then until an attribute is looked up. */
#define version_of(type) ((uint64_t)(type)->tp_version_tag)

/* For one dictionary: whether it is as it was at the last `note_unchanged`. */
#if defined(Py_GIL_DISABLED)
#define watch_for_changes(dictionary) ((void)0)
#define note_unchanged(dictionary) ((void)0)
#define is_unchanged(dictionary) 0
#elif PY_VERSION_HEX < 0x030C0000
static uint64_t unchanged_version;
#define watch_for_changes(dictionary) ((void)0)

static inline void note_unchanged(PyObject* dictionary) {
    unchanged_version = ((PyDictObject*)dictionary)->ma_version_tag;
}

#define is_unchanged(dictionary) (unchanged_version == ((PyDictObject*)dictionary)->ma_version_tag)
#else
static int dictionary_is_watched, dictionary_is_unchanged;

static inline int
note_change(PyDict_WatchEvent event, PyObject* holder, PyObject* key, PyObject* value) {
    return dictionary_is_unchanged = 0;
}

static inline void watch_for_changes(PyObject* dictionary) {
    if (!dictionary_is_watched) {
        int watcher = PyDict_AddWatcher(note_change); /* there are only a few to be had */
        dictionary_is_watched = watcher >= 0 && PyDict_Watch(watcher, dictionary) == 0;
        PyErr_Clear();
    }
}

#define note_unchanged(dictionary) (dictionary_is_unchanged = dictionary_is_watched)
#define is_unchanged(dictionary) dictionary_is_unchanged
#endif

/* Where the instances of a class keep one of its `__slots__`. */
static inline Py_ssize_t slot_offset(PyObject* descriptor) {
    return ((PyMemberDescrObject*)descriptor)->d_member->offset;
}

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

/* Changes in place, which the documented API cannot make. Otherwise: their tests fail. */

/* `object.__class__ = type` for two classes of one layout, without stopping every other thread. */
static inline void exchange_type(PyObject* object, PyObject* type) {
    PyTypeObject* earlier = Py_TYPE(object);
    Py_SET_TYPE(object, (PyTypeObject*)Py_NewRef(type));
    Py_DECREF(earlier);
}

/* Cuts a new bytes object short where it lies. Shrinking its memory would make malloc map and
 * unmap every large one. */
static inline void cut_bytes(PyObject* bytes, Py_ssize_t size) {
    Py_SET_SIZE(bytes, size);
    PyBytes_AS_STRING(bytes)[size] = '\0';
}

/* Points a built-in function at `code`, which takes a tuple and a dictionary. `definition` must
 * last for ever. Returns a new function that does what this one did. */
static inline PyObject* divert_builtin(PyObject* function, PyMethodDef* definition, void* code) {
    PyCFunctionObject* inside = (PyCFunctionObject*)function;
    PyObject* original = PyCFunction_NewEx(inside->m_ml, inside->m_self, inside->m_module);
    if (original == NULL) return NULL;
    int flags = METH_VARARGS | METH_KEYWORDS;
    *definition = method(inside->m_ml->ml_name, code, flags, inside->m_ml->ml_doc);
    inside->vectorcall = NULL;
    inside->m_ml = definition;
    return original;
}

/* The slots of our own types, where Cython has no syntax for them. Cython makes static types, whose
 * functions need not visit or release the type. Otherwise: it does not compile. */

#if CYTHON_USE_TYPE_SPECS
#error "pylibuv sets the slots of static types; build it without CYTHON_USE_TYPE_SPECS"
#endif

/* These two return the function that was there. */

static inline traverseproc set_traverse(PyObject* type, traverseproc function) {
    traverseproc earlier = ((PyTypeObject*)type)->tp_traverse;
    ((PyTypeObject*)type)->tp_traverse = function;
    return earlier;
}

static inline inquiry set_clear(PyObject* type, inquiry function) {
    inquiry earlier = ((PyTypeObject*)type)->tp_clear;
    ((PyTypeObject*)type)->tp_clear = function;
    return earlier;
}

static inline void set_iternext(PyObject* type, iternextfunc function) {
    ((PyTypeObject*)type)->tp_iternext = function;
}

/* A builtin function stored in a class is static, and the interpreter caches its lookup. */
static inline int set_class_attribute(PyObject* type, const char* name, PyObject* value) {
    int status = PyDict_SetItemString(((PyTypeObject*)type)->tp_dict, name, value);
    PyType_Modified((PyTypeObject*)type);
    return status;
}

/* Whether this is what steps or wakes a task of asyncio's C code, neither of which has a public
 * type. Otherwise: a trace shows a task's steps as plain callbacks. */
static inline int is_compiled_task_step(PyObject* callback) {
    if (PyCFunction_CheckExact(callback))
        return strcmp(((PyCFunctionObject*)callback)->m_ml->ml_name, "task_wakeup") == 0;
    const char* name = Py_TYPE(callback)->tp_name;
    return !strcmp(name, "_asyncio.TaskStepMethWrapper") || !strcmp(name, "TaskStepMethWrapper");
}

/* OpenSSL's session inside a new `_ssl._SSLSocket`, whose first fields are its socket, that session
 * and its context. Otherwise: NULL, and all data goes through the ssl module. */
static inline void* openssl_session_of(PyObject* session, PyObject* context) {
    void** fields = (void**)(session + 1);
    return fields[0] == NULL && fields[2] == context ? fields[1] : NULL;
}

#endif
