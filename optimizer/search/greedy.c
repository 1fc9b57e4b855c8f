/* Builds a tree from the leaves up, always taking the step that looks best now. */
#include "optimizer/search/heap.h"
#include "optimizer/search/methods.h"

/* A node is paired with only so many of each index's holders, so that an index shared by
 * thousands of tensors does not make millions of pairs. */
enum { MOST_PARTNERS = 12 };

typedef struct {
    tl_joiner joiner;
    tl_searcher *searcher;
    tl_pair *tree;
    tl_heap pairs;
    tl_ids *holders; /* of each index: the nodes offered so far, some of them spent */
    bool *is_spent;
    int *last_partner;
    bool only_absorbs;
    double noise, appetite; /* how much it counts to be rid of the operands */
} builder;

static void offer_pair(builder *b, int left, int right)
{
    const tl_tree_node *nodes = b->joiner.nodes;
    tl_tree_node result = tl_joiner_try(&b->joiner, left, right);
    tl_searcher_charge(b->searcher, 40 + 5 * (nodes[left].leg_count + nodes[right].leg_count));
    double key = result.volume + 1e-3 * result.weight;
    if (b->only_absorbs && result.weight > fmax(nodes[left].weight, nodes[right].weight) + 1e-9)
        return;
    if (!b->only_absorbs) {
        double operands = tl_cells(nodes[left].weight) + tl_cells(nodes[right].weight);
        double growth = tl_cells(result.weight) - b->appetite * operands;
        key = copysign(log2(1 + fabs(growth)), growth) + tl_searcher_draw(b->searcher, 0, b->noise);
        tl_searcher_charge(b->searcher, 200);
    }
    tl_heap_push(b->joiner.arena, &b->pairs, (tl_heap_entry){key, left, right});
}

/* Pairs the node with the latest holders of an index, and joins them. */
static void offer_along(builder *b, int node, tl_ids *holders)
{
    int partners[MOST_PARTNERS], count = 0;
    while (holders->count > 0 && count < MOST_PARTNERS) {
        int holder = holders->items[--holders->count];
        if (!b->is_spent[holder])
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

static int join(builder *b, int left, int right)
{
    int node = tl_joiner_join(&b->joiner, left, right);
    b->tree[node - b->joiner.network->tensor_count] = (tl_pair){{left, right}};
    b->is_spent[left] = b->is_spent[right] = true;
    return node;
}

static void join_neighbours(builder *b)
{
    const tl_network *network = b->joiner.network;
    b->holders = TL_NEW(b->joiner.arena, tl_ids, network->index_count);
    b->last_partner = TL_NEW(b->joiner.arena, int, 2 * network->tensor_count);
    for (int node = 0; node < b->joiner.node_count; node++)
        if (!b->is_spent[node])
            offer_node(b, node);
    while (b->pairs.count > 0) {
        tl_heap_entry best = tl_heap_pop(&b->pairs);
        if (!b->is_spent[best.id] && !b->is_spent[best.other])
            offer_node(b, join(b, best.id, best.other));
    }
}

/* What is left shares no index: outer products, from the smallest up. */
static void join_strangers(builder *b)
{
    tl_heap nodes = {0};
    for (int node = 0; node <= tl_root_of(b->joiner.network); node++) {
        if (node == b->joiner.node_count) {
            int left = tl_heap_pop(&nodes).id;
            join(b, left, tl_heap_pop(&nodes).id);
        }
        if (!b->is_spent[node])
            tl_heap_push(b->joiner.arena, &nodes,
                         (tl_heap_entry){.key = b->joiner.nodes[node].weight, .id = node});
    }
}

tl_pair *tl_tree_greedy(tl_arena *arena, const tl_network *network, tl_searcher *searcher,
                        double noise, int *absorbed)
{
    builder b = {
        .joiner = tl_joiner_start(arena, network),
        .searcher = searcher,
        .tree = TL_NEW(arena, tl_pair, network->tensor_count - 1),
        .is_spent = TL_NEW(arena, bool, 2 * network->tensor_count),
        .only_absorbs = true,
        .noise = noise,
        .appetite = noise > 0 ? exp2(tl_searcher_draw(searcher, -1, 3)) : 1,
    };
    if (absorbed) {
        join_neighbours(&b);
        *absorbed = b.joiner.node_count - network->tensor_count;
    }
    b.only_absorbs = false;
    join_neighbours(&b);
    join_strangers(&b);
    return b.tree;
}
