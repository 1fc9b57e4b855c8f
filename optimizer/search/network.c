#include "optimizer/search/network.h"

#include <string.h>

#include "optimizer/search/heap.h"

static tl_tree_node leaf_of(const tl_joiner *joiner, const tl_ids *tensor)
{
    tl_tree_node leaf = {.legs = TL_NEW(joiner->arena, tl_leg, tensor->count)};
    for (int i = 0; i < tensor->count; i++) {
        int index = tensor->items[i];
        leaf.volume += joiner->network->weights[index];
        if (joiner->holders[index] > 1) {
            leaf.legs[leaf.leg_count++] = (tl_leg){index, 1};
            leaf.weight += joiner->network->weights[index];
        }
    }
    return leaf;
}

tl_joiner tl_joiner_start(tl_arena *arena, const tl_network *network)
{
    tl_joiner joiner = {
        .arena = arena,
        .network = network,
        .tree = TL_NEW(arena, tl_pair, network->tensor_count - 1),
        .nodes = TL_NEW(arena, tl_tree_node, 2 * network->tensor_count),
        .node_count = network->tensor_count,
        .is_spent = TL_NEW(arena, bool, 2 * network->tensor_count),
        .holders = TL_NEW(arena, int, network->index_count),
        .tally = TL_NEW(arena, int, network->index_count),
        .draft = TL_NEW(arena, tl_leg, network->index_count),
    };
    for (int index = 0; index < network->index_count; index++)
        joiner.holders[index] = network->is_open[index];
    for (int t = 0; t < network->tensor_count; t++)
        for (int i = 0; i < network->tensors[t].count; i++)
            joiner.holders[network->tensors[t].items[i]]++;
    for (int t = 0; t < network->tensor_count; t++)
        joiner.nodes[t] = leaf_of(&joiner, &network->tensors[t]);
    return joiner;
}

tl_tree_node tl_joiner_try(tl_joiner *joiner, int left, int right)
{
    const tl_tree_node *operands[] = {&joiner->nodes[left], &joiner->nodes[right]};
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < operands[side]->leg_count; i++)
            joiner->tally[operands[side]->legs[i].index] += operands[side]->legs[i].holders;

    tl_tree_node node = {.legs = joiner->draft};
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < operands[side]->leg_count; i++) {
            int index = operands[side]->legs[i].index, inside = joiner->tally[index];
            if (inside == 0)
                continue;
            joiner->tally[index] = 0;
            node.volume += joiner->network->weights[index];
            if (inside < joiner->holders[index]) {
                node.legs[node.leg_count++] = (tl_leg){index, inside};
                node.weight += joiner->network->weights[index];
            }
        }
    return node;
}

int tl_joiner_join(tl_joiner *joiner, int left, int right)
{
    tl_tree_node node = tl_joiner_try(joiner, left, right);
    node.legs = tl_arena_copy(joiner->arena, node.legs, (size_t)node.leg_count, sizeof *node.legs);
    joiner->nodes[joiner->node_count] = node;
    joiner->tree[joiner->node_count - joiner->network->tensor_count] = (tl_pair){{left, right}};
    joiner->is_spent[left] = joiner->is_spent[right] = true;
    return joiner->node_count++;
}

static void queue_by_weight(const tl_joiner *joiner, tl_heap *heap, int node)
{
    if (!joiner->is_spent[node])
        tl_heap_push(joiner->arena, heap,
                     (tl_heap_entry){.key = joiner->nodes[node].weight, .id = node});
}

int tl_joiner_gather(tl_joiner *joiner, tl_ids nodes)
{
    tl_heap heap = {0};
    for (int i = 0; i < nodes.count; i++)
        queue_by_weight(joiner, &heap, nodes.items[i]);
    while (heap.count > 1) {
        int left = tl_heap_pop(&heap).id;
        queue_by_weight(joiner, &heap, tl_joiner_join(joiner, left, tl_heap_pop(&heap).id));
    }
    return heap.count ? heap.items[0].id : -1;
}

tl_pair *tl_joiner_finish(tl_joiner *joiner)
{
    tl_ids nodes = {0};
    for (int node = 0; node < joiner->node_count; node++)
        TL_PUSH(joiner->arena, nodes, node);
    tl_joiner_gather(joiner, nodes);
    return joiner->tree;
}

/* With the private indices of operand i reduced beforehand if bit i of `first` is set. */
static double price_with(const tl_prices *prices, const tl_tree_node *node,
                         tl_tree_node *const operands[2], const double own[2], int first)
{
    double cost = 0, volume = node->volume, cells[2];
    for (int side = 0; side < 2; side++) {
        double whole = tl_weight_cells(operands[side]->weight + own[side]);
        if (first >> side & 1) {
            cells[side] = tl_weight_cells(operands[side]->weight);
            cost += tl_price_of_step(prices, whole, whole, 0, cells[side]);
        } else {
            cells[side] = whole;
            volume += own[side];
        }
    }
    return cost + tl_price_of_step(prices, tl_weight_cells(volume), cells[0], cells[1],
                                   tl_weight_cells(node->weight));
}

static void price_step(const tl_joiner *joiner, const tl_prices *prices, tl_pair step,
                       tl_tree_node *node)
{
    tl_tree_node *operands[2];
    double own[2] = {0}; /* the weight of each one's private indices */
    int choices = 0, best = 0;
    for (int side = 0; side < 2; side++) {
        operands[side] = &joiner->nodes[step.operands[side]];
        if (step.operands[side] < joiner->network->tensor_count)
            own[side] = operands[side]->volume - operands[side]->weight;
        choices |= (own[side] > 0) << side;
    }
    node->cost = price_with(prices, node, operands, own, 0);
    for (int first = 1; first <= choices; first++) {
        double cost = first & ~choices ? INFINITY : price_with(prices, node, operands, own, first);
        if (cost < node->cost) {
            node->cost = cost;
            best = first;
        }
    }
    for (int side = 0; side < 2; side++)
        operands[side]->reduces_first = best >> side & 1;
}

tl_measured tl_tree_measure_within(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                                   const tl_prices *prices, tl_score bound)
{
    tl_joiner joiner = tl_joiner_start(arena, network);
    tl_score score = {0};
    for (int i = 0; i < network->tensor_count - 1; i++) {
        int made = tl_joiner_join(&joiner, tree[i].operands[0], tree[i].operands[1]);
        tl_tree_node *node = &joiner.nodes[made];
        price_step(&joiner, prices, tree[i], node);
        score.cost += node->cost;
        if (made != tl_root_of(network) && tl_weight_cells(node->weight) > prices->ceiling)
            score.oversize = fmax(score.oversize, tl_weight_cells(node->weight));
        if (tl_score_beats(bound, score))
            return (tl_measured){.score = TL_WORST_SCORE};
    }
    return (tl_measured){joiner.nodes, score};
}

tl_pair *tl_tree_left_to_right(tl_arena *arena, const tl_network *network)
{
    int count = network->tensor_count;
    tl_pair *tree = TL_NEW(arena, tl_pair, count - 1);
    for (int i = 0; i < count - 1; i++)
        tree[i] = (tl_pair){{i == 0 ? 0 : count + i - 1, i + 1}};
    return tree;
}

tl_pair *tl_tree_clone(tl_arena *arena, const tl_network *network, const tl_pair *tree)
{
    return tl_arena_copy(arena, tree, (size_t)network->tensor_count - 1, sizeof *tree);
}

void tl_tree_assign(const tl_network *network, tl_pair *tree, const tl_pair *source)
{
    memcpy(tree, source, ((size_t)network->tensor_count - 1) * sizeof *tree);
}

void tl_tree_sort(tl_arena *arena, const tl_network *network, tl_pair *tree)
{
    /* Numbers are handed out from the root down, right operands first. */
    int count = network->tensor_count, next = tl_root_of(network), depth = 0;
    const tl_pair *old = tl_tree_clone(arena, network, tree);
    int root = next, **pending = TL_NEW(arena, int *, count);
    pending[depth++] = &root;
    while (depth > 0) {
        int *operand = pending[--depth];
        if (*operand < count)
            continue;
        tl_pair *step = &tree[next - count];
        *step = old[*operand - count];
        *operand = next--;
        pending[depth++] = &step->operands[0];
        pending[depth++] = &step->operands[1];
    }
}

tl_ids *tl_network_holders(tl_arena *arena, const tl_network *network)
{
    tl_ids *holders = TL_NEW(arena, tl_ids, network->index_count);
    for (int t = 0; t < network->tensor_count; t++)
        for (int i = 0; i < network->tensors[t].count; i++)
            TL_PUSH(arena, holders[network->tensors[t].items[i]], t);
    return holders;
}
