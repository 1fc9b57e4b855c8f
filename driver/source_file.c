#include "driver/source_file.h"

#include <errno.h>
#include <string.h>

#include "frontend/bounds.h"
#include "support/integer.h"
#include "support/units.h"

enum { FIRST_READ = 1 << 14 };

typedef struct {
    tl_arena *arena;
    FILE *file;
    const char *name;
    tl_source *source;
} reading;

static tl_status cannot_read(const char *name, tl_diag *diag)
{
    return tl_fail(diag, TL_ERR_INPUT, "cannot read '%s': %s", name, strerror(errno));
}

/* A pipe has no size to ask for, and may have no end. */
static tl_status read_text(void *context, tl_diag *diag)
{
    const reading *r = context;
    char *text = NULL;
    size_t length = 0;
    do {
        size_t capacity =
            (size_t)tl_clamp(4 * (int64_t)length, FIRST_READ, TL_MAX_SOURCE_BYTES + 1);
        char *grown = TL_NEW(r->arena, char, capacity + 1);
        text = text ? memcpy(grown, text, length) : grown;
        length += fread(text + length, 1, capacity - length, r->file);
        if (ferror(r->file))
            return cannot_read(r->name, diag);
        if (length > TL_MAX_SOURCE_BYTES)
            return tl_fail(diag, TL_ERR_INPUT, "'%s' is longer than the limit of %s for a program",
                           r->name, tl_show_bytes(TL_MAX_SOURCE_BYTES).text);
    } while (!feof(r->file));
    r->source->text = text;
    r->source->length = length;
    return TL_OK;
}

tl_status tl_source_read(tl_arena *arena, tl_source *source, tl_diag *diag)
{
    if (!source->path)
        return read_text(&(reading){arena, stdin, "-", source}, diag);
    FILE *file = fopen(source->path, "rbe");
    if (!file)
        return cannot_read(source->path, diag);
    tl_status status =
        tl_arena_guard(arena, read_text, &(reading){arena, file, source->path, source}, diag);
    fclose(file);
    return status;
}
