/* Whether the numbers in a table are positions or names. They are positions, unless
 *
 *     ann,7    the axis has other names;
 *     007,7    one number has two spellings; or
 *     914328887,17116707    they are ids, which would leave their axis nearly all gaps.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "frontend/sema/tables.h"

#define LOWEST_ID 0x1p24
#define GAPS_PER_ID 16.0 /* at least */
#define LARGEST_ARRAY                                                                              \
    0x1p32 /* cells; a tensor of no more keeps its positions, whatever its gaps                    \
            */

static bool is_told(const tl_table_input *input, const char *choice)
{
    return tl_table_says(&input->program->source->tables.numbers, input->table->input, choice);
}

/* The reason, unless it is NULL, goes into a note. */
static void name_numbers(const tl_table_input *input, int number, bool is_warning,
                         const char *reason)
{
    tl_dimension *axis = tl_axis_at(input, number);
    if (!axis->members)
        axis->members = TL_NEW(&input->program->arena, tl_members, 1);
    if (reason && (!axis->members->is_numbered || is_warning))
        tl_remark(input->program, input->array->span, is_warning,
                  "%s: the numbers in column %d are read as names, %s", input->table->rows.path,
                  tl_table_column_number(input->table, number), reason);
    axis->members->is_numbered = axis->has_named_rows = true;
}

/* Whether the few names in a column of positions are more likely mistakes, such as NA or 1O. */
static bool are_slips(const tl_column *column)
{
    const char *name = column->first_name.text;
    char plain[64];
    bool has_digit = tl_normalize(name, strlen(name), TL_FOLDED, plain, sizeof plain) > 0 &&
                     strpbrk(plain, "0123456789");
    return column->missing.text ||
           (column->name_count == 1 && has_digit && !column->has_number_names);
}

static void judge_column(const tl_table_input *input, int number)
{
    tl_ast *program = input->program;
    const tl_table *table = input->table;
    const tl_column *column = &table->columns[number];
    tl_dimension *axis = tl_axis_at(input, number);
    int shown = tl_table_column_number(table, number);
    const char *advice =
        TL_TEXT(program,
                "mend the cell, or pass over a header with --header yes or --skip-lines N; "
                "--numbers %s=names reads numbers as names%s",
                table->input, table->may_be_grid ? ", and --layout dense reads a dense table" : "");
    if (column->odd_number.text)
        tl_refuse_row(input, column->odd_number.line, advice,
                      TL_TEXT(program, "'%s' in column %d is neither a position nor a name",
                              column->odd_number.text, shown));
    bool has_few_names = column->name_count > 0 && column->name_count <= column->position_count;
    tl_sighting name = column->missing.text ? column->missing : column->first_name;
    if (has_few_names && ((are_slips(column) && !table->rows.is_unquoted) ||
                          axis->size != TL_UNSIZED || is_told(input, "positions")))
        tl_refuse_row(
            input, name.line, advice,
            TL_TEXT(program, "'%s' is a name, but column %d holds positions", name.text, shown));
    if (column->has_number_names || has_few_names)
        name_numbers(input, number, !column->has_number_names,
                     table->rows.is_unquoted ? NULL
                                             : TL_TEXT(program, "since line %" PRId64 " has '%s'",
                                                       name.line, name.text));
    axis->has_named_rows |= column->name_count > 0;
}

static bool is_open(const tl_table_input *input, int number)
{
    const tl_dimension *axis = tl_axis_at(input, number);
    return !axis->has_named_rows && !axis->members && !is_told(input, "positions") &&
           input->table->grid.width == 0;
}

static double count_positions(const tl_table_inputs *tables, const tl_dimension *axis)
{
    double count = 0;
    for (const tl_table_input *input = tables->items; input < TL_END(*tables); input++)
        for (int number = 0; number < input->table->rank; number++)
            if (tl_axis_at(input, number) == axis)
                count += (double)input->table->columns[number].position_count;
    return count;
}

static void find_ids(const tl_table_inputs *tables, const tl_table_input *input)
{
    const tl_table *table = input->table;
    double cells = 1;
    for (int number = 0; number < table->rank; number++) {
        const tl_column *column = &table->columns[number];
        cells *= fmax((double)column->highest + 1, (double)tl_axis_at(input, number)->size);
    }
    for (int number = 0; number < table->rank && cells > LARGEST_ARRAY; number++) {
        const tl_dimension *axis = tl_axis_at(input, number);
        int64_t highest = table->columns[number].highest;
        if (is_open(input, number) && axis->size == TL_UNSIZED &&
            (double)highest > fmax(LOWEST_ID, GAPS_PER_ID * count_positions(tables, axis)))
            name_numbers(input, number, false,
                         TL_TEXT(input->program,
                                 "since ids such as %" PRId64 " are too far apart to be positions",
                                 highest));
    }
}

static bool is_padded(const tl_table_inputs *tables, const tl_dimension *axis)
{
    for (const tl_table_input *input = tables->items; input < TL_END(*tables); input++)
        for (int number = 0; number < input->table->rank; number++)
            if (tl_axis_at(input, number) == axis && input->table->columns[number].has_padding)
                return true;
    return false;
}

/* A table that spells one number in two ways minds its leading zeros in every column. */
static void name_padded_columns(const tl_table_input *input, const tl_mention *mention,
                                const char *other)
{
    const char *reason = TL_TEXT(input->program, "since '%s' and '%s' are two spellings of one",
                                 other, mention->first.text);
    name_numbers(input, mention->column, false, reason);
    for (int number = 0; number < input->table->rank; number++)
        if (is_open(input, number) && input->table->columns[number].has_padding)
            name_numbers(input, number, false, reason);
}

static void find_spellings(const tl_table_inputs *tables, const tl_table_input *input,
                           tl_map *spellings)
{
    bool matters[TL_MAX_RANK], any = false;
    for (int number = 0; number < input->table->rank; number++)
        any |= matters[number] =
            is_open(input, number) && is_padded(tables, tl_axis_at(input, number));
    if (!any)
        return;
    tl_mention_positions(input);
    for (int i = 0; i < input->table->mentions.count; i++) {
        const tl_mention *mention = &input->table->mentions.items[i];
        const char *text = mention->first.text;
        struct {
            const tl_dimension *axis;
            int64_t position;
        } key = {tl_axis_at(input, mention->column), 0};
        if (!matters[mention->column] || !is_open(input, mention->column) ||
            !tl_cell_is_whole(text) || !tl_cell_position(text, &key.position))
            continue;
        void **slot =
            tl_map_slot(tl_arena_scratch(&input->program->arena), spellings, &key, sizeof key);
        if (*slot && strcmp(*slot, text) != 0)
            name_padded_columns(input, mention, *slot);
        *slot = (void *)text;
    }
}

void tl_find_table_names(const tl_table_inputs *tables)
{
    for (int i = 0; i < tables->count; i++) {
        const tl_table_input *input = &tables->items[i];
        for (int number = 0; number < input->table->rank; number++) {
            if (tl_has_declared_members(tl_axis_at(input, number)))
                continue;
            if (is_told(input, "names") && input->table->grid.width == 0)
                name_numbers(input, number, false, NULL);
            else
                judge_column(input, number);
        }
    }
    tl_map spellings = {0};
    for (int i = 0; i < tables->count; i++) {
        find_ids(tables, &tables->items[i]);
        find_spellings(tables, &tables->items[i], &spellings);
    }
}

/* Those in rules have their symbols already. */
void tl_name_number_subscripts(tl_ast *program)
{
    for (int i = 0; i < program->references.count; i++) {
        const tl_term *reference = program->references.items[i];
        for (int axis = 0; axis < reference->args.count; axis++) {
            tl_term *subscript = reference->args.items[axis];
            const tl_members *members = tl_axis_of(reference, axis)->members;
            if (subscript->kind != TL_TERM_NUMBER || subscript->symbol || !members ||
                !members->is_numbered)
                continue;
            const char *text = TL_TEXT(program, "%.0f", subscript->value);
            subscript->kind = TL_TERM_MEMBER;
            subscript->symbol = tl_intern(program, text, strlen(text));
        }
    }
}
