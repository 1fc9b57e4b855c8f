#include "optimizer/search/search.h"

#include "optimizer/search/methods.h"

tl_pair *tl_search(tl_arena *arena, const tl_network *network, const tl_search_options *options)
{
    tl_searcher searcher = {.prices = &options->prices};
    tl_pair *tree = network->tensor_count <= 10
                        ? tl_tree_exact(arena, network, &searcher)
                        : tl_tree_greedy(arena, network, &searcher, 0, &(int){0});
    tl_score score = tl_tree_measure(arena, network, tree, &options->prices).score;
    tl_pair *written = tl_tree_left_to_right(arena, network);
    tl_measured rival = tl_tree_measure_within(arena, network, written, &options->prices, score);
    return tl_score_beats(score, rival.score) ? tree : written;
}
