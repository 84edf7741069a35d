/* Runs a pylibuv loop inside a GLib main loop, and so inside GTK or GStreamer. */
#ifndef PYLIBUV_GLIB_H
#define PYLIBUV_GLIB_H

#include "pylibuv.h"

#include <glib.h>

/* Private to this header. */
typedef struct pylibuv_glib_source {
    GSource base;
    pylibuv_loop* loop;
} pylibuv_glib_source;

static inline gboolean pylibuv_glib_prepare(GSource* source, gint* timeout) {
    *timeout = -1;
    return ((pylibuv_glib_source*)source)->loop->raw == NULL;
}

static inline gboolean pylibuv_glib_dispatch(GSource* source, GSourceFunc unused, gpointer data) {
    pylibuv_loop* loop = ((pylibuv_glib_source*)source)->loop;
    int timeout = -1;
    (void)unused;
    (void)data;
    if (loop->raw == NULL)
        return G_SOURCE_REMOVE;
    PyGILState_STATE gil = PyGILState_Ensure();
    int failed = pylibuv_step(loop) < 0 || pylibuv_backend_timeout(loop, &timeout) < 0;
    if (failed)
        PyErr_WriteUnraisable(loop->object);
    PyGILState_Release(gil);
    g_source_set_ready_time(source,
                            timeout < 0 ? -1 : g_get_monotonic_time() + (gint64)timeout * 1000);
    return failed ? G_SOURCE_REMOVE : G_SOURCE_CONTINUE;
}

static inline void pylibuv_glib_finalize(GSource* source) {
    pylibuv_release(((pylibuv_glib_source*)source)->loop);
}

/* Returns a source that steps `loop`, for g_source_attach. It removes itself once the loop is
 * closed. Release the GIL around g_main_loop_run, and destroy the source before Py_Finalize.
 * Owner: the caller unrefs the source, which has its own reference to `loop`.
 * Thread: the loop's, which must be the one that runs the source's context. */
static inline GSource* pylibuv_glib_source_new(pylibuv_loop* loop) {
    static GSourceFuncs functions = {
        pylibuv_glib_prepare, NULL, pylibuv_glib_dispatch, pylibuv_glib_finalize, NULL, NULL,
    };
    int fd = pylibuv_backend_fd(loop);
    if (fd < 0 || pylibuv_retain(loop) < 0)
        return NULL;
    GSource* source = g_source_new(&functions, sizeof(pylibuv_glib_source));
    ((pylibuv_glib_source*)source)->loop = loop;
    g_source_set_name(source, "pylibuv");
    g_source_add_unix_fd(source, fd, G_IO_IN);
    g_source_set_ready_time(source, 0);
    return source;
}

#endif
