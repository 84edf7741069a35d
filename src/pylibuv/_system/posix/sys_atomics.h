/* Atomic steps on integers of 4 or 8 bytes. All but PUBLISH are sequentially consistent. */
#ifndef PYLIBUV_SYS_ATOMICS_H
#define PYLIBUV_SYS_ATOMICS_H

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)

/* Whoever loads the value also sees all that was written before it. */
#define PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/* What is written after this is not seen before what was written earlier. */
#define ORDER_WRITES() __atomic_thread_fence(__ATOMIC_RELEASE)

/* Adds `count`, and gives the earlier value. */
#define TAKE(counter, count) __atomic_fetch_add(&(counter), count, __ATOMIC_SEQ_CST)

/* For 8 bytes. Stores `value` if the field is still `*seen`, and otherwise updates `*seen`. */
#define SWAP(field, seen, value) \
    __atomic_compare_exchange_n(&(field), seen, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

#endif
