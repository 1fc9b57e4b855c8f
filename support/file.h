/* Files that are written whole or not at all. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "support/diag.h"

/* Need not check the stream. */
typedef tl_status tl_write_fn(FILE *out, const void *content, tl_diag *diag);

/* If anything fails, the path keeps what it had. A device or a pipe is written directly. */
tl_status tl_write_file(const char *path, tl_write_fn *write, const void *content, tl_diag *diag);

/* The same in two steps. What is written to `out` goes to the draft, if that is not empty. */
typedef struct {
    FILE *out;
    char path[PATH_MAX], draft[PATH_MAX];
} tl_file;

tl_status tl_file_begin(tl_file *file, const char *path, tl_diag *diag);

/* Closes the file, and keeps it if `status` is TL_OK. Returns that status, or its own failure. */
tl_status tl_file_finish(tl_file *file, tl_status status, tl_diag *diag);

/* Like mkdir -p. */
tl_status tl_make_folders(const char *path, tl_diag *diag);
