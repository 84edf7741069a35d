/* Filling a function table, from a shared library or from a host's own table. */
#ifndef PYLIBUV_LIBRARY_H
#define PYLIBUV_LIBRARY_H

#include <string.h>

#include "pylibuv_table.h"
#include "sys_libraries.h"

#define SLOT_NAME(name) #name,
#define COUNT_SLOT(name) +1
static const char* const slot_names[] = {PYLIBUV_UV_FUNCTIONS(SLOT_NAME, SLOT_NAME)};
enum { REQUIRED_SLOTS = 0 PYLIBUV_UV_1_44(COUNT_SLOT) };

static char* slot_of(pylibuv_uv_table* table, size_t index) {
    return (char*)table + offsetof(pylibuv_uv_table, uv_version) + index * sizeof(void*);
}

/* Unless `image` is NULL, a function that is found outside it counts as lacking. */
static void fill_table(pylibuv_uv_table* table, void* library, const void* image) {
    table->size = sizeof(*table);
    for (size_t i = 0; i < sizeof(slot_names) / sizeof(*slot_names); i++) {
        void* address = sys_symbol(library, slot_names[i]);
        if (image != NULL && sys_image_of(address) != image)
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

#endif
