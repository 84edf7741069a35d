/* A host with a timer of its own, and a Python task on the same loop. It needs no activated
 * environment. */
#include <pylibuv.h>

static const char SCRIPT[] =
    "import asyncio\n"
    "from pylibuv import aio\n"
    "async def main():\n"
    "    print(await asyncio.sleep(0.01, 'a task in Python'), flush=True)\n"
    "aio.attach(loop).create_task(main())\n";

static void on_timer(uv_timer_t* timer) {
    printf("a timer in C, with the header of libuv %d.%d on libuv %s\n", UV_VERSION_MAJOR,
           UV_VERSION_MINOR, uv_version_string());
    fflush(stdout);
    uv_close((uv_handle_t*)timer, NULL);
}

int main(void) {
    uv_loop_t* loop = uv_default_loop();
    uv_timer_t timer;
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, on_timer, 0, 0);

    if (pylibuv_initialize_python() != 0)
        return 1;
    pylibuv_loop* python = pylibuv_attach(loop, NULL);
    if (python == NULL
        || PyObject_SetAttrString(PyImport_AddModule("__main__"), "loop", python->object) < 0) {
        PyErr_Print();
        return 1;
    }
    int status = PyRun_SimpleString(SCRIPT);

    Py_BEGIN_ALLOW_THREADS
    uv_run(loop, UV_RUN_DEFAULT);
    pylibuv_detach(python);
    uv_run(loop, UV_RUN_DEFAULT); /* finishes closing Python's handles */
    pylibuv_release(python);
    Py_END_ALLOW_THREADS

    return Py_FinalizeEx() < 0 || uv_loop_close(loop) < 0 || status < 0;
}
