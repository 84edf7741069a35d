/* A Node add-on that awaits Python's coroutines on Node's own loop. Its one function is
 *
 *     call(module, name, json) -> a promise of JSON
 *
 *     cc -shared -fPIC python.c -o python.node -I"$NODE_PREFIX/include/node" \
 *         $(pylibuv config --cflags --ldflags --embed)
 */
#include <pylibuv.h>

#include <node_api.h>

static const char BRIDGE[] =
    "import asyncio, importlib, json\n"
    "from pylibuv import aio\n"
    "async def call(module, name, text):\n"
    "    function = getattr(importlib.import_module(module), name)\n"
    "    return json.dumps(await function(*json.loads(text)))\n"
    "def start(*words):\n"
    "    return asyncio_loop.create_task(call(*words))\n"
    "asyncio_loop = aio.attach(loop)\n";

typedef struct {
    napi_deferred deferred;
    napi_async_context context;
    PyObject* task;
    char* text; /* the result, or what went wrong */
    int failed;
} pending_call;

static napi_env node;
static pylibuv_loop* python;
static PyObject* bridge;

/* A post runs without the GIL, so JavaScript may call Python again from here. */
static void settle_promise(pylibuv_loop* loop, void* data, int status) {
    pending_call* call = data;
    pylibuv_unref(loop);
    if (status == 0) {
        napi_handle_scope handles;
        napi_callback_scope scope; /* Node drains its ticks and microtasks as this closes */
        napi_value value;
        napi_open_handle_scope(node, &handles);
        napi_create_object(node, &value);
        napi_open_callback_scope(node, value, call->context, &scope);
        napi_create_string_utf8(node, call->text ? call->text : "", NAPI_AUTO_LENGTH, &value);
        if (call->failed)
            napi_create_error(node, NULL, value, &value);
        (call->failed ? napi_reject_deferred : napi_resolve_deferred)(node, call->deferred, value);
        napi_close_callback_scope(node, scope);
        napi_async_destroy(node, call->context);
        napi_close_handle_scope(node, handles);
    }
    free(call->text);
    free(call);
}

/* Takes the result, or else the exception that is set. */
static void finish(pending_call* call, PyObject* result) {
    if ((call->failed = result == NULL)) {
        PyObject *kind, *error, *traceback;
        PyErr_Fetch(&kind, &error, &traceback);
        PyErr_NormalizeException(&kind, &error, &traceback);
        result = PyObject_Repr(error);
        Py_XDECREF(kind);
        Py_XDECREF(error);
        Py_XDECREF(traceback);
    }
    const char* text = result == NULL ? NULL : PyUnicode_AsUTF8(result);
    call->text = text == NULL ? NULL : strdup(text);
    Py_XDECREF(result);
    int status = pylibuv_post(python, settle_promise, call);
    if (status < 0)
        settle_promise(python, call, status);
}

static void on_task_over(pylibuv_loop* loop, void* data, int status) {
    PyObject* task = ((pending_call*)data)->task;
    (void)loop, (void)status; /* `result` raises if the task did not return */
    finish(data, PyObject_CallMethod(task, "result", NULL));
    Py_DECREF(task);
}

static char* text_of(napi_env env, napi_value value) {
    size_t size;
    if (napi_get_value_string_utf8(env, value, NULL, 0, &size) != napi_ok)
        return NULL;
    char* text = malloc(size + 1);
    if (text != NULL)
        napi_get_value_string_utf8(env, value, text, size + 1, NULL);
    return text;
}

static napi_value call_python(napi_env env, napi_callback_info info) {
    size_t count = 3;
    napi_value given[3], promise = NULL;
    pylibuv_scope scope;
    napi_get_cb_info(env, info, &count, given, NULL, NULL);
    char *module = text_of(env, given[0]), *name = text_of(env, given[1]);
    char* json = text_of(env, given[2]);
    pending_call* call = calloc(1, sizeof(*call));
    if (module && name && json && call && pylibuv_enter_scope(python, &scope) == 0) {
        napi_create_promise(env, &call->deferred, &promise);
        napi_async_init(env, NULL, given[1], &call->context);
        pylibuv_ref(python); /* Node stays until the promise is settled */
        call->task = PyObject_CallMethod(bridge, "start", "sss", module, name, json);
        if (call->task == NULL || pylibuv_on_cancel(python, call->task, on_task_over, call) < 0)
            finish(call, NULL);
        pylibuv_leave_scope(python, &scope);
    } else {
        free(call);
        napi_throw_type_error(env, NULL, "call() takes three strings");
    }
    free(module), free(name), free(json);
    return promise;
}

static void leave_node(void* unused) {
    (void)unused;
    pylibuv_detach(python);
}

NAPI_MODULE_INIT() {
    uv_loop_t* loop;
    napi_value function;
    napi_get_uv_event_loop(node = env, &loop);
    if (Py_IsInitialized() || pylibuv_initialize_python() != 0) {
        napi_throw_error(env, NULL, "cannot start Python, which only one thread may load");
        return NULL;
    }
    bridge = PyImport_AddModule("__main__");
    python = pylibuv_attach(loop, NULL);
    int failed = python == NULL || PyObject_SetAttrString(bridge, "loop", python->object) < 0
                 || PyRun_SimpleString(BRIDGE) < 0;
    if (PyErr_Occurred())
        PyErr_Print();
    PyEval_SaveThread(); /* Node's loop waits without the GIL */
    if (failed) {
        napi_throw_error(env, NULL, "cannot attach Python to Node's loop");
        return NULL;
    }
    napi_add_env_cleanup_hook(env, leave_node, NULL);
    napi_create_function(env, "call", NAPI_AUTO_LENGTH, call_python, NULL, &function);
    napi_set_named_property(env, exports, "call", function);
    return exports;
}
