/* Turns each flat product into a tree of pairs. This file says what a step costs, how long to
 * search and how much memory there is; search/ does the rest. */
#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/algebra/scales.h"
#include "optimizer/passes/network.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/shares.h"
#include "optimizer/search/best_of_ranks.h"

/* Of the time for a product that does not fit, the part that goes to making it fit. */
#define FITTING_SHARE 0.7

typedef struct {
    tl_graph *graph;
    const tl_optimizer_options *options;
    tl_arena *arena;
    tl_search_options standard;
    double deadline;     /* for the longer searches */
    double factors_left; /* in the products that will share the time until then */
} orderer;

static tl_prices prices_of(const tl_graph *graph, bool is_complex)
{
    tl_prices prices = tl_graph_prices(graph);
    if (is_complex) {
        prices.multiply_add *= 4;
        prices.near_cell *= 2;
        prices.far_cell *= 2;
        prices.cache_cells /= 2;
    }
    return prices;
}

/* Where a free index runs through every factor that outgrows the cache, `block` can cut the whole
 * product along it. Intermediates up to that many times the cache then stay in it. */
static double block_count(const tl_node *node, double cache_cells)
{
    enum { HELD_AT_ONCE = 2 };
    if (node->index_count > TL_DISTINCT_INDICES)
        return 1;
    tl_index_mask shared = tl_first_indices(node->rank);
    double largest = 0, longest = 1;
    for (int i = 0; i < node->body->count; i++) {
        tl_index_mask indices = node->body->args[i]->indices;
        double cells = tl_mask_volume(node, indices);
        shared &= cells > cache_cells ? indices : shared;
        largest = fmax(largest, cells);
    }
    TL_EACH_INDEX (index, largest > cache_cells ? shared : 0)
        longest = fmax(longest, (double)node->indices[index].extent);
    return fmax(1, fmin(longest / HELD_AT_ONCE, HELD_AT_ONCE * largest / cache_cells));
}

static tl_search_options standard_search(const tl_graph *graph, const tl_optimizer_options *options,
                                         const tl_node *node)
{
    tl_search_options search = {
        .prices = {.multiply_add = 1, .ceiling = INFINITY},
        .seconds = prices_of(graph, tl_type_is_complex(node->type)),
        .max_seconds = TL_STANDARD_SEARCH_SECONDS,
        .share = TL_STANDARD_SEARCH_SHARE,
        .threads = options->threads,
        .cancel = options->cancel,
        .seed = tl_ranks_own(options->ranks),
    };
    if (options->objective == TL_MINIMIZE_TIME) {
        search.prices = search.seconds;
        search.prices.cache_cells *= block_count(node, search.seconds.cache_cells);
    }
    if (options->objective == TL_MINIMIZE_SIZE)
        search.prices.ceiling = 1;
    return search;
}

/* All that could change in such a pair is that one factor is reduced before it is scaled. */
static bool only_scales(const tl_expr *pair, int side)
{
    return tl_is_scale(pair->op, pair->args[side]) &&
           !(pair->args[side]->indices & ~pair->args[!side]->indices);
}

static bool is_product(const tl_node *node)
{
    const tl_expr *body = node->body;
    bool is_pair = body->count == 2 && tl_distributes(body->op, node->reducer) &&
                   !only_scales(body, 0) && !only_scales(body, 1);
    return !node->region && (tl_node_is_unordered(node) || is_pair);
}

/* What a product claims of the time for longer searches. */
static int claim_of(const orderer *o, const tl_node *node)
{
    bool searches_longer = o->options->aggressive || o->options->search_seconds > 0;
    bool is_hard = is_product(node) && node->body->count > TL_ALWAYS_EXACT;
    return searches_longer && is_hard ? node->body->count : 0;
}

static tl_search_options longer_search(orderer *o, int claim)
{
    tl_search_options search = o->standard;
    search.is_timed = true;
    search.max_seconds = fmax(0, o->deadline - tl_now()) * claim / o->factors_left;
    search.share = o->options->search_seconds > 0 ? INFINITY : TL_AGGRESSIVE_SEARCH_SHARE;
    o->factors_left -= claim;
    return search;
}

static tl_pair *better_tree(const orderer *o, const tl_network *network, tl_pair *old, tl_pair *new)
{
    const tl_prices *prices = &o->standard.prices;
    return tl_score_beats(tl_tree_measure(o->arena, network, new, prices).score,
                          tl_tree_measure(o->arena, network, old, prices).score)
               ? new
               : old;
}

static bool fits(const orderer *o, const tl_network *network, tl_pair *tree, double cell_limit)
{
    return tl_slicing_peak(o->arena, network, &o->standard.prices, (tl_slicing){tree, NULL}) <=
           cell_limit;
}

static tl_status pool_plans(const orderer *o, const tl_network *network, tl_slicing *plan,
                            double cell_limit, tl_diag *diag)
{
    if (!o->options->ranks)
        return TL_OK;
    tl_score score = isinf(cell_limit)
                         ? tl_tree_measure(o->arena, network, plan->tree, &o->standard.prices).score
                         : tl_slicing_score(o->arena, network, &o->standard, *plan, cell_limit);
    return tl_take_best_of_ranks(o->arena, o->options->ranks, network, score, plan, diag);
}

static bool has_slices(const tl_network *network, tl_slicing plan)
{
    for (int i = 0; plan.blocks && i < network->index_count; i++)
        if (plan.blocks[i])
            return true;
    return false;
}

/* `cell_limit` is for the product's intermediates, in cells. */
static tl_status order_product(orderer *o, tl_node *node, double cell_limit, bool *changed,
                               tl_diag *diag)
{
    bool may_divide = o->options->shares && tl_product_can_be_divided(node);
    o->standard.helpers = may_divide ? tl_ranks_count(o->options->ranks) - 1 : 0;
    tl_network network = tl_product_network(o->arena, node);
    o->standard.has_twins = node->operands.count < node->body->count;
    tl_search_options search = o->standard;
    tl_slicing plan = {.tree = tl_search(o->arena, &network, &search)};
    if (claim_of(o, node)) {
        search = longer_search(o, claim_of(o, node));
        tl_search_options first = search;
        if (cell_limit > 0 && !fits(o, &network, plan.tree, cell_limit))
            first.max_seconds *= 1 - FITTING_SHARE;
        plan.tree = better_tree(o, &network, plan.tree, tl_search(o->arena, &network, &first));
        search.max_seconds -= first.max_seconds;
    }
    TL_TRY(pool_plans(o, &network, &plan, INFINITY, diag));
    if (!tl_ranks_all(o->options->ranks, fits(o, &network, plan.tree, cell_limit))) {
        int64_t *extents = TL_NEW(o->arena, int64_t, node->index_count);
        for (int i = 0; i < node->index_count; i++)
            extents[i] = node->indices[i].extent;
        if (search.max_seconds < TL_STANDARD_SEARCH_SECONDS)
            search = o->standard;
        plan = tl_search_fit(o->arena, &network, extents, &search, plan.tree, cell_limit);
        TL_TRY(pool_plans(o, &network, &plan, cell_limit, diag));
    }
    if (may_divide && has_slices(&network, plan)) {
        tl_product_divide(o->graph, o->arena, node, &search.prices, plan, o->options);
        *changed = true;
    } else {
        *changed |= tl_product_rewrite(o->graph, o->arena, node, &network, &search.prices, plan);
    }
    return TL_OK;
}

static tl_status order_products(tl_graph *graph, const tl_optimizer_options *options,
                                bool only_complex, bool *changed, tl_diag *diag)
{
    tl_arena *scratch = tl_arena_scratch(&graph->arena);
    double seconds =
        options->search_seconds > 0 ? options->search_seconds : TL_AGGRESSIVE_SEARCH_SECONDS;
    orderer o = {graph, options, tl_arena_scratch(scratch), .deadline = tl_now() + seconds};
    for (int i = 0; i < graph->nodes.count; i++)
        o.factors_left += claim_of(&o, graph->nodes.items[i]);
    const double *taken = tl_graph_bytes_held(scratch, graph);
    double limit = options->memory_limit > 0 ? options->memory_limit : INFINITY;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (!is_product(node) || (only_complex && !tl_type_is_complex(node->type)))
            continue;
        double room = node->recurrence ? INFINITY : limit - taken[i]; /* a step is not sliced */
        o.standard = standard_search(graph, options, node);
        TL_TRY(order_product(&o, node, room / tl_type_size(node->type), changed, diag));
        tl_arena_release(o.arena);
        TL_TRY(tl_pass_poll(options, diag));
    }
    return TL_OK;
}

tl_status tl_pass_order(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                        tl_diag *diag)
{
    return order_products(graph, options, false, changed, diag);
}

tl_status tl_order_complex_products(tl_graph *graph, const tl_optimizer_options *options,
                                    tl_diag *diag)
{
    bool changed = false;
    tl_optimizer_options undivided = *options; /* since later passes would not keep the shares */
    undivided.shares = NULL;
    TL_TRY(order_products(graph, &undivided, true, &changed, diag));
    if (changed)
        tl_graph_sort(graph);
    return TL_OK;
}
