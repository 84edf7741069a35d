/* Callbacks posted to a loop from any thread. Nothing here touches Python. */
#include <stdlib.h>

#include "pylibuv.h"
#include "sys_threads.h"

typedef struct letter {
    struct letter* next;
    pylibuv_cb callback;
    void* data;
} letter;

/* What a pylibuv_loop really points at. It lies inside its Bridge, and lives as long. */
typedef struct mailbox {
    pylibuv_loop loop;
    void* bridge;
    Mutex lock;
    uv_async_t* bell; /* NULL once closed */
    letter *first, *last;
} mailbox;

/* The handle's `data` field is taken: it points at the Bridge. */
typedef struct mailbox_bell {
    uv_async_t handle;
    mailbox* box;
} mailbox_bell;

static void deliver_letters(mailbox* box) {
    sys_lock(&box->lock);
    letter* next = box->first;
    box->first = box->last = NULL;
    sys_unlock(&box->lock);
    while (next != NULL) {
        letter current = *next;
        free(next);
        next = current.next;
        current.callback(&box->loop, current.data, box->loop.raw == NULL ? UV_ECANCELED : 0);
    }
}

static void on_letters(uv_async_t* handle) { deliver_letters(((mailbox_bell*)handle)->box); }

static int open_mailbox(mailbox* box, mailbox_bell* bell) {
    sys_init_mutex(&box->lock);
    bell->box = box;
    box->bell = &bell->handle;
    return box->loop.uv->uv_async_init(box->loop.raw, box->bell, on_letters);
}

static int post_letter(mailbox* box, pylibuv_cb callback, void* data) {
    letter* fresh = malloc(sizeof(*fresh));
    if (fresh == NULL)
        return UV_ENOMEM;
    *fresh = (letter){NULL, callback, data};
    sys_lock(&box->lock);
    int status = box->bell == NULL ? UV_ECANCELED : 0;
    if (status < 0) {
        free(fresh);
    } else if (box->last != NULL) {
        box->last->next = fresh;
        box->last = fresh;
    } else {
        box->last = box->first = fresh;
        box->loop.uv->uv_async_send(box->bell);
    }
    sys_unlock(&box->lock);
    return status;
}

/* From here no sender is inside libuv, and the handle may be closed. */
static void seal_mailbox(mailbox* box) {
    sys_lock(&box->lock);
    box->bell = NULL;
    box->loop.raw = NULL;
    sys_unlock(&box->lock);
}
