/* Tables of facts: a row is a position or a member's name for each axis, then perhaps a value. */
#pragma once

#include "frontend/bounds.h"
#include "frontend/data/cells.h"
#include "frontend/data/name_counts.h"
#include "frontend/data/numerals.h"
#include "frontend/data/rows.h"

/* What the program knows of a cell in the first row. */
typedef enum { TL_CELL_UNKNOWN, TL_CELL_MEMBER, TL_CELL_HEADING } tl_cell_hint;
typedef tl_cell_hint tl_hint_fn(int axis, const char *cell, void *context);

/* All that is known of a table before it is read. */
typedef struct {
    const char *path, *input;
    int rank;
    const int64_t *sizes;    /* of the axes; negative where there is none yet */
    const bool *is_declared; /* whether each axis lists its members */
    bool is_in_rules;
    const tl_table_format *format;
    tl_hint_fn *hint;
    void *context;
} tl_table_request;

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
    bool has_padding;      /* a position such as 007 */
    bool has_number_names; /* a whole number that only a name can be, such as one of 19 digits */
    tl_sighting first_name;
    tl_sighting odd_number; /* such as -1 or 0.5, which is no position */
    tl_sighting missing;    /* such as NA */
} tl_column;

typedef enum {
    TL_FIRST_ROW_IS_FACT,
    TL_FIRST_ROW_IS_HEADER,
    TL_FIRST_ROW_IN_DOUBT, /* read as a fact, though nothing in the table shows that it is one */
} tl_first_row;

/* A dense table has a value in each cell, and perhaps labels for its rows and columns. */
typedef struct {
    int width; /* in values; 0 if the table is one of facts */
    bool has_label_column, uses_row_labels;
    bool has_own_headings; /* as facts would: not labels of its columns, nor R's V1, V2, ... */
    bool may_have_header;  /* its first row of values is 0, 1, 2, ... */
    const char **column_labels;
} tl_table_grid;

typedef struct tl_table {
    tl_row_range rows; /* below any header */
    const char *input;
    int rank;
    char decimal;
    tl_first_row verdict;
    bool is_header_certain;
    tl_table_row first_row; /* below any title, and with only the columns that are read */
    int64_t title_line;     /* the last line of a title that was passed over, or 0 */
    bool has_row_numbers;   /* in its first column, which is passed over */
    tl_int_list picked;     /* by --columns, from 0 */
    tl_table_grid grid;
    bool may_be_grid;     /* though it is read as facts */
    bool takes_negatives; /* as names, as the facts of a program do */
    bool names_positions; /* whole numbers are listed among the names */

    int64_t row_count, value_count; /* of facts */
    int64_t bare_line;              /* the first with no value */
    int64_t last_line;
    bool has_comments;
    tl_column *columns;
    TL_LIST(tl_mention) mentions; /* each name once for each column, in order of appearance */
    tl_name_counts names;         /* marked, for each column, with their mention there */
    int64_t repeated_cells;       /* that hold a name which another cell holds too */
    tl_cell_list cells;           /* with mentions for names, until tl_table_list takes them */
} tl_table;

/* The last choice for that input, else the last for every table, else NULL. */
const char *tl_table_choice_for(const tl_table_choices *choices, const char *input);

bool tl_table_says(const tl_table_choices *choices, const char *input, const char *text);

/* Works out how the table is written, and surveys it. Free table->cells even if this fails. */
tl_status tl_table_read(tl_arena *arena, const tl_table_request *request, tl_table *table,
                        tl_diag *diag);

/* Reads every fact, to check it and to find the names, the highest positions and the decimal mark.
 */
tl_status tl_table_survey(tl_arena *arena, tl_table *table, tl_diag *diag);

/* Shows `visit` each fact as a row, whatever the table's layout. */
tl_status tl_table_visit(tl_arena *arena, const tl_table *table, tl_row_fn *visit, void *context,
                         tl_diag *diag);

/* The cells of a row that are read. Picked ones are put in `room`, which takes them all. */
tl_table_row tl_table_pick(const tl_table *table, const tl_table_row *row, const char **room);

/* The number, from 1, that the file's reader would give to the column of that axis. */
int tl_table_column_number(const tl_table *table, int axis);

/* Whether most names occur more than once, so that a row of names that do not is out of place. */
static inline bool tl_table_names_repeat(const tl_table *table)
{
    return table->row_count > 3 &&
           2 * table->repeated_cells >= (table->row_count - 1) * table->rank;
}

/* Moves the facts into an empty list. `members` has an entry for each axis; NULL where positions
 * have no names. */
tl_status tl_table_list(tl_table *table, const tl_node *node, const tl_members *const *members,
                        tl_cell_list *cells, tl_diag *diag);

/* Of the fact with that number. */
int64_t tl_table_line(const tl_table *table, int64_t fact);

#define TL_HEADER_ADVICE "say which with --header yes or --header no"
