/* The functions that a loaded ELF image takes from others. */
#ifndef PYLIBUV_IMPORTS_H
#define PYLIBUV_IMPORTS_H

#include <link.h>
#include <stdint.h>

/* `slot` is where the image keeps the function's address. */
typedef void (*import_visitor)(const char* name, void** slot, void* argument);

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

static void visit_relocations(
    const struct dl_phdr_info* info, int tag, int size_tag, import_visitor visit, void* argument
) {
    const ElfW(Sym)* symbols = dynamic_table(info, DT_SYMTAB);
    const char* names = dynamic_table(info, DT_STRTAB);
    const ElfW(Rela)* relocations = dynamic_table(info, tag);
    size_t count = dynamic_value(info, size_tag) / sizeof(*relocations);
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym)* symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        void** slot = (void**)(info->dlpi_addr + relocations[i].r_offset);
        if (symbol->st_shndx == SHN_UNDEF)
            visit(names + symbol->st_name, slot, argument);
    }
}

/* Finds none on a 32-bit system. */
static void for_each_import(const struct dl_phdr_info* info, import_visitor visit, void* argument) {
    if (sizeof(void*) != 8)
        return;
    visit_relocations(info, DT_RELA, DT_RELASZ, visit, argument);
    if (dynamic_value(info, DT_PLTREL) == DT_RELA)
        visit_relocations(info, DT_JMPREL, DT_PLTRELSZ, visit, argument);
}

#endif
