/* What the asyncio loop needs of CPython and the system, where Cython cannot say it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/socket.h>

#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif

#ifndef O_PATH
#define O_PATH 0
#endif

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif

static inline uintptr_t this_thread(void) { return (uintptr_t)pthread_self(); }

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

static inline int context_is_empty(PyObject* context) {
    return PyContext_Type.tp_as_mapping->mp_length(context) == 0;
}

static inline int current_context_is_empty(void) {
    PyObject* context = PyThreadState_Get()->context;
    return context == NULL || context_is_empty(context);
}

static inline int has_weak_references(PyObject* object) {
    return *(PyObject**)((char*)object + Py_TYPE(object)->tp_weaklistoffset) != NULL;
}

/* Lets an `except` clause see the error that a raw call left behind. */
static inline int raise_pending(void) { return -1; }

/* socket.fileno() without the call: the descriptor is the first field of a socket object. */
static inline int descriptor_of(PyObject* sock) { return *(int*)(sock + 1); }

/* In a socket's type, this tells Python that the descriptor is non-blocking already. */
#ifdef SOCK_NONBLOCK
#define NONBLOCKING_TYPE SOCK_NONBLOCK
static inline int accept_nonblocking(int listener, void* address, socklen_t size) {
    return accept4(listener, address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
}
#else
#define NONBLOCKING_TYPE 0
#define accept_nonblocking(listener, address, size) (errno = ENOSYS, -1)
#endif
