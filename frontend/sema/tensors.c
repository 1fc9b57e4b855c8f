#include "frontend/sema/tensors.h"

#include <string.h>

#include "frontend/syntax/words.h"
#include "support/spelling.h"

void tl_check_tensor_name(tl_ast *program, const tl_term *reference)
{
    const char *name = reference->symbol->text;
    const tl_function *function = tl_function_named(name);
    tl_binder binder;
    if (reference->symbol->is_in_rules)
        return;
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
                               .number = program->arrays.count,
                               .is_round = reference->is_round,
                               .position_limit = TL_UNSIZED};
    for (int axis = 0; axis < rank; axis++)
        array->axes[axis].size = TL_UNSIZED;
    TL_PUSH(&program->arena, program->arrays, array);
    return array;
}

tl_named_tensor *tl_use_named_tensor(tl_ast *program, tl_term *reference)
{
    const tl_symbol *name = reference->symbol;
    int count = reference->args.count;
    tl_named_tensor *array =
        name->array ? name->array : tl_add_named_tensor(program, reference, count);
    if (array->rank != count) {
        program->other = array->span;
        tl_refuse(program, reference->span, "give one subscript for each axis",
                  "%s has %d %s on line %d, but %d %s here", name->text, array->rank,
                  tl_plural(array->rank, "axis", "axes"), tl_line_of(program, array->span), count,
                  tl_plural(count, "subscript", "subscripts"));
    }
    TL_PUSH(&program->arena, program->references, reference);
    return array;
}

static bool has_facts(const tl_named_tensor *array)
{
    return array->filling && array->filling->facts.count > 0;
}

static _Noreturn void refuse_second(tl_ast *program, const tl_statement *statement, tl_span first,
                                    const char *already)
{
    program->other = first;
    tl_refuse(program, statement->left->span, "give this one another name",
              "%s is already %s on line %d", statement->left->symbol->text, already,
              tl_line_of(program, first));
}

/* Facts, rules and one declaration go together, and so do equations with one sign. */
static void check_definition(tl_ast *program, const tl_statement *statement,
                             const tl_named_tensor *array)
{
    const tl_statement *first = array->definition;
    const char *name = array->name->text;
    bool is_equation = statement->kind == TL_EQUATION;
    if (statement->kind == TL_FORMULA || (first && first->kind == TL_FORMULA)) {
        program->other = first || array->is_declared ? array->span : statement->left->span;
        tl_refuse(program, statement->left->span, "rename the tensor",
                  "%s is the name of both a formula and a tensor", name);
    }
    if (array->is_declared && !tl_is_clause(statement))
        refuse_second(program, statement, array->span, "an input");
    if (is_equation && (has_facts(array) || (first && first->kind == TL_RULE)))
        refuse_second(program, statement,
                      first ? first->left->span : array->filling->facts.items[0]->span,
                      "a relation");
    if (first && first->kind == TL_EQUATION && !is_equation)
        refuse_second(program, statement, first->left->span, "defined");
    if (first && is_equation && first->sign != statement->sign) {
        program->other = first->left->span;
        tl_refuse(program, statement->left->span, "use one sign in all the equations of a tensor",
                  "%s uses %s on line %d, but %s here", name, tl_sign_name(first->sign),
                  tl_line_of(program, first->span), tl_sign_name(statement->sign));
    }
}

void tl_add_definition(tl_ast *program, tl_statement *statement)
{
    tl_term *left = statement->left;
    if (left->symbol->array)
        check_definition(program, statement, left->symbol->array);
    tl_named_tensor *array = statement->kind == TL_FORMULA
                                 ? tl_add_named_tensor(program, left, statement->axes.count)
                                 : tl_use_named_tensor(program, left);
    if (statement->kind == TL_INPUT || !(array->definition || array->filling))
        array->span = left->span;
    if (statement->kind == TL_INPUT) {
        if (array->filling)
            statement->filling->facts = array->filling->facts;
        array->filling = statement->filling;
        array->is_declared = true;
    } else if (statement->kind == TL_FACT) {
        array->filling = array->filling ? array->filling : TL_NEW(&program->arena, tl_filling, 1);
        TL_PUSH(&program->arena, array->filling->facts, left);
    } else {
        TL_PUSH(&program->arena, array->pieces, statement);
        array->definition = array->pieces.items[0];
    }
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
        if (array->facts || !array->definition)
            TL_PUSH(&program->arena, program->inputs, array->facts ? array->facts : array);
        bool is_stated = array->definition || has_facts(array);
        if (is_stated && !array->is_read && program->requested.count == 0)
            add_output(program, array);
    }
    if (program->outputs.count == 0)
        tl_refuse(program, (tl_span){0}, "write an equation, such as `C[i, k] = A[i, j] B[j, k]`",
                  "the program is empty: it has no equation and no formula");
}
