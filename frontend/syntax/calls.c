/* A program may use `floor` or `grad` for a tensor. Such a word is a function only where it could
 * not be one: `floor(i / 2)` reads a tensor, and `floor(x[i] / 2)` rounds. */
#include "frontend/syntax/calls.h"

#include <math.h>

#include "frontend/syntax/words.h"

static bool varies(const tl_term *term)
{
    for (int i = 0; i < term->args.count; i++)
        if (varies(term->args.items[i]))
            return true;
    return term->kind == TL_TERM_NAME || term->kind == TL_TERM_INDEX;
}

static bool is_arithmetic(const tl_term *term)
{
    if (term->kind == TL_TERM_NAME)
        return !term->symbol->has_no_axes;
    if (term->kind == TL_TERM_NUMBER)
        return term->value == floor(term->value);
    bool has_varied = false;
    for (int i = 0; i < term->args.count; i++) {
        const tl_term *part = term->args.items[i];
        bool is_scaled = term->kind == TL_TERM_PRODUCT && i > 0 && varies(part);
        if (!is_arithmetic(part) || (is_scaled && (has_varied || part->join != TL_OP_MUL)))
            return false;
        has_varied |= varies(part);
    }
    return term->kind == TL_TERM_INDEX || term->kind == TL_TERM_SIZE || term->kind == TL_TERM_SUM ||
           term->kind == TL_TERM_PRODUCT || term->kind == TL_TERM_SIGN;
}

bool tl_could_be_subscript(const tl_term *term, bool allows_look_ups)
{
    if (term->kind == TL_TERM_REFERENCE)
        return allows_look_ups && !term->loss && !term->symbol->has_definition &&
               term->args.count > 0;
    return term->kind == TL_TERM_MEMBER || is_arithmetic(term);
}

static bool is_tensor_cell(const tl_term *term)
{
    return (term->kind == TL_TERM_NAME || term->kind == TL_TERM_REFERENCE) && !term->loss;
}

static tl_term *as_gradient(tl_ast *program, const tl_term *call)
{
    tl_term *const *args = call->args.items;
    if (call->args.count != 2 || !is_tensor_cell(args[0]) || !is_tensor_cell(args[1]))
        tl_refuse(program, call->span,
                  "name the scalar first: `Loss = ...`, then `dW[i, j] = GRAD(Loss, W[i, j])`",
                  "GRAD takes the name of a scalar, and a cell of a tensor");
    args[0]->kind = args[1]->kind = TL_TERM_REFERENCE;
    args[1]->loss = args[0];
    args[1]->span = call->span;
    return args[1];
}

/* The functions of Domingos's paper and of array libraries that are written otherwise here. */
static const char *spelling_of(const char *name)
{
    static const struct {
        const char *name, *ours;
    } spellings[] = {
        {"softmax", "name the index that it runs along: `P[p, q] = SOFTMAX q. S[p, q]`"},
        {"lnorm",
         "write it out: `M[p] = MEAN d. X[p, d]`, `V[p] = MEAN d. (X[p, d] - M[p])^2`, and "
         "`Y[p, d] = (X[p, d] - M[p]) * rsqrt(V[p] + 1e-5)`"},
        {"concat", "write each part to its place: `Y[i] = A[i]; Y[j + size(i)] = B[j]`. For heads, "
                   "`Y[p, h * size(d) + d] += A[h, p, d]`, or keep both axes"},
        {"argmax", "name the index that it runs along: `ARGMAX j. A[i, j]`"},
        {"argmin", "name the index that it runs along: `ARGMIN j. A[i, j]`"},
        {"avg", "name the index that it runs along: `MEAN j. A[i, j]`"},
        {"cumsum", "write a recurrence: `S[t] = S[t - 1] + x[t]`"},
        {"H", "Heaviside's function is `step(x)`; for a look-up, use square brackets"},
    };
    for (int i = 0; i < TL_COUNT(spellings); i++)
        if (tl_same_word(name, spellings[i].name))
            return spellings[i].ours;
    return NULL;
}

_Noreturn void tl_refuse_unknown_function(tl_ast *program, const tl_term *reference)
{
    const char *name = reference->symbol->text;
    const char *advice = spelling_of(name);
    if (!advice)
        advice = tl_did_you_mean(
            program, tl_nearest_function(name),
            "the functions are exp, expm1, log, log1p, sqrt, rsqrt, abs, sign, floor, ceil, round, "
            "sin, cos, tanh, erf, sigmoid, softplus, relu, gelu, silu, step, min, max, conj, real "
            "and imag; for a look-up, use square brackets");
    tl_refuse(program, reference->span, advice, "unknown function '%s'", name);
}

tl_term *tl_read_as_call(tl_ast *program, tl_term *reference, bool is_in_equation)
{
    const char *name = reference->symbol->text;
    const tl_function *function = tl_unreserved_function_named(name);
    if (reference->symbol->is_stated)
        return reference;
    bool has_only_subscripts = true;
    for (int i = 0; i < reference->args.count; i++)
        has_only_subscripts &= tl_could_be_subscript(reference->args.items[i], !is_in_equation);
    if (!has_only_subscripts && spelling_of(name))
        tl_refuse_unknown_function(program, reference);
    if (!has_only_subscripts && tl_same_word(name, "grad"))
        return as_gradient(program, reference);
    if (!function)
        return reference;
    if (has_only_subscripts) {
        if (reference->args.count == function->arity)
            tl_remark(
                program, reference->span, true,
                "%s is read as a tensor here, since its argument could be a subscript; declare "
                "it as an input, or for the function write %s((%s)^1)",
                name, name, tl_excerpt(program, reference->args.items[0]->span));
        return reference;
    }
    if (reference->args.count != function->arity)
        tl_refuse(program, reference->span, NULL, "%s takes one argument, not %d", function->name,
                  reference->args.count);
    reference->kind = TL_TERM_FUNCTION;
    reference->op = function->op;
    return reference;
}
