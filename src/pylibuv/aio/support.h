/* What the asyncio loop needs of CPython, where Cython cannot say it. */
#include <stdint.h>
#include <string.h>
#include <structmember.h>

#include "../uv/contexts.h"
#include "../uv/identity.h"
#include "../uv/inlining.h"

#ifdef Py_GIL_DISABLED
#define Section PyCriticalSection
#define lock(section, object) PyCriticalSection_Begin(section, (PyObject*)(object))
#define unlock(section) PyCriticalSection_End(section)
#else
#define Section char
#define lock(section, object) ((void)(section))
#define unlock(section) ((void)(section))
#endif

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
#define note_unchanged(dictionary) (unchanged_version = ((PyDictObject*)dictionary)->ma_version_tag)
#define is_unchanged(dictionary) (unchanged_version == ((PyDictObject*)dictionary)->ma_version_tag)
#else
static int dictionary_is_watched, dictionary_is_unchanged;

static int note_change(PyDict_WatchEvent event, PyObject* holder, PyObject* key, PyObject* value) {
    return dictionary_is_unchanged = 0;
}

static void watch_for_changes(PyObject* dictionary) {
    if (!dictionary_is_watched) {
        int watcher = PyDict_AddWatcher(note_change); /* there are only a few to be had */
        dictionary_is_watched = watcher >= 0 && PyDict_Watch(watcher, dictionary) == 0;
        PyErr_Clear();
    }
}

#define note_unchanged(dictionary) (dictionary_is_unchanged = dictionary_is_watched)
#define is_unchanged(dictionary) dictionary_is_unchanged
#endif

#define is_profiled() (PyThreadState_Get()->c_profilefunc != NULL)

static inline int has_weak_references(PyObject* object) {
    return *(PyObject**)((char*)object + Py_TYPE(object)->tp_weaklistoffset) != NULL;
}

/* Calls with no C frame in between. A system call overwrites the processor's return predictions,
 * so each frame above one costs about a hundred cycles. */
static inline PyObject* try_call(
    PyObject* callback, PyObject** args, size_t count, PyObject* no_arguments
) {
    if (PyMethod_Check(callback) && (count & PY_VECTORCALL_ARGUMENTS_OFFSET)) {
        *--args = PyMethod_GET_SELF(callback);
        count = PyVectorcall_NARGS(count) + 1;
        callback = PyMethod_GET_FUNCTION(callback);
    }
    PyTypeObject* type = Py_TYPE(callback);
    if (type->tp_flags & Py_TPFLAGS_HAVE_VECTORCALL) {
        vectorcallfunc call = *(vectorcallfunc*)((char*)callback + type->tp_vectorcall_offset);
        if (call != NULL) return call(callback, args, count, NULL);
    } else if (PyVectorcall_NARGS(count) == 0 && type->tp_call != NULL) { /* a task's step */
        return type->tp_call(callback, no_arguments, NULL);
    }
    return PyObject_Vectorcall(callback, args, count, NULL);
}

/* Whether a call's one keyword is `context`. Tasks pass a name that is not interned. */
static inline int names_only_context(PyObject* names) {
    if (PyTuple_GET_SIZE(names) != 1) return 0;
    PyObject* name = PyTuple_GET_ITEM(names, 0);
    return PyUnicode_IS_COMPACT_ASCII(name) && PyUnicode_GET_LENGTH(name) == 7 &&
           memcmp(PyUnicode_DATA(name), "context", 7) == 0;
}

/* Lets an `except` clause see the error that a raw call left behind. */
static inline int raise_pending(void) {
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_SystemError, "a call failed with no exception");
    return -1;
}

/* Where the instances of a class keep one of its `__slots__`. */
static inline Py_ssize_t slot_offset(PyObject* descriptor) {
    return ((PyMemberDescrObject*)descriptor)->d_member->offset;
}

/* socket.fileno() without the call: the descriptor is the first field of a socket object. */
static inline int descriptor_of(PyObject* sock) { return *(int*)(sock + 1); }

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
