/* The ways to read a table, in the order in which they are tried: as facts between marks, as facts
 * with comments or between spaces, and as a dense table. A later one never overrules an earlier one
 * that works, since a name may hold spaces or start with a comment's mark. */
#include <string.h>

#include "frontend/data/sample.h"

typedef enum { STRICT_FACTS, LENIENT_FACTS, GRID } reading;

enum { AMBIGUOUS_SIDE = 3 }; /* of a square that could be facts of two axes and a value */

const char *tl_table_choice_for(const tl_table_choices *choices, const char *input)
{
    const char *own = NULL, *common = NULL;
    for (int i = 0; i < choices->count; i++) {
        const tl_table_choice *choice = &choices->items[i];
        if (!choice->input)
            common = choice->text;
        else if (strcmp(choice->input, input) == 0)
            own = choice->text;
    }
    return own ? own : common;
}

bool tl_table_says(const tl_table_choices *choices, const char *input, const char *text)
{
    const char *chosen = tl_table_choice_for(choices, input);
    return chosen && strcmp(chosen, text) == 0;
}

static tl_status find_layout(tl_arena *arena, const tl_table_request *request, reading way,
                             tl_table *table, tl_diag *diag)
{
    tl_cells_free(&table->cells);
    *table =
        (tl_table){.rows = {request->path, .is_unquoted = tl_has_extension(request->path, ".facts"),
                            .first_line = (int64_t)request->format->skip_lines + 1},
                   .input = request->input,
                   .rank = request->rank,
                   .takes_negatives = request->is_in_rules,
                   .decimal = request->format->decimal};
    tl_table_sample sample = {arena, request, table, NULL, 0};
    tl_status status = tl_sample_take(&sample, way != STRICT_FACTS, diag);
    if (status == TL_OK && sample.count > 0)
        status = way == GRID ? tl_find_grid(&sample, diag) : tl_find_facts(&sample, diag);
    tl_arena_release(tl_arena_scratch(arena));
    return status;
}

static tl_status read_as(tl_arena *arena, const tl_table_request *request, reading way,
                         tl_table *table, tl_diag *diag)
{
    TL_TRY(find_layout(arena, request, way, table, diag));
    return tl_table_survey(arena, table, diag);
}

/* Whether a line that looks like a comment spoils the reading, though it fits as a row. */
static bool is_spoilt(const tl_table *table)
{
    const tl_column *column = table->columns;
    if (table->rank == 0)
        return false;
    if (column->name_count > 0 && column->name_count <= column->position_count)
        return tl_is_comment_mark(*column->first_name.text);
    return table->verdict == TL_FIRST_ROW_IN_DOUBT && tl_table_names_repeat(table) &&
           tl_is_comment_mark(*table->first_row.cells[0]);
}

static bool lists_a_cell_twice(const tl_cell_list *cells)
{
    for (int64_t cell = 1; cell < cells->count; cell++)
        for (int64_t earlier = 0; earlier < cell; earlier++)
            if (tl_cells_value(cells, cell) != tl_cells_value(cells, earlier) &&
                memcmp(tl_cells_at(cells, cell), tl_cells_at(cells, earlier),
                       (size_t)cells->rank * sizeof(uint32_t)) == 0)
                return true;
    return false;
}

/* Facts that pass a size by just one are more likely to count from 1 than to be dense. */
static bool can_be_facts(const tl_table_request *request, const tl_table *table)
{
    bool are_names = tl_table_says(&request->format->numbers, request->input, "names");
    for (int axis = 0; axis < table->rank && !are_names; axis++) {
        const tl_column *column = &table->columns[axis];
        bool is_past = request->sizes[axis] >= 0 && column->position_count > 0 &&
                       column->name_count == 0 && column->highest > request->sizes[axis];
        if (!request->is_declared[axis] && (column->odd_number.text || is_past))
            return false;
    }
    return table->row_count != AMBIGUOUS_SIDE || !lists_a_cell_twice(&table->cells);
}

/* Wide facts may be square by chance, but their header gives them away. */
static bool has_expected_shape(const tl_table_request *request, const tl_table *table)
{
    int64_t width = table->grid.width, height = table->row_count / width;
    const int64_t *sizes = request->sizes;
    if (table->rank == 1)
        return table->row_count == sizes[0] && !table->grid.has_label_column;
    if (height == sizes[0] && width == sizes[1])
        return true;
    bool is_plain = !table->grid.has_own_headings &&
                    (table->verdict == TL_FIRST_ROW_IS_HEADER || !table->grid.has_label_column);
    return is_plain && height == width && height > 1 && (sizes[0] < 0 || sizes[0] == height) &&
           (sizes[1] < 0 || sizes[1] == width);
}

typedef enum { NO_GRID, ODD_GRID, EXPECTED_GRID } grid_fit;

/* Stops after the rows that an expected one has. */
static grid_fit try_grid(tl_arena *arena, const tl_table_request *request, tl_table *grid)
{
    tl_diag ignored;
    if (find_layout(arena, request, GRID, grid, &ignored) != TL_OK || grid->grid.width == 0)
        return NO_GRID;
    int64_t tallest = request->sizes[0] > grid->grid.width ? request->sizes[0] : grid->grid.width;
    grid->rows.max_rows = tallest + 1;
    tl_status status = tl_table_survey(arena, grid, &ignored);
    grid->rows.max_rows = 0;
    if (status == TL_OK && has_expected_shape(request, grid))
        return EXPECTED_GRID;
    return grid->mentions.count == 0 && !grid->grid.has_own_headings ? ODD_GRID : NO_GRID;
}

static tl_status consider_grid(tl_arena *arena, const tl_table_request *request, tl_table *table,
                               tl_status status, tl_diag *diag)
{
    bool are_facts = status == TL_OK && can_be_facts(request, table);
    if (are_facts && (table->row_count != AMBIGUOUS_SIDE || table->rank != 2))
        return TL_OK;
    tl_table grid = {0};
    grid_fit fit = try_grid(arena, request, &grid);
    if (fit == EXPECTED_GRID && !are_facts) {
        tl_cells_free(&table->cells);
        *table = grid;
        return TL_OK;
    }
    tl_cells_free(&grid.cells);
    table->may_be_grid =
        are_facts ? fit == EXPECTED_GRID && grid.grid.width == AMBIGUOUS_SIDE : fit == ODD_GRID;
    if (status != TL_OK && table->may_be_grid)
        tl_advise(diag, "%s; if the table is dense, pass --layout %s=dense",
                  tl_arena_strdup(arena, diag->advice), request->input);
    return status;
}

tl_status tl_table_read(tl_arena *arena, const tl_table_request *request, tl_table *table,
                        tl_diag *diag)
{
    const tl_table_choices *layouts = &request->format->layouts;
    bool picks = tl_table_choice_for(&request->format->columns, request->input) != NULL;
    if (tl_table_says(layouts, request->input, "dense"))
        return picks ? tl_fail(diag, TL_ERR_INPUT,
                               "--columns picks from facts, but %s is said to be dense",
                               request->path)
                     : read_as(arena, request, GRID, table, diag);
    tl_status status = read_as(arena, request, STRICT_FACTS, table, diag);
    if (status == TL_ERR_INPUT || (status == TL_OK && is_spoilt(table)))
        status = read_as(arena, request, LENIENT_FACTS, table, diag);
    bool is_open = !picks && !tl_table_says(layouts, request->input, "facts");
    return is_open && (status == TL_OK || status == TL_ERR_INPUT)
               ? consider_grid(arena, request, table, status, diag)
               : status;
}
