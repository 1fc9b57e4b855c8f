/* Documents in other tools' formats. Each takes a document of measurements, under the arena's
 * guard. The caller checks the stream. */
#pragma once

#include "results/document.h"
#include "results/outputs.h"

typedef tl_status tl_export_fn(tl_arena *arena, const tl_document *document, FILE *out,
                               tl_diag *diag);

tl_export_fn tl_export_csv, tl_export_markdown, tl_export_gbench, tl_export_bencher;

/* The cells of one output that differ from its background, as a table of facts. It stops early once
 * the stream has failed. */
void tl_export_output_csv(FILE *out, const tl_output *output);
