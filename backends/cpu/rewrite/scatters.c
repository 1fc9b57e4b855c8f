/* Turns a scatter into a gather, which threads share like any other step:
 *
 *     Y[e, d] = SUM n. if(e == key[n], X[n, d], 0)
 *     becomes   Y[e, d] = SUM j from Starts[e] to Starts[e + 1]. X[Order[j], d]
 */
#include "backends/cpu/rewrite/passes.h"
#include "backends/cpu/rewrite/sorted_rows.h"
#include "ir/cost.h"
#include "ir/linear.h"
#include "ir/scatter.h"

static bool is_worth_sorting(const tl_core_model *core, const tl_node *node, const tl_scatter *s)
{
    double keys = (double)node->indices[s->axis].extent, rows = tl_mask_volume(node, s->rows);
    return keys >= core->min_sorted_keys && rows > 1 && rows < TL_MAX_SORTED &&
           keys < TL_MAX_SORTED &&
           tl_node_volume(node, 0, node->index_count) >=
               core->min_sorted_work * tl_mask_volume(node, s->key->indices);
}

static const tl_expr *other_terms(tl_graph *graph, const tl_node *node, const tl_scatter *scatter)
{
    const tl_expr *body = node->body;
    return body->args[0] == scatter->equation
               ? body->args[1]
               : tl_if(graph,
                       tl_expr_replace(graph, body->args[0], scatter->equation, tl_const(graph, 1)),
                       body->args[1], body->args[2]);
}

static const tl_expr *is_between(tl_graph *graph, const tl_expr *place, const tl_expr *first,
                                 const tl_expr *end)
{
    tl_type real = tl_real_type(graph);
    return tl_binary(graph, TL_OP_MIN,
                     tl_binary(graph, TL_OP_GE, place, tl_cast(graph, first, real)),
                     tl_binary(graph, TL_OP_LT, place, tl_cast(graph, end, real)));
}

static bool gather(tl_graph *graph, tl_node *node, const tl_scatter *scatter)
{
    const tl_expr *term = other_terms(graph, node, scatter), *zero = tl_const(graph, 0);
    if (!tl_reads_rows_plainly(term, scatter->rows)) {
        if (tl_expr_uses_index(term, scatter->axis))
            return false;
        term = tl_extract(graph, node, term, TL_REDUCE_NONE, (tl_int_list){0});
        for (int axis = 0; !node->region && axis < term->count; axis++)
            term->tensor->indices[axis].loop = 0;
    }
    int64_t keys = node->indices[scatter->axis].extent;
    double visits = tl_node_volume(node, 0, node->index_count) / (double)keys;
    tl_sorted_rows s = tl_sort_rows(graph, node, scatter->key, scatter->rows, keys);
    const tl_expr *place = tl_sorted_new_index(&s, s.order->indices[s.batch.count].extent, "row"),
                  *key = tl_index_of(graph, scatter->axis),
                  *first = tl_sorted_at(&s, s.starts, key),
                  *end = tl_sorted_at(&s, s.starts, tl_offset_shift(graph, key, 1));
    term = tl_at_row(&s, term, tl_sorted_at(&s, s.order, place));
    node->indices = s.host.indices;
    node->index_count = s.host.index_count;
    tl_node_define_trimmed(
        graph, node, node->reducer,
        tl_if(graph, is_between(graph, place, first, end), term, node->body->args[2]),
        node->epilogue);
    place = node->body->args[0]->args[0]->args[0];
    const tl_expr *from_first = tl_offset_add(graph, place, first, -1),
                  *to_last = tl_offset_shift(graph, tl_offset_add(graph, end, place, -1), -1);
    node->wanted = tl_binary(graph, TL_OP_MIN, tl_binary(graph, TL_OP_GE, from_first, zero),
                             tl_binary(graph, TL_OP_GE, to_last, zero));
    node->visits = visits;
    return true;
}

tl_status tl_pass_scatters(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                           tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        tl_scatter scatter;
        if (tl_scatter_of(node, &scatter) && is_worth_sorting(program->target.core, node, &scatter))
            *changed |= gather(graph, node, &scatter);
    }
    return TL_OK;
}
