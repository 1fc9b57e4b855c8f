/* What the texts share. */
#pragma once

#include <inttypes.h>

#include "results/figure.h"
#include "results/render/show.h"
#include "results/render/text/table.h"

/* The id, type and pipeline on a line, and the equations under it. `plan` may be NULL. */
void tl_print_heading(FILE *out, const tl_heading *heading, const tl_plan_summary *plan,
                      bool partial);

/* Its two parts. More equations than that are only counted. */
void tl_print_title(FILE *out, const tl_heading *heading, const tl_plan_summary *plan,
                    bool partial);
void tl_print_equations(FILE *out, const tl_heading *heading, int max_lines);

void tl_print_skipped(FILE *out, tl_skips skipped);

/* "NAME not verified: why", if the check gives a reason. */
void tl_print_unverified(FILE *out, const char *name, const tl_check_result *check);

/* A line each, at that indent, if the machine was busy or the counters were read. */
void tl_print_load(FILE *out, int indent, const tl_machine_load *load);
void tl_print_counters(FILE *out, int indent, const tl_counters *counters);

/* ", 2 threads", if they are known. */
void tl_print_rounds(FILE *out, int indent, tl_fixpoints fixpoints);
void tl_print_threads(FILE *out, int64_t threads);

/* A copy of someone else's text, with spaces for its control characters. */
const char *tl_plain(tl_arena *arena, const char *text);

/* Adds a cell with a bar, full at 1. */
void tl_table_bar(tl_text_table *table, double fraction);

/* Adds the last of the values as a row of bars. */
void tl_table_sparkline(tl_text_table *table, const double *values, int count);

/* Adds three cells: the median, half its interval, and the rate of arithmetic. */
void tl_table_times(tl_text_table *table, const tl_figure *figure);
