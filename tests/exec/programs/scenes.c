/* Small libuv programs. The first argument names the one to run. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(99)))
#define HANDLE(handle) ((uv_handle_t*)(handle))

static uv_loop_t* loop;
static uv_timer_t timer, sibling;
static uv_check_t check;
static int quiet;

static void say(const char* word) {
    if (!quiet)
        printf("%s ", word); /* no line end, so stdio would hold it back */
}

static void on_timer(uv_timer_t* handle) { (void)handle, say("timer"); }
static void on_check(uv_check_t* handle) { uv_check_stop(handle), say("check"); }

static void nothing(uv_timer_t* handle) { (void)handle; }

/* So that the first poll does not wait. */
static void hurry(void) {
    static uv_idle_t idle;
    uv_idle_init(loop, &idle);
    uv_close(HANDLE(&idle), NULL);
}

static void one_turn(void) {
    uv_timer_start(&timer, on_timer, 0, 0);
    uv_check_start(&check, on_check);
    uv_run(loop, UV_RUN_NOWAIT);
}

static void plain_run(void) {
    printf("pid %d\n", getpid());
    hurry();
    uv_timer_start(&timer, on_timer, 0, 0);
    uv_check_start(&check, on_check);
    uv_run(loop, UV_RUN_DEFAULT);
    fputs("the end\n", stderr);
}

static void again(uv_timer_t* handle) { uv_timer_start(handle, again, 0, 0); }
static void finish(uv_check_t* handle) { uv_check_stop(handle), uv_timer_stop(&timer); }

static void starve(void) {
    uv_timer_start(&timer, again, 0, 0);
    uv_check_start(&check, finish);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void stop_if_active(uv_timer_t* handle) {
    (void)handle;
    if (uv_is_active(HANDLE(&sibling)))
        uv_timer_stop(&sibling);
}

static void look(void) {
    uv_timer_start(&timer, stop_if_active, 0, 0);
    uv_timer_start(&sibling, on_timer, 0, 0);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void crash_now(uv_timer_t* handle) { (void)handle, puts("last words"), raise(SIGKILL); }

static void crash(void) {
    uv_timer_start(&timer, crash_now, 0, 0);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void announce(uv_timer_t* handle) { (void)handle, printf("%d\n", getpid()), fflush(stdout); }

static void wait_long(void) {
    uv_timer_start(&timer, announce, 0, 0);
    uv_timer_start(&sibling, on_timer, 100000, 0);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void close_each(uv_handle_t* handle, void* count) {
    ++*(int*)count;
    uv_close(handle, NULL);
}

static void walk_and_close(void) {
    int count = 0;
    one_turn();
    CHECK(uv_loop_close(loop) == UV_EBUSY);
    uv_walk(loop, close_each, &count);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_stop(loop);
    printf("%d handles, closed with %d\n", count, uv_loop_close(loop));
}

static void count_down(uv_idle_t* idle) {
    if (--*(int*)idle->data == 0)
        uv_close(HANDLE(idle), NULL);
}

static void* own_loop(void* unused) {
    uv_loop_t own;
    uv_idle_t idle;
    int left = 500;
    uv_loop_init(&own);
    uv_idle_init(&own, &idle);
    idle.data = &left;
    uv_idle_start(&idle, count_down);
    uv_run(&own, UV_RUN_DEFAULT);
    CHECK(uv_loop_close(&own) == 0);
    return unused;
}

static void fork_now(uv_timer_t* handle) {
    int status;
    (void)handle;
    if (fork() == 0)
        CHECK(uv_loop_fork(loop) == 0);
    else
        CHECK(wait(&status) > 0 && status == 0);
}

static void threads_and_fork(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, own_loop, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    hurry();
    uv_timer_start(&timer, fork_now, 0, 0);
    uv_timer_start(&sibling, nothing, 0, 0);
    uv_check_start(&check, on_check);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void loopless(void) {
    uv_timespec64_t now;
    printf("%d\n", uv_clock_gettime(UV_CLOCK_MONOTONIC, &now));
}

static void metrics(void) {
    uv_metrics_t counts;
    printf("%d\n", uv_metrics_info(loop, &counts) == UV_ENOSYS);
}

static void version(void) { puts(uv_version_string()); }

static void silent(void) { quiet = 1, one_turn(); }

#define SCENE(name) if (strcmp(argv[1], #name) == 0) name();

int main(int argc, char** argv) {
    loop = uv_default_loop();
    uv_timer_init(loop, &timer);
    uv_timer_init(loop, &sibling);
    uv_check_init(loop, &check);
    SCENE(one_turn) SCENE(plain_run) SCENE(starve) SCENE(look) SCENE(crash) SCENE(wait_long)
    SCENE(walk_and_close) SCENE(threads_and_fork) SCENE(loopless) SCENE(metrics) SCENE(version)
    SCENE(silent)
    return argc > 2 ? atoi(argv[2]) : 0;
}
