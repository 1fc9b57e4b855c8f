/* The rows of a delimited text file, and what a cell can say. */
#pragma once

#include "frontend/bounds.h"
#include "frontend/data/data.h"

/* Cells have no blanks around them, and empty cells at the end do not count. */
typedef struct {
    const char *cells[TL_MAX_RANK + 2];
    int count;
    bool is_split; /* has a delimiter, if only before empty cells */
    bool follows_gap;
    int64_t line;
} tl_table_row;

typedef struct {
    const char *path;
    char delimiter;
    int64_t first_line; /* rows above it are passed over */
    int64_t max_rows;   /* 0 for all */
} tl_row_range;

/* The row lasts until the call returns. */
typedef tl_status tl_row_fn(const tl_table_row *row, void *context, tl_diag *diag);

/* Calls `visit`, under a guard of the arena, for each row that is not blank. */
tl_status tl_read_rows(tl_arena *arena, tl_row_range range, tl_row_fn *visit, void *context,
                       tl_diag *diag);

/* Fails with a message that starts with the file and the line. */
tl_status tl_fail_row(tl_diag *diag, const char *path, int64_t line, const char *advice,
                      const char *format, ...) TL_PRINTF(5, 6);

/* A whole number that is not negative. */
bool tl_cell_position(const char *cell, int64_t *position);

/* A number with that decimal mark and perhaps grouped thousands, or a truth value. */
bool tl_cell_value(const char *cell, char decimal, double *value);
bool tl_cell_is_value(const char *cell);
