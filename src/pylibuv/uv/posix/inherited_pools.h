#include <stdlib.h>
#include <unistd.h>

#include "pylibuv_table.h"

/* At exit libuv joins its pool's threads, and in a forked child, which has none, that crashes.
 * The first job in a child starts a new pool, so each inherited one gets a job at exit. */
struct started_pool {
    struct started_pool* next;
    pylibuv_uv_table api;
    pid_t process;
    uv_work_t job;
};

static struct started_pool* started_pools;

static void do_nothing(uv_work_t* job) { (void)job; }

static void restart_inherited_pools(void) {
    for (struct started_pool* pool = started_pools; pool != NULL; pool = pool->next) {
        if (pool->process == getpid())
            continue;
        uv_loop_t* loop = calloc(1, pool->api.uv_loop_size());
        if (loop == NULL || pool->api.uv_loop_init(loop) != 0)
            continue;
        setenv("UV_THREADPOOL_SIZE", "1", 1);
        pool->api.uv_queue_work(loop, &pool->job, do_nothing, NULL);
        pool->api.uv_run(loop, UV_RUN_DEFAULT);
        pool->api.uv_loop_close(loop);
        free(loop);
    }
}

/* Call under a lock. Returns 0, or -1 if memory ran out. */
static int remember_pool(const pylibuv_uv_table* api, int surely_started) {
    struct started_pool* pool = started_pools;
    while (pool != NULL && pool->api.uv_queue_work != api->uv_queue_work)
        pool = pool->next;
    if (pool == NULL) {
        pool = calloc(1, sizeof(*pool));
        /* Exit handlers run newest first, so this one precedes the destructor of any older copy. */
        if (pool == NULL || atexit(restart_inherited_pools) != 0) {
            free(pool);
            return -1;
        }
        pool->api = *api;
        pool->next = started_pools;
        started_pools = pool;
    }
    if (surely_started || pool->process == 0)
        pool->process = getpid();
    return 0;
}
