#include "optimizer/search/window.h"

#include "optimizer/search/heap.h"

/* Gives the window its tensors and indices, once `outer` is known. */
static void copy_legs(tl_arena *arena, tl_window *window, const tl_network *network,
                      const tl_tree_node *nodes)
{
    tl_network *part = &window->network;
    bool *is_seen = TL_NEW(arena, bool, network->index_count);
    tl_heap by_weight = {0};
    for (int t = 0; t < part->tensor_count; t++)
        for (int i = 0; i < nodes[window->outer[t]].leg_count; i++) {
            int index = nodes[window->outer[t]].legs[i].index;
            if (!is_seen[index])
                tl_heap_push(arena, &by_weight,
                             (tl_heap_entry){.key = network->weights[index], .id = index});
            is_seen[index] = true;
        }

    int *renamed = TL_NEW(arena, int, network->index_count);
    part->weights = TL_NEW(arena, double, by_weight.count);
    part->is_open = TL_NEW(arena, bool, by_weight.count);
    while (by_weight.count > 0) {
        tl_heap_entry lightest = tl_heap_pop(&by_weight);
        renamed[lightest.id] = part->index_count;
        part->weights[part->index_count++] = lightest.key;
    }

    part->tensors = TL_NEW(arena, tl_ids, part->tensor_count);
    for (int t = 0; t < part->tensor_count; t++)
        for (int i = 0; i < nodes[window->outer[t]].leg_count; i++)
            TL_PUSH(arena, part->tensors[t], renamed[nodes[window->outer[t]].legs[i].index]);
    const tl_tree_node *top = &nodes[window->outer[tl_root_of(part)]];
    for (int i = 0; i < top->leg_count; i++)
        part->is_open[renamed[top->legs[i].index]] = true;
}

/* `is_inside` marks, by node, the results of the piece's `step_count` steps. */
static tl_window cut(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                     const tl_tree_node *nodes, const bool *is_inside, int step_count)
{
    tl_window window = {
        .network = {.tensor_count = step_count + 1},
        .tree = TL_NEW(arena, tl_pair, step_count),
        .outer = TL_NEW(arena, int, 2 * step_count + 1),
    };
    int *inner = TL_NEW(arena, int, 2 * network->tensor_count), tensors = 0, steps = 0;
    for (int node = network->tensor_count; steps < step_count; node++) {
        if (!is_inside[node])
            continue;
        for (int side = 0; side < 2; side++) {
            int operand = tree[node - network->tensor_count].operands[side];
            if (!is_inside[operand])
                inner[operand] = tensors++;
            window.outer[inner[operand]] = operand;
            window.tree[steps].operands[side] = inner[operand];
        }
        inner[node] = step_count + 1 + steps++;
        window.outer[inner[node]] = node;
    }
    copy_legs(arena, &window, network, nodes);
    return window;
}

tl_window tl_window_from(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                         const tl_tree_node *nodes, int first_step)
{
    int count = network->tensor_count;
    bool *is_inside = TL_NEW(arena, bool, 2 * count);
    for (int step = first_step; step < count - 1; step++)
        is_inside[count + step] = true;
    return cut(arena, network, tree, nodes, is_inside, count - 1 - first_step);
}

/* A step's result, drawn in proportion to the step's cost. */
static int draw_step(const tl_network *network, const tl_tree_node *nodes, tl_searcher *searcher)
{
    double total = 0;
    int node;
    for (node = network->tensor_count; node <= tl_root_of(network); node++)
        total += tl_strain(searcher->prices, nodes[node].cost, tl_weight_cells(nodes[node].weight));
    double left = tl_searcher_draw(searcher, 0, total);
    for (node = network->tensor_count; node < tl_root_of(network); node++) {
        left -= tl_strain(searcher->prices, nodes[node].cost, tl_weight_cells(nodes[node].weight));
        if (left < 0)
            break;
    }
    return node;
}

tl_window tl_window_choose(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                           const tl_tree_node *nodes, int tensor_count, tl_searcher *searcher)
{
    int count = network->tensor_count, step_count = 0;
    int *parents = TL_NEW(arena, int, 2 * count);
    for (int step = 0; step < count - 1; step++)
        parents[tree[step].operands[0]] = parents[tree[step].operands[1]] = count + step;

    bool *is_inside = TL_NEW(arena, bool, 2 * count);
    double noise = tl_searcher_draw(searcher, 0, 6);
    tl_heap border = {0};
    tl_heap_push(arena, &border, (tl_heap_entry){.id = draw_step(network, nodes, searcher)});
    for (; border.count > 0 && step_count < tensor_count - 1; step_count++) {
        int node = tl_heap_pop(&border).id;
        is_inside[node] = true;
        const int *operands = tree[node - count].operands;
        const int neighbours[] = {operands[0], operands[1], parents[node]};
        for (int i = 0; i < TL_COUNT(neighbours); i++)
            if (neighbours[i] >= count && !is_inside[neighbours[i]]) {
                double key = tl_searcher_draw(searcher, 0, noise) - nodes[neighbours[i]].volume;
                tl_heap_push(arena, &border, (tl_heap_entry){.key = key, .id = neighbours[i]});
            }
    }
    return cut(arena, network, tree, nodes, is_inside, step_count);
}

void tl_window_graft(tl_arena *arena, const tl_window *window, const tl_pair *piece,
                     const tl_network *network, tl_pair *tree)
{
    int count = window->network.tensor_count;
    for (int step = 0; step < count - 1; step++)
        tree[window->outer[count + step] - network->tensor_count] = (tl_pair){
            {window->outer[piece[step].operands[0]], window->outer[piece[step].operands[1]]}};
    tl_tree_sort(arena, network, tree);
}
