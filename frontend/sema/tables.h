/* What the files that read a program's tables share. */
#pragma once

#include "frontend/ast.h"
#include "frontend/data/table.h"

typedef struct {
    tl_ast *program;
    tl_named_tensor *array;
    tl_table *table;
} tl_table_input;

typedef TL_LIST(tl_table_input) tl_table_inputs;

_Noreturn void tl_refuse_row(const tl_table_input *input, int64_t line, const char *advice,
                             const char *problem);

/* Makes the table list its whole numbers among its names, unless it does. */
void tl_mention_positions(const tl_table_input *input);

/* Marks the axes that have names, and those on which numbers are names. */
void tl_find_table_names(const tl_table_inputs *tables);

/* Makes a member of each number that an equation has for a subscript on an axis of the second kind.
 */
void tl_name_number_subscripts(tl_ast *program);

/* Refuses a first row that is unclear, and remarks on how the table was read. */
void tl_review_layout(const tl_table_inputs *tables, const tl_table_input *input);
void tl_review_names(const tl_table_inputs *tables);

static inline tl_dimension *tl_axis_at(const tl_table_input *input, int column)
{
    return tl_dimension_root(&input->array->axes[column]);
}
