#include "backends/plan/rewrites.h"

#include <math.h>

#include "backends/plan/plan.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

static void fold_empty_reduction(tl_graph *graph, tl_node *node)
{
    const tl_expr *identity = tl_const(graph, tl_reducer_identity(node->reducer));
    if (node->reducer == TL_REDUCE_BIT_OR)
        identity = tl_binary(graph, TL_OP_BIT, identity, identity);
    node->index_count = node->rank;
    tl_node_define(graph, node, node->reducer, identity, node->epilogue);
}

/* LOGSUMEXP x = m + log SUM exp(x - m), where m is the maximum if that is finite. */
static void expand_logsumexp(tl_graph *graph, tl_node *node)
{
    tl_node *shift = tl_graph_add_node(graph, NULL, node->indices, node->rank, node->index_count);
    shift->span = node->span;
    shift->region = node->region;
    const tl_expr *largest = tl_reduced(graph, TL_REDUCE_MAX);
    const tl_expr *is_finite =
        tl_binary(graph, TL_OP_LT, tl_unary(graph, TL_OP_ABS, largest), tl_const(graph, INFINITY));
    tl_node_define(graph, shift, TL_REDUCE_MAX, node->body,
                   tl_if(graph, is_finite, largest, tl_const(graph, 0)));

    const tl_expr *m = tl_load_at(graph, shift, NULL), *sum = tl_reduced(graph, TL_REDUCE_SUM);
    const tl_expr *term = tl_unary(graph, TL_OP_EXP, tl_binary(graph, TL_OP_SUB, node->body, m));
    const tl_expr *result = tl_binary(graph, TL_OP_ADD, m, tl_unary(graph, TL_OP_LOG, sum));
    if (node->epilogue)
        result = tl_expr_replace(graph, node->epilogue, sum, result);
    tl_node_define(graph, node, TL_REDUCE_SUM, term, result);
}

static bool round_factors(tl_graph *graph, tl_node *node)
{
    const tl_expr *body = node->body;
    if (node->reducer != TL_REDUCE_SUM || body->op != TL_OP_MUL || !body->args[0]->uses_tensors ||
        !body->args[1]->uses_tensors)
        return false;
    body = tl_binary(graph, TL_OP_MUL, tl_cast(graph, body->args[0], graph->dtype),
                     tl_cast(graph, body->args[1], graph->dtype));
    tl_node_define(graph, node, TL_REDUCE_SUM, body, node->epilogue);
    return true;
}

tl_status tl_pass_pair(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                       tl_diag *diag)
{
    (void)options, (void)diag;
    for (int i = 0; i < graph->nodes.count; i++)
        if (tl_node_is_unordered(graph->nodes.items[i])) {
            tl_node_pair_factors(graph, graph->nodes.items[i]);
            *changed = true;
        }
    return TL_OK;
}

tl_status tl_pass_expand(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    (void)options, (void)diag;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        bool is_empty = tl_node_volume(node, node->rank, node->index_count) == 0;
        *changed |= is_empty || node->reducer == TL_REDUCE_LOGSUMEXP;
        if (is_empty)
            fold_empty_reduction(graph, node);
        else if (node->reducer == TL_REDUCE_LOGSUMEXP)
            expand_logsumexp(graph, node);
    }
    return TL_OK;
}

tl_status tl_pass_narrow(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    (void)options, (void)diag;
    for (int i = 0; tl_type_is_narrow(graph->dtype) && i < graph->nodes.count; i++)
        *changed |= round_factors(graph, graph->nodes.items[i]);
    return TL_OK;
}

static bool has_loops(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->recurrence)
            return true;
    return false;
}

tl_status tl_backend_rewrite(const tl_backend *backend, tl_graph *graph, void *state,
                             const tl_pass_watch *watch, tl_diag *diag)
{
    static const tl_pass common[] = {TL_COMMON_BACKEND_PASSES};
    tl_optimizer_options options = {.backend_state = state};
    for (int i = 0; i < backend->pass_count && (i < TL_COUNT(common) || tl_plan_is_possible(graph));
         i++)
        TL_TRY(tl_run_pass(graph, &backend->passes[i], &options, watch, diag));
    static const tl_pass keep = {"keep", "settles where a recurrence keeps its steps",
                                 .run = tl_pass_keep};
    return has_loops(graph) ? tl_run_pass(graph, &keep, &options, &(tl_pass_watch){0}, diag)
                            : TL_OK;
}

static double local_bytes(const tl_region *region)
{
    double bytes = 0;
    for (int i = 0; i < region->members.count; i++)
        if (region->members.items[i]->is_local)
            bytes += tl_node_bytes(region->members.items[i]);
    return bytes;
}

static bool widen(tl_region *region, double bytes)
{
    bool grew = false;
    for (int i = region->loop_count - 1; i >= 0 && !region->is_ordered; i--) {
        tl_loop *loop = &region->loops[i];
        while (loop->block < loop->extent) {
            int64_t fits = loop->block;
            loop->block = tl_even_part(loop->extent, 2 * fits);
            if (loop->block == fits || local_bytes(region) > bytes) {
                loop->block = fits;
                break;
            }
            grew = true;
        }
    }
    return grew;
}

bool tl_widen_regions(tl_graph *graph, double bytes)
{
    bool grew = false;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->region && node->region->members.items[0] == node)
            grew |= widen(node->region, bytes);
    }
    return grew;
}
