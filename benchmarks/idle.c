/* The C side of idle.py: prints turns a second. */
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

static long turns_left;

static void count_turn(uv_idle_t* idle) {
    if (--turns_left == 0)
        uv_close((uv_handle_t*)idle, NULL);
}

int main(int argc, char** argv) {
    const long turns = turns_left = argc > 1 ? atol(argv[1]) : 1;
    uv_idle_t idle;
    uv_idle_init(uv_default_loop(), &idle);
    uv_idle_start(&idle, count_turn);
    const uint64_t began = uv_hrtime();
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    printf("%f\n", turns * 1e9 / (uv_hrtime() - began));
    return turns_left != 0;
}
