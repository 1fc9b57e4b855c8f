/* What a user should hear about how a table was read. */
#include <inttypes.h>
#include <string.h>

#include "frontend/sema/tables.h"

static bool first_row_recurs(const tl_table_inputs *tables, const tl_table *own)
{
    int64_t own_cells = own->verdict != TL_FIRST_ROW_IS_HEADER;
    for (int column = 0; column < own->rank && column < own->first_row.count; column++)
        for (int i = 0; i < tables->count; i++) {
            const tl_table *table = tables->items[i].table;
            if (table != own && table->verdict == TL_FIRST_ROW_IN_DOUBT && column < table->rank &&
                strcmp(table->first_row.cells[column], own->first_row.cells[column]) == 0)
                continue; /* two tables may have the same header */
            if (tl_count_of_name(&table->names, own->first_row.cells[column]) >
                (table == own ? own_cells : 0))
                return true;
        }
    return false;
}

/* Only the whole of every table shows whether the names in a first row occur again. */
static void check_first_row(const tl_table_inputs *tables, const tl_table_input *input)
{
    tl_ast *program = input->program;
    const tl_table *table = input->table;
    const tl_table_row *row = &table->first_row;
    tl_span span = input->array->span;
    if (table->title_line)
        tl_remark(program, span, false, "%s: the text down to line %" PRId64 " is read as a title",
                  table->rows.path, table->title_line);
    if (program->source->tables.header != TL_HEADER_AUTO ||
        table->verdict == TL_FIRST_ROW_IS_FACT || table->is_header_certain)
        return;
    bool is_header = table->verdict == TL_FIRST_ROW_IS_HEADER,
         recurs = first_row_recurs(tables, table);
    if (is_header ? recurs : !recurs && tl_table_names_repeat(table))
        tl_refuse_row(input, row->line, TL_HEADER_ADVICE,
                      TL_TEXT(program, "the row that starts with '%s' could be a header or a fact",
                              row->cells[0]));
    if (is_header || !recurs)
        tl_remark(program, span, !is_header,
                  "%s, line %" PRId64 ": the row that starts with '%s' is read as %s",
                  table->rows.path, row->line, row->cells[0],
                  is_header ? "a header; if it is a fact, pass --header no"
                            : "a fact; if it is a header, pass --header yes");
}

/* `Ann`, `ann` and `ann.` are three members, but hardly three people. */
static void warn_of_twins(const tl_table_input *input, tl_map *folded_names)
{
    tl_ast *program = input->program;
    for (int i = 0; i < input->table->mentions.count; i++) {
        const tl_mention *mention = &input->table->mentions.items[i];
        const char *name = mention->first.text;
        if (tl_cell_is_whole(name))
            continue;
        struct {
            const tl_dimension *axis;
            char text[256];
        } key = {.axis = tl_axis_at(input, mention->column)};
        int64_t length = tl_normalize(name, strlen(name), TL_FOLDED, key.text, sizeof key.text);
        if (length <= 1 || tl_has_declared_members(key.axis))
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
static void warn_of_column_order(const tl_table_input *input)
{
    const tl_table_row *header = &input->table->first_row;
    tl_symbol *const *names = input->array->axis_names;
    for (int column = 0; column < header->count && column < input->array->rank; column++) {
        const tl_symbol *heading = tl_find_symbol(input->program, header->cells[column]);
        for (int axis = 0;
             heading && heading != names[column] && heading != tl_axis_at(input, column)->domain &&
             axis < input->array->rank;
             axis++)
            if (heading == names[axis] || heading == tl_axis_at(input, axis)->domain) {
                tl_remark(input->program, input->array->span, true,
                          "%s: column %d is headed %s, which is axis %d of %s; columns are read in "
                          "the order of the axes",
                          input->table->rows.path, tl_table_column_number(input->table, column),
                          heading->text, axis + 1, input->array->name->text);
                return;
            }
    }
}

static void warn_of_surprises(const tl_table_input *input)
{
    const tl_table *table = input->table;
    if (table->row_count == 0)
        tl_remark(input->program, input->array->span, true, "%s has no facts, so %s is all zeros",
                  table->rows.path, input->array->name->text);
    if (table->bare_line && table->value_count > 0)
        tl_remark(input->program, input->array->span, false,
                  "%s, line %" PRId64 ": the row has no value, so it is 1", table->rows.path,
                  table->bare_line);
    if (table->verdict == TL_FIRST_ROW_IS_HEADER && table->grid.width == 0)
        warn_of_column_order(input);
}

/* As in `0 1`, on a line that no delimiter splits. */
static bool is_several_numbers(const char *name)
{
    return strchr(name, ' ') && !name[strspn(name, "0123456789 .")];
}

static void warn_of_layout(const tl_table_input *input)
{
    tl_ast *program = input->program;
    const tl_table *table = input->table;
    const char *path = table->rows.path, *name = table->input;
    tl_span span = input->array->span;
    bool is_chosen = tl_table_choice_for(&program->source->tables.layouts, name) != NULL;
    if (table->grid.width > 0 && !is_chosen)
        tl_remark(
            program, span, false,
            "%s is read as a dense table; if it lists facts, pick their columns with --columns",
            path);
    if (table->has_comments && table->rows.comments == TL_SPACED_COMMENTS)
        tl_remark(program, span, false,
                  "%s: the lines that start with # or %% and a space are read as comments", path);
    if (table->grid.may_have_header)
        tl_remark(program, span, true,
                  "%s: the first row is read as values, though it could number the "
                  "columns; " TL_HEADER_ADVICE,
                  path);
    if (table->may_be_grid)
        tl_remark(
            program, span, true,
            "%s could be a list of facts or a dense table, and is read as facts; say which with "
            "--layout %s=facts or --layout %s=dense",
            path, name, name);
    if (table->has_row_numbers)
        tl_remark(program, span, false,
                  "%s: the first column has no heading, and is passed over as row numbers; "
                  "--columns picks others",
                  path);
    else if (table->rank > 1 && table->grid.width == 0 && table->picked.count == 0 &&
             table->verdict == TL_FIRST_ROW_IS_HEADER && !*table->first_row.cells[0])
        tl_remark(program, span, true,
                  "%s: the first column has no heading, and is read as the first axis; --columns "
                  "picks others",
                  path);
    const tl_sighting *first = table->rank > 0 ? &table->columns[0].first_name : &(tl_sighting){0};
    if (first->text && is_several_numbers(first->text) && !program->source->tables.delimiter)
        tl_remark(program, span, true,
                  "%s, line %" PRId64
                  ": '%s' is read as one name; if spaces part the cells, pass --delimiter space",
                  path, first->line, first->text);
}

void tl_review_layout(const tl_table_inputs *tables, const tl_table_input *input)
{
    check_first_row(tables, input);
    warn_of_layout(input);
    warn_of_surprises(input);
}

void tl_review_names(const tl_table_inputs *tables)
{
    tl_map folded_names = {0};
    for (int i = 0; i < tables->count; i++)
        warn_of_twins(&tables->items[i], &folded_names);
}
