/* A path as Windows takes it. */
#ifndef PYLIBUV_WIDE_PATH_H
#define PYLIBUV_WIDE_PATH_H

#include <Python.h>

/* From Python's encoding for file names, with the GIL. The caller gives it to PyMem_Free.
 * Returns NULL, with no exception set, if that fails. */
static inline wchar_t* wide_path(const char* path) {
    PyObject* text = PyUnicode_DecodeFSDefault(path);
    wchar_t* wide = text == NULL ? NULL : PyUnicode_AsWideCharString(text, NULL);
    Py_XDECREF(text);
    if (wide == NULL) PyErr_Clear();
    return wide;
}

#endif
