/* Which tensors are complex, and whether what is done to them has a meaning. */
#include <math.h>

#include "frontend/syntax/words.h"
#include "ir/complex.h"

#define ORDER_ADVICE "take a real number first: `abs(z)`, `real(z)` or `imag(z)`"

static bool gives_real(const tl_term *term)
{
    return term->kind == TL_TERM_COMPARISON ||
           (term->kind == TL_TERM_FUNCTION &&
            (term->op == TL_OP_ABS || term->op == TL_OP_REAL || term->op == TL_OP_IMAG));
}

static bool is_complex(const tl_term *term)
{
    if (term->kind == TL_TERM_REFERENCE)
        return term->symbol->array->is_complex;
    for (int i = 0; !gives_real(term) && i < term->args.count; i++)
        if (is_complex(term->args.items[i]))
            return true;
    return false;
}

/* Whole numbers, indices and sizes, with + - and *. */
static bool is_whole(const tl_term *term)
{
    for (int i = 0; i < term->args.count; i++)
        if (!is_whole(term->args.items[i]) || term->args.items[i]->join == TL_OP_DIV)
            return false;
    if (term->kind == TL_TERM_NUMBER)
        return term->value == floor(term->value) && fabs(term->value) <= 0x1p53;
    return term->kind == TL_TERM_INDEX || term->kind == TL_TERM_SIZE || term->kind == TL_TERM_SUM ||
           term->kind == TL_TERM_PRODUCT || term->kind == TL_TERM_SIGN;
}

/* What the term is called in a refusal, if that operand may not be complex; else NULL. */
static const char *needs_real(const tl_term *term, int operand)
{
    switch (term->kind) {
    case TL_TERM_REFERENCE:
        return "a subscript";
    case TL_TERM_SUM:
    case TL_TERM_SIGN:
        return NULL;
    case TL_TERM_PRODUCT:
        for (int i = operand > 0 ? operand : 1; i < term->args.count; i++)
            if (term->args.items[i]->join == TL_OP_MOD)
                return "'%'";
        return NULL;
    case TL_TERM_POWER:
        return operand == 1 ? "an exponent" : NULL;
    case TL_TERM_FUNCTION:
        return tl_takes_complex(term->op, operand) ? NULL : tl_function_name(term->op);
    case TL_TERM_COMPARISON:
        return tl_takes_complex(term->op, operand) ? NULL : "this comparison";
    case TL_TERM_IF:
        return operand == 0 ? "a condition" : NULL;
    case TL_TERM_BINDER:
        return term->binder == TL_BIND_SUM || term->binder == TL_BIND_PROD ||
                       term->binder == TL_BIND_MEAN
                   ? NULL
                   : tl_binder_name(term->binder);
    default:
        return "logic";
    }
}

/* Returns whether the term is complex. */
static bool check(tl_ast *program, const tl_term *term)
{
    bool has_complex = false;
    for (int i = 0; i < term->args.count; i++) {
        const tl_term *operand = term->args.items[i];
        if (!check(program, operand))
            continue;
        has_complex = true;
        if (needs_real(term, i))
            tl_refuse(program, operand->span, ORDER_ADVICE,
                      "%s needs real numbers, but this is complex", needs_real(term, i));
    }
    if (term->loss && (term->symbol->array->is_complex || term->loss->symbol->array->is_complex))
        tl_refuse(program, term->span, TL_COMPLEX_GRADIENT_ADVICE, "GRAD takes no complex numbers");
    if (has_complex && term->kind == TL_TERM_POWER && !is_whole(term->args.items[1]))
        tl_refuse(program, term->args.items[1]->span, "write `sqrt(z)`, or `exp(p * log(z))`",
                  "a complex number has only whole powers");
    return term->kind == TL_TERM_REFERENCE ? is_complex(term) : has_complex && !gives_real(term);
}

static void mark_stratum(const tl_stratum *stratum)
{
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (int i = 0; i < stratum->tensors.count; i++) {
            tl_named_tensor *array = stratum->tensors.items[i];
            for (int k = 0; !array->is_complex && k < array->pieces.count; k++)
                if (is_complex(array->pieces.items[k]->right))
                    array->is_complex = has_spread = true;
        }
    }
}

static void check_input(tl_ast *program, const tl_named_tensor *input)
{
    const tl_filling *filling = input->filling;
    if (input->primal || filling->is_relation)
        tl_refuse(program, input->span, ORDER_ADVICE, "%s must be real", input->name->text);
    if ((filling->has_density || filling->has_background) && !filling->path)
        tl_refuse(program, input->span, "multiply it by a sparse input of ones instead",
                  "%s is complex, and so cannot have DENSITY or ELSE", input->name->text);
}

static void check_statement(tl_ast *program, const tl_statement *statement)
{
    check(program, statement->left);
    bool is_extreme = statement->sign == TL_REDUCE_MAX || statement->sign == TL_REDUCE_MIN;
    if (statement->right && check(program, statement->right) && is_extreme)
        tl_refuse(program, statement->right->span, ORDER_ADVICE,
                  "%s needs real numbers, but this is complex", tl_sign_name(statement->sign));
}

void tl_find_complex(tl_ast *program)
{
    bool has_any = false;
    for (int i = 0; i < program->inputs.count; i++) {
        tl_named_tensor *input = program->inputs.items[i];
        has_any |= input->is_complex = input->filling->is_complex;
        if (input->is_complex)
            check_input(program, input);
    }
    if (!has_any)
        return;
    for (int i = 0; i < program->strata.count; i++)
        mark_stratum(program->strata.items[i]);
    for (int i = 0; i < program->statements.count; i++)
        check_statement(program, program->statements.items[i]);
    for (int i = 0; i < program->arrays.count; i++) {
        const tl_named_tensor *primal = program->arrays.items[i]->primal;
        if (primal && primal->is_complex)
            tl_refuse(program, primal->span, TL_COMPLEX_GRADIENT_ADVICE,
                      "--grad takes no complex numbers, but %s is complex", primal->name->text);
    }
}
