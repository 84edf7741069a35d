/* Which thread holds the GIL, asked without it. Python has no public call for that, so this reads
 * the interpreter's own record, as its installed headers lay it out.
 *
 * Checked on 3.11 to 3.15. Otherwise: it does not compile.
 * On Windows the kind of the record's lock depends on how Python was built, so we do not ask.
 * Test: trace/test_blocks.py::test_another_thread_that_holds_the_gil_is_named_with_its_stack
 */
#include <Python.h>
#include <stdint.h>
#include <string.h>

#if defined(Py_GIL_DISABLED) || defined(_WIN32)

#define find_gil() NULL
#define pin_gil_holder(gil) ((uintptr_t)0)
#define unpin_gil_holder(gil) ((void)0)

#else

#ifndef Py_BUILD_CORE
#define Py_BUILD_CORE 1
#endif
#undef _PyGC_FINALIZED /* the internal header defines it again */
#include "internal/pycore_interp.h"
#include "internal/pycore_runtime.h"

static void* find_gil(void) {
#if PY_VERSION_HEX < 0x030C0000
    return &_PyRuntime.ceval.gil;
#else
    return PyInterpreterState_Get()->ceval.gil;
#endif
}

/* The holder's identity, or 0. It can neither let go nor end until `unpin_gil_holder`. */
static uintptr_t pin_gil_holder(void* address) {
    struct _gil_runtime_state* gil = address;
    PyThreadState* holder;
    int locked;
    pthread_mutex_lock(&gil->mutex);
    memcpy(&locked, &gil->locked, sizeof locked); /* their types differ by version */
    memcpy(&holder, &gil->last_holder, sizeof holder);
    return locked > 0 && holder != NULL ? holder->thread_id : 0;
}

static void unpin_gil_holder(void* address) {
    pthread_mutex_unlock(&((struct _gil_runtime_state*)address)->mutex);
}

#endif
