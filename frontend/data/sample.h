/* The first rows of a table, from which its layout is worked out. */
#pragma once

#include "frontend/data/table.h"

typedef struct {
    tl_arena *arena; /* the rows are in its scratch */
    const tl_table_request *request;
    tl_table *table;
    tl_table_row *rows;
    int count;
} tl_table_sample;

/* Finds the delimiter, and takes the rows. A lenient sample allows comments, and spaces between
 * cells. */
tl_status tl_sample_take(tl_table_sample *sample, bool is_lenient, tl_diag *diag);

/* The rows at the top that have one cell of text, and so may be a title. */
int tl_sample_count_captions(const tl_table_sample *sample);

/* Passes over the first rows. */
void tl_sample_drop_title(tl_table_sample *sample, int rows);

/* Whether the rows from `first` on start with numbers that count up from `start`. */
bool tl_sample_counts_rows(const tl_table_sample *sample, int first, int64_t start);

/* Each finds where the rows start and what their columns are, in a sample that has any. */
tl_status tl_find_facts(tl_table_sample *sample, tl_diag *diag);
tl_status tl_find_grid(tl_table_sample *sample, tl_diag *diag);

/* The first sets table->picked, and drops any title above the headings that it names. The second
 * sets table->has_row_numbers. */
tl_status tl_pick_columns(tl_table_sample *sample, const char *list, tl_diag *diag);
void tl_find_row_numbers(tl_table_sample *sample);
