#include "backends/cpu/rewrite.h"

#include <math.h>

#include "backends/plan/plan.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

enum {
    MOST_TERMS = 1 << 20,
    FEWEST_TERMS = 64,   /* in one part */
    PART_WORK = 1 << 16, /* terms in all the cells of one part, at the least */
    FEW_RESULTS = 64,    /* for each thread */
    FEW_TILES = 1 << 16, /* results for each thread, likewise, in a lopsided product */
    LOPSIDED = 32,
    PARTS_PER_THREAD = 4,
};

static tl_int_list count_up(tl_graph *graph, int first, int end)
{
    tl_int_list indices = {0};
    for (int i = first; i < end; i++)
        TL_PUSH(&graph->arena, indices, i);
    return indices;
}

/* The bound index that steps furthest in the largest operand, so that parts do not interleave. */
typedef struct {
    const tl_node *node;
    int64_t parts;
    double cells;
    int index;
} cut_search;

static void find_cut(const tl_expr *load, void *context)
{
    cut_search *s = context;
    double cells = tl_mask_volume(s->node, load->indices);
    for (int axis = 0; cells > s->cells && axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        if (subscript->op == TL_OP_INDEX && subscript->index >= s->node->rank &&
            s->node->indices[subscript->index].extent >= s->parts) {
            s->cells = cells;
            s->index = subscript->index;
        }
    }
}

static int choose_cut(const tl_node *node, int64_t parts)
{
    cut_search s = {node, parts, .index = node->rank};
    for (int i = node->rank; i < node->index_count; i++)
        if (node->indices[i].extent > node->indices[s.index].extent)
            s.index = i;
    tl_expr_visit_loads(node->body, find_cut, &s);
    return s.index;
}

/* The cells of the smaller of two factors. Threads that share out the results all read one of the
 * two whole, while threads that share out the terms read a part of each. */
static double smaller_factor(const tl_node *node)
{
    const tl_expr *body = node->body;
    if (body->tensor || body->count != 2)
        return 0;
    return fmin(tl_mask_volume(node, body->args[0]->indices),
                tl_mask_volume(node, body->args[1]->indices));
}

static int64_t wanted_parts(const tl_node *node, int threads)
{
    double terms = tl_node_volume(node, node->rank, node->index_count), cells = tl_node_cells(node);
    double parts = ceil(terms / MOST_TERMS);
    bool is_short_of_results =
        cells < FEW_RESULTS * threads ||
        (cells < FEW_TILES * threads && smaller_factor(node) > LOPSIDED * cells);
    if (threads > 1 && !node->region && is_short_of_results) {
        double most = fmin(terms * cells / PART_WORK, terms / FEWEST_TERMS);
        parts = fmax(parts, fmin(PARTS_PER_THREAD * threads, most));
    }
    return (int64_t)fmin(parts, MOST_TERMS);
}

/* A number of parts near the wanted one that leaves no remainder, if there is one. */
static int64_t even_parts(int64_t extent, int64_t parts)
{
    for (int64_t tried = parts; tried <= 2 * parts && tried <= extent; tried++)
        if (extent % tried == 0)
            return tried;
    return tl_min(parts, extent);
}

static void split(tl_graph *graph, tl_node *node, int64_t parts)
{
    int cut = choose_cut(node, parts), end = node->index_count;
    int64_t extent = node->indices[cut].extent;
    parts = even_parts(extent, parts);
    int64_t length = extent / parts, remainder = extent % parts;
    const tl_expr *within = tl_index_of(graph, cut), *epilogue = node->epilogue;
    tl_int_list free = count_up(graph, 0, node->rank), bound = count_up(graph, node->rank, end);
    if (remainder > 0) {
        node->indices[cut].extent = remainder;
        const tl_expr *last =
            tl_binary(graph, TL_OP_ADD, within, tl_const(graph, (double)(parts * length)));
        const tl_expr *rest =
            tl_extract_as(graph, node, tl_expr_replace(graph, node->body, within, last),
                          node->reducer, free, bound);
        const tl_expr *reduced = tl_reduced(graph, node->reducer);
        const tl_expr *all = tl_binary(graph, tl_reducer_op(node->reducer), reduced, rest);
        epilogue = epilogue ? tl_expr_replace(graph, epilogue, reduced, all) : all;
    }
    node->indices[cut].extent = length;
    int part = tl_node_add_index(graph, node, (tl_index){.extent = parts, .name = "part"});
    tl_int_list axes = count_up(graph, part, part + 1);
    for (int i = 0; i < node->rank; i++)
        TL_PUSH(&graph->arena, axes, i);
    const tl_expr *position = tl_offset_add(graph, within, tl_index_of(graph, part), length);
    const tl_expr *partial =
        tl_extract_as(graph, node, tl_expr_replace(graph, node->body, within, position),
                      node->reducer, axes, bound);
    tl_node_define_trimmed(graph, node, node->reducer, partial, epilogue);
}

void tl_split_long_reductions(tl_graph *graph, int threads)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->reducer == TL_REDUCE_NONE || node->reducer == TL_REDUCE_BIT_OR)
            continue;
        int64_t parts = wanted_parts(node, threads);
        if (parts > 1)
            split(graph, node, parts);
    }
    tl_graph_sort(graph);
}
