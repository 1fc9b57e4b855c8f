#include "support/build_id.h"

#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "support/integer.h"

static void search_notes(const char *at, const char *end, int64_t alignment, tl_build_id *id)
{
    while (at < end) {
        ElfW(Nhdr) note;
        memcpy(&note, at, sizeof note);
        const char *content = at + tl_round_up((int64_t)sizeof note + note.n_namesz, alignment);
        bool is_id = note.n_type == NT_GNU_BUILD_ID && strcmp(at + sizeof note, "GNU") == 0;
        for (size_t i = 0; is_id && i < note.n_descsz && i < sizeof id->text / 2; i++)
            snprintf(id->text + 2 * i, 3, "%02x", (unsigned char)content[i]);
        at = content + tl_round_up(note.n_descsz, alignment);
    }
}

static bool holds_this_code(const struct dl_phdr_info *object)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            (uintptr_t)holds_this_code - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    return false;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *id)
{
    (void)size;
    if (!holds_this_code(object))
        return 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
        const char *start = (const char *)(object->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_NOTE)
            search_notes(start, start + part->p_memsz, tl_max(4, (int64_t)part->p_align), id);
    }
    return 1;
}

tl_build_id tl_build_id_read(void)
{
    tl_build_id id = {0};
    dl_iterate_phdr(search_object, &id);
    return id;
}
