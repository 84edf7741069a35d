/* Filling a function table, from a shared library or from a host's own table. */
#ifndef PYLIBUV_LIBRARY_H
#define PYLIBUV_LIBRARY_H

#include <dlfcn.h>
#include <string.h>

#include "pylibuv_table.h"

#define SLOT_NAME(name) #name,
#define COUNT_SLOT(name) +1
static const char* const slot_names[] = {PYLIBUV_UV_FUNCTIONS(SLOT_NAME, SLOT_NAME)};
enum { REQUIRED_SLOTS = 0 PYLIBUV_UV_1_44(COUNT_SLOT) };

static char* slot_of(pylibuv_uv_table* table, size_t index) {
    return (char*)table + offsetof(pylibuv_uv_table, uv_version) + index * sizeof(void*);
}

/* Where the program or shared library that holds `address` is mapped, or NULL. */
static const void* image_of(const void* address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fbase : NULL;
}

/* The file name of that image, or NULL. */
static const char* file_of(const void* address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fname : NULL;
}

/* Unless `image` is NULL, a function that dlsym finds outside it counts as lacking. */
static void fill_table(pylibuv_uv_table* table, void* library, const void* image) {
    table->size = sizeof(*table);
    for (size_t i = 0; i < sizeof(slot_names) / sizeof(*slot_names); i++) {
        void* address = dlsym(library, slot_names[i]);
        if (image != NULL && image_of(address) != image)
            address = NULL;
        memcpy(slot_of(table, i), &address, sizeof(address));
    }
}

/* `table` is zeroed; `source` may come from an older or a newer header. */
static void copy_table(pylibuv_uv_table* table, const pylibuv_uv_table* source) {
    memcpy(table, source, source->size < sizeof(*table) ? source->size : sizeof(*table));
    table->size = sizeof(*table);
}

/* The name of a required function that the table lacks, or NULL. */
static const char* missing_function(pylibuv_uv_table* table) {
    for (size_t i = 0; i < REQUIRED_SLOTS; i++) {
        void* address;
        memcpy(&address, slot_of(table, i), sizeof(address));
        if (address == NULL)
            return slot_names[i];
    }
    return NULL;
}

/* A libuv in the global scope would take over the inner calls of one that is opened later. */
static int isolation_flag(void) {
#ifdef RTLD_DEEPBIND
    if (dlsym(RTLD_DEFAULT, "uv_run") != NULL)
        return RTLD_DEEPBIND;
#endif
    return 0;
}

/* AddressSanitizer ends the process when it meets that flag. */
static int isolation_is_fatal(void) { return dlsym(RTLD_DEFAULT, "__asan_init") != NULL; }

#endif
