/* Files that are written whole or not at all. */
#pragma once

#include <stdio.h>

#include "support/diag.h"

/* Need not check the stream. */
typedef tl_status tl_write_fn(FILE *out, const void *content, tl_diag *diag);

/* If anything fails, the path keeps what it had. A device or a pipe is written directly. */
tl_status tl_write_file(const char *path, tl_write_fn *write, const void *content, tl_diag *diag);

/* Like mkdir -p. */
tl_status tl_make_folders(const char *path, tl_diag *diag);
