#include <math.h>

#include "backends/plan/plan.h"
#include "backends/plan/rewrites.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

static tl_int_list count_up(tl_graph *graph, int first, int end)
{
    tl_int_list indices = {0};
    for (int i = first; i < end; i++)
        TL_PUSH(&graph->arena, indices, i);
    return indices;
}

typedef struct {
    const tl_node *node;
    int index;
    double span; /* the positions of that index in one part */
    double runs; /* of neighbouring cells, that all the parts read */
} cut_estimate;

static void count_runs(const tl_expr *load, void *context)
{
    cut_estimate *cut = context;
    double stride = 1, run = 1;
    for (int axis = load->count - 1; axis >= 0; axis--) {
        if (tl_expr_uses_index(load->args[axis], cut->index))
            run = stride * cut->span;
        stride *= (double)load->tensor->indices[axis].extent;
    }
    cut->runs += tl_mask_volume(cut->node, load->indices) / run;
}

/* The index whose parts interleave least in the operands. If all are too short, the longest. */
static int choose_cut(const tl_node *node, tl_int_list bound, int64_t parts)
{
    cut_estimate best = {.index = bound.items[0], .runs = INFINITY};
    for (int i = 0; i < bound.count; i++) {
        int64_t extent = node->indices[bound.items[i]].extent;
        cut_estimate cut = {node, bound.items[i], .span = (double)extent / (double)parts};
        tl_expr_visit_loads(node->body, count_runs, &cut);
        if (extent < parts)
            cut.runs = INFINITY;
        if (cut.runs < best.runs ||
            (cut.runs == best.runs && extent > node->indices[best.index].extent))
            best = cut;
    }
    return best.index;
}

/* A number of parts near the wanted one that leaves no remainder, if there is one. */
static int64_t even_parts(int64_t extent, int64_t parts)
{
    for (int64_t tried = parts; tried <= 2 * parts && tried <= extent; tried++)
        if (extent % tried == 0)
            return tried;
    return tl_min(parts, extent);
}

/* Gives the last positions of the cut index a node of their own, which the epilogue takes in. */
static const tl_expr *epilogue_with_rest(tl_graph *graph, tl_node *node, int cut, int64_t first)
{
    const tl_expr *within = tl_index_of(graph, cut), *reduced = tl_reduced(graph, node->reducer);
    node->indices[cut].extent -= first;
    const tl_expr *position = tl_binary(graph, TL_OP_ADD, within, tl_const(graph, (double)first));
    const tl_expr *rest = tl_extract_as(
        graph, node, tl_expr_replace(graph, node->body, within, position), node->reducer,
        count_up(graph, 0, node->rank), count_up(graph, node->rank, node->index_count));
    const tl_expr *all = tl_binary(graph, tl_reducer_op(node->reducer), reduced, rest);
    return node->epilogue ? tl_expr_replace(graph, node->epilogue, reduced, all) : all;
}

static void move_index(tl_graph *graph, int index, tl_int_list *from, tl_int_list *to)
{
    int kept = 0;
    for (int i = 0; i < from->count; i++)
        if (from->items[i] != index)
            from->items[kept++] = from->items[i];
    from->count = kept;
    TL_PUSH(&graph->arena, *to, index);
}

bool tl_split_reduction(tl_graph *graph, tl_node *node, int64_t parts)
{
    if (parts <= 1 || node->index_count <= node->rank || node->reducer == TL_REDUCE_BIT_OR ||
        node->type == TL_I64 || node->wanted)
        return false;
    tl_int_list axes = {0}, bound = count_up(graph, node->rank, node->index_count);
    int cut = choose_cut(node, bound, parts);
    /* An index that is too short to be cut so finely numbers the parts as it is. */
    for (; bound.count > 1 && node->indices[cut].extent < parts;
         cut = choose_cut(node, bound, parts)) {
        parts /= node->indices[cut].extent;
        move_index(graph, cut, &bound, &axes);
    }
    const tl_expr *body = node->body, *epilogue = node->epilogue;
    if (parts > 1) {
        int64_t extent = node->indices[cut].extent;
        parts = even_parts(extent, parts);
        if (extent % parts > 0)
            epilogue = epilogue_with_rest(graph, node, cut, extent - extent % parts);
        node->indices[cut].extent = extent / parts;
        int part = tl_node_add_index(graph, node, (tl_index){.extent = parts, .name = "part"});
        TL_PUSH(&graph->arena, axes, part);
        const tl_expr *within = tl_index_of(graph, cut);
        body =
            tl_expr_replace(graph, body, within,
                            tl_offset_add(graph, within, tl_index_of(graph, part), extent / parts));
    }
    for (int i = 0; i < node->rank; i++)
        TL_PUSH(&graph->arena, axes, i);
    tl_node_define_trimmed(graph, node, node->reducer,
                           tl_extract_as(graph, node, body, node->reducer, axes, bound), epilogue);
    return true;
}
