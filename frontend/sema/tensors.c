#include "frontend/sema/tensors.h"

#include <string.h>

#include "frontend/syntax/words.h"
#include "support/spelling.h"

void tl_check_tensor_name(tl_ast *program, const tl_term *reference)
{
    const char *name = reference->symbol->text;
    const tl_function *function = tl_function_named(name);
    tl_binder binder;
    if (tl_reducer_named(name, &binder))
        tl_refuse(program, reference->span,
                  TL_TEXT(program, "rename the tensor; or, to reduce, write `%s i. ...`",
                          tl_binder_name(binder)),
                  "%s is a reducer, so it cannot name a tensor", name);
    if (function && strcmp(function->name, name) == 0)
        tl_refuse(program, reference->span,
                  TL_TEXT(program, "rename the tensor; or, to call it, write `%s(...)`", name),
                  "%s is a function, so it cannot name a tensor", name);
}

tl_named_tensor *tl_add_named_tensor(tl_ast *program, const tl_term *reference, int rank)
{
    tl_check_tensor_name(program, reference);
    if (rank > TL_MAX_RANK)
        tl_refuse(program, reference->span, NULL, "%s has %d axes, past the limit of %d",
                  reference->symbol->text, rank, TL_MAX_RANK);
    tl_named_tensor *array = reference->symbol->array = TL_NEW(&program->arena, tl_named_tensor, 1);
    *array = (tl_named_tensor){.name = reference->symbol,
                               .span = reference->span,
                               .rank = rank,
                               .axes = TL_NEW(&program->arena, tl_dimension, rank),
                               .axis_names = TL_NEW(&program->arena, tl_symbol *, rank),
                               .is_round = reference->is_round,
                               .position_limit = TL_UNSIZED};
    for (int axis = 0; axis < rank; axis++)
        array->axes[axis].size = TL_UNSIZED;
    TL_PUSH(&program->arena, program->arrays, array);
    return array;
}

void tl_check_first_definition(tl_ast *program, const tl_statement *statement)
{
    const tl_term *left = statement->left;
    const tl_named_tensor *array = left->symbol->array;
    const char *name = left->symbol->text;
    if (!array || (statement->kind == TL_INPUT && !array->definition && !array->is_declared))
        return;
    int line = tl_line_of(program, array->span);
    bool is_defined = array->definition || array->is_declared;
    program->other = is_defined ? array->span : left->span;
    if (statement->kind == TL_FORMULA ||
        (array->definition && array->definition->kind == TL_FORMULA))
        tl_refuse(program, left->span, "rename the tensor",
                  "%s is the name of both a formula and a tensor", name);
    if (is_defined)
        tl_refuse(program, left->span, "give this one another name", "%s is already %s on line %d",
                  name, array->definition ? "defined" : "an input", line);
    tl_refuse(program, array->span,
              "move its equation above its first use; a tensor cannot be defined from itself",
              "%s is used before it is defined", name);
}

const char *tl_nearest_tensor(const tl_ast *program, const char *typed)
{
    tl_suggestion near = {.typed = typed};
    for (int i = 0; i < program->arrays.count; i++)
        tl_suggestion_offer(&near, program->arrays.items[i]->name->text);
    return near.best;
}

static void add_output(tl_ast *program, tl_named_tensor *array)
{
    if (!array->is_output)
        TL_PUSH(&program->arena, program->outputs, array);
    array->is_output = true;
}

void tl_choose_outputs(tl_ast *program)
{
    for (int i = 0; i < program->requested.count; i++) {
        const tl_term *term = program->requested.items[i];
        if (!term->symbol->array)
            tl_refuse(
                program, term->span,
                tl_did_you_mean(program, tl_nearest_tensor(program, term->symbol->text), NULL),
                "there is no tensor named %s", term->symbol->text);
        add_output(program, term->symbol->array);
    }
    for (int i = 0; i < program->arrays.count; i++) {
        tl_named_tensor *array = program->arrays.items[i];
        if (!array->definition)
            TL_PUSH(&program->arena, program->inputs, array);
        else if (array->read_count == 0 && program->requested.count == 0)
            add_output(program, array);
    }
    if (program->outputs.count == 0)
        tl_refuse(program, (tl_span){0}, "write an equation, such as `C[i, k] = A[i, j] B[j, k]`",
                  "the program is empty: it has no equation and no formula");
}
