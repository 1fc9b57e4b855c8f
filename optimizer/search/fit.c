#include "optimizer/search/fit.h"

#include "support/clock.h"
#include "support/integer.h"

/* An order that fits is taken if it costs at most this many times what slicing does. */
#define SLICING_HANDICAP 2

/* For each tensor: with less time, a search would spend it all on measuring the tree. */
#define MIN_MENDING_SECONDS 1e-5

/* Among many tensors, an order this many times smaller than the cheapest is too rare to seek. */
#define HOPELESS_EXCESS 1000

/* Slices that would run for longer, about a year, are of no more use than a refusal. */
#define LONGEST_RUN_SECONDS 3e7

/* Partial results of so few cells are kept apart, which gives threads work of their own. */
#define FEW_PARTIAL_CELLS 256

/* A longer running sum would lose too many digits. */
#define LONGEST_CHAIN 4096

/* A partial result, and the running one before and after it. */
#define COPIES_IN_A_CHAIN 3

enum { CEILINGS_TRIED = 3, MANY_TENSORS = 100, LARGEST_TRIAL_DIVISOR = 1 << 16 };

/* The memory of a subtree: its result, and the most that it holds while it runs. */
typedef struct {
    double held, peak;
    bool is_sliced;
} footprint;

typedef struct {
    tl_network network;  /* of one block */
    tl_tree_node *nodes; /* likewise */
    double result_cells, block_count;
    double partial_count; /* combinations of the blocks of closed indices */
    double peak, largest, cost;
} survey;

tl_network tl_slicing_block(tl_arena *arena, const tl_network *network, const int64_t *blocks)
{
    tl_network block = *network;
    block.weights = TL_NEW(arena, double, network->index_count);
    for (int i = 0; i < network->index_count; i++)
        block.weights[i] = blocks && blocks[i] ? log2((double)blocks[i]) : network->weights[i];
    return block;
}

static double count_result_cells(const tl_network *network)
{
    double weight = 0;
    for (int index = 0; index < network->index_count; index++)
        weight += network->is_open[index] ? network->weights[index] : 0;
    return exp2(weight);
}

static survey start_survey(tl_arena *arena, const tl_network *network, const int64_t *blocks)
{
    survey s = {.network = tl_slicing_block(arena, network, blocks),
                .result_cells = count_result_cells(network),
                .block_count = 1,
                .partial_count = 1};
    for (int index = 0; index < network->index_count; index++) {
        double count = exp2(network->weights[index] - s.network.weights[index]);
        s.block_count *= count;
        s.partial_count *= network->is_open[index] ? 1 : count;
    }
    return s;
}

static double count_chains(const tl_network *network, double result_cells, double partial_count)
{
    double chains = fmax(1, fmax(FEW_PARTIAL_CELLS / result_cells, partial_count / LONGEST_CHAIN));
    return network->can_fold && COPIES_IN_A_CHAIN * chains < partial_count - 0.5 ? chains
                                                                                 : partial_count;
}

double tl_slicing_chains(const tl_network *network, double partial_count)
{
    return count_chains(network, count_result_cells(network), partial_count);
}

static double partial_cells(const survey *s, double partial_count)
{
    double held = fmin(partial_count, COPIES_IN_A_CHAIN * count_chains(&s->network, s->result_cells,
                                                                       partial_count));
    return partial_count > 1.5 ? held * s->result_cells : 0;
}

/* The cells of the intermediate at that node, or 0 if it is given or is the result. */
static double cells_at(const survey *s, int node)
{
    bool is_made = node >= s->network.tensor_count || s->nodes[node].reduces_first;
    return is_made && node != tl_root_of(&s->network) ? tl_weight_cells(s->nodes[node].weight) : 0;
}

static footprint footprint_of_leaf(const survey *s, const int64_t *blocks, int tensor)
{
    footprint leaf = {cells_at(s, tensor), cells_at(s, tensor), false};
    for (int i = 0; blocks && i < s->network.tensors[tensor].count; i++)
        leaf.is_sliced |= blocks[s->network.tensors[tensor].items[i]] != 0;
    return leaf;
}

static footprint footprint_of_step(tl_pair *step, footprint left, footprint right, double result)
{
    double both = left.held + right.held + result;
    double forward = fmax(both, fmax(left.peak, left.held + right.peak));
    double backward = fmax(both, fmax(right.peak, right.held + left.peak));
    if (backward < forward)
        *step = (tl_pair){{step->operands[1], step->operands[0]}};
    return (footprint){result, fmin(forward, backward), left.is_sliced || right.is_sliced};
}

static survey take_survey(tl_arena *arena, const tl_network *network, const tl_prices *prices,
                          tl_slicing slicing)
{
    survey s = start_survey(arena, network, slicing.blocks);
    s.nodes = tl_tree_measure(arena, &s.network, slicing.tree, prices).nodes;
    int count = network->tensor_count, root = tl_root_of(network);
    footprint *prints = TL_NEW(arena, footprint, root + 1);
    double hoisted = 0, hoisting = 0; /* what the unsliced subtrees leave, and need besides */
    for (int node = 0; node <= root; node++) {
        s.largest = fmax(s.largest, cells_at(&s, node));
        if (node < count) {
            prints[node] = footprint_of_leaf(&s, slicing.blocks, node);
            continue;
        }
        tl_pair *step = &slicing.tree[node - count];
        footprint *left = &prints[step->operands[0]], *right = &prints[step->operands[1]];
        if (left->is_sliced != right->is_sliced) {
            footprint *whole = left->is_sliced ? right : left;
            hoisted += whole->held;
            hoisting = fmax(hoisting, whole->peak - whole->held);
            *whole = (footprint){0};
        }
        prints[node] = footprint_of_step(step, *left, *right, cells_at(&s, node));
        s.cost += s.nodes[node].cost * (prints[node].is_sliced ? s.block_count : 1);
    }
    s.peak = hoisted + fmax(hoisting, prints[root].peak + partial_cells(&s, s.partial_count));
    return s;
}

double tl_slicing_peak(tl_arena *arena, const tl_network *network, const tl_prices *prices,
                       tl_slicing slicing)
{
    return take_survey(arena, network, prices, slicing).peak;
}

/* To be set against the cost of a tree that is not sliced. */
static double weigh_slices(const tl_search_options *options, double cost)
{
    return SLICING_HANDICAP * cost / (1 + options->helpers);
}

tl_score tl_slicing_score(tl_arena *arena, const tl_network *network,
                          const tl_search_options *options, tl_slicing slicing, double cell_limit)
{
    survey s = take_survey(arena, network, &options->prices, slicing);
    return (tl_score){s.peak > cell_limit ? s.peak : 0,
                      slicing.blocks ? weigh_slices(options, s.cost) : s.cost};
}

/* About half of `block`, or less where it must divide the extent. */
static int64_t smaller_block(int64_t extent, int64_t block, bool must_divide)
{
    if (!must_divide)
        return tl_ceil_div(block, 2);
    int64_t best = 1;
    for (int64_t d = 2; d <= extent / d && d <= LARGEST_TRIAL_DIVISOR; d++)
        if (extent % d == 0)
            best = tl_max(best, extent / d <= block / 2 ? extent / d : d <= block / 2 ? d : 1);
    return best;
}

/* A tree's cost, and its bulk: the sum of its intermediates' squared sizes, which the largest rule.
 */
typedef struct {
    double cost, bulk;
    int last_step; /* the last that was counted in `cost` */
} share;

/* For each index, the part of those that it has a hand in; and after the last, the whole. */
static share *find_shares(tl_arena *arena, const survey *s, const tl_pair *tree)
{
    int count = s->network.tensor_count;
    share *shares = TL_NEW(arena, share, s->network.index_count + 1);
    share *whole = &shares[s->network.index_count];
    for (int made = count; made <= tl_root_of(&s->network); made++) {
        whole->cost += s->nodes[made].cost;
        for (int side = 0; side < 2; side++) {
            int operand = tree[made - count].operands[side];
            double bulk = cells_at(s, operand) * cells_at(s, operand);
            whole->bulk += bulk;
            for (int i = 0; i < s->nodes[operand].leg_count; i++) {
                share *part = &shares[s->nodes[operand].legs[i].index];
                part->bulk += bulk;
                part->cost += part->last_step == made ? 0 : s->nodes[made].cost;
                part->last_step = made;
            }
        }
    }
    return shares;
}

/* Shrinks the block that sheds most bulk for the work that it repeats. False if none sheds any. */
static bool slice_finer(tl_arena *arena, const survey *s, const int64_t *extents,
                        tl_slicing slicing)
{
    const share *shares = find_shares(arena, s, slicing.tree);
    share whole = shares[s->network.index_count];
    double bulk_before = whole.bulk + pow(partial_cells(s, s->partial_count), 2), best_merit = 0;
    int best = -1;
    int64_t best_block = 0;
    for (int index = 0; index < s->network.index_count; index++) {
        int64_t block = slicing.blocks[index] ? slicing.blocks[index] : extents[index];
        if (block < 2 || shares[index].bulk == 0)
            continue;
        bool is_closed = !s->network.is_open[index];
        int64_t smaller = smaller_block(extents[index], block, is_closed);
        double times = (double)block / (double)smaller;
        double partials = partial_cells(s, s->partial_count * (is_closed ? times : 1));
        double bulk = fmax(0, whole.bulk - shares[index].bulk) +
                      shares[index].bulk / (times * times) + partials * partials;
        double cost = shares[index].cost + times * fmax(0, whole.cost - shares[index].cost);
        double merit = log(bulk_before / bulk) / (0.02 + log(cost / whole.cost));
        if (merit > best_merit) {
            best_merit = merit;
            best = index;
            best_block = smaller;
        }
    }
    if (best >= 0)
        slicing.blocks[best] = best_block;
    return best >= 0;
}

/* Slices until the peak fits, and between cuts mends the tree to suit them. Returns the cost, which
 * is infinite if it never fits. */
static double slice(tl_arena *arena, const tl_network *network, const int64_t *extents,
                    const tl_search_options *options, tl_slicing slicing, double cell_limit)
{
    tl_arena *scratch = tl_arena_scratch(arena);
    double max_cost = LONGEST_RUN_SECONDS *
                      take_survey(scratch, network, &options->prices, slicing).cost /
                      take_survey(scratch, network, &options->seconds, slicing).cost;
    double seconds_left = options->max_seconds, seconds_saved = 0;
    while (!tl_cancelled(options->cancel)) {
        tl_arena_release(scratch);
        survey s = take_survey(scratch, network, &options->prices, slicing);
        if (s.cost > max_cost || partial_cells(&s, s.partial_count) > cell_limit)
            break;
        if (s.peak <= cell_limit)
            return s.cost;
        if (seconds_saved > MIN_MENDING_SECONDS * network->tensor_count) {
            tl_search_options mending = *options;
            mending.prices.ceiling = fmin(options->prices.ceiling, fmax(1, s.largest));
            mending.max_seconds = seconds_saved;
            tl_search_near(scratch, &s.network, &mending, slicing.tree);
            seconds_saved = 0;
            continue;
        }
        if (!slice_finer(scratch, &s, extents, slicing))
            break;
        double cuts_left = 1 + 1.5 * log2(s.peak / cell_limit);
        seconds_saved += seconds_left / cuts_left;
        seconds_left -= seconds_left / cuts_left;
    }
    return INFINITY;
}

/* Searches under ever lower ceilings. Returns the cost, which is infinite if no tree fits. */
static double reorder(tl_arena *arena, const tl_network *network, tl_search_options options,
                      tl_slicing *whole, double cell_limit)
{
    survey s = take_survey(arena, network, &options.prices, *whole);
    if (network->tensor_count > MANY_TENSORS && s.largest > HOPELESS_EXCESS * cell_limit)
        return INFINITY;
    options.max_seconds /= CEILINGS_TRIED;
    for (int i = 0;
         i < CEILINGS_TRIED && s.peak > cell_limit && s.largest <= options.prices.ceiling; i++) {
        options.prices.ceiling =
            fmax(1, fmin(cell_limit, s.largest * fmax(0.5, cell_limit / s.peak)));
        whole->tree = tl_search(arena, network, &options);
        s = take_survey(arena, network, &options.prices, *whole);
    }
    return s.peak <= cell_limit ? s.cost : INFINITY;
}

tl_slicing tl_search_fit(tl_arena *arena, const tl_network *network, const int64_t *extents,
                         const tl_search_options *options, tl_pair *tree, double cell_limit)
{
    tl_slicing whole = {tree, NULL};
    if (cell_limit <= 0)
        return whole;
    tl_search_options half = *options;
    half.max_seconds /= 2;
    tl_slicing sliced = {tl_tree_clone(arena, network, tree),
                         TL_NEW(arena, int64_t, network->index_count)};
    double sliced_cost = slice(arena, network, extents, &half, sliced, cell_limit);
    double whole_cost = reorder(arena, network, half, &whole, cell_limit);
    if (isinf(whole_cost) && isinf(sliced_cost))
        return (tl_slicing){tree, NULL};
    return whole_cost <= weigh_slices(options, sliced_cost) ? whole : sliced;
}
