/* What the fuzz targets share. Bad input may be refused, but anything else that fails aborts. */
#pragma once

#include <stdint.h>

#include "frontend/frontend.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts unless the status is TL_OK. */
void insist(tl_status status, const tl_diag *diag, const char *what);

/* Aborts unless the message is fit to show. */
void check_refusal(const tl_diag *diag);

/* Compiles the source; then validates it, loads its inputs if they are small, compiles its printed
 * form, and runs the pipeline unless that is NULL. */
void exercise(const tl_source *source, const char *pipeline);

/* Into the current folder. */
void write_input(const char *path, const uint8_t *data, size_t size);

/* Exercises a program whose input `t` is that file. */
void exercise_file(const char *program, const char *path, tl_table_format format);
