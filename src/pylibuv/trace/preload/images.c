/* Looking through the programs and libraries that are loaded. */
#include <link.h>

#include "preload.h"

typedef struct {
    const void* address;
    image* found;
} image_search;

static int match_image(struct dl_phdr_info* info, size_t size, void* argument) {
    image_search* search = argument;
    image each = {UINTPTR_MAX, 0, info->dlpi_addr, info->dlpi_name};
    (void)size;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr)* segment = &info->dlpi_phdr[i];
        uintptr_t start = each.base + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD) {
            each.start = start < each.start ? start : each.start;
            each.end = end > each.end ? end : each.end;
        }
    }
    if (!image_holds(&each, search->address))
        return 0;
    *search->found = each;
    return 1;
}

/* Not dladdr, which searches all of a library's symbols, and waits while another thread loads. */
bool find_image(const void* address, image* found) {
    image_search search = {address, found};
    return dl_iterate_phdr(match_image, &search) != 0;
}

enum { MOST_IMPORTS = 2048 };

typedef struct {
    const char* names[MOST_IMPORTS];
    size_t count;
} imports;

/* The value of a tag in an image's dynamic section, or 0. */
static uintptr_t dynamic_value(const struct dl_phdr_info* info, int tag) {
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC) {
            const ElfW(Dyn)* entry = (void*)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
            for (; entry->d_tag != DT_NULL; entry++)
                if (entry->d_tag == tag)
                    return entry->d_un.d_val;
        }
    return 0;
}

/* glibc has mostly turned these into addresses, and other loaders leave them as offsets. */
static const void* dynamic_table(const struct dl_phdr_info* info, int tag) {
    uintptr_t value = dynamic_value(info, tag);
    return (void*)(value != 0 && value < info->dlpi_addr ? info->dlpi_addr + value : value);
}

static void add_imports(imports* all, const struct dl_phdr_info* info, int tag, int size_tag) {
    const ElfW(Sym)* symbols = dynamic_table(info, DT_SYMTAB);
    const char* names = dynamic_table(info, DT_STRTAB);
    const ElfW(Rela)* relocations = dynamic_table(info, tag);
    size_t count = dynamic_value(info, size_tag) / sizeof(*relocations);
    for (size_t i = 0; i < count && all->count < MOST_IMPORTS; i++) {
        const ElfW(Sym)* symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (symbol->st_shndx == SHN_UNDEF && strncmp(names + symbol->st_name, "uv_", 3) == 0)
            all->names[all->count++] = names + symbol->st_name;
    }
}

static int collect_imports(struct dl_phdr_info* info, size_t size, void* all) {
    (void)size;
    add_imports(all, info, DT_RELA, DT_RELASZ);
    if (dynamic_value(info, DT_PLTREL) == DT_RELA)
        add_imports(all, info, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

/* Once in a process. The visits come after the search, whose lock forbids them to call dlsym. */
void for_each_libuv_import(void (*visit)(const char* name)) {
    static imports all;
    if (sizeof(void*) == 8)
        dl_iterate_phdr(collect_imports, &all);
    for (size_t i = 0; i < all.count; i++)
        visit(all.names[i]);
}
