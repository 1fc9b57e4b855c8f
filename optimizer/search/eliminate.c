/* The min-fill rule for tree decompositions. Two indices are neighbours if a tensor has both, and
 * summing one out makes all its neighbours each other's. It does best where a few indices are each
 * shared by many tensors, as in graphical models. */
#include "optimizer/search/bits.h"
#include "optimizer/search/methods.h"

typedef struct {
    const tl_network *network;
    tl_searcher *searcher;
    tl_scales scales;
    uint64_t *neighbours; /* of each index, itself included */
    double *fill; /* over ordered pairs of its neighbours that are strangers, their product */
    double *bias; /* infinite for an index that is open or gone */
    int *clique, *members;
} eliminator;

static uint64_t *neighbours_of(const eliminator *e, int index)
{
    return tl_set_at(&e->scales, e->neighbours, index);
}

static int list_common(const eliminator *e, const uint64_t *a, const uint64_t *b, int *members)
{
    int count = 0;
    for (int word = 0; word < e->scales.words; word++)
        for (uint64_t bits = a[word] & b[word]; bits; bits &= bits - 1)
            members[count++] = 64 * word + __builtin_ctzll(bits);
    return count;
}

TL_COUNTS_BITS static void count_fill(eliminator *e, int index)
{
    const uint64_t *around = neighbours_of(e, index);
    int count = isinf(e->bias[index]) ? 0 : list_common(e, around, around, e->members);
    double all = tl_weigh_common(&e->scales, around, around);
    e->fill[index] = 0;
    for (int i = 0; i < count; i++) {
        double known = tl_weigh_common(&e->scales, around, neighbours_of(e, e->members[i]));
        e->fill[index] += e->network->weights[e->members[i]] * (all - known);
    }
    tl_searcher_charge(e->searcher, (count + 2) * (8 + 1.5 * e->scales.words));
}

static void introduce(eliminator *e, int a, int b)
{
    if (tl_set_has(neighbours_of(e, a), b))
        return;
    int count = list_common(e, neighbours_of(e, a), neighbours_of(e, b), e->members);
    for (int i = 0; i < count; i++)
        e->fill[e->members[i]] -= 2 * e->network->weights[a] * e->network->weights[b];
    tl_set_add(neighbours_of(e, a), b);
    tl_set_add(neighbours_of(e, b), a);
    tl_searcher_charge(e->searcher, 4 * (count + e->scales.words));
}

static bool is_late(const eliminator *e, double deadline)
{
    return tl_searcher_now(e->searcher) >= deadline;
}

static void sum_out(eliminator *e, int index, double deadline)
{
    int count = list_common(e, neighbours_of(e, index), neighbours_of(e, index), e->clique);
    e->bias[index] = INFINITY;
    for (int i = 0; i < count && !is_late(e, deadline); i++)
        for (int j = 0; j < i; j++)
            introduce(e, e->clique[i], e->clique[j]);
    for (int i = 0; i < count; i++)
        tl_set_remove(neighbours_of(e, e->clique[i]), index);
    for (int i = 0; i < count && !is_late(e, deadline); i++)
        count_fill(e, e->clique[i]);
}

/* -1 when none is left. */
static int choose_index(const eliminator *e)
{
    int best = -1;
    double least = INFINITY;
    for (int index = 0; index < e->network->index_count; index++) {
        double score = (1 + fabs(e->fill[index])) * e->bias[index];
        if (score < least) {
            least = score;
            best = index;
        }
    }
    tl_searcher_charge(e->searcher, 2 * e->network->index_count);
    return best;
}

static void link_indices(eliminator *e)
{
    for (int t = 0; t < e->network->tensor_count; t++) {
        const tl_ids *tensor = &e->network->tensors[t];
        for (int i = 0; i < tensor->count; i++)
            for (int j = 0; j < tensor->count; j++)
                tl_set_add(neighbours_of(e, tensor->items[i]), tensor->items[j]);
    }
}

tl_pair *tl_tree_eliminate(tl_arena *arena, const tl_network *network, tl_searcher *searcher,
                           double noise, double deadline)
{
    int count = network->index_count;
    eliminator e = {
        .network = network,
        .searcher = searcher,
        .scales = tl_scales_of(arena, network),
        .fill = TL_NEW(arena, double, count),
        .bias = TL_NEW(arena, double, count),
        .clique = TL_NEW(arena, int, count),
        .members = TL_NEW(arena, int, count),
    };
    e.neighbours = TL_NEW(arena, uint64_t, (size_t)count *(size_t)e.scales.words);
    link_indices(&e);
    for (int index = 0; index < count && !is_late(&e, deadline); index++) {
        e.bias[index] =
            network->is_open[index] ? INFINITY : 1 + tl_searcher_draw(searcher, 0, noise);
        count_fill(&e, index);
    }

    tl_joiner joiner = tl_joiner_start(arena, network);
    tl_ids *holders = tl_network_holders(arena, network);
    for (int index = choose_index(&e); !is_late(&e, deadline); index = choose_index(&e)) {
        if (index < 0)
            return tl_joiner_finish(&joiner);
        int first_new = joiner.node_count, node = tl_joiner_gather(&joiner, holders[index]);
        for (int i = 0; node >= first_new && i < joiner.nodes[node].leg_count; i++)
            TL_PUSH(arena, holders[joiner.nodes[node].legs[i].index], node);
        sum_out(&e, index, deadline);
    }
    return NULL;
}
