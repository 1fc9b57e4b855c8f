/* Taking the common factors out of a sum of two contractions: AB + AC is A(B + C). */
#include <math.h>

#include "optimizer/algebra/factoring.h"
#include "optimizer/algebra/product.h"

/* The estimates are rough, but the best case is only twice as fast. */
static const double clear_gain = 1.25;

/* One of the two contractions. */
typedef struct {
    tl_expr_list factors; /* those not yet found in the other */
    tl_index_mask bound;
} side;

/* Which of the first contraction's bound indices each of the second's stands for. */
typedef struct {
    const tl_expr *partners[64];
    tl_index_mask first, second; /* the indices that have a partner */
} pairing;

static bool pair_indices(const tl_node *scope, const tl_expr *a, const tl_expr *b, pairing *pairs)
{
    if (a->index < scope->rank || b->index < scope->rank)
        return a == b;
    if ((pairs->first & a->indices) || (pairs->second & b->indices))
        return pairs->partners[b->index] == a;
    pairs->partners[b->index] = a;
    pairs->first |= a->indices;
    pairs->second |= b->indices;
    return scope->indices[a->index].extent == scope->indices[b->index].extent;
}

/* Extends the pairing so that the two are the same. If that fails, the pairing is spoilt. */
static bool unify(const tl_node *scope, const tl_expr *a, const tl_expr *b, pairing *pairs)
{
    if (a->op != b->op || a->tensor != b->tensor || a->count != b->count)
        return false;
    if (a->count == 0)
        return a->op == TL_OP_INDEX ? pair_indices(scope, a, b, pairs) : a == b;
    for (int i = 0; i < a->count; i++)
        if (!unify(scope, a->args[i], b->args[i], pairs))
            return false;
    return true;
}

static void remove_at(tl_expr_list *list, int place)
{
    list->count--;
    for (int i = place; i < list->count; i++)
        list->items[i] = list->items[i + 1];
}

/* Removes from both sides the factors that they share, leaving each at least one. */
static tl_expr_list take_common(const tl_product *product, side sides[2], pairing *pairs)
{
    tl_expr_list common = {0}, *first = &sides[0].factors, *second = &sides[1].factors;
    for (int i = first->count - 1; i >= 0; i--)
        for (int j = 0; j < second->count && first->count > 1 && second->count > 1; j++) {
            pairing tried = *pairs;
            if (!unify(&product->scope, first->items[i], second->items[j], &tried))
                continue;
            *pairs = tried;
            TL_PUSH(product->arena, common, first->items[i]);
            remove_at(first, i);
            remove_at(second, j);
            break;
        }
    return common;
}

static side gather_side(tl_product *product, const tl_expr *term)
{
    tl_index_mask before = tl_first_indices(product->scope.index_count);
    product->factors = (tl_expr_list){0};
    tl_product_gather(product, term);
    return (side){product->factors, tl_first_indices(product->scope.index_count) & ~before};
}

static double side_seconds(const tl_factoring *f, const tl_node *scope, const side *s)
{
    return tl_contraction_seconds(f->graph, scope, s->factors.items, s->factors.count, ~s->bound);
}

static const tl_expr *extract_side(const tl_product *product, const side *s)
{
    const tl_expr *body = tl_apply(product->graph, product->op, s->factors.items, s->factors.count);
    return tl_extract_reduction(product->graph, product->arena, &product->scope,
                                (tl_reduction){product->scope.reducer, s->bound, body});
}

static tl_reducer reducer_of_sum(tl_op op)
{
    if (op == TL_OP_ADD || op == TL_OP_SUB)
        return TL_REDUCE_SUM;
    return op == TL_OP_MAX ? TL_REDUCE_MAX : op == TL_OP_MIN ? TL_REDUCE_MIN : TL_REDUCE_NONE;
}

const tl_expr *tl_collect(tl_factoring *f)
{
    const tl_expr *sum = f->host->body;
    tl_reducer reducer = reducer_of_sum(sum->op);
    if (reducer == TL_REDUCE_NONE || sum->count != 2 ||
        !(tl_traits_of(f, sum->args[0]) & tl_traits_of(f, sum->args[1]) & TL_CONTRACTS))
        return NULL;
    tl_product product = tl_product_begin(f->graph, f->arena, f->host, reducer);
    const tl_node *scope = &product.scope;
    side sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = gather_side(&product, sum->args[i]);
    double before = side_seconds(f, scope, &sides[0]) + side_seconds(f, scope, &sides[1]) +
                    tl_contraction_seconds(f->graph, scope, sum->args, 2, sum->indices);
    if (!isfinite(before))
        return NULL;
    pairing pairs = {0};
    side common = {take_common(&product, sides, &pairs), 0};
    if (!pairs.first)
        return NULL;

    common.bound = pairs.first;
    sides[0].bound &= ~pairs.first;
    sides[1].bound &= ~pairs.second;
    tl_expr_list *renamed = &sides[1].factors;
    for (int i = 0; i < renamed->count; i++)
        renamed->items[i] = tl_expr_substitute(f->graph, renamed->items[i], pairs.partners);
    const tl_expr *rests[] = {extract_side(&product, &sides[0]), extract_side(&product, &sides[1])};
    const tl_expr *inner = tl_expr_like(f->graph, sum, rests);
    TL_PUSH(f->arena, common.factors,
            tl_extract_reduction(f->graph, f->arena, scope, (tl_reduction){.body = inner}));

    double after = side_seconds(f, scope, &sides[0]) + side_seconds(f, scope, &sides[1]) +
                   tl_contraction_seconds(f->graph, scope, rests, 2, inner->indices) +
                   side_seconds(f, scope, &common);
    return clear_gain * after < before ? extract_side(&product, &common) : NULL;
}
