/* What tables of facts say about their axes: the members' names, and the least sizes. */
#include "frontend/sema/tables.h"

#include <inttypes.h>
#include <string.h>

#include "support/integer.h"
#include "support/spelling.h"

void tl_refuse_row(const tl_table_input *input, int64_t line, const char *advice,
                   const char *problem)
{
    tl_refuse(input->program, input->array->span, advice, "%s, line %" PRId64 ": %s",
              input->table->rows.path, line, problem);
}

static tl_cell_hint hint_at(int column, const char *cell, void *context)
{
    const tl_table_input *input = context;
    const tl_dimension *axis = tl_axis_at(input, column);
    if (tl_has_declared_members(axis))
        return tl_members_nearest(axis->members, cell) ? TL_CELL_MEMBER : TL_CELL_HEADING;
    const tl_symbol *name = tl_find_symbol(input->program, cell);
    if (name && (name->is_quoted || name->is_member))
        return TL_CELL_MEMBER;
    bool is_index = name && (name->is_index || (name->is_variable && strlen(cell) <= 2));
    return is_index || (name && (name->domain || name == input->array->name)) ? TL_CELL_HEADING
                                                                              : TL_CELL_UNKNOWN;
}

static tl_table_input open_table(tl_ast *program, tl_named_tensor *array)
{
    tl_data_file *file = array->filling->file;
    tl_table_input input = {program, array, file->table};
    if (input.table)
        return input;
    input.table = file->table = TL_NEW(&program->arena, tl_table, 1);
    int64_t sizes[TL_MAX_RANK];
    bool is_declared[TL_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++) {
        sizes[axis] = tl_axis_at(&input, axis)->size;
        is_declared[axis] = tl_has_declared_members(tl_axis_at(&input, axis));
    }
    tl_table_request request = {.path = file->path,
                                .input = array->name->text,
                                .rank = array->rank,
                                .sizes = sizes,
                                .is_declared = is_declared,
                                .is_in_rules = array->name->is_in_rules,
                                .format = &program->source->tables,
                                .hint = hint_at,
                                .context = &input};
    tl_require(program, array->span,
               tl_table_read(&program->arena, &request, input.table, program->diag));
    return input;
}

void tl_mention_positions(const tl_table_input *input)
{
    tl_ast *program = input->program;
    if (input->table->names_positions)
        return;
    input->table->names_positions = true;
    tl_require(program, input->array->span,
               tl_table_survey(&program->arena, input->table, program->diag));
}

static void add_mention(const tl_table_input *input, const tl_mention *mention)
{
    tl_ast *program = input->program;
    tl_dimension *axis = tl_axis_at(input, mention->column);
    const char *name = mention->first.text;
    int64_t position;
    if (!tl_has_declared_members(axis) && axis->has_named_rows) {
        axis->members = axis->members ? axis->members : TL_NEW(&program->arena, tl_members, 1);
        axis->members->is_from_table = true;
        position = tl_members_add(&program->arena, axis->members, name);
        axis->min_size = tl_max(axis->min_size, position + 1);
        if (axis->size != TL_UNSIZED && position >= axis->size)
            tl_refuse_row(
                input, mention->first.line, "make the size larger, or leave it to the tables",
                TL_TEXT(program,
                        "'%s' is member number %" PRId64 ", but the size is %" PRId64 " %s", name,
                        position + 1, axis->size, axis->origin));
    } else if (tl_members_find(axis->members, name) < 0 && !tl_cell_position(name, &position)) {
        tl_refuse_row(input, mention->first.line,
                      tl_did_you_mean(program, tl_members_nearest(axis->members, name),
                                      "add it to the domain, or remove the row"),
                      TL_TEXT(program, "'%s' is not a member of %s", name, axis->domain->text));
    }
    tl_symbol *symbol = tl_find_symbol(program, name);
    if (symbol)
        symbol->is_member = true;
}

/* A dense table has a shape, as an array has. */
static void size_by_grid(const tl_table_input *input, int number, int64_t extent)
{
    tl_dimension *axis = tl_axis_at(input, number);
    const char *path = input->table->rows.path;
    if (axis->size == TL_UNSIZED && axis->min_size == extent)
        tl_dimension_set(axis, extent, TL_TEXT(input->program, "in %s", path), input->array->span);
    if (axis->size != extent)
        tl_refuse(input->program, input->array->span, "a dense table has a value for every cell",
                  "axis %d of %s is %" PRId64 " in %s and %" PRId64 " %s", number + 1,
                  input->table->input, extent, path, tl_max(axis->size, axis->min_size),
                  axis->size == TL_UNSIZED ? "by the tables" : axis->origin);
}

static void add_positions(const tl_table_input *input, int number)
{
    const tl_column *column = &input->table->columns[number];
    tl_dimension *axis = tl_axis_at(input, number);
    if (column->position_count == 0 || axis->members)
        return;
    if (axis->size != TL_UNSIZED && column->highest >= axis->size)
        tl_refuse_row(input, column->highest_line,
                      TL_TEXT(input->program,
                              "positions count from 0; if the numbers are ids, pass --numbers "
                              "%s=names, and if they are values, --layout dense",
                              input->table->input),
                      TL_TEXT(input->program,
                              "position %" PRId64
                              " in column %d is past the size, which is %" PRId64 " %s",
                              column->highest, tl_table_column_number(input->table, number),
                              axis->size, axis->origin));
    axis->min_size = tl_max(axis->min_size, column->highest + 1);
    if (input->table->grid.width > 0)
        size_by_grid(input, number, column->highest + 1);
}

/* An id is the same member whether or not it was saved as a real. */
static void respell(const tl_table_input *input, tl_mention *mention)
{
    const tl_members *members = tl_axis_at(input, mention->column)->members;
    int64_t id;
    if (members && members->is_numbered && !tl_cell_is_whole(mention->first.text) &&
        !tl_table_says(&input->program->source->tables.numbers, input->table->input, "names") &&
        tl_cell_position(mention->first.text, &id))
        mention->first.text = TL_TEXT(input->program, "%" PRId64, id);
}

/* On an axis with names, a whole number is one more name. */
static void add_members(const tl_table_input *input)
{
    tl_table *table = input->table;
    for (int number = 0; number < table->rank; number++) {
        const tl_dimension *axis = tl_axis_at(input, number);
        if (table->columns[number].position_count == 0 || !(axis->has_named_rows || axis->members))
            continue;
        bool is_expected =
            (axis->members && (axis->members->is_numbered || axis->members->is_declared)) ||
            table->rows.is_unquoted;
        if (!is_expected)
            tl_remark(
                input->program, input->array->span, true,
                "%s: the numbers in column %d are read as names, since that axis has other names",
                table->rows.path, tl_table_column_number(table, number));
        tl_mention_positions(input);
    }
    for (int i = 0; i < table->mentions.count; i++) {
        respell(input, &table->mentions.items[i]);
        add_mention(input, &table->mentions.items[i]);
    }
    for (int number = 0; number < table->rank; number++)
        add_positions(input, number);
}

/* A free name that some table lists may be a member, so it must not yet tie axes together. */
static void join_plain_indices(tl_ast *program, const tl_table_inputs *tables)
{
    for (int i = 0; i < program->references.count; i++) {
        const tl_term *reference = program->references.items[i];
        for (int axis = 0; axis < reference->args.count; axis++) {
            const tl_variable *index = reference->args.items[axis]->index;
            if (reference->args.items[axis]->kind != TL_TERM_INDEX || !index->may_be_member)
                continue;
            bool is_listed = index->name->is_member;
            for (int j = 0; j < tables->count && !is_listed; j++)
                is_listed = tl_count_of_name(&tables->items[j].table->names, index->name->text) > 0;
            if (!is_listed)
                tl_join_subscript(program, reference, axis);
        }
    }
}

static void check_choices(tl_ast *program, const tl_table_inputs *tables,
                          const tl_table_choices *choices, const char *flag)
{
    for (int i = 0; i < choices->count; i++) {
        const char *name = choices->items[i].input;
        tl_suggestion near = {.typed = name};
        bool is_known = !name;
        for (int j = 0; j < tables->count && !is_known; j++) {
            is_known = strcmp(name, tables->items[j].table->input) == 0;
            tl_suggestion_offer(&near, tables->items[j].table->input);
        }
        if (!is_known)
            tl_refuse(program, (tl_span){0},
                      tl_did_you_mean(program, near.best, "name an input that a table gives"),
                      "%s names %s, which is not read from a table", flag, name);
    }
}

static tl_table_inputs open_tables(tl_ast *program)
{
    tl_table_inputs tables = {0};
    for (int i = 0; i < program->inputs.count; i++) {
        tl_named_tensor *array = program->inputs.items[i];
        if (array->filling->file && array->filling->file->kind == TL_TABLE_FILE) {
            tl_table_input input = open_table(program, array);
            TL_PUSH(&program->arena, tables, input);
        }
    }
    const tl_table_format *format = &program->source->tables;
    check_choices(program, &tables, &format->columns, "--columns");
    check_choices(program, &tables, &format->layouts, "--layout");
    check_choices(program, &tables, &format->numbers, "--numbers");
    return tables;
}

void tl_read_tables(tl_ast *program)
{
    tl_table_inputs tables = open_tables(program);
    join_plain_indices(program, &tables);
    tl_join_written_axes(program);
    tl_find_named_axes(program);
    for (int i = 0; i < tables.count; i++)
        tl_review_layout(&tables, &tables.items[i]);
    tl_find_table_names(&tables);
    for (int i = 0; i < tables.count; i++)
        add_members(&tables.items[i]);
    tl_name_number_subscripts(program);
    if (!program->first)
        tl_review_names(&tables);
    tl_arena_release(tl_arena_scratch(&program->arena));
}
