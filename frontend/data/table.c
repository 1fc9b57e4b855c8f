#include "frontend/data/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t count;
    const char *text;
    bool is_in_column[];
} name_entry;

typedef struct {
    tl_arena *arena;
    tl_table *table;
    tl_sighting needs_point, needs_comma, either_way;
} survey;

static void note_first(survey *s, tl_sighting *first, const char *text, int64_t line)
{
    if (!first->text)
        *first = (tl_sighting){tl_arena_strdup(s->arena, text), line};
}

/* Returns whether the name is new to its column. */
static bool survey_name(survey *s, const tl_table_row *row, int column)
{
    tl_table *table = s->table;
    const char *cell = row->cells[column];
    void **slot = tl_map_slot(s->arena, &table->names, cell, strlen(cell));
    if (!*slot) {
        name_entry *fresh = tl_arena_alloc(s->arena, 1, sizeof *fresh + (size_t)table->rank);
        fresh->text = tl_arena_strdup(s->arena, cell);
        *slot = fresh;
    }
    name_entry *entry = *slot;
    entry->count++;
    table->repeated_cells += entry->count == 2 ? 2 : entry->count > 2;
    if (entry->is_in_column[column])
        return false;
    entry->is_in_column[column] = true;
    TL_PUSH(s->arena, table->mentions, (tl_mention){column, {entry->text, row->line}});
    return true;
}

static tl_status survey_cell(survey *s, const tl_table_row *row, int number, tl_diag *diag)
{
    const char *cell = row->cells[number], *path = s->table->rows.path;
    tl_column *column = &s->table->columns[number];
    int64_t position;
    if (tl_cell_position(cell, &position)) {
        if (column->position_count++ == 0 || position > column->highest) {
            column->highest = position;
            column->highest_line = row->line;
        }
        if (s->table->names_positions)
            survey_name(s, row, number);
        return TL_OK;
    }
    column->name_count++;
    if (!survey_name(s, row, number))
        return TL_OK;
    if (!*cell)
        return tl_fail_row(diag, path, row->line, "fill it in, or remove the row or the column",
                           "column %d is empty", number + 1);
    if (strpbrk(cell, "\r\n"))
        return tl_fail_row(diag, path, row->line, "look for a quote that is never closed",
                           "the name in column %d runs over several lines", number + 1);
    note_first(s, &column->first_name, cell, row->line);
    if (strpbrk(cell, "0123456789") && tl_cell_is_value(cell))
        note_first(s, &column->odd_number, cell, row->line);
    return TL_OK;
}

static tl_status survey_value(survey *s, const char *cell, int64_t line, tl_diag *diag)
{
    const tl_table *table = s->table;
    double with_point = 0, with_comma = 0;
    bool takes_point = table->decimal != ',' && tl_cell_value(cell, '.', &with_point);
    if (takes_point && !strpbrk(cell, ".,"))
        return TL_OK;
    bool takes_comma = table->decimal != '.' && tl_cell_value(cell, ',', &with_comma);
    if (!takes_point && !takes_comma)
        return tl_fail_row(diag, table->rows.path, line,
                           table->decimal && tl_cell_is_value(cell)
                               ? "check --decimal"
                               : "a row has a cell for each axis, then only a value; for a header "
                                 "or a title, pass --header yes or --skip-lines N",
                           "'%s' is not a number", cell);
    /* Files with commas or tabs between cells come from programs, whose 1.234 is a fraction. */
    if (takes_point && takes_comma && (strchr(cell, ',') || table->rows.delimiter == ';'))
        note_first(s, &s->either_way, cell, line);
    else if (takes_point != takes_comma)
        note_first(s, takes_point ? &s->needs_point : &s->needs_comma, cell, line);
    return TL_OK;
}

static tl_status survey_row(const tl_table_row *row, void *context, tl_diag *diag)
{
    survey *s = context;
    int rank = s->table->rank;
    if (row->count < rank || row->count > rank + 1)
        return tl_fail_row(
            diag, s->table->rows.path, row->line,
            "remove any other columns; --delimiter and --skip-lines say how the table is written",
            "the row has %d cell%s, but a fact has %d, one for each axis, and then "
            "perhaps a value",
            row->count, row->count == 1 ? "" : "s", rank);
    s->table->row_count++;
    s->table->last_line = row->line;
    s->table->value_count += row->count > rank;
    if (row->count == rank && !s->table->bare_line)
        s->table->bare_line = row->line;
    for (int column = 0; column < rank; column++)
        TL_TRY(survey_cell(s, row, column, diag));
    return row->count > rank ? survey_value(s, row->cells[rank], row->line, diag) : TL_OK;
}

static tl_status choose_decimal(const survey *s, tl_diag *diag)
{
    const char *path = s->table->rows.path;
    if (s->needs_point.text && s->needs_comma.text)
        return tl_fail_row(diag, path, s->needs_comma.line, "write every value in the same way",
                           "'%s' has a decimal comma, but '%s' on line %" PRId64 " has a point",
                           s->needs_comma.text, s->needs_point.text, s->needs_point.line);
    if (s->either_way.text && !s->needs_point.text && !s->needs_comma.text)
        return tl_fail_row(diag, path, s->either_way.line,
                           "name the decimal mark with --decimal . or --decimal ,",
                           "'%s' could be a fraction or thousands", s->either_way.text);
    s->table->decimal = s->needs_comma.text || s->table->decimal == ',' ? ',' : '.';
    return TL_OK;
}

tl_status tl_table_survey(tl_arena *arena, tl_table *table, tl_diag *diag)
{
    table->columns = TL_NEW(arena, tl_column, table->rank);
    table->names = (tl_map){0};
    table->row_count = table->value_count = table->repeated_cells = table->mentions.count = 0;
    survey s = {.arena = arena, .table = table};
    TL_TRY(tl_read_rows(arena, table->rows, survey_row, &s, diag));
    return choose_decimal(&s, diag);
}

int64_t tl_table_count(const tl_table *table, const char *name)
{
    const name_entry *entry = tl_map_get(&table->names, name, strlen(name));
    return entry ? entry->count : 0;
}

typedef struct {
    const tl_table *table;
    const tl_node *node;
    const tl_members *const *members;
    tl_cell_list *cells;
} loader;

static tl_status load_row(const tl_table_row *row, void *context, tl_diag *diag)
{
    const loader *l = context;
    const char *path = l->table->rows.path;
    uint32_t positions[TL_MAX_RANK];
    for (int axis = 0; axis < l->node->rank; axis++) {
        const char *text = axis < row->count ? row->cells[axis] : "";
        int64_t position = tl_members_find(l->members[axis], text);
        int64_t extent = l->node->indices[axis].extent;
        if ((position < 0 && !tl_cell_position(text, &position)) || position >= extent)
            return tl_fail_row(diag, path, row->line, NULL,
                               "'%s' is not on axis %d of %s, which has %" PRId64 " positions",
                               text, axis + 1, l->node->name, extent);
        positions[axis] = (uint32_t)position;
    }
    double value = 1;
    if (row->count > l->node->rank &&
        !tl_cell_value(row->cells[l->node->rank], l->table->decimal, &value))
        return tl_fail_row(diag, path, row->line, NULL, "the file changed while it was read");
    return tl_cells_add(l->cells, positions, value, diag);
}

tl_status tl_table_list(const tl_table *table, const tl_node *node,
                        const tl_members *const *members, tl_cell_list *cells, tl_diag *diag)
{
    cells->has_values = table->value_count > 0;
    return tl_read_rows(&(tl_arena){0}, table->rows, load_row,
                        &(loader){table, node, members, cells}, diag);
}

static tl_status note_line(const tl_table_row *row, void *line, tl_diag *diag)
{
    (void)diag;
    *(int64_t *)line = row->line;
    return TL_OK;
}

int64_t tl_table_line(const tl_table *table, int64_t fact)
{
    tl_row_range range = table->rows;
    range.max_rows = fact + 1;
    int64_t line = 0;
    tl_read_rows(&(tl_arena){0}, range, note_line, &line, &(tl_diag){0});
    return line;
}
