/* Decides how long to search, and shares the best tree so far among the threads that do. */
#include "optimizer/search/search.h"

#include <pthread.h>

#include "optimizer/search/attempt.h"
#include "optimizer/search/window.h"

/* Parts of the time allowed. */
#define CORE_SHARE 0.95
#define ATTEMPT_SHARE 0.15
#define FIRST_ATTEMPT_SHARE                                                                        \
    0.03 /* short, since a better tree may cut the allowance a thousandfold */

/* The least allowance for which threads are worth starting. */
#define THREADED_SECONDS 0.01

typedef struct {
    const tl_network *network;
    const tl_search_options *options;
    double start, portion; /* it ends when that portion of the allowance has passed */
    pthread_mutex_t lock;  /* for what follows */
    tl_candidate best;
    double allowance;
    int attempts;
} contest;

typedef struct {
    contest *contest;
    tl_searcher searcher;
    tl_arena arena;
    pthread_t thread;
} worker;

static double allowance_for(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                            const tl_search_options *options)
{
    if (isinf(options->share))
        return options->max_seconds;
    double running = tl_tree_measure(arena, network, tree, &options->seconds).score.cost;
    return fmin(options->max_seconds, options->share * running);
}

/* False when time is up. */
static bool make_attempt(worker *w)
{
    contest *c = w->contest;
    tl_pair *tree = TL_NEW(&w->arena, tl_pair, c->network->tensor_count - 1);
    pthread_mutex_lock(&c->lock);
    tl_tree_assign(c->network, tree, c->best.tree);
    int number = c->attempts++;
    double allowance = c->allowance;
    pthread_mutex_unlock(&c->lock);

    double spent = tl_searcher_now(&w->searcher) - c->start, left = c->portion * allowance - spent;
    if (tl_cancelled(c->options->cancel) || left <= allowance / 100)
        return false;
    double seconds = allowance * (number == 0 ? FIRST_ATTEMPT_SHARE : ATTEMPT_SHARE);
    tl_candidate found = tl_attempt(&w->arena, c->network, tree, &w->searcher, number,
                                    left < 1.3 * seconds ? left : seconds);
    allowance = allowance_for(&w->arena, c->network, found.tree, c->options);

    pthread_mutex_lock(&c->lock);
    if (tl_score_beats(found.score, c->best.score)) {
        tl_tree_assign(c->network, c->best.tree, found.tree);
        c->best.score = found.score;
        c->allowance = allowance;
    }
    pthread_mutex_unlock(&c->lock);
    return true;
}

static tl_status make_attempts(void *context, tl_diag *diag)
{
    (void)diag;
    worker *w = context;
    while (make_attempt(w))
        tl_arena_release(&w->arena);
    return TL_OK;
}

/* A worker that runs out of memory just stops: the best tree so far is still a tree. */
static void *work(void *context)
{
    worker *w = context;
    tl_diag ignored;
    tl_arena_guard(&w->arena, make_attempts, w, &ignored);
    tl_arena_release(&w->arena);
    return NULL;
}

static void hold(tl_arena *arena, contest *c, tl_searcher *searcher)
{
    c->best.score = tl_tree_measure(arena, c->network, c->best.tree, searcher->prices).score;
    c->allowance = allowance_for(arena, c->network, c->best.tree, c->options);
    bool is_shared = searcher->is_timed && c->allowance > THREADED_SECONDS;
    int count = is_shared && c->options->threads > 1 ? c->options->threads : 1, started = 1;
    worker *workers = TL_NEW(arena, worker, count);
    for (int i = 0; i < count; i++) {
        workers[i] = (worker){.contest = c, .searcher = *searcher};
        workers[i].searcher.random.state = tl_random_bits(&searcher->random);
    }
    pthread_mutex_init(&c->lock, NULL);
    while (started < count &&
           !pthread_create(&workers[started].thread, NULL, work, &workers[started]))
        started++;
    work(&workers[0]);
    for (int i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_mutex_destroy(&c->lock);
    searcher->worked = workers[0].searcher.worked;
}

/* Replaces the tree with the exact one, if there is time for that. */
static bool solve(tl_arena *arena, const tl_network *network, const tl_search_options *options,
                  tl_searcher *searcher, tl_pair *tree)
{
    int count = network->tensor_count;
    if (count > TL_MAX_EXACT_TENSORS ||
        (count > TL_ALWAYS_EXACT &&
         tl_tree_exact_seconds(count) > allowance_for(arena, network, tree, options)))
        return false;
    tl_tree_assign(network, tree, tl_tree_exact(arena, network, searcher));
    return true;
}

static tl_searcher searcher_for(const tl_search_options *options)
{
    return (tl_searcher){.prices = &options->prices,
                         .cancel = options->cancel,
                         .is_timed = options->is_timed,
                         .random.state = (uint64_t)options->seed};
}

/* Goes back to left to right unless the tree is better. */
static void prefer_written(tl_arena *arena, const tl_network *network,
                           const tl_search_options *options, tl_pair *tree)
{
    const tl_pair *written = tl_tree_left_to_right(arena, network);
    tl_score score = tl_tree_measure(arena, network, tree, &options->prices).score;
    tl_score rival = tl_tree_measure_within(arena, network, written, &options->prices, score).score;
    if (options->has_twins ? tl_score_beats(rival, score) : !tl_score_beats(score, rival))
        tl_tree_assign(network, tree, written);
}

/* Spends half the contest without its ceiling: the cheapest trees have nearly the smallest tensors,
 * and are easier to find. */
static void start_from_cheapest(tl_arena *arena, contest *c, tl_searcher *searcher)
{
    tl_prices unbounded = *searcher->prices;
    unbounded.ceiling = INFINITY;
    contest first = {c->network, c->options, c->start, c->portion / 2, .best = c->best};
    searcher->prices = &unbounded;
    hold(arena, &first, searcher);
    searcher->prices = &c->options->prices;
    c->attempts = TL_OPENING_ATTEMPTS;
}

/* Most tensors of a real network can be absorbed by a neighbour for next to nothing. The time goes
 * to the core that is then left, and what remains of it to the whole. */
static tl_pair *explore(tl_arena *arena, const tl_network *network,
                        const tl_search_options *options, tl_searcher *searcher)
{
    double start = tl_searcher_now(searcher);
    int absorbed;
    tl_pair *tree = tl_tree_greedy(arena, network, searcher, 0, &absorbed);
    if (solve(arena, network, options, searcher, tree))
        return tree;

    contest whole = {network, options, start, .portion = 1, .best.tree = tree};
    if (network->tensor_count - absorbed > TL_MAX_EXACT_TENSORS) {
        const tl_tree_node *nodes = tl_tree_measure(arena, network, tree, &options->prices).nodes;
        tl_window window = tl_window_from(arena, network, tree, nodes, absorbed);
        contest core = {&window.network, options, start, CORE_SHARE, .best.tree = window.tree};
        if (isfinite(options->prices.ceiling))
            start_from_cheapest(arena, &core, searcher);
        hold(arena, &core, searcher);
        tl_window_graft(arena, &window, window.tree, network, tree);
        whole.attempts = TL_OPENING_ATTEMPTS;
    }
    prefer_written(arena, network, options, tree);
    hold(arena, &whole, searcher);
    return tree;
}

/* Not so in a long sum of tensors of one shape, where every tree costs the same. */
static bool has_choices(const tl_network *network)
{
    for (int t = 0; t < network->tensor_count; t++)
        if (network->tensors[t].count < network->index_count)
            return network->tensor_count > 2;
    return false;
}

tl_pair *tl_search(tl_arena *arena, const tl_network *network, const tl_search_options *options)
{
    if (!has_choices(network))
        return tl_tree_left_to_right(arena, network);
    tl_searcher searcher = searcher_for(options);
    tl_pair *tree = network->tensor_count <= TL_ALWAYS_EXACT
                        ? tl_tree_exact(arena, network, &searcher)
                        : explore(arena, network, options, &searcher);
    prefer_written(arena, network, options, tree);
    return tree;
}

void tl_search_near(tl_arena *arena, const tl_network *network, const tl_search_options *options,
                    tl_pair *tree)
{
    tl_searcher searcher = searcher_for(options);
    contest near = {network,      options,           tl_searcher_now(&searcher),
                    .portion = 1, .best.tree = tree, .attempts = TL_OPENING_ATTEMPTS};
    if (!solve(arena, network, options, &searcher, tree))
        hold(arena, &near, &searcher);
}
