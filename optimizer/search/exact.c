/* Dynamic programming over the subsets of the tensors. */
#include <stdlib.h>

#include "optimizer/search/methods.h"

typedef struct {
    double cells;
    double shrink; /* one over the volume of the indices that are reduced within it */
    tl_score score;
    unsigned left; /* its best split */
} subset;

double tl_tree_exact_seconds(int tensor_count)
{
    return 4e-9 * pow(3, tensor_count) + 40e-9 * exp2(tensor_count);
}

/* Turns a weight for each set into the sum over its subsets. */
static void sum_over_subsets(double *weights, unsigned all)
{
    for (unsigned bit = 1; bit <= all; bit *= 2)
        for (unsigned set = bit; set <= all; set = (set + 1) | bit)
            weights[set] += weights[set ^ bit];
}

static subset *size_subsets(tl_arena *arena, const tl_network *network, unsigned all)
{
    unsigned *holders = TL_NEW(arena, unsigned, network->index_count);
    for (int t = 0; t < network->tensor_count; t++)
        for (int i = 0; i < network->tensors[t].count; i++)
            holders[network->tensors[t].items[i]] |= 1U << t;

    /* The weight of the indices that only a set's tensors have, and of the closed ones of those. */
    double *confined = TL_NEW(arena, double, all + 1), *reduced = TL_NEW(arena, double, all + 1);
    for (int index = 0; index < network->index_count; index++) {
        double weight = holders[index] ? network->weights[index] : 0;
        confined[holders[index]] += weight;
        reduced[holders[index]] += network->is_open[index] ? 0 : weight;
    }
    sum_over_subsets(confined, all);
    sum_over_subsets(reduced, all);

    subset *subsets = TL_NEW(arena, subset, all + 1);
    for (unsigned set = 1; set <= all; set++) {
        subsets[set].cells = tl_weight_cells(confined[all] - confined[all ^ set] - reduced[set]);
        subsets[set].shrink = 1 / tl_weight_cells(reduced[set]);
    }
    return subsets;
}

static int imbalance(unsigned set, unsigned part)
{
    return abs(__builtin_popcount(set) - 2 * __builtin_popcount(part));
}

static void split_best(subset *subsets, unsigned set, bool is_root, const tl_prices *prices)
{
    subset *whole = &subsets[set];
    unsigned lowest = set & -set, rest = set ^ lowest;
    double oversize = !is_root && whole->cells > prices->ceiling ? whole->cells : 0;
    double span = whole->cells / whole->shrink;
    whole->score = TL_WORST_SCORE;
    whole->left = lowest;
    for (unsigned right = rest; right; right = (right - 1) & rest) {
        const subset *a = &subsets[set ^ right], *b = &subsets[right];
        tl_score score = {a->score.oversize > b->score.oversize ? a->score.oversize
                                                                : b->score.oversize,
                          a->score.cost + b->score.cost};
        if (score.oversize < oversize)
            score.oversize = oversize;
        if (!tl_score_beats(score, whole->score))
            continue;
        score.cost += tl_price_of_step(prices, span * a->shrink * b->shrink, a->cells, b->cells,
                                       whole->cells);
        if (tl_score_beats(whole->score, score))
            continue;
        if (tl_score_beats(score, whole->score) ||
            imbalance(set, right) < imbalance(set, whole->left)) {
            whole->score = score;
            whole->left = set ^ right;
        }
    }
}

/* Returns the set's node. */
static int write_steps(const subset *subsets, unsigned set, int tensor_count, tl_pair *tree,
                       int *step_count)
{
    if (!(set & (set - 1)))
        return __builtin_ctz(set);
    int left = write_steps(subsets, subsets[set].left, tensor_count, tree, step_count);
    int right = write_steps(subsets, set ^ subsets[set].left, tensor_count, tree, step_count);
    tree[*step_count] = (tl_pair){{left, right}};
    return tensor_count + (*step_count)++;
}

tl_pair *tl_tree_exact(tl_arena *arena, const tl_network *network, tl_searcher *searcher)
{
    unsigned all = (1U << network->tensor_count) - 1;
    subset *subsets = size_subsets(arena, network, all);
    for (unsigned set = 1; set <= all; set++)
        if (set & (set - 1))
            split_best(subsets, set, set == all, searcher->prices);
    tl_pair *tree = TL_NEW(arena, tl_pair, network->tensor_count - 1);
    write_steps(subsets, all, network->tensor_count, tree, &(int){0});
    searcher->worked += tl_tree_exact_seconds(network->tensor_count);
    return tree;
}
