/* Multilevel bisection: merge close tensors until few are left, cut those, and mend the cut at each
 * finer level with Fiduccia and Mattheyses's moves. */
#include "optimizer/search/bisect.h"

#include "optimizer/search/heap.h"

enum { COARSEST = 32, FIRST_CUTS = 4, PATIENCE = 60, CROWDED_INDEX = 64 };

typedef struct {
    tl_arena *arena;
    tl_searcher *searcher;
    const tl_network *network;
    const tl_ids *holders;
    const int *masses; /* how many of the finest tensors each stands for */
    int min_mass;
} level;

typedef struct {
    const level *level;
    int *sides;
    int (*tally)[2]; /* each index's holders on either side */
    int mass[2];
    double weight;
} cut;

tl_network tl_network_grouped(tl_arena *arena, const tl_network *network, const int *groups,
                              int group_count)
{
    tl_network grouped = {
        .tensor_count = group_count,
        .tensors = TL_NEW(arena, tl_ids, group_count),
        .weights = TL_NEW(arena, double, network->index_count),
        .is_open = TL_NEW(arena, bool, network->index_count),
    };
    const tl_ids *holders = tl_network_holders(arena, network);
    for (int index = 0; index < network->index_count; index++) {
        const tl_ids *tensors = &holders[index];
        bool is_inside = !network->is_open[index], is_between = false;
        for (int i = 0; i < tensors->count; i++) {
            is_inside &= groups[tensors->items[i]] >= 0;
            is_between |= groups[tensors->items[i]] != groups[tensors->items[0]];
        }
        if (!is_inside || !is_between)
            continue;
        for (int i = 0; i < tensors->count; i++) {
            tl_ids *group = &grouped.tensors[groups[tensors->items[i]]];
            if (group->count == 0 || group->items[group->count - 1] != grouped.index_count)
                TL_PUSH(arena, *group, grouped.index_count);
        }
        grouped.weights[grouped.index_count++] = fmax(0, network->weights[index]);
    }
    return grouped;
}

/* How much heavier the cut would be with that tensor on the other side. */
static double loss_of_moving(const cut *c, int tensor)
{
    const tl_network *network = c->level->network;
    int from = c->sides[tensor];
    double loss = 0;
    for (int i = 0; i < network->tensors[tensor].count; i++) {
        int index = network->tensors[tensor].items[i];
        loss += network->weights[index] *
                ((c->tally[index][!from] == 0) - (c->tally[index][from] == 1));
    }
    tl_searcher_charge(c->level->searcher, 40 + 4 * network->tensors[tensor].count);
    return loss;
}

static void move(cut *c, int tensor)
{
    const tl_ids *indices = &c->level->network->tensors[tensor];
    int from = c->sides[tensor];
    c->weight += loss_of_moving(c, tensor);
    for (int i = 0; i < indices->count; i++) {
        c->tally[indices->items[i]][from]--;
        c->tally[indices->items[i]][!from]++;
    }
    c->mass[from] -= c->level->masses[tensor];
    c->mass[!from] += c->level->masses[tensor];
    c->sides[tensor] = !from;
}

/* With every tensor on side 0. */
static cut start_cut(const level *l)
{
    cut c = {
        .level = l,
        .sides = TL_NEW(l->arena, int, l->network->tensor_count),
        .tally = tl_arena_alloc(l->arena, (size_t)l->network->index_count, sizeof *c.tally),
    };
    for (int index = 0; index < l->network->index_count; index++)
        c.tally[index][0] = l->holders[index].count;
    for (int t = 0; t < l->network->tensor_count; t++)
        c.mass[0] += l->masses[t];
    return c;
}

/* Balance comes first, as a ceiling does for trees. */
static tl_score score_of(const cut *c)
{
    int lighter = c->mass[c->mass[1] < c->mass[0]];
    return (tl_score){fmax(0, c->level->min_mass - lighter), 1 + c->weight};
}

static void offer(const cut *c, tl_heap *moves, int *versions, int tensor)
{
    double key = loss_of_moving(c, tensor) + tl_searcher_draw(c->level->searcher, 0, 0.01);
    tl_heap_push(c->level->arena, moves, (tl_heap_entry){key, tensor, ++versions[tensor]});
}

/* Those whose losses the tensor's move has changed. A version of -1 marks a tensor that has moved.
 */
static void offer_neighbours(const cut *c, tl_heap *moves, int *versions, int tensor)
{
    const tl_ids *indices = &c->level->network->tensors[tensor];
    for (int i = 0; i < indices->count; i++) {
        const int *tally = c->tally[indices->items[i]];
        const tl_ids *holders = &c->level->holders[indices->items[i]];
        if (tally[c->sides[tensor]] > 2 && tally[!c->sides[tensor]] > 1)
            continue;
        for (int j = 0; j < holders->count; j++)
            if (versions[holders->items[j]] >= 0)
                offer(c, moves, versions, holders->items[j]);
    }
}

/* Moves each tensor at most once, best first and even at a loss, and keeps the moves up to the best
 * cut on the way. False if that is none of them. */
static bool mend(cut *c)
{
    const level *l = c->level;
    int *versions = TL_NEW(l->arena, int, l->network->tensor_count), kept = 0;
    tl_heap moves = {0};
    tl_ids moved = {0};
    for (int t = 0; t < l->network->tensor_count; t++)
        offer(c, &moves, versions, t);
    tl_score best = score_of(c);
    while (moves.count > 0 && moved.count < kept + PATIENCE) {
        tl_heap_entry next = tl_heap_pop(&moves);
        if (next.other != versions[next.id] ||
            c->mass[c->sides[next.id]] - l->masses[next.id] < l->min_mass)
            continue;
        move(c, next.id);
        versions[next.id] = -1;
        TL_PUSH(l->arena, moved, next.id);
        offer_neighbours(c, &moves, versions, next.id);
        if (tl_score_beats(score_of(c), best)) {
            best = score_of(c);
            kept = moved.count;
        }
    }
    while (moved.count > kept)
        move(c, moved.items[--moved.count]);
    return kept > 0;
}

static void mend_fully(cut *c)
{
    while (!tl_cancelled(c->level->searcher->cancel) && mend(c))
        continue;
}

static cut grow_from_seeds(const level *l)
{
    cut best = {0};
    for (int i = 0; i < FIRST_CUTS; i++) {
        cut c = start_cut(l);
        move(&c, (int)tl_random_below(&l->searcher->random, l->network->tensor_count));
        mend_fully(&c);
        if (i == 0 || tl_score_beats(score_of(&c), score_of(&best)))
            best = c;
    }
    return best;
}

/* The ungrouped neighbour that shares most with the tensor for its mass, or the tensor itself.
 * `ties` is zero before and after. */
static int closest(const level *l, const int *groups, double *ties, int tensor)
{
    const tl_ids *indices = &l->network->tensors[tensor];
    int best = tensor;
    double strongest = 0;
    for (int clearing = 0; clearing < 2; clearing++)
        for (int i = 0; i < indices->count; i++) {
            const tl_ids *holders = &l->holders[indices->items[i]];
            double tie = l->network->weights[indices->items[i]] / holders->count;
            for (int j = 0; j < holders->count && holders->count < CROWDED_INDEX; j++) {
                int other = holders->items[j];
                ties[other] = clearing ? 0 : ties[other] + tie / l->masses[other];
                if (other != tensor && groups[other] < 0 && ties[other] > strongest) {
                    strongest = ties[other];
                    best = other;
                }
            }
        }
    tl_searcher_charge(l->searcher, 300 + 150 * indices->count);
    return best;
}

/* Returns the number of groups. */
static int pair_up(const level *l, int *groups)
{
    int count = l->network->tensor_count, group_count = 0;
    int *order = TL_NEW(l->arena, int, count);
    for (int t = 0; t < count; t++) {
        int place = (int)tl_random_below(&l->searcher->random, t + 1);
        order[t] = order[place];
        order[place] = t;
        groups[t] = -1;
    }
    double *ties = TL_NEW(l->arena, double, count);
    for (int i = 0; i < count; i++)
        if (groups[order[i]] < 0) {
            groups[closest(l, groups, ties, order[i])] = group_count;
            groups[order[i]] = group_count++;
        }
    return group_count;
}

static int *bisect_level(level l)
{
    int count = l.network->tensor_count, *groups = TL_NEW(l.arena, int, count);
    l.holders = tl_network_holders(l.arena, l.network);
    int group_count = count > COARSEST ? pair_up(&l, groups) : count;
    if (group_count > 0.9 * count)
        return grow_from_seeds(&l).sides;

    tl_network grouped = tl_network_grouped(l.arena, l.network, groups, group_count);
    int *masses = TL_NEW(l.arena, int, group_count);
    for (int t = 0; t < count; t++)
        masses[groups[t]] += l.masses[t];
    level coarser = l;
    coarser.network = &grouped;
    coarser.masses = masses;
    const int *group_sides = bisect_level(coarser);

    cut c = start_cut(&l);
    for (int t = 0; t < count; t++)
        if (group_sides[groups[t]])
            move(&c, t);
    mend_fully(&c);
    return c.sides;
}

int *tl_network_bisect(tl_arena *arena, const tl_network *network, double min_share,
                       tl_searcher *searcher)
{
    int *masses = TL_NEW(arena, int, network->tensor_count);
    for (int t = 0; t < network->tensor_count; t++)
        masses[t] = 1;
    int min_mass = (int)fmax(1, min_share * network->tensor_count);
    return bisect_level((level){arena, searcher, network, NULL, masses, min_mass});
}
