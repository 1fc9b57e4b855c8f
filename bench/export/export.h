/* Documents in other tools' formats. Each takes the document of a benchmark, a sweep, a suite, the
 * history, a comparison or a precision table, under the arena's guard. The caller checks the
 * stream. */
#pragma once

#include <stdio.h>

#include "bench/document.h"

typedef tl_status tl_export_fn(tl_arena *arena, json_t *document, FILE *out, tl_diag *diag);

tl_export_fn tl_export_csv, tl_export_markdown, tl_export_gbench, tl_export_bencher;

/* One cell of text, quoted if need be, that no spreadsheet takes for a formula. */
void tl_csv_text(tl_arena *arena, const char *text, FILE *out);
