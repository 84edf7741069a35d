# One list of timers for each delay, found by a hash table and ordered by a heap.
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint64_t

# From timing/waiting.pyx: make_empty


cdef inline TimerList** bucket_of(TimerLists* lists, int delay) noexcept:
    return &lists.buckets[((<uint64_t>delay * 0x9E3779B97F4A7C15ULL) >> 32) & (lists.capacity - 1)]


cdef inline TimerList* find_list(TimerLists* lists, int delay) noexcept:
    cdef TimerList* found = bucket_of(lists, delay)[0] if lists.count else NULL
    while found != NULL and found.delay != delay:
        found = found.collision
    return found


cdef inline void put_in_bucket(TimerLists* lists, TimerList* entry) noexcept:
    cdef TimerList** bucket = bucket_of(lists, entry.delay)
    entry.collision = bucket[0]
    bucket[0] = entry


cdef int grow_lists(TimerLists* lists) except -1:
    cdef size_t i, capacity = 2 * lists.capacity if lists.capacity else 16
    cdef TimerList** earlier = lists.heap
    cdef TimerList** both = <TimerList**>PyMem_Calloc(2 * capacity, sizeof(TimerList*))
    if both == NULL:
        raise MemoryError
    lists.heap = both
    lists.buckets = both + capacity
    lists.capacity = capacity
    for i in range(lists.count):
        lists.heap[i] = earlier[i]
        put_in_bucket(lists, earlier[i])
    PyMem_Free(earlier)
    return 0


cdef TimerList* add_list(TimerLists* lists, int delay, uint64_t expiry) except NULL:
    if lists.count == lists.capacity:
        grow_lists(lists)
    cdef TimerList* entry = lists.spare
    lists.spare = NULL
    if entry == NULL:
        entry = <TimerList*>PyMem_Malloc(sizeof(TimerList))
        if entry == NULL:
            raise MemoryError
    make_empty(&entry.timers)
    entry.delay = delay
    entry.position = lists.count
    lists.count += 1
    put_in_bucket(lists, entry)
    set_expiry(lists, entry, expiry)
    return entry


cdef void drop_list(TimerLists* lists, TimerList* entry) noexcept:
    cdef TimerList** place = bucket_of(lists, entry.delay)
    while place[0] != entry:
        place = &place[0].collision
    place[0] = entry.collision
    lists.count -= 1
    if entry.position != lists.count:
        sift(lists, lists.heap[lists.count], entry.position)
    if lists.running == entry:
        lists.running = NULL
    if lists.spare != NULL:
        PyMem_Free(lists.spare)
    lists.spare = entry


cdef inline void set_expiry(TimerLists* lists, TimerList* entry, uint64_t expiry) noexcept:
    entry.expiry = expiry
    entry.id = lists.next_id
    lists.next_id += 1
    sift(lists, entry, entry.position)


cdef inline bint precedes(TimerList* one, TimerList* other) noexcept:
    return one.id < other.id if one.expiry == other.expiry else one.expiry < other.expiry


cdef void sift(TimerLists* lists, TimerList* entry, size_t gap) noexcept:
    """Move the gap in the heap up or down to where `entry` belongs, and put it there."""
    cdef TimerList** heap = lists.heap
    cdef size_t other
    while True:
        if gap > 0 and precedes(entry, heap[(gap - 1) >> 1]):
            other = (gap - 1) >> 1
        else:
            other = 2 * gap + 1
            if other + 1 < lists.count and precedes(heap[other + 1], heap[other]):
                other += 1
            if other >= lists.count or not precedes(heap[other], entry):
                break
        heap[gap] = heap[other]
        heap[gap].position = gap
        gap = other
    heap[gap] = entry
    entry.position = gap


cdef void free_timer_lists(TimerLists* lists) noexcept:
    cdef size_t i
    for i in range(lists.count):
        PyMem_Free(lists.heap[i])
    PyMem_Free(lists.heap)
    PyMem_Free(lists.spare)
