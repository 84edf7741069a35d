/* Filling a function table from a shared library. */
#include <dlfcn.h>
#include <string.h>

#include "pylibuv_table.h"

/* Returns the name of a required function that the library lacks, or NULL. */
static const char* fill_table(pylibuv_uv_table* table, void* library) {
#define NAME(name) #name,
#define COUNT(name) +1
    static const char* const names[] = {PYLIBUV_UV_FUNCTIONS(NAME, NAME)};
    const size_t required = 0 PYLIBUV_UV_1_44(COUNT);
#undef NAME
#undef COUNT
    char* slots = (char*)table + offsetof(pylibuv_uv_table, uv_version);

    table->size = sizeof(*table);
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        void* address = dlsym(library, names[i]);
        if (address == NULL && i < required)
            return names[i];
        memcpy(slots + i * sizeof(address), &address, sizeof(address));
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
