# What differs in the pool's jobs, and in watching files, on Windows.
import os

from libc.stdlib cimport calloc

from pylibuv.uv._libuv cimport pylibuv_uv_table, uv_fs_event_t, uv_handle_t, uv_stat_t, uv_uid_t

# From core/handle.pyx: replace_raw_handle
# From handles/fs_watch.pyx: FSEvent
# From pool/fs.pyx: copy_by_libuv


cdef extern from "<uv.h>":
    enum:
        UV_FS_SYMLINK_DIR


cdef int remember_pool(const pylibuv_uv_table* api, bint surely_started) noexcept nogil:
    return 0


cdef uv_uid_t owner_id(value, str name) except? 0:
    """libuv would report success, and do nothing."""
    raise NotImplementedError("on Windows a file has no numeric owner or group")


cdef int symlink_flags(path, new_path) except -1:
    """A link to a folder is of another kind. As `os.symlink`, go by what is there now."""
    target = os.path.join(os.path.dirname(os.fsdecode(new_path)), os.fsdecode(path))
    return UV_FS_SYMLINK_DIR if os.path.isdir(target) else 0


cdef tuple last_stat_fields(const uv_stat_t* raw):
    return ()


cdef object start_copy(Loop loop, path, new_path, callback, int flags):
    return copy_by_libuv(loop, path, new_path, callback, flags)


cdef int end_watch(FSEvent watcher) except -1:
    """A libuv handle that is only stopped still has a read under way. A restart would use the
    same memory for a second one, so we close the handle and take a new one."""
    if watcher.path is None:
        return 0
    cdef uv_fs_event_t* raw = <uv_fs_event_t*>calloc(1, sizeof(uv_fs_event_t))
    if raw == NULL:
        raise MemoryError
    watcher.loop.api.uv_fs_event_init(watcher.loop.raw, raw)
    return replace_raw_handle(watcher, <uv_handle_t*>raw)
