/* What tables of facts say about their axes: the members' names, and the least sizes. */
#include <inttypes.h>
#include <string.h>

#include "frontend/ast.h"
#include "frontend/data/table.h"
#include "support/integer.h"

typedef struct {
    tl_ast *program;
    tl_named_tensor *array;
    tl_table *table;
} table_input;

typedef TL_LIST(table_input) table_list;

static _Noreturn void refuse_row(const table_input *input, int64_t line, const char *advice,
                                 const char *problem)
{
    tl_refuse(input->program, input->array->span, advice, "%s, line %" PRId64 ": %s",
              input->table->rows.path, line, problem);
}

static tl_dimension *axis_of(const table_input *input, int column)
{
    return tl_dimension_root(&input->array->axes[column]);
}

static bool has_declared_members(const tl_dimension *axis)
{
    return axis->members && axis->members->is_declared;
}

static tl_cell_hint hint_at(int column, const char *cell, void *context)
{
    const table_input *input = context;
    const tl_dimension *axis = axis_of(input, column);
    if (has_declared_members(axis))
        return tl_members_nearest(axis->members, cell) ? TL_CELL_MEMBER : TL_CELL_HEADING;
    const tl_symbol *name = tl_find_symbol(input->program, cell);
    if (name && (name->is_quoted || name->is_member))
        return TL_CELL_MEMBER;
    bool is_index = name && (name->is_index || (name->is_variable && strlen(cell) <= 2));
    return is_index || (name && (name->domain || name == input->array->name)) ? TL_CELL_HEADING
                                                                              : TL_CELL_UNKNOWN;
}

static void survey(const table_input *input)
{
    tl_ast *program = input->program;
    tl_require(program, input->array->span,
               tl_table_survey(&program->arena, input->table, program->diag));
}

static table_input open_table(tl_ast *program, tl_named_tensor *array)
{
    tl_data_file *file = array->filling->file;
    table_input input = {program, array, file->table};
    if (input.table)
        return input;
    input.table = file->table = TL_NEW(&program->arena, tl_table, 1);
    input.table->rows.path = file->path;
    input.table->rank = array->rank;
    tl_require(program, array->span,
               tl_table_find_layout(&program->arena, input.table, &program->source->tables, hint_at,
                                    &input, program->diag));
    survey(&input);
    return input;
}

static bool first_row_recurs(const table_list *tables, const tl_table *own)
{
    int64_t own_cells = own->verdict != TL_FIRST_ROW_IS_HEADER;
    for (int column = 0; column < own->rank && column < own->first_row.count; column++)
        for (int i = 0; i < tables->count; i++) {
            const tl_table *table = tables->items[i].table;
            if (table != own && table->verdict == TL_FIRST_ROW_IN_DOUBT && column < table->rank &&
                strcmp(table->first_row.cells[column], own->first_row.cells[column]) == 0)
                continue; /* two tables may have the same header */
            if (tl_table_count(table, own->first_row.cells[column]) >
                (table == own ? own_cells : 0))
                return true;
        }
    return false;
}

/* Only the whole of every table shows whether the names in a first row occur again. */
static void check_first_row(const table_list *tables, const table_input *input)
{
    tl_ast *program = input->program;
    const tl_table *table = input->table;
    const tl_table_row *row = &table->first_row;
    tl_span span = input->array->span;
    if (table->title_line)
        tl_remark(program, span, false, "%s: the text down to line %" PRId64 " is read as a title",
                  table->rows.path, table->title_line);
    if (program->source->tables.header != TL_HEADER_AUTO || table->verdict == TL_FIRST_ROW_IS_FACT)
        return;
    bool is_header = table->verdict == TL_FIRST_ROW_IS_HEADER,
         recurs = first_row_recurs(tables, table);
    bool names_repeat =
        table->row_count > 3 && 2 * table->repeated_cells >= (table->row_count - 1) * table->rank;
    if (is_header ? recurs : !recurs && names_repeat)
        refuse_row(input, row->line, TL_HEADER_ADVICE,
                   TL_TEXT(program, "the row that starts with '%s' could be a header or a fact",
                           row->cells[0]));
    if (is_header || !recurs)
        tl_remark(program, span, !is_header,
                  "%s, line %" PRId64 ": the row that starts with '%s' is read as %s",
                  table->rows.path, row->line, row->cells[0],
                  is_header ? "a header; if it is a fact, pass --header no"
                            : "a fact; if it is a header, pass --header yes");
}

static void check_column(const table_input *input, int number)
{
    const tl_column *column = &input->table->columns[number];
    const char *advice =
        "mend the cell, or pass over a header with --header yes or --skip-lines N; "
        "to use numbers as names, list them in quotes as the domain's members";
    if (column->odd_number.text)
        refuse_row(input, column->odd_number.line, advice,
                   TL_TEXT(input->program, "'%s' in column %d is neither a position nor a name",
                           column->odd_number.text, number + 1));
    if (column->name_count > 0 && column->name_count <= column->position_count)
        refuse_row(input, column->first_name.line, advice,
                   TL_TEXT(input->program, "'%s' is a name, but column %d holds positions",
                           column->first_name.text, number + 1));
}

static void add_mention(const table_input *input, const tl_mention *mention)
{
    tl_ast *program = input->program;
    tl_dimension *axis = axis_of(input, mention->column);
    const char *name = mention->first.text;
    int64_t position;
    if (!has_declared_members(axis) && axis->has_named_rows) {
        axis->members = axis->members ? axis->members : TL_NEW(&program->arena, tl_members, 1);
        axis->members->is_from_table = true;
        position = tl_members_add(&program->arena, axis->members, name);
        axis->min_size = tl_max(axis->min_size, position + 1);
        if (axis->size != TL_UNSIZED && position >= axis->size)
            refuse_row(input, mention->first.line,
                       "make the size larger, or leave it to the tables",
                       TL_TEXT(program,
                               "'%s' is member number %" PRId64 ", but the size is %" PRId64 " %s",
                               name, position + 1, axis->size, axis->origin));
    } else if (tl_members_find(axis->members, name) < 0 && !tl_cell_position(name, &position)) {
        refuse_row(input, mention->first.line,
                   tl_did_you_mean(program, tl_members_nearest(axis->members, name),
                                   "add it to the domain, or remove the row"),
                   TL_TEXT(program, "'%s' is not a member of %s", name, axis->domain->text));
    }
    tl_symbol *symbol = tl_find_symbol(program, name);
    if (symbol)
        symbol->is_member = true;
}

static void add_positions(const table_input *input, int number)
{
    const tl_column *column = &input->table->columns[number];
    tl_dimension *axis = axis_of(input, number);
    if (column->position_count == 0 || axis->members)
        return;
    if (axis->size != TL_UNSIZED && column->highest >= axis->size)
        refuse_row(input, column->highest_line, "positions count from 0",
                   TL_TEXT(input->program,
                           "position %" PRId64 " in column %d is past the size, which is %" PRId64
                           " %s",
                           column->highest, number + 1, axis->size, axis->origin));
    axis->min_size = tl_max(axis->min_size, column->highest + 1);
}

/* On an axis with names, a whole number is one more name. */
static void add_members(const table_input *input)
{
    tl_table *table = input->table;
    for (int number = 0; number < table->rank; number++) {
        const tl_column *column = &table->columns[number];
        if (column->position_count == 0 || !axis_of(input, number)->has_named_rows)
            continue;
        tl_remark(input->program, input->array->span, true,
                  "%s: the numbers in column %d are read as names, since that axis has other names",
                  table->rows.path, number + 1);
        if (!table->names_positions) {
            table->names_positions = true;
            survey(input);
        }
    }
    for (int i = 0; i < table->mentions.count; i++)
        add_mention(input, &table->mentions.items[i]);
    for (int number = 0; number < table->rank; number++)
        add_positions(input, number);
}

/* `Ann`, `ann` and `ann.` are three members, but hardly three people. */
static void warn_of_twins(const table_input *input, tl_map *folded_names)
{
    tl_ast *program = input->program;
    for (int i = 0; i < input->table->mentions.count; i++) {
        const tl_mention *mention = &input->table->mentions.items[i];
        const char *name = mention->first.text;
        struct {
            const tl_dimension *axis;
            char text[256];
        } key = {.axis = axis_of(input, mention->column)};
        int64_t length = tl_normalize(name, strlen(name), TL_FOLDED, key.text, sizeof key.text);
        if (length <= 1 || has_declared_members(key.axis))
            continue;
        length -= key.text[length - 1] == '.';
        void **slot = tl_map_slot(tl_arena_scratch(&program->arena), folded_names, &key,
                                  sizeof key.axis + (size_t)length);
        if (*slot && strcmp(*slot, name) != 0)
            tl_remark(program, input->array->span, true,
                      "%s, line %" PRId64 ": '%s' and '%s' are read as two members",
                      input->table->rows.path, mention->first.line, name, (const char *)*slot);
        if (mention->first.line == input->table->last_line && input->table->value_count > 0 &&
            strcmp(key.text, "total") == 0)
            tl_remark(program, input->array->span, true,
                      "%s, line %" PRId64
                      ": '%s' is read as a member; if it is a sum, remove the row",
                      input->table->rows.path, mention->first.line, name);
        *slot = *slot ? *slot : (void *)name;
    }
}

/* Columns go by their order, whatever the header calls them. */
static void warn_of_column_order(const table_input *input)
{
    const tl_table_row *header = &input->table->first_row;
    tl_symbol *const *names = input->array->axis_names;
    for (int column = 0; column < header->count && column < input->array->rank; column++) {
        const tl_symbol *heading = tl_find_symbol(input->program, header->cells[column]);
        for (int axis = 0; heading && heading != names[column] &&
                           heading != axis_of(input, column)->domain && axis < input->array->rank;
             axis++)
            if (heading == names[axis] || heading == axis_of(input, axis)->domain) {
                tl_remark(input->program, input->array->span, true,
                          "%s: column %d is headed %s, which is axis %d of %s; columns are read in "
                          "the order of the axes",
                          input->table->rows.path, column + 1, heading->text, axis + 1,
                          input->array->name->text);
                return;
            }
    }
}

static void warn_of_surprises(const table_input *input)
{
    const tl_table *table = input->table;
    if (table->row_count == 0)
        tl_remark(input->program, input->array->span, true, "%s has no facts, so %s is all zeros",
                  table->rows.path, input->array->name->text);
    if (table->bare_line && table->value_count > 0)
        tl_remark(input->program, input->array->span, false,
                  "%s, line %" PRId64 ": the row has no value, so it is 1", table->rows.path,
                  table->bare_line);
    if (table->verdict == TL_FIRST_ROW_IS_HEADER)
        warn_of_column_order(input);
}

/* A free name that some table lists may be a member, so it must not yet tie axes together. */
static void join_plain_indices(tl_ast *program, const table_list *tables)
{
    for (int i = 0; i < program->references.count; i++) {
        const tl_term *reference = program->references.items[i];
        for (int axis = 0; axis < reference->args.count; axis++) {
            const tl_variable *index = reference->args.items[axis]->index;
            if (reference->args.items[axis]->kind != TL_TERM_INDEX || !index->may_be_member)
                continue;
            bool is_listed = index->name->is_member;
            for (int j = 0; j < tables->count && !is_listed; j++)
                is_listed = tl_table_count(tables->items[j].table, index->name->text) > 0;
            if (!is_listed)
                tl_join_subscript(program, reference, axis);
        }
    }
}

void tl_read_tables(tl_ast *program)
{
    table_list tables = {0};
    for (int i = 0; i < program->inputs.count; i++) {
        tl_named_tensor *array = program->inputs.items[i];
        if (array->filling->file && !array->filling->file->npy) {
            table_input input = open_table(program, array);
            TL_PUSH(&program->arena, tables, input);
        }
    }
    join_plain_indices(program, &tables);
    tl_join_written_axes(program);
    tl_find_named_axes(program);
    for (int i = 0; i < tables.count; i++) {
        const table_input *input = &tables.items[i];
        check_first_row(&tables, input);
        warn_of_surprises(input);
        for (int column = 0; column < input->table->rank; column++)
            if (!has_declared_members(axis_of(input, column))) {
                check_column(input, column);
                axis_of(input, column)->has_named_rows |=
                    input->table->columns[column].name_count > 0;
            }
    }
    for (int i = 0; i < tables.count; i++)
        add_members(&tables.items[i]);
    tl_map folded_names = {0};
    for (int i = 0; i < tables.count && !program->first; i++)
        warn_of_twins(&tables.items[i], &folded_names);
    tl_arena_release(tl_arena_scratch(&program->arena));
}
