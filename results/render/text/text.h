/* Results as text for people. The caller checks the stream, and guards the arena. */
#pragma once

#include "results/document.h"
#include "results/outputs.h"

void tl_print_result(FILE *out, const tl_result *result);
void tl_print_comparison(tl_arena *arena, FILE *out, const tl_comparison *comparison);
void tl_print_precision(FILE *out, const tl_precision_table *precision);
void tl_print_passes(FILE *out, const tl_pass_inventory *inventory);
void tl_print_devices(FILE *out, const tl_device_inventory *inventory);
void tl_print_suites(FILE *out, const tl_suite_inventory *inventory);

/* Of a long plan only the costliest steps, unless `every_step`. */
void tl_print_explanation(FILE *out, const tl_explanation *explanation, bool every_step);

/* A large tensor is shown in part, unless `every_cell`. It stops early once the stream has failed.
 */
void tl_print_outputs(FILE *out, const tl_runner *runner, bool every_cell);

/* A row for each result, then whichever of growth, drift, failures and ranking it has. */
void tl_print_batch(tl_arena *arena, FILE *out, const tl_batch_result *batch);

void tl_print_gate(tl_arena *arena, FILE *out, const tl_gate_verdict *gate);

/* Saved results, oldest first, and the trend of each benchmark that has several. */
void tl_print_history(tl_arena *arena, FILE *out, tl_results results);
