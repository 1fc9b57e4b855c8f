/* Multiplying a reduction's body out into a sum of products of its semiring, so that each term is
 * a contraction. Only the parts that are larger than their operands, or that hide a contraction,
 * are taken apart. */
#include <math.h>

#include "optimizer/algebra/factoring.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/product.h"
#include "optimizer/algebra/scales.h"

enum { MAX_TERMS = 8 };

/* The estimates are rough, so several terms must look this much faster than the one. */
static const double clear_gain = 2;

typedef struct {
    const tl_expr *factors[TL_FEW_FACTORS];
    int count;
    bool is_subtracted;
} term;

typedef struct {
    TL_LIST(term) terms;
    bool may_cancel; /* its terms may be large and of opposite signs */
} polynomial;

typedef struct {
    tl_factoring *f;
    tl_reducer reducer;
    bool has_failed;
    bool used_de_morgan;
} expander;

static polynomial atom(const expander *e, const tl_expr *expr, bool negated)
{
    const tl_expr *factor = negated ? tl_complement(e->f->graph, e->f->host, expr) : expr;
    polynomial result = {0};
    TL_PUSH(e->f->arena, result.terms, (term){.factors = {factor}, .count = 1});
    return result;
}

static polynomial add(expander *e, polynomial a, polynomial b)
{
    e->has_failed |= a.terms.count + b.terms.count > MAX_TERMS;
    for (int i = 0; i < b.terms.count && !e->has_failed; i++)
        TL_PUSH(e->f->arena, a.terms, b.terms.items[i]);
    a.may_cancel |= b.may_cancel;
    return a;
}

static polynomial change_sign(polynomial a)
{
    for (int i = 0; i < a.terms.count; i++)
        a.terms.items[i].is_subtracted ^= true;
    return a;
}

/* Multiplying out two sums that may cancel, as in (AB + C)(AB + D), can lose every digit. */
static polynomial multiply(expander *e, polynomial a, polynomial b)
{
    polynomial result = {.may_cancel = a.may_cancel || b.may_cancel};
    int count = a.terms.count * b.terms.count;
    e->has_failed |= count > MAX_TERMS || (a.may_cancel && b.may_cancel);
    for (int i = 0; i < count && !e->has_failed; i++) {
        term left = a.terms.items[i / b.terms.count], right = b.terms.items[i % b.terms.count];
        e->has_failed |= left.count + right.count > TL_FEW_FACTORS;
        for (int j = 0; j < right.count && !e->has_failed; j++)
            left.factors[left.count++] = right.factors[j];
        left.is_subtracted ^= right.is_subtracted;
        TL_PUSH(e->f->arena, result.terms, left);
    }
    return result;
}

static polynomial expand(expander *e, const tl_expr *expr, bool negated);

static polynomial expand_all(expander *e, const tl_expr *formula, bool negated, bool are_terms)
{
    polynomial result = expand(e, formula->args[0], negated);
    for (int i = 1; i < formula->count && !e->has_failed; i++) {
        polynomial next = expand(e, formula->args[i], negated);
        result = are_terms ? add(e, result, next) : multiply(e, result, next);
    }
    e->used_de_morgan |= negated;
    return result;
}

/* a OR b is a + (1 - a)b, and NOT (a AND b) is (1 - a) + a(1 - b). For truth values no term is
 * negative, so a count of exceptions never becomes the difference of two large sums. */
static polynomial expand_cases(expander *e, const tl_expr *formula, bool negated)
{
    polynomial first = expand(e, formula->args[0], negated);
    polynomial otherwise = expand(e, formula->args[0], !negated);
    return add(e, first, multiply(e, otherwise, expand(e, formula->args[1], negated)));
}

/* The terms of a sum that is multiplied out cancel only at the end, when they have grown and been
 * rounded. That is harmless if they have one sign. It is also allowed where one is a contraction of
 * the sum's full size, which has been rounded as much already; but never for a written difference.
 */
static bool may_multiply_out(const expander *e, const tl_expr *sum, bool *may_cancel)
{
    bool has_contraction = false;
    *may_cancel = false;
    for (int i = 0; i < sum->count; i++) {
        const tl_expr *part = sum->args[i];
        if (tl_is_never_negative(part))
            continue;
        *may_cancel = true;
        if (tl_is_scale(TL_OP_ADD, part))
            return false;
    }
    for (int i = 0; i < sum->count; i++)
        has_contraction |= (tl_traits_of(e->f, sum->args[i]) & TL_CONTRACTS) &&
                           sum->args[i]->indices == sum->indices;
    return !*may_cancel || has_contraction;
}

static polynomial expand_arithmetic(expander *e, const tl_expr *expr, const tl_expr *formula,
                                    bool negated)
{
    tl_op op = formula->op;
    bool is_truth = expr->tensor && expr->tensor->is_truth, may_cancel = false;
    if (op == TL_OP_EITHER)
        return negated ? expand_all(e, formula, true, false) : expand_cases(e, formula, false);
    if (op == TL_OP_MUL && tl_is_product(formula) && !negated)
        return expand_all(e, formula, false, false);
    if (op == TL_OP_MUL && tl_is_product(formula) && formula->count == 2 && is_truth)
        return expand_cases(e, formula, true);
    if (!negated && op == TL_OP_NEG)
        return change_sign(expand(e, formula->args[0], false));
    if (!negated && op == TL_OP_ADD && (is_truth || may_multiply_out(e, formula, &may_cancel))) {
        polynomial sum = expand_all(e, formula, false, true);
        sum.may_cancel |= may_cancel;
        return sum;
    }
    return atom(e, expr, negated);
}

/* Of `expr`, or if `negated` of 1 - expr. */
static polynomial expand(expander *e, const tl_expr *expr, bool negated)
{
    tl_factoring *f = e->f;
    if (e->has_failed || !tl_traits_of(f, expr) || f->steps_left-- <= 0)
        return atom(e, expr, negated);
    const tl_expr *formula = tl_formula_behind(f->graph, f->host, expr);
    if (tl_is_complement(formula))
        return expand(e, formula->args[1], !negated);
    if (e->reducer == TL_REDUCE_SUM)
        return expand_arithmetic(e, expr, formula, negated);
    if (formula->op != TL_OP_MIN && formula->op != TL_OP_MAX)
        return atom(e, expr, negated);
    return expand_all(e, formula, negated, (formula->op == tl_plus_of(e->reducer)) != negated);
}

static tl_reduction reduction_of(tl_factoring *f, tl_reduction whole, const term *part)
{
    tl_op times = whole.reducer == TL_REDUCE_SUM   ? TL_OP_MUL
                  : whole.reducer == TL_REDUCE_MAX ? TL_OP_MIN
                                                   : TL_OP_MAX;
    whole.body = tl_apply(f->graph, times, part->factors, part->count);
    return whole;
}

/* With what `flatten` will merge into it. Those nodes are added to `merged`, once each. */
static double flat_seconds(tl_factoring *f, tl_reduction r, tl_node_list *merged)
{
    tl_product product = tl_product_begin(f->graph, f->arena, f->host, r.reducer);
    tl_product_gather(&product, r.body);
    for (int i = 0; i < product.opened.count; i++) {
        bool is_new = true;
        for (int j = 0; j < merged->count; j++)
            is_new &= merged->items[j] != product.opened.items[i];
        if (is_new)
            TL_PUSH(f->arena, *merged, product.opened.items[i]);
    }
    return tl_contraction_seconds(f->graph, &product.scope, product.factors.items,
                                  product.factors.count,
                                  tl_first_indices(f->host->index_count) & ~r.bound);
}

static bool is_cheaper(tl_factoring *f, tl_reduction r, const polynomial *expanded)
{
    tl_node_list merged_before = {0};
    double before = flat_seconds(f, r, &merged_before), after = 0;
    tl_node_list merged = merged_before;
    for (int i = 0; i < expanded->terms.count; i++)
        after += flat_seconds(f, reduction_of(f, r, &expanded->terms.items[i]), &merged);
    for (int i = merged_before.count; i < merged.count; i++)
        before += tl_node_contraction_seconds(f->graph, merged.items[i]);
    return isfinite(before) && clear_gain * after < before;
}

const tl_expr *tl_distribute(tl_factoring *f, tl_reduction r)
{
    if ((r.reducer != TL_REDUCE_SUM && !tl_is_extremum(r.reducer)) || !tl_traits_of(f, r.body))
        return NULL;
    expander e = {.f = f, .reducer = r.reducer};
    polynomial expanded = expand(&e, r.body, false);
    if (e.has_failed ||
        !(expanded.terms.count == 1 ? e.used_de_morgan : is_cheaper(f, r, &expanded)))
        return NULL;
    const tl_expr *total = NULL;
    for (int i = 0; i < expanded.terms.count; i++) {
        const term *part = &expanded.terms.items[i];
        const tl_expr *value = tl_reduce(f, reduction_of(f, r, part));
        if (total)
            total = tl_binary(f->graph, part->is_subtracted ? TL_OP_SUB : tl_plus_of(r.reducer),
                              total, value);
        else
            total = part->is_subtracted ? tl_unary(f->graph, TL_OP_NEG, value) : value;
    }
    return total;
}
