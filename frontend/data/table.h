/* Tables of facts: a row is a position or a member's name for each axis, then perhaps a value. */
#pragma once

#include "frontend/data/cells.h"
#include "frontend/data/rows.h"

/* A cell's text, and the first line that has it. */
typedef struct {
    const char *text;
    int64_t line;
} tl_sighting;

typedef struct {
    int column;
    tl_sighting first;
} tl_mention;

typedef struct {
    int64_t position_count, name_count;
    int64_t highest, highest_line;
    tl_sighting first_name;
    tl_sighting odd_number; /* such as -1 or 0.5, which is no position */
} tl_column;

typedef enum {
    TL_FIRST_ROW_IS_FACT,
    TL_FIRST_ROW_IS_HEADER,
    TL_FIRST_ROW_IN_DOUBT, /* read as a fact, though nothing in the table shows that it is one */
} tl_first_row;

typedef struct tl_table {
    tl_row_range rows; /* the facts */
    int rank;
    char decimal;
    tl_first_row verdict;
    tl_table_row first_row; /* below any title */
    int64_t title_line;     /* the last line of a title that was passed over, or 0 */
    bool names_positions;   /* whole numbers are listed among the names */

    int64_t row_count, value_count;
    int64_t bare_line; /* the first with no value */
    int64_t last_line;
    tl_column *columns;
    TL_LIST(tl_mention) mentions; /* each name once for each column, in order of appearance */
    tl_map names;
    int64_t repeated_cells; /* that hold a name which another cell holds too */
} tl_table;

/* What the program knows of a cell in the first row. */
typedef enum { TL_CELL_UNKNOWN, TL_CELL_MEMBER, TL_CELL_HEADING } tl_cell_hint;
typedef tl_cell_hint tl_hint_fn(int column, const char *cell, void *context);

/* Finds the delimiter and where the facts start, from the first rows of table->rows.path. */
tl_status tl_table_find_layout(tl_arena *arena, tl_table *table, const tl_table_format *format,
                               tl_hint_fn *hint, void *context, tl_diag *diag);

/* Reads every fact, to check it and to find the names, the highest positions and the decimal mark.
 */
tl_status tl_table_survey(tl_arena *arena, tl_table *table, tl_diag *diag);

/* How many cells hold this name. */
int64_t tl_table_count(const tl_table *table, const char *name);

/* `members` has an entry for each axis; NULL where positions have no names. */
tl_status tl_table_list(const tl_table *table, const tl_node *node,
                        const tl_members *const *members, tl_cell_list *cells, tl_diag *diag);

/* Of the fact with that number. */
int64_t tl_table_line(const tl_table *table, int64_t fact);

#define TL_HEADER_ADVICE "say which with --header yes or --header no"
