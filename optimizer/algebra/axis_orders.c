#include "optimizer/algebra/axis_orders.h"

#include "ir/cost.h"
#include "ir/edit.h"

typedef struct {
    const tl_node *reader;
    const tl_node *only; /* if set, loads of other tensors do not count */
    bool inputs_only;
    const tl_expr *load;
    double cells;
} largest_load;

static void consider_load(const tl_expr *load, void *context)
{
    largest_load *largest = context;
    double cells = tl_mask_volume(largest->reader, load->indices);
    if ((largest->only && load->tensor != largest->only) ||
        (largest->inputs_only && !tl_node_is_input(load->tensor)) ||
        (largest->load && cells <= largest->cells))
        return;
    largest->load = load;
    largest->cells = cells;
}

static const tl_expr *find_largest(largest_load search)
{
    tl_expr_visit_loads(search.reader->body, consider_load, &search);
    return search.load;
}

const tl_expr *tl_largest_load(const tl_node *node)
{
    return find_largest((largest_load){.reader = node});
}

/* The indices that the operand lacks take the place of what is reduced away, or go last if that
 * makes a longer row. */
void tl_order_like_operand(tl_arena *arena, const tl_node *node, tl_int_list *order)
{
    const tl_expr *load = tl_largest_load(node);
    bool *seen = TL_NEW(arena, bool, node->index_count);
    tl_int_list walked = {0}, others = {0};
    if (load)
        tl_expr_list_indices(arena, load, seen, &walked);
    tl_expr_list_indices(arena, node->body, seen, &others);
    for (int i = 0; i < node->rank; i++)
        if (!seen[i])
            TL_PUSH(arena, others, i);

    double row = 1, other_cells = 1;
    int gap = 0;
    for (int i = 0; i < walked.count; i++) {
        bool is_free = walked.items[i] < node->rank;
        row = is_free ? row * (double)node->indices[walked.items[i]].extent : 1;
        gap = is_free ? gap : i;
    }
    for (int i = 0; i < others.count; i++)
        if (others.items[i] < node->rank)
            other_cells *= (double)node->indices[others.items[i]].extent;
    if (row < TL_SHORT_ROW && other_cells >= TL_LONG_ROW)
        gap = walked.count;
    else if (row == 1 && other_cells < TL_SHORT_ROW)
        gap = 0;

    for (int i = 0; i < walked.count + others.count; i++) {
        int index = i < gap                  ? walked.items[i]
                    : i < gap + others.count ? others.items[i - gap]
                                             : walked.items[i - others.count];
        if (index < node->rank)
            TL_PUSH(arena, *order, index);
    }
}

void tl_order_like_reader(tl_graph *graph, const tl_node *node, tl_int_list *order)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    tl_node *reader = node->readers.items[0];
    double cells = tl_node_cells(node);
    const tl_expr *load = find_largest((largest_load){.reader = reader, .only = node});
    if (!load || !tl_load_is_plain(load) || tl_node_volume(reader, 0, reader->index_count) != cells)
        return;
    const tl_expr *anchor = tl_node_is_elementwise(reader)
                                ? tl_load_at(graph, reader, NULL)
                                : find_largest((largest_load){reader, .inputs_only = true});
    if (!anchor || anchor->indices != load->indices)
        return;
    tl_int_list walked = {0};
    tl_expr_list_indices(arena, anchor, TL_NEW(arena, bool, reader->index_count), &walked);
    for (int i = 0; i < walked.count; i++)
        for (int axis = 0; axis < load->count; axis++)
            if (load->args[axis]->index == walked.items[i])
                TL_PUSH(arena, *order, axis);
}
