#include "bench/source_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

tl_status tl_source_read(tl_arena *arena, tl_source *source, tl_diag *diag)
{
    struct stat about;
    if (stat(source->path, &about) != 0)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read '%s': %s", source->path, strerror(errno));
    char *text = TL_NEW(arena, char, about.st_size + 1);
    FILE *file = fopen(source->path, "rbe");
    if (!file)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read '%s': %s", source->path, strerror(errno));
    source->length = fread(text, 1, (size_t)about.st_size, file);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read '%s': %s", source->path, strerror(cause));
    source->text = text;
    return TL_OK;
}
