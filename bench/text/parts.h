/* What the documents' texts share. */
#pragma once

#include "bench/json.h"
#include "bench/table.h"
#include "support/units.h"

/* Each of these shows an unknown number as a dash. */
tl_shown tl_show_ms(double milliseconds);
tl_shown tl_show_rate(double rate); /* three digits, no unit */
tl_shown tl_show_percent(double fraction);

/* The id, type and pipeline on a line, and the equations under it. */
void tl_print_heading(FILE *out, const json_t *document);

/* A line for each entry of `skipped`. */
void tl_print_skipped(FILE *out, const json_t *document);

/* Adds an array of strings or whole numbers to the cell, with that between them. */
void tl_table_list(tl_table *table, const json_t *array, const char *separator);

/* Adds a cell with a bar, full at 1. */
void tl_table_bar(tl_table *table, double fraction);
