/* The documents of sweeps, suites, the gate and the history, as text for people. The caller checks
 * the stream. */
#pragma once

#include <stdio.h>

#include "bench/document.h"

/* A row for each result, then whichever of growth, drift, failures and ranking it has. */
void tl_print_batch(FILE *out, const json_t *document);

void tl_print_gate(FILE *out, const json_t *gate);

/* Saved results, oldest first, and the trend of each benchmark that has several. */
void tl_print_history(FILE *out, const json_t *results);
