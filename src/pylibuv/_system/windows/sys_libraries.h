/* posix/sys_libraries.h for Windows. A DLL's inner calls are always its own. */
#ifndef PYLIBUV_SYS_LIBRARIES_H
#define PYLIBUV_SYS_LIBRARIES_H

#include <Python.h>
#include <errno.h>
#include <uv.h>

#include "wide_path.h"

static inline void* sys_find_library(const char* path) {
    HMODULE library = NULL;
    wchar_t* name = wide_path(path);
    if (name != NULL) GetModuleHandleExW(0, name, &library);
    PyMem_Free(name);
    return library;
}

static inline void* sys_load_libuv(const char* path, int is_ours) {
    DWORD places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, mode;
    wchar_t* name = wide_path(path);
    if (name == NULL) return PyErr_NoMemory();
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* or a bad file would open a window */
    HMODULE library = LoadLibraryExW(name, NULL, places);
    unsigned long error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    PyMem_Free(name);
    if (library != NULL) return library;
    return PyErr_Format(PyExc_OSError, "cannot load libuv: %s: Windows error %lu", path, error);
}

static inline void* sys_symbol(void* library, const char* name) {
    return (void*)GetProcAddress(library, name);
}

/* Windows has no global scope. The nearest thing is what the program itself exports. */
static inline void* sys_global_symbol(const char* name) {
    return sys_symbol(GetModuleHandleW(NULL), name);
}

static inline void* module_at(const void* address, DWORD flags) {
    HMODULE module = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &module);
    return module;
}

static inline const void* sys_image_of(const void* address) {
    return address ? module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT) : NULL;
}

static inline PyObject* sys_file_of(const void* address) {
    enum { LONGEST_PATH = 32768 };
    wchar_t* name = PyMem_Malloc(LONGEST_PATH * sizeof(wchar_t));
    if (name == NULL) return PyErr_NoMemory();
    DWORD length = GetModuleFileNameW((HMODULE)sys_image_of(address), name, LONGEST_PATH);
    PyObject* text = PyUnicode_FromWideChar(name, length);
    PyMem_Free(name);
    return text;
}

static inline void* sys_library_of(const void* address) { return module_at(address, 0); }

/* Looks in each DLL that the one at `path` imports. */
static inline void* sys_function_of(const char* path, const char* name) {
    const char* base = sys_find_library(path);
    if (base == NULL) return NULL;
    const IMAGE_NT_HEADERS* headers = (const void*)(base + ((const IMAGE_DOS_HEADER*)base)->e_lfanew);
    DWORD offset = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    const IMAGE_IMPORT_DESCRIPTOR* entry = (const void*)(base + offset);
    for (; offset != 0 && entry->Name != 0; entry++) {
        /* Two loaded DLLs may have the same name, so go by a function that was really bound. */
        const void* bound = *(const void* const*)(base + entry->FirstThunk);
        void* library = (void*)sys_image_of(bound);
        void* function = library == NULL ? NULL : sys_symbol(library, name);
        if (function != NULL) return function;
    }
    return NULL;
}

static inline int sys_read_memory(void* copy, const void* address, ssize_t size) {
    return ReadProcessMemory(GetCurrentProcess(), address, copy, size, NULL) ? 0 : EFAULT;
}

static inline int host_is_luv(void) {
    return sys_global_symbol("luaopen_luv") != NULL || GetModuleHandleW(L"luv.dll") != NULL;
}

#endif
