#include "frontend/data/sample.h"

#include <string.h>

enum { SAMPLE_ROWS = 40, MAX_TITLE_ROWS = 10 };

static tl_status keep_row(const tl_table_row *row, void *context, tl_diag *diag)
{
    (void)diag;
    tl_table_sample *s = context;
    s->rows[s->count++] = tl_row_copy(tl_arena_scratch(s->arena), row);
    return TL_OK;
}

static tl_status take_rows(tl_table_sample *s, char delimiter, tl_diag *diag)
{
    tl_row_range range = s->table->rows;
    range.delimiter = delimiter;
    range.max_rows = SAMPLE_ROWS;
    s->count = 0;
    return tl_read_rows(s->arena, range, keep_row, s, diag);
}

static int count_split(const tl_table_sample *s)
{
    int split = 0;
    for (int i = 0; i < s->count; i++)
        split += s->rows[i].is_split;
    return split;
}

/* Whether the sample is a plain list, in which a few names happen to hold the delimiter. */
static bool is_inside_names(const tl_table_sample *s)
{
    for (int i = 0; i < s->count; i++) {
        const tl_table_row *row = &s->rows[i];
        if (row->is_split && (row->count == 1 || tl_cell_is_value(row->cells[1])))
            return false;
    }
    return s->table->rank == 1 && 2 * count_split(s) < s->count;
}

/* Whether all rows are split, and any commas are inside numbers. */
static bool has_decimal_commas(const tl_table_sample *s)
{
    for (int i = 0; i < s->count; i++)
        for (int column = 0; column < s->rows[i].count; column++)
            if (strchr(s->rows[i].cells[column], ',') &&
                !tl_cell_is_value(s->rows[i].cells[column]))
                return false;
    return count_split(s) == s->count;
}

/* The one that splits most rows, and then into the right number of cells. A tie goes against the
 * comma, which may be a decimal mark. */
static char find_mark(tl_table_sample *s, tl_diag *diag)
{
    char best = ',';
    int best_score = 0, rank = s->table->rank;
    bool is_comma_out = false;
    for (const char *candidate = "\t;|,"; *candidate && !(*candidate == ',' && is_comma_out);
         candidate++) {
        int score = 0;
        if (take_rows(s, *candidate, diag) != TL_OK)
            continue;
        for (int i = 0; i < s->count; i++)
            if (s->rows[i].is_split)
                score += 2 + (s->rows[i].count == rank || s->rows[i].count == rank + 1);
        if (score > best_score && !is_inside_names(s)) {
            best = *candidate;
            best_score = score;
            is_comma_out = has_decimal_commas(s);
        }
    }
    return best;
}

/* Spaces are inside names if a mark splits most rows, or if one axis would get no values. */
static bool is_spaced(tl_table_sample *s, char mark, tl_diag *diag)
{
    if (take_rows(s, mark, diag) != TL_OK || 2 * count_split(s) >= s->count ||
        take_rows(s, ' ', diag) != TL_OK || 2 * count_split(s) <= s->count)
        return false;
    const tl_table_row *last = &s->rows[s->count - 1];
    return s->table->rank > 1 || tl_cell_is_value(last->cells[last->count - 1]);
}

static char find_delimiter(tl_table_sample *s, bool is_lenient, tl_diag *diag)
{
    if (s->request->format->delimiter)
        return s->request->format->delimiter;
    if (s->table->rows.is_unquoted && !is_lenient)
        return '\t';
    char mark = find_mark(s, diag);
    return (char)(is_lenient && is_spaced(s, mark, diag) ? ' ' : mark);
}

/* Among rows that start with numbers, no name such as #tag can start one. */
static tl_comment_rule find_comment_rule(tl_table_sample *s, tl_diag *diag)
{
    s->table->rows.comments = TL_ALL_COMMENTS;
    bool has_numbers = take_rows(s, ' ', diag) == TL_OK && s->count > 0;
    for (int i = s->count > 1; has_numbers && i < s->count; i++)
        has_numbers = *s->rows[i].cells[0] >= '0' && *s->rows[i].cells[0] <= '9';
    return has_numbers ? TL_ALL_COMMENTS : TL_SPACED_COMMENTS;
}

tl_status tl_sample_take(tl_table_sample *sample, bool is_lenient, tl_diag *diag)
{
    tl_row_range *rows = &sample->table->rows;
    sample->rows = TL_NEW(tl_arena_scratch(sample->arena), tl_table_row, SAMPLE_ROWS);
    if (is_lenient)
        rows->comments = find_comment_rule(sample, diag);
    rows->delimiter = find_delimiter(sample, is_lenient, diag);
    return take_rows(sample, rows->delimiter, diag);
}

int tl_sample_count_captions(const tl_table_sample *sample)
{
    int count = 0;
    while (count < sample->count - 1 && count < MAX_TITLE_ROWS && sample->rows[count].count == 1 &&
           !tl_cell_is_value(sample->rows[count].cells[0]))
        count++;
    return count;
}

void tl_sample_drop_title(tl_table_sample *sample, int rows)
{
    if (rows > 0)
        sample->table->title_line = sample->rows[rows - 1].line;
    sample->rows += rows;
    sample->count -= rows;
}

bool tl_sample_counts_rows(const tl_table_sample *sample, int first, int64_t start)
{
    for (int i = first; i < sample->count; i++) {
        int64_t number;
        if (!tl_cell_position(sample->rows[i].cells[0], &number) || number != start + i - first)
            return false;
    }
    return first < sample->count;
}
