/* Bytes that a busy loop holds back, and the thread that sends them if the loop does not.
 *
 * A loop has a Holder, and in it a Hold for each socket that it has held bytes for in this turn.
 * One sender thread serves every loop. It needs no GIL, so a callback that blocks cannot stop it.
 *
 * The sender touches a Hold only under its Holder's lock, and only while it `is_shared`. The loop
 * takes the Hold back before it closes that descriptor, so a reused number is never sent to.
 * Locks are taken in this order: `life`, `lock`, a Holder's.
 */
#include "sockets/buffer.h"
#include "sys_sockets.h"
#include "sys_threads.h"

enum {
    LONGEST_HOLD = 4500 * 1000, /* nanoseconds; with the time to wake up, about 5 ms */
    IDLE_TICKS_BEFORE_PARKING = 4,
    KEPT_HOLDS = 1024,
    KEPT_HOLD_SIZE = 4096,
};

/* Appends the records for `data` to `wire`; false if that failed. */
typedef int (*Encrypt)(void* session, const char* data, size_t size, Buffer* wire);

typedef struct {
    Buffer wire;  /* ready for the socket */
    Buffer plain; /* to follow, once `session` has encrypted it */
    void* session;
    Encrypt encrypt;
    int is_shared; /* with the sender; until then the Hold is the loop's alone */
    int fd;
    int is_copy; /* `fd` is a duplicate, which the loop closes */
    int error;   /* what the sender met, for the loop to report */
} Hold;

typedef struct Holder {
    Mutex lock;
    Hold** holds;
    size_t added; /* the loop's own count of them */
    size_t count; /* the sender's */
    size_t capacity;
    int64_t since; /* when the oldest byte was held; 0 if none waits */
    int was_used;  /* since the sender last looked */
    int broken;    /* nothing more may be held: there is no sender, or this is a forked child */
    struct Holder* next;
} Holder;

static struct {
    Mutex life; /* held to start or stop the thread, and across a fork */
    Mutex lock;
    Condition changed;
    Thread thread;
    Holder* holders;
    int prepared, running, stopping;
    int ticking, has_seen_tls; /* atomic */
} sender;

static inline size_t hold_size(const Hold* hold) { return hold->wire.size + hold->plain.size; }

static void hold_seal(Hold* hold) {
    if (hold->plain.size == 0) return;
    if (!hold->encrypt(hold->session, hold->plain.start, hold->plain.size, &hold->wire))
        hold->error = -ENOMEM;
    buffer_clear(&hold->plain, KEPT_HOLD_SIZE);
}

/* With the Holder's lock. What the kernel refuses is left for the loop. */
static inline void holder_send(Holder* holder) {
    for (size_t index = 0; index < holder->count; index++) {
        Hold* hold = holder->holds[index];
        if (!hold->is_shared) continue;
        hold_seal(hold);
        if (hold->error || hold->wire.size == 0) continue;
        ssize_t sent = sys_send(hold->fd, hold->wire.start, hold->wire.size);
        if (sent >= 0)
            buffer_consume(&hold->wire, sent);
        else if (sent != WOULD_BLOCK)
            hold->error = sent;
    }
    holder->since = 0;
}

/* Sends what is overdue, and brings `due` forward to when more is. False if no loop is busy. */
static int sender_look(int64_t now, int64_t* due) {
    int busy = 0;
    for (Holder* holder = sender.holders; holder != NULL; holder = holder->next) {
        sys_lock(&holder->lock);
        busy |= holder->was_used || holder->since;
        holder->was_used = 0;
        int64_t limit = holder->since ? holder->since + LONGEST_HOLD : INT64_MAX;
        if (limit <= now)
            holder_send(holder);
        else if (limit < *due)
            *due = limit;
        sys_unlock(&holder->lock);
    }
    return busy;
}

static void sender_work(void* unused) {
    int idle_ticks = 0;
    sys_lock(&sender.lock);
    while (!sender.stopping) {
        int64_t now = sys_now(), due = now + LONGEST_HOLD;
        /* Cleared before the last look, so a loop that holds after that look sees it. */
        if (++idle_ticks > IDLE_TICKS_BEFORE_PARKING) STORE(sender.ticking, 0);
        if (sender_look(now, &due)) {
            idle_ticks = 0;
            STORE(sender.ticking, 1);
        }
        if (LOAD(sender.ticking)) {
            sys_wait_until(&sender.changed, &sender.lock, due);
        } else {
            sys_wait(&sender.changed, &sender.lock);
            idle_ticks = 0;
        }
    }
    sys_unlock(&sender.lock);
}

/* False if there is no thread to be had. */
static int sender_wake(void) {
    sys_lock(&sender.life);
    sys_lock(&sender.lock);
    if (!sender.running) sender.running = !sys_start_thread(&sender.thread, sender_work, NULL, 0);
    int running = sender.running;
    STORE(sender.ticking, running);
    sys_unlock(&sender.lock);
    sys_signal(&sender.changed);
    sys_unlock(&sender.life);
    return running;
}

/* With `life`. */
static void sender_stop(void) {
    if (!sender.running) return;
    sys_lock(&sender.lock);
    sender.stopping = 1;
    sys_signal(&sender.changed);
    sys_unlock(&sender.lock);
    sys_join_thread(&sender.thread);
    STORE(sender.ticking, 0);
    sender.running = sender.stopping = 0;
}

static void lock_and_send_all(void) {
    sys_lock(&sender.lock);
    for (Holder* holder = sender.holders; holder != NULL; holder = holder->next) {
        sys_lock(&holder->lock);
        holder_send(holder);
    }
}

static void unlock_all(void) {
    for (Holder* holder = sender.holders; holder != NULL; holder = holder->next)
        sys_unlock(&holder->lock);
    sys_unlock(&sender.lock);
}

static void send_all_held(void) {
    lock_and_send_all();
    unlock_all();
}

/* The thread ends, so that the process forks with none of ours. The next hold starts another. */
static void held_before_fork(void) {
    sys_lock(&sender.life);
    sender_stop();
    lock_and_send_all();
}

static void held_in_parent(void) {
    unlock_all();
    sys_unlock(&sender.life);
}

/* What the kernel refused is the parent's to send. */
static void held_in_child(void) {
    for (Holder* holder = sender.holders; holder != NULL; holder = holder->next) {
        holder->broken = 1;
        for (size_t index = 0; index < holder->count; index++) {
            Hold* hold = holder->holds[index];
            if (!hold->is_shared) continue;
            if (hold->is_copy) sys_close(hold->fd);
            hold->fd = -1;
            hold->is_shared = hold->is_copy = 0;
            buffer_consume(&hold->wire, hold->wire.size);
        }
    }
    held_in_parent();
}

/* Call at import. False if memory is short. */
static int prepare_holding(void) {
    if (sender.prepared) return 1;
    sys_init_mutex(&sender.life);
    sys_init_mutex(&sender.lock);
    sys_init_condition(&sender.changed);
    if (sys_at_fork(held_before_fork, held_in_parent, held_in_child) < 0) return 0;
    sender.prepared = 1;
    return sys_at_exit(send_all_held) == 0;
}

static Holder* holder_new(void) {
    Holder* holder = calloc(1, sizeof(Holder));
    if (holder == NULL) return NULL;
    sys_init_mutex(&holder->lock);
    sys_lock(&sender.lock);
    holder->next = sender.holders;
    sender.holders = holder;
    sys_unlock(&sender.lock);
    return holder;
}

static void holder_free_holds(Holder* holder, size_t kept) {
    for (size_t index = kept; index < holder->capacity && holder->holds[index]; index++) {
        buffer_free(&holder->holds[index]->wire);
        buffer_free(&holder->holds[index]->plain);
        free(holder->holds[index]);
        holder->holds[index] = NULL;
    }
}

static void holder_free(Holder* holder) {
    sys_lock(&sender.life);
    sys_lock(&sender.lock);
    Holder** link = &sender.holders;
    while (*link != holder) link = &(*link)->next;
    *link = holder->next;
    int was_last = sender.holders == NULL;
    sys_unlock(&sender.lock);
    if (was_last) sender_stop();
    sys_unlock(&sender.life);
    holder_free_holds(holder, 0);
    sys_free_mutex(&holder->lock);
    free(holder->holds);
    free(holder);
}

static int holder_grow(Holder* holder) {
    size_t capacity = holder->capacity ? holder->capacity * 2 : 64;
    sys_lock(&holder->lock);
    Hold** holds = realloc(holder->holds, capacity * sizeof(Hold*));
    if (holds != NULL) {
        memset(holds + holder->capacity, 0, (capacity - holder->capacity) * sizeof(Hold*));
        holder->holds = holds;
        holder->capacity = capacity;
    }
    sys_unlock(&holder->lock);
    return holds != NULL;
}

/* An empty Hold that lasts until `holder_reset`, or NULL if memory is short. */
static inline Hold* holder_add(Holder* holder) {
    if (holder->added == holder->capacity && !holder_grow(holder)) return NULL;
    Hold** place = &holder->holds[holder->added];
    if (*place == NULL) *place = calloc(1, sizeof(Hold));
    holder->added += *place != NULL;
    return *place;
}

/* Sends what every Hold has, and takes them all back, under one lock. */
static inline void holder_finish(Holder* holder) {
    sys_lock(&holder->lock);
    holder_send(holder);
    for (size_t index = 0; index < holder->count; index++) holder->holds[index]->is_shared = 0;
    sys_unlock(&holder->lock);
}

/* Whether a Hold that was taken back needs no `hold_finish`. */
static inline int hold_is_done(const Hold* hold) {
    return !(hold->is_shared || hold->is_copy || hold->error || hold_size(hold));
}

/* Every Hold has been taken back. */
static void holder_reset(Holder* holder) {
    sys_lock(&holder->lock);
    holder->added = holder->count = 0;
    holder->since = 0;
    sys_unlock(&holder->lock);
    holder_free_holds(holder, KEPT_HOLDS);
}

static inline void hold_begin(Hold* hold, int fd, int is_copy, Encrypt encrypt) {
    hold->fd = fd;
    hold->is_copy = is_copy;
    hold->encrypt = encrypt;
}

/* Holds `data`, unless the Hold would exceed `most` bytes. With a session, `data` is plain. */
static inline int hold_append(
    Holder* holder, Hold* hold, const char* data, size_t size, size_t most, void* session
) {
    /* The last exit handler runs first, and ours has to come before OpenSSL's clean-up. */
    if (session != NULL && !LOAD(sender.has_seen_tls))
        STORE(sender.has_seen_tls, sys_at_exit(send_all_held) == 0);
    sys_lock(&holder->lock);
    if (session != hold->session) {
        hold_seal(hold);
        hold->session = session;
    }
    int held = !holder->broken && !hold->error && hold_size(hold) + size <= most &&
               buffer_append(session ? &hold->plain : &hold->wire, data, size);
    int is_first = held && !holder->since;
    hold->is_shared |= held;
    holder->count = holder->added;
    if (is_first) {
        holder->since = sys_now();
        holder->was_used = 1;
    }
    sys_unlock(&holder->lock);
    if (is_first && !LOAD(sender.ticking) && !sender_wake()) {
        sys_lock(&holder->lock);
        holder->broken = 1;
        holder_send(holder);
        sys_unlock(&holder->lock);
    }
    return held;
}

/* After this the sender does not use the Hold's session, until more plain bytes are appended. */
static inline void hold_encrypt_now(Holder* holder, Hold* hold) {
    sys_lock(&holder->lock);
    hold_seal(hold);
    sys_unlock(&holder->lock);
}

/* Takes the Hold back, and sends its bytes and then `more`, to `own_fd` if a fork took its
 * descriptor. Returns how much of `more` went, or an error. What was refused stays in `wire`. */
static inline ssize_t hold_finish(
    Holder* holder, Hold* hold, int own_fd, const char* more, size_t size
) {
    sys_lock(&holder->lock);
    hold->is_shared = 0;
    sys_unlock(&holder->lock);
    hold_seal(hold);
    int fd = hold->fd < 0 ? own_fd : hold->fd;
    Part parts[2] = {sys_part(hold->wire.start, hold->wire.size), sys_part(more, size)};
    ssize_t sent = hold->error;
    if (sent == 0 && size)
        sent = sys_send_parts(fd, parts, 2);
    else if (sent == 0 && hold->wire.size)
        sent = sys_send(fd, hold->wire.start, hold->wire.size);
    if (hold->is_copy) sys_close(fd);
    if (sent < 0) return sent == WOULD_BLOCK ? 0 : sent;
    size_t of_held = (size_t)sent < hold->wire.size ? (size_t)sent : hold->wire.size;
    buffer_consume(&hold->wire, of_held);
    return sent - of_held;
}

static inline void hold_clear(Hold* hold) {
    buffer_clear(&hold->wire, KEPT_HOLD_SIZE);
    hold->error = 0;
}
