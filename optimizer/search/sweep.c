/* Grows one result through the network, a tensor at a time, as the boundary of a lattice or the
 * state of a circuit is moved along. Methods that grow many results at once seldom find this. */
#include "optimizer/search/heap.h"
#include "optimizer/search/methods.h"

typedef struct {
    tl_joiner joiner;
    tl_searcher *searcher;
    const tl_ids *holders;
    int *inside; /* how many holders of each index the result has taken in */
    int *versions;
    tl_heap border;
    double drift; /* its sign says whether ties go to the oldest neighbour or the newest */
} sweeper;

static void offer(sweeper *s, int tensor)
{
    const tl_tree_node *node = &s->joiner.nodes[tensor];
    double growth = s->drift * (s->joiner.node_count + tl_searcher_draw(s->searcher, 0, 1));
    for (int i = 0; i < node->leg_count; i++) {
        int index = node->legs[i].index;
        int change = (s->inside[index] == 0) - (s->inside[index] == s->joiner.holders[index] - 1);
        growth += change * s->joiner.network->weights[index];
    }
    tl_heap_push(s->joiner.arena, &s->border,
                 (tl_heap_entry){growth, tensor, ++s->versions[tensor]});
    tl_searcher_charge(s->searcher, 150);
}

static void take_in(sweeper *s, int tensor)
{
    const tl_tree_node *node = &s->joiner.nodes[tensor];
    s->versions[tensor] = -1;
    for (int i = 0; i < node->leg_count; i++)
        s->inside[node->legs[i].index]++;
    for (int i = 0; i < node->leg_count; i++) {
        int index = node->legs[i].index;
        if (s->inside[index] > 1 && s->inside[index] < s->joiner.holders[index] - 1)
            continue;
        for (int j = 0; j < s->holders[index].count; j++)
            if (s->versions[s->holders[index].items[j]] >= 0)
                offer(s, s->holders[index].items[j]);
    }
}

static void sweep_from(sweeper *s, int start)
{
    take_in(s, start);
    for (int result = start; s->border.count > 0;) {
        tl_heap_entry next = tl_heap_pop(&s->border);
        if (next.other != s->versions[next.id])
            continue;
        result = tl_joiner_join(&s->joiner, result, next.id);
        tl_searcher_charge(s->searcher, 8 * s->joiner.nodes[result].leg_count);
        take_in(s, next.id);
    }
}

tl_pair *tl_tree_sweep(tl_arena *arena, const tl_network *network, tl_searcher *searcher)
{
    int count = network->tensor_count;
    sweeper s = {
        .joiner = tl_joiner_start(arena, network),
        .searcher = searcher,
        .holders = tl_network_holders(arena, network),
        .inside = TL_NEW(arena, int, network->index_count),
        .versions = TL_NEW(arena, int, count),
        .drift = tl_searcher_draw(searcher, -0.5, 0.5) / count,
    };
    int first = (int)tl_random_below(&searcher->random, count);
    for (int i = 0; i < count; i++)
        if (s.versions[(first + i) % count] >= 0)
            sweep_from(&s, (first + i) % count);
    return tl_joiner_finish(&s.joiner);
}
