/* A C TCP server on its own libuv loop. It reads one line per connection, and an `async def` in
 * answers.py makes the reply.
 *
 *     PYTHONPATH=host host/server [PORT]
 *
 * After SIGINT or SIGTERM it finishes the connections that it has, and exits.
 */
#include <pylibuv.h>

#include <signal.h>

typedef struct connection {
    uv_tcp_t tcp;
    uv_write_t write;
    char* reply;
    size_t length;
    char request[1024];
} connection;

static pylibuv_loop* python;
static PyObject* answers;
static uv_tcp_t listener;
static uv_signal_t interrupt, terminate;

static void check(int status, const char* what) {
    if (status < 0) {
        fprintf(stderr, "%s: %s\n", what, uv_strerror(status));
        exit(1);
    }
}

static void on_closed(uv_handle_t* handle) {
    connection* client = handle->data;
    free(client->reply);
    free(client);
}

static void hang_up(connection* client) { uv_close((uv_handle_t*)&client->tcp, on_closed); }

static void on_written(uv_write_t* write, int status) {
    (void)status;
    hang_up(write->handle->data);
}

/* reply(data), which Python calls once for each request. */
static PyObject* reply(PyObject* capsule, PyObject* data) {
    char* bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(data, &bytes, &size) < 0)
        return NULL;
    if (!PyCapsule_IsValid(capsule, "connection"))
        return PyErr_Format(PyExc_RuntimeError, "the request was already answered");
    connection* client = PyCapsule_GetPointer(capsule, "connection");
    if ((client->reply = malloc(size + 1)) == NULL)
        return PyErr_NoMemory();
    PyCapsule_SetName(capsule, "answered");
    uv_buf_t buffer = uv_buf_init(memcpy(client->reply, bytes, size), size);
    if (uv_write(&client->write, (uv_stream_t*)&client->tcp, &buffer, 1, on_written) < 0)
        hang_up(client);
    Py_RETURN_NONE;
}

static void ask_python(connection* client) {
    static PyMethodDef definition = {"reply", reply, METH_O, NULL};
    pylibuv_scope scope;
    if (pylibuv_enter_scope(python, &scope) < 0) {
        hang_up(client);
        return;
    }
    PyObject* capsule = PyCapsule_New(client, "connection", NULL);
    PyObject* function = capsule == NULL ? NULL : PyCFunction_New(&definition, capsule);
    PyObject* result = function == NULL
        ? NULL
        : PyObject_CallMethod(answers, "handle", "NO",
                              PyBytes_FromStringAndSize(client->request, client->length), function);
    if (result == NULL && (capsule == NULL || PyCapsule_IsValid(capsule, "connection"))) {
        if (capsule != NULL)
            PyCapsule_SetName(capsule, "answered");
        hang_up(client);
    }
    Py_XDECREF(result);
    Py_XDECREF(function);
    Py_XDECREF(capsule);
    /* Hands an exception to the loop's handler, runs the ticks, and releases the GIL. */
    pylibuv_leave_scope(python, &scope);
}

static void on_alloc(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
    connection* client = handle->data;
    (void)suggested;
    *buffer = uv_buf_init(client->request + client->length,
                          sizeof(client->request) - client->length);
}

static void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
    connection* client = stream->data;
    if (count < 0) { /* the end, or a line too long for the buffer */
        hang_up(client);
        return;
    }
    client->length += count;
    if (memchr(buffer->base, '\n', count) != NULL) {
        uv_read_stop(stream);
        ask_python(client);
    }
}

static void on_connection(uv_stream_t* server, int status) {
    check(status, "accept");
    connection* client = calloc(1, sizeof(*client));
    check(client == NULL ? UV_ENOMEM : uv_tcp_init(server->loop, &client->tcp), "accept");
    client->tcp.data = client;
    uv_stream_t* stream = (uv_stream_t*)&client->tcp;
    if (uv_accept(server, stream) < 0 || uv_read_start(stream, on_alloc, on_read) < 0)
        hang_up(client);
}

static void on_signal(uv_signal_t* handle, int number) {
    (void)handle;
    (void)number;
    uv_close((uv_handle_t*)&listener, NULL);
    uv_close((uv_handle_t*)&interrupt, NULL);
    uv_close((uv_handle_t*)&terminate, NULL);
}

static void start_serving(uv_loop_t* loop, int port) {
    struct sockaddr_in address;
    int size = sizeof(address);
    signal(SIGPIPE, SIG_IGN);
    uv_signal_init(loop, &interrupt);
    uv_signal_init(loop, &terminate);
    uv_signal_start(&interrupt, on_signal, SIGINT);
    uv_signal_start(&terminate, on_signal, SIGTERM);
    uv_ip4_addr("127.0.0.1", port, &address);
    uv_tcp_init(loop, &listener);
    check(uv_tcp_bind(&listener, (struct sockaddr*)&address, 0), "bind");
    check(uv_listen((uv_stream_t*)&listener, 128, on_connection), "listen");
    uv_tcp_getsockname(&listener, (struct sockaddr*)&address, &size);
    printf("libuv %s is listening on port %d\n", uv_version_string(), ntohs(address.sin_port));
    fflush(stdout);
}

static int start_python(uv_loop_t* loop) {
    if (pylibuv_initialize_python() != 0)
        exit(1);
#ifdef STATIC_LIBUV
    static const pylibuv_uv_table table = PYLIBUV_UV_TABLE_INIT;
    python = pylibuv_attach(loop, &table);
#else
    python = pylibuv_attach(loop, NULL);
#endif
    if (python == NULL || (answers = PyImport_ImportModule("answers")) == NULL)
        return -1;
    PyObject* result = PyObject_CallMethod(answers, "start", "O", python->object);
    Py_XDECREF(result);
    return result == NULL ? -1 : 0;
}

int main(int argc, char** argv) {
    uv_loop_t loop;
    check(uv_loop_init(&loop), "uv_loop_init");
    if (start_python(&loop) < 0) {
        PyErr_Print();
        return 1;
    }
    start_serving(&loop, argc > 1 ? atoi(argv[1]) : 0);

    Py_BEGIN_ALLOW_THREADS
    uv_run(&loop, UV_RUN_DEFAULT);
    pylibuv_detach(python);
    uv_run(&loop, UV_RUN_DEFAULT); /* finishes closing Python's handles */
    pylibuv_release(python);
    Py_END_ALLOW_THREADS

    Py_DECREF(answers);
    check(uv_loop_close(&loop), "uv_loop_close");
    return Py_FinalizeEx() < 0;
}
