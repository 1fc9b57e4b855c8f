/* Turns each flat product into a tree of pairs. This file goes between the graph and the plain
 * hypergraphs that search/ works on. */
#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/passes.h"
#include "optimizer/search/search.h"
#include "support/clock.h"

static tl_network network_of(tl_arena *arena, const tl_node *node)
{
    tl_network network = {
        .tensor_count = node->body->count,
        .index_count = node->index_count,
        .tensors = TL_NEW(arena, tl_ids, node->body->count),
        .weights = TL_NEW(arena, double, node->index_count),
        .is_open = TL_NEW(arena, bool, node->index_count),
    };
    for (int i = 0; i < node->index_count; i++) {
        network.weights[i] = node->indices[i].extent ? log2((double)node->indices[i].extent) : -30;
        network.is_open[i] = i < node->rank;
    }
    bool *seen = TL_NEW(arena, bool, node->index_count);
    bool *is_used = TL_NEW(arena, bool, node->index_count);
    for (int t = 0; t < network.tensor_count; t++) {
        tl_int_list used = {0};
        tl_expr_list_indices(arena, node->body->args[t], seen, &used);
        for (int i = 0; i < used.count; i++) {
            seen[used.items[i]] = false;
            is_used[used.items[i]] = true;
        }
        network.tensors[t] = (tl_ids){used.items, used.count, used.capacity};
    }
    for (int i = node->rank; i < node->index_count; i++)
        if (!is_used[i])
            TL_PUSH(arena, network.tensors[0], i);
    return network;
}

static void order_node(tl_graph *graph, tl_arena *arena, tl_node *node,
                       const tl_search_options *search)
{
    tl_network network = network_of(arena, node);
    const tl_pair *tree = tl_search(arena, &network, search);
    const tl_tree_node *nodes = tl_tree_measure(arena, &network, tree, &search->prices).nodes;
    int count = network.tensor_count;
    const tl_expr **values = TL_NEW(arena, const tl_expr *, 2 * count);
    int *kept_at = TL_NEW(arena, int, network.index_count);
    for (int t = 0; t < count; t++)
        values[t] = node->body->args[t];
    for (int made = count; made <= tl_root_of(&network); made++) {
        const int *operands = tree[made - count].operands;
        tl_int_list bound = {0};
        for (int i = 0; i < nodes[made].leg_count; i++)
            kept_at[nodes[made].legs[i].index] = made;
        for (int side = 0; side < 2; side++) {
            int from = operands[side];
            int leg_count = from < count ? network.tensors[from].count : nodes[from].leg_count;
            for (int i = 0; i < leg_count; i++) {
                int index =
                    from < count ? network.tensors[from].items[i] : nodes[from].legs[i].index;
                if (kept_at[index] != made)
                    TL_PUSH(arena, bound, index);
                kept_at[index] = made;
            }
        }
        const tl_expr *pair =
            tl_binary(graph, node->body->op, values[operands[0]], values[operands[1]]);
        values[made] = tl_extract(graph, node, pair, node->reducer, bound);
    }
    const tl_node *root = values[tl_root_of(&network)]->tensor;
    const tl_expr *load = values[tl_root_of(&network)];
    const tl_expr **positions = TL_NEW(arena, const tl_expr *, root->index_count);
    node->index_count = node->rank;
    for (int i = 0; i < root->index_count; i++)
        positions[i] = i < root->rank
                           ? load->args[i]
                           : tl_index_of(graph, tl_node_add_index(graph, node, root->indices[i]));
    tl_node_define(graph, node, node->reducer, tl_expr_substitute(graph, root->body, positions),
                   node->epilogue);
}

tl_status tl_pass_order(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                        tl_diag *diag)
{
    double size = tl_dtype_describe(graph->dtype)->value_size;
    tl_search_options search = {.prices = {.multiply_add = 1, .ceiling = INFINITY}};
    if (options->objective == TL_MINIMIZE_SIZE)
        search.prices.ceiling = 0;
    if (options->objective == TL_MINIMIZE_TIME)
        search.prices = (tl_prices){.multiply_add = size / 2 / TL_NOMINAL_FLOPS,
                                    .near_cell = size / 4 / TL_NOMINAL_BYTES,
                                    .far_cell = size / TL_NOMINAL_BYTES,
                                    .cache_cells = (double)options->cache_bytes / size,
                                    .ceiling = INFINITY};
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (!tl_node_is_unordered(node) || node->region)
            continue;
        order_node(graph, arena, node, &search);
        tl_arena_release(arena);
        *changed = true;
    }
    return tl_cancelled(options->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}
