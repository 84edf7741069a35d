/* posix/sys_journal.h for Windows. A descriptor is one of the C runtime's. */
#ifndef PYLIBUV_SYS_JOURNAL_H
#define PYLIBUV_SYS_JOURNAL_H

#include <Python.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdint.h>
#include <uv.h>
#include <winioctl.h>

#include "journal_extras.h"
#include "wide_path.h"

/* The runtime would end the process over a closed descriptor, and the program may have closed its
 * standard ones. Windows' own record of those follows the runtime's. */
static inline HANDLE file_handle(int descriptor) {
    if (descriptor == 1) return GetStdHandle(STD_OUTPUT_HANDLE);
    if (descriptor == 2) return GetStdHandle(STD_ERROR_HANDLE);
    return descriptor < 0 ? INVALID_HANDLE_VALUE : (HANDLE)_get_osfhandle(descriptor);
}

static inline void* sys_map(int descriptor, size_t size, int is_new) {
    HANDLE file = file_handle(descriptor);
    DWORD unused, high = (DWORD)((uint64_t)size >> 32);
    /* Or Windows would write out every page before the one that is touched. */
    if (is_new && descriptor >= 0)
        DeviceIoControl(file, FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &unused, NULL);
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, high, (DWORD)size, NULL);
    void* base = mapping == NULL ? NULL : MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size);
    if (mapping != NULL) CloseHandle(mapping);
    if (base == NULL) errno = ENOMEM;
    return base;
}

static inline void sys_unmap(void* base, size_t size) { UnmapViewOfFile(base); }

/* The command has the file open for deletion, which only this call can share. */
static inline int sys_open_shared(const char* path) {
    DWORD access = GENERIC_READ | GENERIC_WRITE;
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    wchar_t* name = wide_path(path);
    HANDLE file = INVALID_HANDLE_VALUE;
    if (name != NULL) file = CreateFileW(name, access, sharing, NULL, OPEN_EXISTING, 0, NULL);
    PyMem_Free(name);
    errno = ENOENT;
    return file == INVALID_HANDLE_VALUE ? -1 : _open_osfhandle((intptr_t)file, _O_NOINHERIT);
}

static inline void sys_close_shared(int descriptor) { _close(descriptor); }

static inline ssize_t sys_read_file(int descriptor, void* into, size_t size) {
    return _read(descriptor, into, (unsigned int)size);
}

/* For a file that was just opened. */
static inline int sys_read_start(int descriptor, void* into, size_t size) {
    return sys_read_file(descriptor, into, size) == (ssize_t)size;
}

static inline int sys_name_file(int descriptor, uint64_t* device, uint64_t* inode) {
    BY_HANDLE_FILE_INFORMATION info;
    HANDLE file = file_handle(descriptor);
    errno = EBADF;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &info)) return 0;
    *device = info.dwVolumeSerialNumber;
    *inode = (uint64_t)info.nFileIndexHigh << 32 | info.nFileIndexLow;
    return 1;
}

#define write_at_once(descriptor, bytes, size) 0

static inline uint64_t sys_file_size(int descriptor) {
    LARGE_INTEGER size;
    return GetFileSizeEx(file_handle(descriptor), &size) ? size.QuadPart : 0;
}

#endif
