/* A host that shuts down in the order given: d(etach), r(un), p(ost), x (release), f(inalize). */
#include <pylibuv.h>

static void on_post(pylibuv_loop* loop, void* data, int status) {
    pylibuv_scope scope;
    (void)data;
    int entered = pylibuv_enter_scope(loop, &scope);
    if (entered == 0)
        pylibuv_leave_scope(loop, &scope);
    printf("posted:%d,%d ", status, entered);
}

int main(int argc, char** argv) {
    uv_loop_t* loop = uv_default_loop();
    Py_Initialize();
    pylibuv_loop* python = pylibuv_attach(loop, NULL);
    if (argc != 2 || python == NULL)
        return 2;
    PyObject_SetAttrString(PyImport_AddModule("__main__"), "loop", python->object);
    PyRun_SimpleString("from pylibuv import aio, node\n"
                       "node.attach(loop)\n"
                       "node.set_timeout(print, 60_000).unref()\n"
                       "aio.attach(loop)\n");
    for (const char* step = argv[1]; *step != '\0'; step++) {
        int result = *step == 'd' ? pylibuv_detach(python)
            : *step == 'r'        ? uv_run(loop, UV_RUN_NOWAIT)
            : *step == 'p'        ? pylibuv_post(python, on_post, NULL)
            : *step == 'x'        ? pylibuv_release(python)
                                  : Py_FinalizeEx();
        printf("%c:%d ", *step, result);
    }
    printf("close:%d", uv_loop_close(loop));
    return 0;
}
