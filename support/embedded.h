/* Files of the source tree that are built into the library, by cmake/embed.cmake. */
#pragma once

#include <string.h>

typedef struct {
    const char *path; /* from the project's root */
    const char *text;
} tl_embedded_file;

/* Sorted by path, and ended by a NULL one. */
extern const tl_embedded_file tl_embedded_files[];

/* NULL if there is no such file. */
static inline const char *tl_embedded_text(const char *path)
{
    const tl_embedded_file *file = tl_embedded_files;
    while (file->path && strcmp(file->path, path) != 0)
        file++;
    return file->text;
}
