/* The contraction-order search on plain networks, against arithmetic done here. */
#include <string.h>

#include "optimizer/search/bisect.h"
#include "optimizer/search/search.h"
#include "optimizer/search/window.h"
#include "tests/harness/check.h"

static const tl_prices flops = {.multiply_add = 1, .ceiling = INFINITY};
static const tl_prices smallest = {.multiply_add = 1, .ceiling = 1};
static const tl_prices seconds = {5e-8, 2.5e-11, 1e-10, 4e-10, 1 << 18, INFINITY};

static tl_arena arena;

static tl_network empty_network(int tensor_count, int index_count)
{
    tl_network network = {tensor_count, index_count, TL_NEW(&arena, tl_ids, tensor_count),
                          TL_NEW(&arena, double, index_count),
                          .is_open = TL_NEW(&arena, bool, index_count)};
    for (int index = 0; index < index_count; index++)
        network.weights[index] = 1;
    return network;
}

/* Each index has two to four holders, so it may well be disconnected; extents are 1 to 9. */
static tl_network random_network(uint64_t seed, int tensor_count, int index_count)
{
    tl_random random = {seed};
    tl_network network = empty_network(tensor_count, index_count);
    for (int index = 0; index < index_count; index++) {
        network.weights[index] = log2((double)(1 + tl_random_below(&random, 9)));
        network.is_open[index] = tl_random_below(&random, 6) == 0;
        int wanted = 2 + (int)tl_random_below(&random, 8) / 3;
        for (int t = 0; t < tensor_count; t++)
            if (tl_random_below(&random, tensor_count - t) < wanted) {
                TL_PUSH(&arena, network.tensors[t], index);
                wanted--;
            }
    }
    return network;
}

/* A square grid of bonds of extent 2, its tensors listed in a scattered order. */
static tl_network lattice(int side)
{
    int count = side * side;
    tl_network network = empty_network(count, 2 * side * (side - 1));
    for (int site = 0, index = 0; site < count; site++) {
        const int others[] = {(site + 1) % side ? site + 1 : count, site + side};
        for (int i = 0; i < 2; i++)
            if (others[i] < count) {
                TL_PUSH(&arena, network.tensors[site * 37 % count], index);
                TL_PUSH(&arena, network.tensors[others[i] * 37 % count], index++);
            }
    }
    return network;
}

static tl_search_options effort(const tl_prices *prices, double max_seconds)
{
    return (tl_search_options){*prices, seconds, max_seconds, .share = INFINITY};
}

static tl_score score_of(const tl_network *network, const tl_pair *tree, const tl_prices *prices)
{
    return tl_tree_measure(&arena, network, tree, prices).score;
}

static void require_tree(const tl_network *network, const tl_pair *tree)
{
    REQUIRE(tree != NULL);
    bool *is_used = TL_NEW(&arena, bool, 2 * network->tensor_count), is_tree = true;
    for (int i = 0; is_tree && i < 2 * (network->tensor_count - 1); i++) {
        int operand = tree[i / 2].operands[i % 2];
        is_tree = operand >= 0 && operand < network->tensor_count + i / 2 && !is_used[operand];
        if (is_tree)
            is_used[operand] = true;
    }
    REQUIRE(is_tree);
}

static double cells_of(const tl_network *network, unsigned indices)
{
    double cells = 1;
    for (int index = 0; index < network->index_count; index++)
        cells *= indices >> index & 1 ? exp2(network->weights[index]) : 1;
    return cells;
}

/* The best score of every sequence of steps over these sets of indices. */
static tl_score try_everything(const tl_network *network, const tl_prices *prices, unsigned open,
                               const unsigned *sets, int count, tl_score so_far)
{
    tl_score best = count == 1 ? so_far : TL_WORST_SCORE;
    for (int a = 0; a < count; a++)
        for (int b = 0; b < a; b++) {
            unsigned next[8], needed = open;
            int kept = 0;
            for (int other = 0; other < count; other++)
                if (other != a && other != b) {
                    needed |= sets[other];
                    next[kept++] = sets[other];
                }
            next[kept] = (sets[a] | sets[b]) & needed;
            double result = cells_of(network, next[kept]);
            tl_score score = so_far;
            score.cost +=
                tl_price_of_step(prices, cells_of(network, sets[a] | sets[b]),
                                 cells_of(network, sets[a]), cells_of(network, sets[b]), result);
            if (count > 2 && result > prices->ceiling)
                score.oversize = fmax(score.oversize, result);
            score = try_everything(network, prices, open, next, count - 1, score);
            best = tl_score_beats(score, best) ? score : best;
        }
    return best;
}

static void small_networks_get_the_best_tree(void)
{
    const tl_prices *objectives[] = {&flops, &seconds, &smallest};
    for (int seed = 0; seed < 90; seed++) {
        const tl_prices *prices = objectives[seed % 3];
        tl_network network = random_network((uint64_t)seed, 3 + seed % 4, 2 + seed % 11);
        unsigned sets[8] = {0}, open = 0;
        for (int t = 0; t < network.tensor_count; t++)
            for (int i = 0; i < network.tensors[t].count; i++)
                sets[t] |= 1U << network.tensors[t].items[i];
        for (int index = 0; index < network.index_count; index++)
            open |= (unsigned)network.is_open[index] << index;
        tl_score want =
            try_everything(&network, prices, open, sets, network.tensor_count, (tl_score){0});

        tl_search_options options = effort(prices, 0);
        const tl_pair *tree = tl_search(&arena, &network, &options);
        require_tree(&network, tree);
        tl_score got = score_of(&network, tree, prices);
        if (prices == &smallest)
            CHECK_NEAR(fmax(got.oversize, 1) / fmax(want.oversize, 1), 1, 1e-6);
        else
            CHECK_NEAR(got.cost / want.cost, 1, 1e-6);
        tl_arena_release(&arena);
    }
}

static void every_method_gives_a_tree(void)
{
    for (int seed = 0; seed < 40; seed++) {
        tl_network given = random_network((uint64_t)seed, 2 + 3 * seed, seed * (seed % 5));
        tl_searcher searcher = {.prices = seed % 2 ? &seconds : &smallest,
                                .random = {(uint64_t)seed}};
        tl_pair *first = tl_tree_greedy(&arena, &given, &searcher, 0, &(int){0});
        require_tree(&given, first);
        tl_measured measured = tl_tree_measure(&arena, &given, first, searcher.prices);
        tl_window window =
            tl_window_choose(&arena, &given, first, measured.nodes, 2 + 2 * seed, &searcher);
        const tl_network *network = &window.network;
        tl_pair *trees[] = {
            window.tree,
            tl_tree_greedy(&arena, network, &searcher, 1, NULL),
            tl_tree_eliminate(&arena, network, &searcher, 1, INFINITY),
            tl_tree_dissect(&arena, network, &searcher, INFINITY),
            tl_tree_dissect(&arena, network, &searcher, 0),
        };
        double outside = measured.score.cost - score_of(network, window.tree, searcher.prices).cost;
        for (int i = 0; i < TL_COUNT(trees); i++) {
            require_tree(network, trees[i]);
            tl_tree_anneal(&arena, network, trees[i], &searcher, 0.5, 1e-4);
            require_tree(network, trees[i]);
            tl_pair *whole = tl_tree_clone(&arena, &given, first);
            tl_window_graft(&arena, &window, trees[i], &given, whole);
            require_tree(&given, whole);
            double want = outside + score_of(network, trees[i], searcher.prices).cost;
            CHECK_NEAR(score_of(&given, whole, searcher.prices).cost, want,
                       1e-6 * (want + measured.score.cost));
        }
        tl_arena_release(&arena);
    }
}

static void annealing_finds_what_the_exact_search_does(void)
{
    for (int seed = 0; seed < 10; seed++) {
        tl_network network = random_network((uint64_t)seed, 11, 20);
        tl_searcher searcher = {.prices = &flops};
        tl_pair *tree = tl_tree_left_to_right(&arena, &network);
        tl_tree_anneal(&arena, &network, tree, &searcher, 2, 3e-3);
        double best = score_of(&network, tl_tree_exact(&arena, &network, &searcher), &flops).cost;
        CHECK_NEAR(score_of(&network, tree, &flops).cost / best, 1, 0.02);
    }
    tl_arena_release(&arena);
}

static void bisection_cuts_straight_across_a_lattice(void)
{
    tl_network network = lattice(16);
    const tl_ids *holders = tl_network_holders(&arena, &network);
    tl_searcher searcher = {.prices = &flops};
    int lightest = network.index_count;
    for (int i = 0; i < 4; i++) {
        const int *sides = tl_network_bisect(&arena, &network, 0.4, &searcher);
        int crossing = 0, right = 0;
        for (int index = 0; index < network.index_count; index++)
            crossing += sides[holders[index].items[0]] != sides[holders[index].items[1]];
        for (int t = 0; t < network.tensor_count; t++)
            right += sides[t];
        CHECK(right >= 102 && right <= 154);
        lightest = crossing < lightest ? crossing : lightest;
    }
    CHECK(lightest == 16);
    tl_arena_release(&arena);
}

/* Row by row, each of the 144 steps spans at most 14 bonds. */
static void a_lattice_beats_the_sweep_by_rows(void)
{
    tl_network network = lattice(12);
    for (int threads = 0; threads <= 2; threads += 2) {
        tl_search_options options = effort(&flops, 0.05);
        options.is_timed = threads > 0;
        options.threads = threads;
        const tl_pair *tree = tl_search(&arena, &network, &options);
        require_tree(&network, tree);
        CHECK(options.is_timed || score_of(&network, tree, &flops).cost < 144 << 13);
    }
    tl_arena_release(&arena);
}

/* One index from each side, for every pair. Summing out a side one index at a time takes 12 steps
 * over 13 indices and 12 over 12; greedy joining does far worse. */
static void indices_shared_by_many_tensors_are_eliminated(void)
{
    tl_network network = empty_network(144, 24);
    for (int t = 0; t < 144; t++) {
        TL_PUSH(&arena, network.tensors[t], t / 12);
        TL_PUSH(&arena, network.tensors[t], 12 + t % 12);
    }
    tl_search_options options = effort(&flops, 0.02);
    CHECK(score_of(&network, tl_search(&arena, &network, &options), &flops).cost < 12 << 14);
    tl_arena_release(&arena);
}

/* Row by row, the largest intermediate has 13 bonds. */
static void the_size_objective_matches_the_sweep_by_rows(void)
{
    tl_network network = lattice(12);
    tl_search_options options = effort(&smallest, 0.05);
    CHECK(score_of(&network, tl_search(&arena, &network, &options), &smallest).oversize <= 1 << 13);
    tl_arena_release(&arena);
}

static void an_untimed_search_repeats_itself(void)
{
    tl_network network = random_network(7, 80, 110);
    tl_search_options options = effort(&seconds, 0.02);
    const tl_pair *first = tl_search(&arena, &network, &options);
    options.threads = 4;
    CHECK(memcmp(first, tl_search(&arena, &network, &options), 79 * sizeof *first) == 0);
    tl_arena_release(&arena);
}

static void no_tree_is_worse_than_left_to_right(void)
{
    for (int seed = 0; seed < 60; seed++) {
        tl_network network = random_network((uint64_t)seed, 9 + seed, 1 + seed % 12);
        tl_search_options options = effort(seed % 2 ? &flops : &seconds, 0);
        tl_score found = score_of(&network, tl_search(&arena, &network, &options), &options.prices);
        const tl_pair *written = tl_tree_left_to_right(&arena, &network);
        CHECK(!tl_score_beats(score_of(&network, written, &options.prices), found));
        tl_arena_release(&arena);
    }
}

/* Would run for an hour. */
static void a_cancelled_search_gives_a_tree(void)
{
    atomic_bool cancel = true;
    tl_network network = lattice(10);
    tl_search_options options = effort(&flops, 3600);
    options.is_timed = true;
    options.cancel = &cancel;
    require_tree(&network, tl_search(&arena, &network, &options));
    tl_arena_release(&arena);
}

/* Left to right, this passes 2^1024. */
static void costs_stay_finite(void)
{
    tl_network network = random_network(3, 900, 2500);
    tl_search_options options = effort(&smallest, 0.02);
    const tl_pair *tree = tl_search(&arena, &network, &options);
    require_tree(&network, tree);
    CHECK(isfinite(score_of(&network, tree, &seconds).cost));
    tl_arena_release(&arena);
}

TEST_MAIN(TEST(small_networks_get_the_best_tree), TEST(every_method_gives_a_tree),
          TEST(annealing_finds_what_the_exact_search_does),
          TEST(bisection_cuts_straight_across_a_lattice), TEST(a_lattice_beats_the_sweep_by_rows),
          TEST(indices_shared_by_many_tensors_are_eliminated),
          TEST(the_size_objective_matches_the_sweep_by_rows),
          TEST(an_untimed_search_repeats_itself), TEST(no_tree_is_worse_than_left_to_right),
          TEST(a_cancelled_search_gives_a_tree), TEST(costs_stay_finite))
