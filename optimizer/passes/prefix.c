/* A sum over all earlier positions is taken in chunks. Each position needs only its own chunk, and
 * the totals of the chunks before, which are again such a sum:
 *
 *     Y[t] = SUM s. IF s <= t THEN X[s] ELSE 0
 *     becomes   Total[g] = SUM r. X[16 g + r]
 *               Before[g] = SUM h. IF h < g THEN Total[h] ELSE 0
 *               Within[g, q] = SUM r. IF r <= q THEN X[16 g + r] ELSE 0
 *               Y[t] = Before[t / 16] + Within[t / 16, t % 16]
 *
 * Factors that have t stay out of the totals, so causal linear attention takes linear time too.
 * Unlike a recurrence, all of it is parallel, and rounding errors hardly grow with the length. */
#include <stdlib.h>

#include "ir/cost.h"
#include "ir/linear.h"
#include "ir/stages.h"
#include "optimizer/algebra/factoring.h"
#include "optimizer/algebra/guarded.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/product.h"
#include "optimizer/passes/passes.h"
#include "support/integer.h"

#define CLEAR_GAIN 3.0 /* the masked sum has fewer steps, and longer rows */

enum {
    MAX_INDICES = 24,
    MAX_OPENED = 16,
    PLAIN_CHUNK = 16,
    PRODUCT_CHUNK = 64, /* its totals are matrices, and so must be fewer */
};

typedef struct {
    tl_graph *graph;
    tl_node host;     /* gains the indices of the reductions opened, and then `chunk` */
    int axis, source; /* t and s, which come to walk one chunk */
    bool looks_back, is_strict;
    tl_op op; /* of the product; TL_OP_CONST until one is met */
    tl_expr_list factors;
    int opened;
    int chunk;
    const tl_expr *is_term; /* false past the end of the last chunk */
} prefix;

/* Whether it is `source <= axis`, or any other test of their order. */
static bool read_test(prefix *p, const tl_expr *test)
{
    bool is_below = test->op == TL_OP_LT || test->op == TL_OP_LE;
    if ((!is_below && test->op != TL_OP_GT && test->op != TL_OP_GE) ||
        __builtin_popcountll(test->indices) != 2)
        return false;
    const tl_expr *margin =
        tl_offset_add(p->graph, test->args[is_below], test->args[!is_below], -1);
    if (!tl_position_is_linear(margin))
        return false;
    p->axis = tl_next_index(test->indices, TL_NO_INDEX);
    p->source = tl_next_index(test->indices, p->axis);
    int64_t rise, fall;
    tl_offset_stride(margin, p->axis, &rise);
    tl_offset_stride(margin, p->source, &fall);
    int64_t offset =
        tl_position_at_start(margin, NULL) - (test->op == TL_OP_LT || test->op == TL_OP_GT);
    p->looks_back = rise > 0;
    p->is_strict = offset < 0;
    return p->axis < p->host.rank && p->source >= p->host.rank && rise == -fall &&
           llabs(rise) == 1 && (offset == 0 || offset == -1) &&
           p->host.indices[p->axis].extent == p->host.indices[p->source].extent;
}

static const tl_expr *open_load(prefix *p, const tl_expr *load)
{
    const tl_node *node = load->tensor;
    if (!tl_can_inline(&p->host, load) || node->epilogue || p->opened++ >= MAX_OPENED ||
        (node->reducer && node->reducer != p->host.reducer) ||
        p->host.index_count + node->index_count >= MAX_INDICES ||
        tl_node_volume(node, 0, node->index_count) == 0)
        return NULL;
    const tl_expr *positions[MAX_INDICES];
    for (int i = 0; i < node->index_count; i++)
        positions[i] =
            i < node->rank
                ? load->args[i]
                : tl_index_of(p->graph, tl_node_add_index(p->graph, &p->host, node->indices[i]));
    return tl_expr_substitute(p->graph, node->body, positions);
}

/* False unless it is a product in which no factor has both indices. */
static bool add_factors(prefix *p, const tl_expr *expr)
{
    if (!tl_expr_uses_index(expr, p->axis) || !tl_expr_uses_index(expr, p->source)) {
        TL_PUSH(&p->graph->arena, p->factors, expr);
        return p->factors.count <= TL_FEW_FACTORS;
    }
    if (expr->tensor) {
        const tl_expr *formula = open_load(p, expr);
        return formula && add_factors(p, formula);
    }
    if (!tl_distributes(expr->op, p->host.reducer) || (p->op != TL_OP_CONST && p->op != expr->op))
        return false;
    p->op = expr->op;
    for (int i = 0; i < expr->count; i++)
        if (!add_factors(p, expr->args[i]))
            return false;
    return true;
}

/* The factors that have one of those indices, or else those that have none. */
static tl_expr_list factors_with(const prefix *p, tl_index_mask indices, bool have)
{
    tl_expr_list chosen = {0};
    for (int i = 0; i < p->factors.count; i++)
        if (((p->factors.items[i]->indices & indices) != 0) == have)
            TL_PUSH(&p->graph->arena, chosen, p->factors.items[i]);
    return chosen;
}

static tl_index_mask indices_of(tl_expr_list factors)
{
    tl_index_mask indices = 0;
    for (int i = 0; i < factors.count; i++)
        indices |= factors.items[i]->indices;
    return indices;
}

static const tl_expr *product_of(const prefix *p, tl_expr_list factors)
{
    return factors.count == 1 ? factors.items[0]
                              : tl_apply(p->graph, p->op, factors.items, factors.count);
}

/* The chunk comes just ahead of the axis, so that the result has the node's own order. */
static const tl_expr *reduce(const prefix *p, const tl_guarded *guarded, tl_index_mask bound)
{
    tl_arena *arena = &p->graph->arena;
    const tl_expr *body = tl_guarded_body(p->graph, &p->host, guarded);
    tl_index_mask kept = body->indices & ~bound;
    tl_int_list axes = {0};
    for (int index = 0; index < p->chunk; index++) {
        if (index == p->axis && (kept & tl_index_bit(p->chunk)))
            TL_PUSH(arena, axes, p->chunk);
        if (kept & tl_index_bit(index))
            TL_PUSH(arena, axes, index);
    }
    return tl_extract_as(p->graph, &p->host, body, p->host.reducer, axes,
                         tl_list_indices(arena, bound));
}

static const tl_expr *is_earlier(const prefix *p, int source, int axis, bool is_strict)
{
    return tl_binary(p->graph, is_strict ? TL_OP_LT : TL_OP_LE,
                     tl_index_of(p->graph, p->looks_back ? source : axis),
                     tl_index_of(p->graph, p->looks_back ? axis : source));
}

/* `shared` is the bound indices that the factors with the axis have. */
static const tl_expr *reduce_within(const prefix *p, tl_index_mask bound, tl_index_mask shared)
{
    tl_expr_list factors = factors_with(p, shared, false);
    if (shared)
        TL_PUSH(
            &p->graph->arena, factors,
            reduce(p, &(tl_guarded){.term = product_of(p, factors_with(p, shared, true))}, shared));
    const tl_expr *tests[] = {is_earlier(p, p->source, p->axis, p->is_strict), p->is_term};
    return reduce(p, &(tl_guarded){{tests, 2, 2}, .term = product_of(p, factors)}, bound & ~shared);
}

static bool take_in_chunks(tl_graph *graph, tl_node *node);

static const tl_expr *reduce_before(prefix *p, tl_index_mask bound, tl_index_mask shared)
{
    tl_graph *graph = p->graph;
    const tl_expr *chunk = tl_index_of(graph, p->chunk), *is_term = p->is_term;
    const tl_expr *term = product_of(p, factors_with(p, tl_index_bit(p->axis), false));
    const tl_expr *totals =
        reduce(p, &(tl_guarded){{&is_term, 1, 1}, .term = term}, bound & ~shared);
    tl_index chunks = p->host.indices[p->chunk];
    int other =
        tl_node_add_index(graph, &p->host, (tl_index){.extent = chunks.extent, .name = "other"});
    const tl_expr *test = is_earlier(p, other, p->chunk, true);
    const tl_expr *before = reduce(
        p,
        &(tl_guarded){{&test, 1, 1},
                      .term = tl_expr_replace(graph, totals, chunk, tl_index_of(graph, other))},
        tl_index_bit(other));
    take_in_chunks(graph, before->tensor);

    tl_expr_list factors = factors_with(p, tl_index_bit(p->axis), true);
    if (factors.count == 0)
        return before;
    TL_PUSH(&graph->arena, factors, before);
    /* With no chunk before, an infinite factor must not meet their total of nothing. */
    const tl_expr *has_any = tl_binary(
        graph, TL_OP_NE, chunk, tl_const(graph, p->looks_back ? 0 : (double)chunks.extent - 1));
    return tl_if(graph, has_any, reduce(p, &(tl_guarded){.term = product_of(p, factors)}, shared),
                 tl_const(graph, tl_reducer_identity(p->host.reducer)));
}

/* One that divides the extent spares the kernels their guards. */
static int64_t chunk_size(int64_t extent, int64_t usual)
{
    for (int64_t step = 0; step <= usual / 3; step++)
        if (extent % (usual + step) == 0 || extent % (usual - step) == 0)
            return extent % (usual + step) == 0 ? usual + step : usual - step;
    return usual;
}

static void cut_in_chunks(prefix *p, int64_t size)
{
    tl_graph *graph = p->graph;
    int64_t extent = p->host.indices[p->axis].extent;
    p->chunk = tl_node_add_index(graph, &p->host,
                                 (tl_index){.extent = tl_ceil_div(extent, size), .name = "chunk"});
    const tl_expr *positions[MAX_INDICES + 1] = {0};
    TL_EACH_INDEX (index, tl_index_bit(p->axis) | tl_index_bit(p->source)) {
        p->host.indices[index].extent = size;
        positions[index] =
            tl_offset_add(graph, tl_index_of(graph, index), tl_index_of(graph, p->chunk), size);
    }
    for (int i = 0; i < p->factors.count; i++)
        p->factors.items[i] = tl_expr_substitute(graph, p->factors.items[i], positions);
    p->is_term = p->looks_back ? tl_const(graph, 1) /* no cell that is read sees the others */
                               : tl_binary(graph, TL_OP_LT, positions[p->source],
                                           tl_const(graph, (double)extent));
}

static bool saves_work(const prefix *p, tl_index_mask shared)
{
    const tl_node *host = &p->host;
    tl_index_mask axis = tl_index_bit(p->axis), source = tl_index_bit(p->source),
                  all = indices_of(p->factors) | axis;
    tl_index_mask scores = indices_of(factors_with(p, shared, true));
    double within =
        tl_mask_volume(host, all & ~shared) + (shared ? tl_mask_volume(host, scores) : 0);
    double before = tl_mask_volume(host, indices_of(factors_with(p, axis, false))) +
                    tl_mask_volume(host, all & ~source);
    return CLEAR_GAIN * (within + before) < within * (double)host->indices[p->chunk].extent / 2;
}

static bool take_in_chunks(tl_graph *graph, tl_node *node)
{
    prefix p = {graph, *node, .op = TL_OP_CONST};
    tl_guarded guarded;
    if (node->index_count >= MAX_INDICES || !tl_guarded_of(graph, node, &guarded) ||
        guarded.tests.count != 1 || !read_test(&p, guarded.tests.items[0]) ||
        !tl_expr_uses_index(guarded.term, p.source) || !add_factors(&p, guarded.term))
        return false;
    tl_index_mask bound = tl_first_indices(p.host.index_count) & ~tl_first_indices(node->rank),
                  shared = bound & indices_of(factors_with(&p, tl_index_bit(p.axis), true));
    int64_t size = chunk_size(node->indices[p.axis].extent, shared ? PRODUCT_CHUNK : PLAIN_CHUNK);
    cut_in_chunks(&p, size);
    if (!saves_work(&p, shared))
        return false;
    const tl_expr *within = reduce_within(&p, bound, shared),
                  *before = reduce_before(&p, bound, shared);
    const tl_expr *axis = tl_index_of(graph, p.axis), *positions[MAX_INDICES + 2] = {0};
    positions[p.chunk] = tl_binary(graph, TL_OP_FLOOR_DIV, axis, tl_const(graph, (double)size));
    positions[p.axis] = tl_binary(graph, TL_OP_MOD, axis, tl_const(graph, (double)size));
    const tl_expr *sum = tl_binary(graph, tl_plus_of(node->reducer), before, within);
    tl_node_become(graph, node, tl_expr_substitute(graph, sum, positions));
    return true;
}

/* NULL if it is no comparison of positions. */
static const tl_expr *opposite_of(tl_graph *graph, const tl_expr *test)
{
    bool is_strict = test->op == TL_OP_LT || test->op == TL_OP_GT;
    if (test->uses_tensors || !(is_strict || test->op == TL_OP_LE || test->op == TL_OP_GE))
        return NULL;
    bool is_below = test->op == TL_OP_LT || test->op == TL_OP_LE;
    return tl_binary(graph, is_strict ? TL_OP_LE : TL_OP_LT, test->args[is_below],
                     test->args[!is_below]);
}

/* The node's sum where the test holds, with `mask` for that factor. NULL unless it takes chunks. */
static const tl_expr *sum_where(const tl_product *product, int place, const tl_expr *test,
                                const tl_expr *mask)
{
    tl_graph *graph = product->graph;
    const tl_node *node = &product->scope;
    product->factors.items[place] = mask;
    const tl_expr *sum =
        tl_extract(graph, node, tl_if(graph, test, tl_product_body(product), tl_const(graph, 0)),
                   TL_REDUCE_SUM,
                   tl_list_indices(product->arena, tl_first_indices(node->index_count) &
                                                       ~tl_first_indices(node->rank)));
    return take_in_chunks(graph, sum->tensor) ? sum : NULL;
}

/* A mask that is only a factor does not hide a NaN. So the other terms are summed too, as zeros. */
static bool take_product_in_chunks(tl_graph *graph, tl_node *node)
{
    if (node->reducer != TL_REDUCE_SUM ||
        tl_formula_behind(graph, node, node->body)->op != TL_OP_MUL)
        return false;
    tl_product product =
        tl_product_begin(graph, tl_arena_scratch(&graph->arena), node, TL_REDUCE_SUM);
    product.moves_scales = false;
    tl_product_gather(&product, node->body);
    for (int i = 0; i < product.factors.count; i++) {
        const tl_expr *factor = tl_formula_behind(graph, &product.scope, product.factors.items[i]);
        bool is_choice = factor->op == TL_OP_IF && tl_expr_is_const(factor->args[2], 0);
        const tl_expr *test = is_choice ? tl_formula_behind(graph, &product.scope, factor->args[0])
                                        : factor,
                      *opposite = opposite_of(graph, test);
        if (!opposite)
            continue;
        const tl_expr *shown =
            sum_where(&product, i, test, is_choice ? factor->args[1] : tl_const(graph, 1));
        const tl_expr *hidden = shown ? sum_where(&product, i, opposite, tl_const(graph, 0)) : NULL;
        if (hidden)
            tl_node_become(graph, node, tl_binary(graph, TL_OP_ADD, shown, hidden));
        return hidden != NULL;
    }
    return false;
}

tl_status tl_pass_prefix(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    const bool *may_be_sparse = tl_find_sparse_dependents(tl_arena_scratch(&graph->arena), graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        tl_node *node = graph->nodes.items[i];
        if (!may_be_sparse[node->id] && tl_may_reindex(node) && node->index_count < MAX_INDICES)
            *changed |= take_in_chunks(graph, node) || take_product_in_chunks(graph, node);
    }
    return TL_OK;
}
