#include "frontend/strategy.h"

#include <string.h>

#include "support/spelling.h"

static const tl_expr *product(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return tl_binary(graph, TL_OP_MUL, a, b);
}

static const tl_expr *either(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return tl_binary(graph, TL_OP_EITHER, a, b);
}

static const tl_expr *least(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return tl_binary(graph, TL_OP_MIN, a, b);
}

static const tl_expr *most(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return tl_binary(graph, TL_OP_MAX, a, b);
}

static const tl_expr *bounded_product(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    const tl_expr *sum = tl_binary(graph, TL_OP_ADD, a, b);
    return most(graph, tl_const(graph, 0), tl_binary(graph, TL_OP_SUB, sum, tl_const(graph, 1)));
}

static const tl_expr *bounded_sum(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return least(graph, tl_const(graph, 1), tl_binary(graph, TL_OP_ADD, a, b));
}

static const tl_expr *soft_implies(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return tl_not(graph, tl_unary(graph, TL_OP_RELU, tl_binary(graph, TL_OP_SUB, a, b)));
}

static const tl_expr *boolean_implies(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return most(graph, tl_not(graph, a), b);
}

static const tl_expr *godel_implies(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return tl_if(graph, tl_binary(graph, TL_OP_LE, a, b), tl_const(graph, 1), b);
}

static const tl_expr *product_implies(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return tl_binary(graph, TL_OP_ADD, tl_not(graph, a), product(graph, a, b));
}

static const tl_expr *bounded_implies(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return bounded_sum(graph, tl_not(graph, a), b);
}

static const tl_strategy strategies[] = {
    {"soft_differentiable", product, either, soft_implies, .exists.reducer = TL_REDUCE_SUM,
     .forall = {TL_REDUCE_SUM, .is_dual = true}},
    {"hard_boolean", least, most, boolean_implies, .exists.reducer = TL_REDUCE_MAX,
     .forall.reducer = TL_REDUCE_MIN, .is_hard = true},
    {"fuzzy_godel", least, most, godel_implies, .exists.reducer = TL_REDUCE_MAX,
     .forall.reducer = TL_REDUCE_MIN},
    {"fuzzy_product", product, either, product_implies, .exists = {TL_REDUCE_SUM, .is_mean = true},
     .forall.reducer = TL_REDUCE_PROD},
    {"fuzzy_lukasiewicz", bounded_product, bounded_sum, bounded_implies,
     .exists.reducer = TL_REDUCE_LOGSUMEXP, .forall = {TL_REDUCE_LOGSUMEXP, .is_dual = true}},
    {"probabilistic", product, either, product_implies, .exists = {TL_REDUCE_PROD, .is_dual = true},
     .forall.reducer = TL_REDUCE_PROD},
};

tl_status tl_strategy_parse(const char *name, const tl_strategy **strategy, tl_diag *diag)
{
    tl_suggestion near = {.typed = name};
    for (int i = 0; i < TL_COUNT(strategies); i++) {
        if (!name || strcmp(name, strategies[i].name) == 0) {
            *strategy = &strategies[i];
            return TL_OK;
        }
        tl_suggestion_offer(&near, strategies[i].name);
    }
    tl_status status = tl_fail(diag, TL_ERR_INPUT, "unknown strategy '%s'", name);
    if (near.best)
        tl_advise(diag, "did you mean '%s'?", near.best);
    else
        tl_advise(diag, "the strategies are soft_differentiable, hard_boolean, fuzzy_godel, "
                        "fuzzy_product, fuzzy_lukasiewicz and probabilistic");
    return status;
}
