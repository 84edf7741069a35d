/* posix/sys_atomics.h for Windows. Each Interlocked function is a full barrier, also on Arm. */
#ifndef PYLIBUV_SYS_ATOMICS_H
#define PYLIBUV_SYS_ATOMICS_H

#include <stdint.h>
#include <uv.h> /* which includes Windows' headers in the right order */

static inline int64_t atomic_take(volatile void* field, size_t size, int64_t count) {
    if (size == 8) return InterlockedExchangeAdd64((volatile LONG64*)field, count);
    return InterlockedExchangeAdd((volatile LONG*)field, (LONG)count);
}

static inline void atomic_put(volatile void* field, size_t size, int64_t value) {
    if (size == 8)
        InterlockedExchange64((volatile LONG64*)field, value);
    else
        InterlockedExchange((volatile LONG*)field, (LONG)value);
}

static inline int atomic_swap(volatile void* field, void* seen, int64_t value) {
    LONG64 expected = *(LONG64*)seen;
    *(LONG64*)seen = InterlockedCompareExchange64((volatile LONG64*)field, value, expected);
    return *(LONG64*)seen == expected;
}

#define TAKE(counter, count) atomic_take(&(counter), sizeof(counter), count)
#define LOAD(field) TAKE(field, 0)
#define STORE(field, value) atomic_put(&(field), sizeof(field), value)
#define PUBLISH(field, value) STORE(field, value)
#define ORDER_WRITES() MemoryBarrier()
#define SWAP(field, seen, value) atomic_swap(&(field), seen, value)

#endif
