#include "frontend/data/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/syntax/words.h"

#define MENTION 0x80000000U /* in place of a position, added to the number of a mention */

enum { WAITING_ROWS = 32, CACHED_NAMES = 1 << 15 };

typedef struct {
    tl_arena *arena;
    tl_table *table;
    bool has_apostrophes; /* as `run` writes them */
    tl_sighting needs_point, needs_comma, either_way;
    tl_table_row waiting[WAITING_ROWS];
    int waiting_count;
    tl_arena waiting_arena;
} survey;

static void note_first(survey *s, tl_sighting *first, const char *text, int64_t line)
{
    if (!first->text)
        *first = (tl_sighting){tl_arena_strdup(s->arena, text), line};
}

/* Returns whether the name is new to its column. */
static bool survey_name(survey *s, tl_sighting name, int column, uint32_t *mention)
{
    tl_table *table = s->table;
    tl_counted_name *entry = tl_count_name(s->arena, &table->names, name.text);
    table->repeated_cells += entry->count == 2 ? 2 : entry->count > 2;
    bool is_new = entry->marks[column] == 0;
    if (is_new) {
        entry->marks[column] = MENTION + (uint32_t)table->mentions.count;
        TL_PUSH(s->arena, table->mentions, (tl_mention){column, {entry->text, name.line}});
    }
    *mention = entry->marks[column];
    return is_new;
}

/* Between semicolons, 1.000 may be a thousand. */
static bool is_position(const tl_table *table, const char *cell, int64_t *position)
{
    if (!tl_cell_position(cell, position))
        return false;
    const char *point = table->rows.delimiter == ';' ? strchr(cell, '.') : NULL;
    return !point || strcmp(point, ".000") != 0;
}

static void survey_position(survey *s, tl_sighting cell, int number, int64_t position,
                            uint32_t *code)
{
    tl_column *column = &s->table->columns[number];
    if (column->position_count++ == 0 || position > column->highest) {
        column->highest = position;
        column->highest_line = cell.line;
    }
    column->has_padding |= cell.text[0] == '0' && cell.text[1] >= '0' && cell.text[1] <= '9';
    *code = (uint32_t)position;
    if (s->table->names_positions || position >= MENTION)
        survey_name(s, cell, number, code);
}

static void survey_numeral(survey *s, tl_column *column, tl_sighting cell, bool is_marked)
{
    bool is_id = tl_cell_is_whole(cell.text) && (*cell.text != '-' || s->table->takes_negatives);
    if (is_id || is_marked || s->table->rows.is_unquoted)
        column->has_number_names = true;
    else
        note_first(s, &column->odd_number, cell.text, cell.line);
}

static tl_status survey_cell(survey *s, tl_sighting cell, int number, uint32_t *code, tl_diag *diag)
{
    const char *path = s->table->rows.path;
    tl_column *column = &s->table->columns[number];
    int64_t position;
    if (is_position(s->table, cell.text, &position)) {
        survey_position(s, cell, number, position, code);
        return TL_OK;
    }
    bool is_marked =
        s->has_apostrophes && *cell.text == '\'' && tl_cell_needs_apostrophe(cell.text);
    cell.text += is_marked;
    column->name_count++;
    if (!survey_name(s, cell, number, code))
        return TL_OK;
    if (!*cell.text)
        return tl_fail_row(diag, path, cell.line, "fill it in, or remove the row or the column",
                           "column %d is empty", tl_table_column_number(s->table, number));
    if (strpbrk(cell.text, "\r\n"))
        return tl_fail_row(diag, path, cell.line, "look for a quote that is never closed",
                           "the name in column %d runs over several lines",
                           tl_table_column_number(s->table, number));
    note_first(s, &column->first_name, cell.text, cell.line);
    if (tl_cell_is_missing(cell.text) && !s->table->rows.is_unquoted)
        note_first(s, &column->missing, cell.text, cell.line);
    if (strpbrk(cell.text, "0123456789") && tl_cell_is_value(cell.text))
        survey_numeral(s, column, cell, is_marked);
    return TL_OK;
}

/* With the flag that would read the first columns. */
static const char *advise_columns(const survey *s, int count, const char *otherwise)
{
    const tl_table *table = s->table;
    const char *list = "";
    for (int i = 0; i < count && table->picked.count == 0; i++)
        list = tl_arena_printf(s->arena, "%s%s%d", list, i > 0 ? "," : "",
                               tl_table_column_number(table, i));
    if (!*list || table->grid.width > 0)
        return otherwise;
    return tl_arena_printf(s->arena, "pick columns by number or heading, as in --columns %s=%s; %s",
                           table->input, list, otherwise);
}

static tl_status survey_value(survey *s, const char *cell, int64_t line, double *value,
                              tl_diag *diag)
{
    const tl_table *table = s->table;
    bool takes_point = table->decimal != ',' && tl_cell_value(cell, '.', value);
    if (takes_point && !strpbrk(cell, ".,"))
        return TL_OK;
    bool takes_comma =
        table->decimal != '.' && tl_cell_value(cell, ',', takes_point ? &(double){0} : value);
    if (!takes_point && !takes_comma)
        return tl_fail_row(
            diag, table->rows.path, line,
            table->decimal && tl_cell_is_value(cell)
                ? "check --decimal"
                : advise_columns(s, table->rank,
                                 "for a header or a title, pass --header yes or --skip-lines N"),
            "'%s' is not a number", cell);
    /* Files with commas or tabs between cells come from programs, whose 1.234 is a fraction. */
    if (takes_point && takes_comma && (strchr(cell, ',') || table->rows.delimiter == ';'))
        note_first(s, &s->either_way, cell, line);
    else if (takes_point != takes_comma)
        note_first(s, takes_point ? &s->needs_point : &s->needs_comma, cell, line);
    return TL_OK;
}

static tl_status survey_row(const tl_table_row *row, survey *s, tl_diag *diag)
{
    tl_table *table = s->table;
    int rank = table->rank;
    if (row->count < rank || row->count > rank + 1)
        return tl_fail_row(
            diag, table->rows.path, row->line,
            advise_columns(s, row->count > rank ? rank + 1 : 0,
                           "--delimiter and --skip-lines say how the table is written"),
            "the row has %d %s, but a fact has %d, one for each axis, and then "
            "perhaps a value",
            row->count, tl_plural(row->count, "cell", "cells"), rank);
    table->row_count++;
    table->last_line = row->line;
    table->has_comments = row->is_among_comments;
    table->value_count += row->count > rank;
    if (row->count == rank && !table->bare_line)
        table->bare_line = row->line;
    uint32_t codes[TL_MAX_RANK];
    double value = 1;
    for (int column = 0; column < rank; column++)
        TL_TRY(survey_cell(s, (tl_sighting){row->cells[column], row->line}, column, &codes[column],
                           diag));
    if (row->count > rank) {
        TL_TRY(survey_value(s, row->cells[rank], row->line, &value, diag));
        TL_TRY(tl_cells_give_values(&table->cells, diag));
    }
    return tl_cells_add(&table->cells, codes, value, diag);
}

static tl_status survey_waiting(survey *s, tl_diag *diag)
{
    const char *names[TL_MAX_PREFETCHED];
    int count = 0;
    for (const tl_table_row *row = s->waiting; row < s->waiting + s->waiting_count; row++)
        for (int i = 0; i < row->count && i < s->table->rank && count < TL_COUNT(names); i++)
            names[count++] = row->cells[i];
    tl_prefetch_names(&s->table->names, names, count);
    for (int i = 0; i < s->waiting_count; i++)
        TL_TRY(survey_row(&s->waiting[i], s, diag));
    s->waiting_count = 0;
    tl_arena_release(&s->waiting_arena);
    return TL_OK;
}

/* Once the names outgrow the cache, rows wait for each other. */
static tl_status take_row(const tl_table_row *row, void *context, tl_diag *diag)
{
    survey *s = context;
    if (s->table->names.name_count < CACHED_NAMES)
        return survey_row(row, s, diag);
    s->waiting[s->waiting_count++] = tl_row_copy(&s->waiting_arena, row);
    return s->waiting_count == WAITING_ROWS ? survey_waiting(s, diag) : TL_OK;
}

static tl_status survey_rows(void *context, tl_diag *diag)
{
    survey *s = context;
    TL_TRY(tl_table_visit(s->arena, s->table, take_row, s, diag));
    return survey_waiting(s, diag);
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

static tl_status survey_once(tl_arena *arena, tl_table *table, tl_diag *diag)
{
    tl_cells_free(&table->cells);
    table->cells.rank = table->rank;
    table->columns = TL_NEW(arena, tl_column, table->rank);
    table->names = (tl_name_counts){.mark_count = table->rank};
    table->row_count = table->value_count = table->repeated_cells = table->mentions.count = 0;
    survey s = {arena, table,
                .has_apostrophes = table->verdict == TL_FIRST_ROW_IS_HEADER &&
                                   table->rows.delimiter == ',' &&
                                   table->first_row.count == table->rank + 1};
    s.waiting_arena.parent = arena;
    tl_status status = tl_arena_guard(arena, survey_rows, &s, diag);
    tl_arena_release(&s.waiting_arena);
    return status == TL_OK ? choose_decimal(&s, diag) : status;
}

/* Until the mark is known, values are read as if it were a point. */
tl_status tl_table_survey(tl_arena *arena, tl_table *table, tl_diag *diag)
{
    bool is_known = table->decimal;
    TL_TRY(survey_once(arena, table, diag));
    return !is_known && table->decimal == ',' ? survey_once(arena, table, diag) : TL_OK;
}

/* By the mentions' numbers. */
static tl_status find_mentions(const tl_table *table, const tl_members *const *members,
                               uint32_t *positions, tl_diag *diag)
{
    for (int i = 0; i < table->mentions.count; i++) {
        const tl_mention *mention = &table->mentions.items[i];
        int64_t position = tl_members_find(members[mention->column], mention->first.text);
        if (position < 0 &&
            (!tl_cell_position(mention->first.text, &position) || position >= TL_MAX_LISTED))
            return tl_fail_row(diag, table->rows.path, mention->first.line, NULL,
                               "'%s' is not on axis %d of %s", mention->first.text,
                               mention->column + 1, table->input);
        positions[i] = (uint32_t)position;
    }
    return TL_OK;
}

static tl_status place_cells(const tl_table *table, const tl_node *node, const uint32_t *mentioned,
                             tl_diag *diag)
{
    for (int64_t cell = 0; cell < table->cells.count; cell++)
        for (int axis = 0; axis < node->rank; axis++) {
            uint32_t *code = &tl_cells_at(&table->cells, cell)[axis];
            *code = *code >= MENTION ? mentioned[*code - MENTION] : *code;
            if (*code >= node->indices[axis].extent)
                return tl_fail_row(diag, table->rows.path, tl_table_line(table, cell), NULL,
                                   "position %" PRIu32
                                   " is not on axis %d of %s, which has %" PRId64 " positions",
                                   *code, axis + 1, node->name, node->indices[axis].extent);
        }
    return TL_OK;
}

tl_status tl_table_list(tl_table *table, const tl_node *node, const tl_members *const *members,
                        tl_cell_list *cells, tl_diag *diag)
{
    uint32_t *mentioned = calloc((size_t)table->mentions.count + 1, sizeof *mentioned);
    tl_status status =
        mentioned ? find_mentions(table, members, mentioned, diag) : tl_fail_memory(diag);
    if (status == TL_OK)
        status = place_cells(table, node, mentioned, diag);
    free(mentioned);
    *cells = table->cells;
    table->cells = (tl_cell_list){0};
    return status;
}

typedef struct {
    int64_t facts_left, line;
} line_search;

static tl_status note_line(const tl_table_row *row, void *context, tl_diag *diag)
{
    (void)diag;
    line_search *search = context;
    search->line = row->line;
    return search->facts_left-- > 0 ? TL_OK : TL_INTERRUPTED;
}

int64_t tl_table_line(const tl_table *table, int64_t fact)
{
    line_search search = {fact, 0};
    tl_table_visit(&(tl_arena){0}, table, note_line, &search, &(tl_diag){0});
    return search.line;
}
