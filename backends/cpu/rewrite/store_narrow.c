/* Gives a tensor of rounded values the narrow type itself, where moving it takes longer than using
 * it. Its readers then widen each cell that they load:
 *
 *     B[i, j] = f16(A[i, j]); y[i] = SUM j. B[i, j] * ...    moves two bytes for each term
 */
#include "backends/cpu/rewrite/passes.h"
#include "ir/cost.h"
#include "ir/edit.h"

typedef struct {
    const tl_node *tensor, *reader;
    bool pays;
} verdict;

/* Narrow cells cannot be loaded under a mask, which a read that leaves its tensor would need. */
static void judge_load(const tl_expr *load, void *context)
{
    verdict *v = context;
    if (load->tensor != v->tensor)
        return;
    for (int axis = 0; axis < load->count; axis++) {
        if (!load->args[axis]->is_position)
            continue;
        tl_range range = tl_position_range(load->args[axis], v->reader->indices);
        v->pays &= range.low >= 0 && range.high < (double)v->tensor->indices[axis].extent;
    }
}

static bool pays(const tl_cpu_target *target, const tl_node *node)
{
    verdict v = {.tensor = node, .pays = tl_node_bytes(node) > (double)target->l2_bytes / 4};
    for (int i = 0; v.pays && i < node->readers.count; i++) {
        v.reader = node->readers.items[i];
        double terms = tl_node_volume(v.reader, 0, v.reader->index_count);
        if (v.reader->recurrence)
            terms /= (double)v.reader->indices[v.reader->steps.axis].extent;
        v.pays = terms <= target->core->max_narrow_reuse * tl_node_cells(node);
        tl_expr_visit_loads(v.reader->body, judge_load, &v);
    }
    return v.pays;
}

tl_status tl_pass_store_narrow(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                               tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    if (graph->dtype != TL_BF16 && !(graph->dtype == TL_F16 && program->target.has_f16_casts))
        return TL_OK;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->reducer == TL_REDUCE_NONE && tl_expr_is_rounding(node->body) &&
            !node->is_output && !node->region && !node->recurrence &&
            pays(&program->target, node)) {
            node->type = graph->dtype;
            *changed = true;
        }
    }
    return TL_OK;
}
