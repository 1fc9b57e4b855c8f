/* The rows of a delimited text file, which may be compressed with gzip. */
#pragma once

#include "frontend/data/data.h"

/* Cells have no blanks around them, and empty cells at the end do not count. */
typedef struct {
    const char **cells;
    int count;
    bool is_split; /* has a delimiter, if only before empty cells */
    bool follows_gap;
    bool is_among_comments; /* one has been seen, above it or a little below */
    int64_t line;
} tl_table_row;

/* Which of the lines that start with # or % are comments. */
typedef enum {
    TL_NO_COMMENTS,
    TL_SPACED_COMMENTS, /* not those in which a name may follow, as in #tag */
    TL_ALL_COMMENTS,
} tl_comment_rule;

typedef struct {
    const char *path;
    char delimiter; /* a space stands for any run of spaces and tabs */
    tl_comment_rule comments;
    bool is_unquoted;   /* a quote is a character like any other */
    int64_t first_line; /* rows above it are passed over */
    int64_t max_rows;   /* 0 for all */
} tl_row_range;

/* The row lasts until the call returns. */
typedef tl_status tl_row_fn(const tl_table_row *row, void *context, tl_diag *diag);

/* Calls `visit`, under a guard of the arena, for each row that is not blank. */
tl_status tl_read_rows(tl_arena *arena, tl_row_range range, tl_row_fn *visit, void *context,
                       tl_diag *diag);

tl_table_row tl_row_copy(tl_arena *arena, const tl_table_row *row);

static inline bool tl_is_comment_mark(char character)
{
    return character == '#' || character == '%';
}

/* Fails with a message that starts with the file and the line. */
tl_status tl_fail_row(tl_diag *diag, const char *path, int64_t line, const char *advice,
                      const char *format, ...) TL_PRINTF(5, 6);
