/* Which of a table's columns are read: those that --columns picks, or all but the row numbers that
 * pandas and R write first. */
#include <string.h>

#include "frontend/data/sample.h"
#include "frontend/syntax/words.h"
#include "support/spelling.h"

/* numpy.savetxt and SNAP start the header with a comment's mark. */
static const char *heading_at(const tl_table_row *row, int column)
{
    const char *cell = row->cells[column];
    return column == 0 && tl_is_comment_mark(*cell) && cell[1] == ' ' ? cell + 2 : cell;
}

static int find_heading(const tl_table_row *row, const char *name, tl_suggestion *near)
{
    for (int column = 0; column < row->count; column++) {
        if (strcmp(heading_at(row, column), name) == 0)
            return column;
        tl_suggestion_offer(near, heading_at(row, column));
    }
    return -1;
}

/* R's write.table leaves out the heading, and between spaces an empty one does not show. */
static bool starts_with_count(const tl_table_sample *s)
{
    return tl_sample_counts_rows(s, 1, 1) ||
           (s->table->rows.delimiter == ' ' && tl_sample_counts_rows(s, 1, 0));
}

/* The first heading that is looked for says which row is the header. */
static tl_status pick_by_heading(tl_table_sample *s, const char *name, int *column, tl_diag *diag)
{
    tl_table *table = s->table;
    tl_suggestion near = {.typed = name};
    for (int at = 0; at < (table->is_header_certain ? 1 : s->count); at++) {
        *column = find_heading(&s->rows[at], name, &near);
        if (*column < 0)
            continue;
        tl_sample_drop_title(s, at);
        table->is_header_certain = true;
        *column += s->count > 1 && s->rows[1].count == s->rows[0].count + 1 && starts_with_count(s);
        return TL_OK;
    }
    tl_diag_set(diag, (tl_span){0}, "%s has no column headed '%s'", table->rows.path, name);
    if (near.best)
        tl_advise(diag, "did you mean '%s'?", near.best);
    else
        tl_advise(
            diag,
            "--columns takes headings, or numbers from 1; --columns %s=... is for that table alone",
            table->input);
    return TL_ERR_INPUT;
}

static int widest_row(const tl_table_sample *s, int first)
{
    int width = 0;
    for (int i = first; i < s->count; i++)
        width = s->rows[i].count > width ? s->rows[i].count : width;
    return width;
}

static tl_status pick_column(tl_table_sample *s, const char *word, int *column, tl_diag *diag)
{
    int64_t number;
    if (!tl_cell_is_whole(word))
        return pick_by_heading(s, word, column, diag);
    if (!tl_cell_position(word, &number) || number < 1 || number > widest_row(s, 0)) {
        tl_diag_set(diag, (tl_span){0}, "%s has no column %s; it has %d", s->table->rows.path, word,
                    widest_row(s, 0));
        tl_advise(diag, "--columns counts from 1");
        return TL_ERR_INPUT;
    }
    *column = (int)number - 1;
    return TL_OK;
}

tl_status tl_pick_columns(tl_table_sample *sample, const char *list, tl_diag *diag)
{
    tl_table *table = sample->table;
    for (char *rest = tl_arena_strdup(sample->arena, list); rest;) {
        const char *word = strsep(&rest, ",");
        int column;
        TL_TRY(pick_column(sample, word + strspn(word, " "), &column, diag));
        TL_PUSH(sample->arena, table->picked, column);
    }
    if (table->picked.count == table->rank || table->picked.count == table->rank + 1)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "--columns picks %d %s of %s, but %s has %d %s",
                table->picked.count, tl_plural(table->picked.count, "column", "columns"),
                table->rows.path, table->input, table->rank,
                tl_plural(table->rank, "axis", "axes"));
    tl_advise(diag, "pick a column for each axis, and then perhaps one for the value; --columns "
                    "NAME=... is for one table");
    return TL_ERR_INPUT;
}

/* Rows keep their numbers when they are filtered or sorted. */
static bool starts_with_numbers(const tl_table_sample *s, bool must_differ)
{
    for (int i = 1; i < s->count; i++) {
        if (!tl_cell_position(s->rows[i].cells[0], &(int64_t){0}))
            return false;
        for (int earlier = 1; must_differ && earlier < i; earlier++)
            if (strcmp(s->rows[earlier].cells[0], s->rows[i].cells[0]) == 0)
                return false;
    }
    return true;
}

static bool has_only(const tl_table_sample *s, int column, bool (*is_fit)(const char *cell))
{
    for (int i = 1; i < s->count; i++)
        if (column < s->rows[i].count && !is_fit(s->rows[i].cells[column]))
            return false;
    return true;
}

static bool can_be_on_axis(const char *cell)
{
    return tl_cell_position(cell, &(int64_t){0}) || !tl_cell_is_value(cell);
}

/* A first column with no heading may also be the first axis, if the last can be the values. */
static bool has_unnamed_numbers(const tl_table_sample *s)
{
    const tl_table_row *header = s->rows;
    int rank = s->table->rank;
    bool is_unnamed = !*header->cells[0] || strcmp(header->cells[0], "Unnamed: 0") == 0;
    if (!is_unnamed || header->count <= rank || header->count < 2 || !*header->cells[1])
        return false;
    s->table->is_header_certain = true;
    if (s->count > 1 && widest_row(s, 1) < header->count)
        return false;
    if (header->count > rank + 1 || !has_only(s, rank, tl_cell_is_value))
        return starts_with_numbers(s, false);
    return rank > 1 && starts_with_numbers(s, true) && has_only(s, rank, can_be_on_axis);
}

static bool has_short_header(const tl_table_sample *s)
{
    const tl_table_row *header = s->rows;
    if (s->count < 3 || header->count < s->table->rank || tl_is_comment_mark(*header->cells[0]) ||
        !starts_with_count(s))
        return false;
    for (int i = 1; i < s->count; i++)
        if (s->rows[i].count != header->count + 1)
            return false;
    for (int column = 0; column < header->count; column++)
        if (tl_cell_is_value(header->cells[column]))
            return false;
    return s->table->rank > 1 || header->count > 1 || !has_only(s, 1, tl_cell_is_value);
}

void tl_find_row_numbers(tl_table_sample *sample)
{
    tl_table_row *header = sample->rows;
    if (has_short_header(sample)) {
        const char **cells =
            TL_NEW(tl_arena_scratch(sample->arena), const char *, header->count + 1);
        cells[0] = "";
        memcpy((void *)(cells + 1), (const void *)header->cells,
               (size_t)header->count++ * sizeof *cells);
        header->cells = cells;
    }
    sample->table->has_row_numbers = has_unnamed_numbers(sample);
}

tl_table_row tl_table_pick(const tl_table *table, const tl_table_row *row, const char **room)
{
    tl_table_row picked = *row;
    picked.cells += table->has_row_numbers;
    picked.count -= table->has_row_numbers;
    if (table->picked.count == 0)
        return picked;
    picked.cells = room;
    picked.count = table->rank;
    for (int i = 0; i < table->picked.count; i++) {
        room[i] = table->picked.items[i] < row->count ? row->cells[table->picked.items[i]] : "";
        picked.count += i == table->rank && *room[i];
    }
    return picked;
}

int tl_table_column_number(const tl_table *table, int axis)
{
    return 1 +
           (table->picked.count > 0 ? table->picked.items[axis] : axis + table->has_row_numbers);
}
