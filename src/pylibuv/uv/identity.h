/* Which thread this is, and whether threads share a GIL. Every layer has to agree on both. */
#ifndef PYLIBUV_IDENTITY_H
#define PYLIBUV_IDENTITY_H

#include <Python.h>
#include <pthread.h>
#include <stdint.h>

#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif

static inline uintptr_t this_thread(void) {
#if defined(__linux__) && defined(__x86_64__) && __GNUC__ >= 11
    return (uintptr_t)__builtin_thread_pointer(); /* the same value, without a call */
#else
    return (uintptr_t)pthread_self();
#endif
}

#endif
