/* Simulated annealing by rotations: ((a, b), c) becomes ((a, c), b).
 *
 * A rotation changes two steps and one intermediate, and is judged by the ratio of the two steps'
 * cost after and before. So cheap parts of the tree are put in order as carefully as costly ones,
 * and are ready when a later move makes them matter. */
#include <string.h>

#include "optimizer/search/bits.h"
#include "optimizer/search/methods.h"

enum { DRAWS = 256, MOVES_BETWEEN_CHECKS = 256, DEEPEST_DISCOUNT = 5 };

#define FULL_PRICE_HEAT 0.033

typedef struct {
    int parent, operands[2];
    double weight, cells; /* of its legs */
    double volume, cost;  /* of its step */
} knot;

typedef struct {
    const tl_prices *prices;
    tl_scales scales;
    int first_step, root;
    knot *knots;
    uint64_t *legs;
    bool counts_only_arithmetic;
    double discount;     /* see `felt` */
    double draws[DRAWS]; /* exponentially distributed */
} annealer;

/* tl_cells within 0.3%, exact at whole numbers, and several times faster. */
static inline double rough_cells(double weight)
{
    weight = weight > TL_HEAVIEST ? TL_HEAVIEST : weight < -TL_HEAVIEST ? -TL_HEAVIEST : weight;
    int64_t exponent = (int64_t)(weight + 1023);
    double fraction = weight + 1023 - (double)exponent, power;
    exponent <<= 52;
    memcpy(&power, &exponent, sizeof power);
    return power * (1 + fraction * (0.66 + 0.34 * fraction));
}

static inline double price(const annealer *an, double volume, double left, double right,
                           double result)
{
    if (an->counts_only_arithmetic)
        return rough_cells(volume);
    double cost = tl_price_of_step(an->prices, rough_cells(volume), left, right, result);
    return tl_strain(an->prices, cost, result);
}

/* A step that reduces nothing can often be slid down to where it is cheap, so while the tree is hot
 * such steps count for less, and stand less in the way of a better order of reductions. */
static inline double felt(const annealer *an, double cost, double volume, double weight)
{
    return volume - weight < 1e-6 ? an->discount * cost : cost;
}

static inline uint64_t *legs_of(const annealer *an, int node)
{
    return tl_set_at(&an->scales, an->legs, node);
}

/* Swaps one operand of `lower` with lower's sibling, unless that multiplies the cost by more than
 * `tolerance`. With p for the legs of the upper result, the new steps span a | c and b | p, and
 * what passes between them is in both. */
TL_COUNTS_BITS static inline void try_rotation(annealer *an, int lower, int side, double tolerance)
{
    knot *knots = an->knots, *low = &knots[lower], *high = &knots[low->parent];
    int sibling_side = high->operands[0] == lower;
    int a = low->operands[!side], b = low->operands[side], c = high->operands[sibling_side];
    const uint64_t *in_a = legs_of(an, a), *in_b = legs_of(an, b), *in_c = legs_of(an, c),
                   *in_p = legs_of(an, low->parent);
    double low_volume =
        knots[a].weight + knots[c].weight - tl_weigh_common(&an->scales, in_a, in_c);
    double limit = tolerance * (felt(an, low->cost, low->volume, low->weight) +
                                felt(an, high->cost, high->volume, high->weight));
    if (an->discount * price(an, low_volume, 0, 0, 0) > limit)
        return;
    double high_volume = knots[b].weight + high->weight - tl_weigh_common(&an->scales, in_b, in_p);
    double span = low->volume + high->volume - low->weight; /* no rotation changes it */
    double weight = low_volume + high_volume - span, cells = rough_cells(weight);
    double low_cost = price(an, low_volume, knots[a].cells, knots[c].cells, cells);
    double high_cost = price(an, high_volume, cells, knots[b].cells, high->cells);
    if (felt(an, low_cost, low_volume, weight) + felt(an, high_cost, high_volume, high->weight) >
        limit)
        return;

    uint64_t *passed = legs_of(an, lower);
    for (int word = 0; word < an->scales.words; word++)
        passed[word] = (in_a[word] | in_c[word]) & (in_b[word] | in_p[word]);
    weight = tl_weigh_common(&an->scales, passed, passed); /* or rounding errors would grow */
    low->operands[side] = c;
    high->operands[sibling_side] = b;
    knots[c].parent = lower;
    knots[b].parent = low->parent;
    low->weight = weight;
    low->cells = cells;
    low->volume = low_volume;
    low->cost = low_cost;
    high->volume = high_volume;
    high->cost = high_cost;
}

TL_COUNTS_BITS static void sweep(annealer *an, tl_random *random, double heat)
{
    for (int lower = an->first_step; lower < an->root; lower++) {
        uint64_t bits = tl_random_bits(random);
        try_rotation(an, lower, (int)(bits >> 63), rough_cells(heat * an->draws[bits % DRAWS]));
    }
}

static double total_cost(const annealer *an)
{
    double total = 0;
    for (int node = an->first_step; node <= an->root; node++)
        total += an->knots[node].cost;
    return total;
}

static void tie_knots(tl_arena *arena, annealer *an, const tl_network *network, const tl_pair *tree)
{
    const tl_tree_node *nodes = tl_tree_measure(arena, network, tree, an->prices).nodes;
    an->knots = TL_NEW(arena, knot, an->root + 1);
    an->legs = TL_NEW(arena, uint64_t, (size_t)(an->root + 1) * (size_t)an->scales.words);
    for (int node = 0; node <= an->root; node++) {
        knot *k = &an->knots[node];
        for (int i = 0; i < nodes[node].leg_count; i++)
            tl_set_add(legs_of(an, node), nodes[node].legs[i].index);
        k->weight = nodes[node].weight;
        k->cells = rough_cells(k->weight);
        k->volume = nodes[node].volume;
        if (node < an->first_step)
            continue;
        memcpy(k->operands, tree[node - an->first_step].operands, sizeof k->operands);
        knot *left = &an->knots[k->operands[0]], *right = &an->knots[k->operands[1]];
        left->parent = right->parent = node;
        k->cost = price(an, k->volume, left->cells, right->cells, k->cells);
    }
}

void tl_tree_anneal(tl_arena *arena, const tl_network *network, tl_pair *tree,
                    tl_searcher *searcher, double heat, double seconds)
{
    const tl_prices *prices = searcher->prices;
    annealer an = {
        .prices = prices,
        .scales = tl_scales_of(arena, network),
        .first_step = network->tensor_count,
        .root = tl_root_of(network),
        .counts_only_arithmetic = prices->far_cell == 0 && isinf(prices->ceiling),
    };
    tie_knots(arena, &an, network, tree);
    for (int i = 0; i < DRAWS; i++)
        an.draws[i] = -log((i + 0.5) / DRAWS);
    int sweeps = MOVES_BETWEEN_CHECKS / network->tensor_count + 1;
    double move_nanoseconds = (an.counts_only_arithmetic ? 55 : 70) + 3 * an.scales.words +
                              (an.scales.is_uniform ? 0 : 40);

    double best = total_cost(&an), start = tl_searcher_now(searcher);
    double left;
    while ((left = 1 - (tl_searcher_now(searcher) - start) / seconds) > 0) {
        an.discount = 1 / fmin(DEEPEST_DISCOUNT, fmax(1, heat * left / FULL_PRICE_HEAT));
        for (int i = 0; i < sweeps; i++)
            sweep(&an, &searcher->random, heat * left);
        tl_searcher_charge(searcher, move_nanoseconds * sweeps * network->tensor_count);
        double total = total_cost(&an);
        if (total >= best)
            continue;
        best = total;
        for (int node = an.first_step; node <= an.root; node++)
            memcpy(tree[node - an.first_step].operands, an.knots[node].operands, sizeof *tree);
    }
    tl_tree_sort(arena, network, tree);
}
