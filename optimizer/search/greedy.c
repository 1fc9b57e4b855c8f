/* Builds a tree from the leaves up, always taking the step that looks best now. */
#include "optimizer/search/heap.h"
#include "optimizer/search/methods.h"

/* A node is paired with only so many of each index's holders, so that an index shared by
 * thousands of tensors does not make millions of pairs. */
enum { MAX_PARTNERS = 12 };

enum { HEAVIEST_CLIQUE = 6, LONGEST_LOOK = 48 };

typedef struct {
    tl_joiner joiner;
    tl_searcher *searcher;
    tl_heap pairs;
    tl_ids *holders;            /* of each index: the nodes offered so far, some of them spent */
    const tl_ids *tensors_with; /* each index */
    int *last_partner;
    bool only_absorbs;
    double noise, appetite; /* how much it counts to be rid of the operands */
} builder;

static bool share_a_tensor(const builder *b, int index, int other)
{
    const tl_ids *these = &b->tensors_with[index], *those = &b->tensors_with[other];
    for (int i = 0, j = 0; i < these->count && j < those->count && i + j < LONGEST_LOOK;) {
        if (these->items[i] == those->items[j])
            return true;
        *(these->items[i] < those->items[j] ? &i : &j) += 1;
    }
    return false;
}

/* Whether the step leaves the network no harder: its result is no larger than an operand, or is
 * small and has only indices that pairwise meet anyway, and so must all meet in some step. */
static bool is_harmless(const builder *b, int left, int right, const tl_tree_node *result)
{
    if (result->weight <= fmax(b->joiner.nodes[left].weight, b->joiner.nodes[right].weight) + 1e-9)
        return true;
    if (result->weight > HEAVIEST_CLIQUE || result->leg_count > HEAVIEST_CLIQUE)
        return false;
    for (int i = result->leg_count - 1; i > 0; i--)
        for (int j = 0; j < i; j++) {
            tl_searcher_charge(b->searcher, 40);
            if (!share_a_tensor(b, result->legs[i].index, result->legs[j].index))
                return false;
        }
    return true;
}

static void offer_pair(builder *b, int left, int right)
{
    const tl_tree_node *nodes = b->joiner.nodes;
    tl_tree_node result = tl_joiner_try(&b->joiner, left, right);
    tl_searcher_charge(b->searcher, 40 + 5 * (nodes[left].leg_count + nodes[right].leg_count));
    double key = result.volume + 1e-3 * result.weight;
    if (b->only_absorbs && !is_harmless(b, left, right, &result))
        return;
    if (!b->only_absorbs) {
        double operands =
            tl_weight_cells(nodes[left].weight) + tl_weight_cells(nodes[right].weight);
        double growth = tl_weight_cells(result.weight) - b->appetite * operands;
        key = copysign(log2(1 + fabs(growth)), growth) + tl_searcher_draw(b->searcher, 0, b->noise);
        tl_searcher_charge(b->searcher, 200);
    }
    tl_heap_push(b->joiner.arena, &b->pairs, (tl_heap_entry){key, left, right});
}

/* Pairs the node with the latest holders of an index, and joins them. */
static void offer_along(builder *b, int node, tl_ids *holders)
{
    int partners[MAX_PARTNERS], count = 0;
    while (holders->count > 0 && count < MAX_PARTNERS) {
        int holder = holders->items[--holders->count];
        if (!b->joiner.is_spent[holder])
            partners[count++] = holder;
    }
    while (count > 0) {
        int partner = partners[--count];
        holders->items[holders->count++] = partner;
        if (b->last_partner[partner] != node)
            offer_pair(b, partner, node);
        b->last_partner[partner] = node;
    }
    TL_PUSH(b->joiner.arena, *holders, node);
}

static void offer_node(builder *b, int node)
{
    for (int i = 0; i < b->joiner.nodes[node].leg_count; i++)
        offer_along(b, node, &b->holders[b->joiner.nodes[node].legs[i].index]);
}

static void join_neighbours(builder *b)
{
    const tl_network *network = b->joiner.network;
    b->holders = TL_NEW(b->joiner.arena, tl_ids, network->index_count);
    b->last_partner = TL_NEW(b->joiner.arena, int, 2 * network->tensor_count);
    for (int node = 0; node < b->joiner.node_count; node++)
        if (!b->joiner.is_spent[node])
            offer_node(b, node);
    while (b->pairs.count > 0) {
        tl_heap_entry best = tl_heap_pop(&b->pairs);
        if (!b->joiner.is_spent[best.id] && !b->joiner.is_spent[best.other])
            offer_node(b, tl_joiner_join(&b->joiner, best.id, best.other));
    }
}

tl_pair *tl_tree_greedy(tl_arena *arena, const tl_network *network, tl_searcher *searcher,
                        double noise, int *absorbed)
{
    builder b = {
        .joiner = tl_joiner_start(arena, network),
        .searcher = searcher,
        .only_absorbs = true,
        .noise = noise,
        .appetite = noise > 0 ? exp2(tl_searcher_draw(searcher, -1, 3)) : 1,
    };
    if (absorbed) {
        b.tensors_with = tl_network_holders(arena, network);
        join_neighbours(&b);
        *absorbed = b.joiner.node_count - network->tensor_count;
    }
    b.only_absorbs = false;
    join_neighbours(&b);
    return tl_joiner_finish(&b.joiner);
}
