/* Results as JSON, and back. Nothing outside this folder knows their keys. */
#pragma once

#include "results/document.h"
#include "results/outputs.h"

enum { TL_SHORT_DIGITS = 15, TL_EXACT_DIGITS = 17 };

/* Numbers get that many digits. The caller checks the stream. */
tl_status tl_document_write_json(FILE *out, const tl_document *document, int digits, tl_diag *diag);

/* A program's heading and values. Written as it goes, since a tree of the values would take many
 * times their memory; it stops early once the stream has failed. Needs the arena's guard. */
tl_status tl_outputs_write_json(tl_arena *arena, FILE *out, const tl_runner *runner, tl_diag *diag);

/* On one line, for the caller to free. NULL if memory ran out. */
char *tl_result_to_text(const tl_result *result);

/* A hash that results with equal JSON share, or 0 if memory ran out. */
uint64_t tl_result_hash(const tl_result *result);

/* The rest need no guard. A text that is not JSON is TL_ERR_INPUT. */
tl_status tl_result_from_text(tl_arena *arena, const char *text, tl_result **result, tl_diag *diag);

/* Reads a file of any command's measurements. */
tl_status tl_document_load(tl_arena *arena, const char *path, tl_document *document, tl_diag *diag);

/* Appends the benchmark results of a file; it is an error if that is no file of them. */
tl_status tl_results_load(tl_arena *arena, const char *path, tl_results *results, tl_diag *diag);
