/* The members of a zip archive, as NumPy writes one. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "support/diag.h"

typedef struct {
    unsigned char *bytes; /* NULL if there is no such member; the caller frees them, even so */
    size_t size;
} tl_zip_member;

/* Leaves the file at its start. */
bool tl_is_zip(FILE *file);

tl_status tl_zip_read(FILE *file, const char *path, const char *name, tl_zip_member *member,
                      tl_diag *diag);
