/* Dense tables. A matrix may have labels, as pandas and R write them:
 *
 *     ,ann,bob
 *     ann,0,2.5
 *     bob,1,0
 *
 * A vector is one row or one column of values. */
#include <inttypes.h>
#include <string.h>

#include "frontend/data/sample.h"
#include "frontend/syntax/words.h"

static bool has_text(const tl_table_row *row, int first)
{
    for (int column = first; column < row->count; column++)
        if (!tl_cell_is_value(row->cells[column]))
            return true;
    return false;
}

static bool counts_columns(const tl_table_row *row)
{
    for (int column = 0; column < row->count; column++) {
        int64_t number;
        if (!tl_cell_is_whole(row->cells[column]) ||
            !tl_cell_position(row->cells[column], &number) || number != column)
            return false;
    }
    return row->count > 1;
}

static bool has_only_reals(const tl_table_row *row)
{
    for (int column = 0; column < row->count; column++)
        if (tl_cell_is_whole(row->cells[column]))
            return false;
    return true;
}

/* pandas heads columns that have no names 0, 1, 2, and so on. */
static bool has_header(const tl_table_sample *s)
{
    const tl_table_row *first = s->rows;
    if (s->request->format->header != TL_HEADER_AUTO)
        return s->request->format->header == TL_HEADER_YES;
    if (s->count == 1)
        return false;
    bool is_count = counts_columns(first);
    s->table->grid.may_have_header = is_count && !has_only_reals(&first[1]);
    return is_count ? has_only_reals(&first[1])
                    : !*first->cells[0] || has_text(first, first->count > 1);
}

/* Headings such as V1 name no members, and the numbers that R gives rows count from 1. */
static void find_labels(const tl_table_sample *s, bool is_headed)
{
    tl_table_grid *grid = &s->table->grid;
    const tl_table_row *header = s->rows, *first = &s->rows[is_headed];
    bool are_named = !tl_cell_is_value(first->cells[0]) && first->count > 1;
    grid->has_label_column = are_named || (is_headed && first->count > 1 &&
                                           (!*header->cells[0] || header->count < first->count));
    grid->width = first->count - grid->has_label_column;
    int corner = is_headed ? header->count - grid->width : -1;
    bool has_headings = corner == 0 || corner == 1,
         has_text_headings = has_headings && has_text(header, corner);
    grid->uses_row_labels =
        grid->has_label_column && !(has_text_headings && tl_sample_counts_rows(s, 1, 1));
    bool uses_headings = has_headings && grid->uses_row_labels && (are_named || !has_text_headings);
    grid->has_own_headings = is_headed && !uses_headings && !counts_columns(header) &&
                             !(has_headings && strcmp(header->cells[corner], "V1") == 0);
    grid->column_labels = TL_NEW(s->arena, const char *, grid->width);
    for (int column = 0; column < grid->width; column++)
        grid->column_labels[column] =
            uses_headings ? tl_arena_strdup(s->arena, header->cells[corner + column])
                          : tl_arena_printf(s->arena, "%d", column);
}

tl_status tl_find_grid(tl_table_sample *sample, tl_diag *diag)
{
    tl_table *table = sample->table;
    if (table->rank != 1 && table->rank != 2)
        return tl_fail(diag, TL_ERR_INPUT, "%s has %d axes, but a dense table has one or two",
                       table->input, table->rank);
    int captions = tl_sample_count_captions(sample);
    tl_sample_drop_title(sample, sample->rows[captions].count > 1 ? captions : 0);
    bool is_headed = has_header(sample);
    if (is_headed && sample->count == 1)
        return tl_fail(diag, TL_ERR_INPUT, "%s has a header, but no values", table->rows.path);
    find_labels(sample, is_headed);
    if (table->rank == 1 && table->grid.width > 1 && sample->count > 1 + is_headed)
        return tl_fail(diag, TL_ERR_INPUT,
                       "%s has one axis, so %s should be one row or one column of values",
                       table->input, table->rows.path);
    table->verdict = is_headed ? TL_FIRST_ROW_IS_HEADER : TL_FIRST_ROW_IS_FACT;
    table->is_header_certain = is_headed;
    table->first_row = tl_row_copy(sample->arena, sample->rows);
    table->rows.first_line = sample->rows[is_headed].line;
    return TL_OK;
}

typedef struct {
    const tl_table *table;
    tl_row_fn *visit;
    void *context;
    int64_t row_count;
} visitor;

static tl_status visit_values(const tl_table_row *row, void *context, tl_diag *diag)
{
    visitor *v = context;
    const tl_table_grid *grid = &v->table->grid;
    int count = row->count - grid->has_label_column;
    if (count != grid->width)
        return tl_fail_row(diag, v->table->rows.path, row->line,
                           "fill in every cell of a dense table",
                           "the row has %d %s, but the first has %d", count,
                           tl_plural(count, "value", "values"), grid->width);
    char number[TL_NUMBER_BYTES];
    snprintf(number, sizeof number, "%" PRId64, v->row_count++);
    const char *label = grid->uses_row_labels ? row->cells[0] : number;
    for (int column = 0; column < count; column++) {
        const char *value = row->cells[grid->has_label_column + column];
        const char *cells[] = {
            label, count == 1 && v->table->rank == 1 ? label : grid->column_labels[column], value};
        tl_table_row fact = {cells + 2 - v->table->rank, v->table->rank + 1, .line = row->line};
        TL_TRY(v->visit(&fact, v->context, diag));
    }
    return TL_OK;
}

static tl_status visit_picked(const tl_table_row *row, void *context, tl_diag *diag)
{
    const visitor *v = context;
    const char *room[TL_MAX_RANK + 1];
    tl_table_row fact = tl_table_pick(v->table, row, room);
    return v->visit(&fact, v->context, diag);
}

tl_status tl_table_visit(tl_arena *arena, const tl_table *table, tl_row_fn *visit, void *context,
                         tl_diag *diag)
{
    return tl_read_rows(arena, table->rows, table->grid.width > 0 ? visit_values : visit_picked,
                        &(visitor){table, visit, context, 0}, diag);
}
