#include "optimizer/search/attempt.h"

#include "optimizer/search/window.h"

/* Where an attempt starts from. The opening attempts take these in turn. */
typedef enum { ELIMINATE, SWEEP, GREEDY, DISSECT, KEEP } origin;
_Static_assert(KEEP + 1 == TL_OPENING_ATTEMPTS, "an opening attempt for each origin");

enum {
    SMALLEST_WINDOW = 24,
    LARGEST_WINDOW = 4096,
    MAX_SET_BITS = 1 << 26, /* in a bit set for each tensor, or for each index */
    MAX_BUILDS = 64,
    MIN_SWEEPS = 100,
    MAX_SWEEPS = 20000, /* past this, a second try is worth more than a longer one */
    POLISHED_TENSORS = 8,
    POLISH_PATIENCE = 16,
};

/* About what annealing takes for each tensor, in one sweep over the tree. */
#define MOVE_SECONDS 1e-7

/* Parts of an attempt's time; annealing has the rest. */
#define BUILD_SHARE 0.35
#define POLISH_SHARE 0.06

/* Gentle heat keeps the shape of a tree; strong heat melts it. */
#define MIN_HEAT 0.08
#define GENTLE_HEAT 0.12
#define STRONG_HEAT 0.4
#define MAX_HEAT 1.2

static tl_measured measure(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                           tl_searcher *searcher)
{
    tl_measured measured = tl_tree_measure(arena, network, tree, searcher->prices);
    for (int node = 0; node <= tl_root_of(network); node++)
        tl_searcher_charge(searcher, 150 + 10 * measured.nodes[node].leg_count);
    return measured;
}

static double draw_scale(tl_searcher *searcher, double low, double high)
{
    return exp(tl_searcher_draw(searcher, log(low), log(high)));
}

static bool sets_fit(const tl_network *network, int set_count)
{
    return (double)set_count * network->index_count <= MAX_SET_BITS;
}

/* Solves small windows exactly, which makes moves that take several rotations. */
static void polish(tl_arena *arena, const tl_network *network, tl_pair *tree, tl_searcher *searcher,
                   double deadline)
{
    tl_arena *scratch = tl_arena_scratch(arena);
    for (int failures = 0; failures < POLISH_PATIENCE && tl_searcher_now(searcher) < deadline;
         failures++) {
        const tl_tree_node *nodes = measure(scratch, network, tree, searcher).nodes;
        tl_window window = tl_window_choose(scratch, network, tree, nodes,
                                            POLISHED_TENSORS + failures / 6, searcher);
        const tl_pair *best = tl_tree_exact(scratch, &window.network, searcher);
        if (tl_score_beats(measure(scratch, &window.network, best, searcher).score,
                           measure(scratch, &window.network, window.tree, searcher).score)) {
            tl_window_graft(scratch, &window, best, network, tree);
            failures = 0;
        }
        tl_arena_release(scratch);
    }
}

/* The window's own tree, if the method cannot give one. */
static tl_pair *build(tl_arena *arena, const tl_window *window, origin method, double noise,
                      tl_searcher *searcher, double deadline)
{
    const tl_network *network = &window->network;
    tl_pair *tree = NULL;
    if (method == ELIMINATE && sets_fit(network, network->index_count))
        tree = tl_tree_eliminate(arena, network, searcher, noise, deadline);
    else if (method == SWEEP)
        tree = tl_tree_sweep(arena, network, searcher);
    else if (method == GREEDY)
        tree = tl_tree_greedy(arena, network, searcher, 0.1 + noise, NULL);
    else if (method == DISSECT)
        tree = tl_tree_dissect(arena, network, searcher, deadline);
    return tree ? tree : window->tree;
}

/* The best of as many builds as end by `soon`, but at least one. */
static tl_pair *build_best(tl_arena *arena, const tl_window *window, origin method, bool is_noisy,
                           tl_searcher *searcher, double soon, double deadline)
{
    tl_candidate best = {tl_tree_clone(arena, &window->network, window->tree), TL_WORST_SCORE};
    tl_arena *scratch = tl_arena_scratch(arena);
    for (int i = 0; i == 0 || (i < MAX_BUILDS && tl_searcher_now(searcher) < soon); i++) {
        double noise = is_noisy || i > 0 ? draw_scale(searcher, 0.02, 1) : 0;
        const tl_pair *tree = build(scratch, window, method, noise, searcher, deadline);
        tl_score score = measure(scratch, &window->network, tree, searcher).score;
        if (tl_score_beats(score, best.score)) {
            best.score = score;
            tl_tree_assign(&window->network, best.tree, tree);
        }
        tl_arena_release(scratch);
    }
    return best.tree;
}

/* Losses come in multiples of an index's weight, so heat is counted in those. */
static double usual_weight(const tl_network *network)
{
    return network->index_count ? fmax(1, network->weights[network->index_count / 2]) : 1;
}

/* Too few sweeps do more harm than good, so with little time only the costliest part is annealed.
 */
static void anneal(tl_arena *arena, const tl_network *network, tl_pair *tree, tl_searcher *searcher,
                   double heat, double seconds)
{
    if (!(seconds > 0)) /* NaN once cancelled */
        return;
    double affordable = fmax(SMALLEST_WINDOW, seconds / (MIN_SWEEPS * MOVE_SECONDS));
    tl_measured now = measure(arena, network, tree, searcher);
    tl_window window = tl_window_choose(arena, network, tree, now.nodes,
                                        (int)fmin(affordable, LARGEST_WINDOW), searcher);
    if (!sets_fit(&window.network, window.network.tensor_count))
        return;
    /* A ceiling far out of reach would strain every step, and freeze the tree. */
    const tl_prices *prices = searcher->prices;
    tl_prices within_reach = *prices;
    within_reach.ceiling = fmax(prices->ceiling, now.score.oversize / 4);
    searcher->prices = &within_reach;
    tl_tree_anneal(arena, &window.network, window.tree, searcher,
                   heat * usual_weight(&window.network), seconds);
    searcher->prices = prices;
    tl_window_graft(arena, &window, window.tree, network, tree);
}

static tl_pair *rework(tl_arena *arena, const tl_window *window, origin method, bool is_opening,
                       tl_searcher *searcher, double seconds)
{
    const tl_network *network = &window->network;
    seconds = fmin(seconds, MAX_SWEEPS * MOVE_SECONDS * network->tensor_count);
    double start = tl_searcher_now(searcher), end = start + seconds;
    tl_pair *tree = window->tree;
    if (method != KEEP) /* an opening may overrun, as it is that method's one sure chance */
        tree = build_best(arena, window, method, !is_opening, searcher,
                          start + BUILD_SHARE * seconds, is_opening ? end + 3 * seconds : end);
    double heat = !is_opening                             ? draw_scale(searcher, MIN_HEAT, MAX_HEAT)
                  : method == ELIMINATE || method == KEEP ? GENTLE_HEAT
                                                          : STRONG_HEAT;
    anneal(arena, network, tree, searcher, heat,
           end - POLISH_SHARE * seconds - tl_searcher_now(searcher));
    polish(arena, network, tree, searcher, end);
    return tree;
}

static bool toss(tl_searcher *searcher)
{
    return tl_random_below(&searcher->random, 2);
}

tl_candidate tl_attempt(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                        tl_searcher *searcher, int number, double seconds)
{
    bool is_opening = number < TL_OPENING_ATTEMPTS;
    origin method = is_opening       ? (origin)number
                    : toss(searcher) ? KEEP
                                     : (origin)tl_random_below(&searcher->random, KEEP);
    int count = network->tensor_count, size = count;
    if (!is_opening && count > SMALLEST_WINDOW && (count > LARGEST_WINDOW || toss(searcher))) {
        double largest = fmin(count, LARGEST_WINDOW);
        size = (int)draw_scale(searcher, SMALLEST_WINDOW, largest);
        seconds *= size / largest;
    }

    const tl_tree_node *nodes = measure(arena, network, tree, searcher).nodes;
    tl_window window = size == count
                           ? tl_window_from(arena, network, tree, nodes, 0)
                           : tl_window_choose(arena, network, tree, nodes, size, searcher);
    const tl_pair *piece = rework(arena, &window, method, is_opening, searcher, seconds);
    tl_pair *variant = tl_tree_clone(arena, network, tree);
    tl_window_graft(arena, &window, piece, network, variant);
    return (tl_candidate){variant, measure(arena, network, variant, searcher).score};
}
