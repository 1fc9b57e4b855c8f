/* Cuts a step into blocks that stay in the core's cache, by a search over a model of the traffic.
 * A task is one block of the free indices, and goes through the blocks of the bound ones:
 *
 *     for i, k, j: C[i, k] += A[i, j] B[j, k]       reads all of B again for each row of tiles
 *     for each task (I, K): for J: block(I, K, J)   reads B's block once for all the rows in I
 */
#include "backends/cpu/schedule/blocking.h"

#include <math.h>

#include "backends/cpu/schedule/lookahead.h"
#include "backends/cpu/schedule/misses.h"
#include "support/integer.h"

enum {
    NEAR_OPERAND_DISCOUNT =
        16, /* on the size of one that is in cache, when choosing whose order to follow */
    SEARCH_ROUNDS = 3,
    FAR_LARGER = 8,  /* a read than the result */
    OTHER_LANES = 2, /* indices that are tried in the lanes, after the first */
};

/* Sort keys that put free indices outside bound ones, and the leading tensor's outside the rest. */
enum { FREE_KEY = 1000, LEADER_KEY = 100 };

#define NEARLY_BEST 1.03 /* of the cycles with everything in cache: no cut could do much better */
#define IMPROVEMENT 0.999
#define CLEAR_GAIN 1.4 /* the model errs by less, between tiles of different kinds */
#define SLIGHT_GAIN 1.08
#define WORTH_A_SECOND_SEARCH 1e6 /* cycles */

/* The tensor whose memory order the loops follow: the largest that is not in cache by then. A
 * small input counts half, since its lines need not be written back. */
static const tl_operand *leader(const tl_traffic *m)
{
    const tl_operand *best = &m->operands[0];
    double heaviest = 0;
    for (int i = 0; i < m->count; i++) {
        const tl_operand *o = &m->operands[i];
        bool is_near = o->is_packed || (i == 0 && m->problem->result->tensor->is_local);
        double weight = o->bytes / (is_near ? NEAR_OPERAND_DISCOUNT : 1 + o->is_cached);
        if (weight > heaviest) {
            best = o;
            heaviest = weight;
        }
    }
    return best;
}

/* Larger for a loop that belongs further out. */
static double depth_key(const tl_traffic *m, const tl_operand *lead, int index)
{
    if (index == m->tiling->innermost)
        return -INFINITY;
    if (m->tiling->run && (m->bound & tl_index_bit(index)))
        return log2(tl_access_stride(m->tiling->run->args[0], index));
    /* A transposition in cache finishes each line of its result at once. */
    double written = m->operands[0].stride[index] * m->tiling->tile.cells[index];
    if (!m->bound && lead->is_cached && written < TL_CACHE_LINE)
        return 0;
    double any_stride = 0;
    for (int i = m->count - 1; i >= 0; i--)
        any_stride = m->operands[i].stride[index] > 0 ? m->operands[i].stride[index] : any_stride;
    double key =
        lead->stride[index] > 0 ? LEADER_KEY + log2(lead->stride[index]) : log2(1 + any_stride);
    return m->free & tl_index_bit(index) ? FREE_KEY + key : key;
}

static tl_blocking whole(const tl_traffic *m)
{
    tl_blocking b = {.threads = 1};
    const tl_operand *lead = leader(m);
    double keys[TL_MAX_STEP_INDICES];
    TL_EACH_INDEX (index, m->free | m->bound) {
        b.block[index] = b.tiles[index] =
            tl_ceil_div(m->problem->step.indices[index].extent, m->tiling->tile.cells[index]);
        if (b.tiles[index] == 1 && index != m->tiling->innermost)
            continue;
        keys[index] = depth_key(m, lead, index);
        int place = b.loop_count++;
        for (; place > 0 && keys[b.order[place - 1]] < keys[index]; place--)
            b.order[place] = b.order[place - 1];
        b.order[place] = index;
    }
    const tl_operand *dearest = lead;
    for (int i = 0; i < m->count; i++)
        if (m->operands[i].pack_cycles > dearest->pack_cycles)
            dearest = &m->operands[i];
    b.reusing = m->free & ~dearest->indices;
    return b;
}

tl_blocking tl_blocking_whole(const tl_problem *problem, const tl_tiling *tiling)
{
    tl_traffic m;
    tl_traffic_describe(&m, problem, tiling);
    return whole(&m);
}

double tl_uncut_miss_cycles(const tl_problem *problem, const tl_tiling *tiling)
{
    tl_traffic m;
    tl_traffic_describe(&m, problem, tiling);
    tl_blocking b = whole(&m);
    return tl_miss_cycles(&m, &b);
}

/* Moves to the best block of one index, among sizes a third or so apart. */
static bool improve(const tl_traffic *m, tl_blocking *b, int index, double *least)
{
    int64_t tiles = b->tiles[index], best = b->block[index], first = best;
    for (int64_t block = tiles;; block = tl_even_part(tiles, block - 1 - block / 4)) {
        b->block[index] = block;
        double cycles = tl_traffic_time(m, b);
        if (cycles < *least * IMPROVEMENT) {
            *least = cycles;
            best = block;
        }
        if (block == 1)
            break;
    }
    b->block[index] = best;
    return best != first;
}

/* Halves whichever block helps most, while any does. Small steps keep the blocks in proportion. */
static double descend(const tl_traffic *m, tl_blocking *b, tl_index_mask blockable)
{
    for (double least = tl_traffic_time(m, b);;) {
        tl_blocking best = *b;
        double before = least;
        TL_EACH_INDEX (index, blockable) {
            tl_blocking halved = *b;
            halved.block[index] = tl_even_part(b->tiles[index], (b->block[index] + 1) / 2);
            double cycles = tl_traffic_time(m, &halved);
            if (cycles < least) {
                least = cycles;
                best = halved;
            }
        }
        *b = best;
        if (least >= before)
            return least;
    }
}

static double search(const tl_traffic *m, tl_blocking *b, tl_index_mask blockable)
{
    double least = descend(m, b, blockable);
    bool changed = true;
    for (int round = 0; changed && round < SEARCH_ROUNDS; round++) {
        changed = false;
        TL_EACH_INDEX (index, blockable)
            changed |= improve(m, b, index, &least);
    }
    return least;
}

/* Leaves a block at most that many terms, the inner loops whole. False if it had no more. */
static bool cut_reduction(tl_blocking *b, tl_index_mask cuttable, int64_t terms)
{
    for (int i = b->loop_count - 1; i >= 0; i--) {
        int index = b->order[i];
        if (cuttable & tl_index_bit(index)) {
            b->block[index] = tl_even_part(b->tiles[index], tl_max(terms, 1));
            terms /= b->tiles[index];
        }
    }
    return tl_blocks_along(b, cuttable) > 1;
}

/* Those that move every read by a page or more. A cut reduction that took several of their
 * positions in turn would share nothing, and lose its streams. */
static tl_index_mask batch_indices(const tl_traffic *m)
{
    tl_index_mask batch = m->free;
    for (int i = 1; i < m->count; i++)
        TL_EACH_INDEX (index, batch)
            if (m->operands[i].stride[index] < TL_PAGE)
                batch &= ~tl_index_bit(index);
    return batch;
}

/* Gives `b` its best blocks, and returns their time. */
static double choose_blocks(const tl_traffic *m, tl_blocking *b)
{
    /* Cutting the reduction has a price of its own that a search would not cross in small steps. */
    static const int64_t cut_terms[] = {1024, 256, 32};
    const tl_tile *tile = &m->tiling->tile;
    tl_index_mask cuttable =
        tl_looped_indices(&m->problem->step, tile) & ~tl_index_bit(tile->vector);
    if (tl_reducer_finds_position(m->problem->step.reducer) || m->problem->sorted != TL_NO_INDEX)
        cuttable = 0;
    tl_index_mask batch = batch_indices(m);
    tl_blocking uncut = *b;
    double least = search(m, b, m->free);
    for (int i = 0; i < TL_COUNT(cut_terms) && least * b->threads > NEARLY_BEST * uncut.cycles;
         i++) {
        tl_blocking cut = uncut;
        if (!cut_reduction(&cut, cuttable, cut_terms[i]))
            continue;
        TL_EACH_INDEX (index, batch)
            cut.block[index] = 1;
        descend(m, &cut, m->free & ~batch);
        double cut_cycles = search(m, &cut, (m->free & ~batch) | cuttable);
        if (cut_cycles < least) {
            least = cut_cycles;
            *b = cut;
        }
    }
    return least;
}

/* The reads that are packed from memory, where that takes a fair share of the time. */
static uint64_t worth_fetching_ahead(const tl_traffic *m)
{
    uint64_t reads = 0;
    for (int i = 1; i < m->count && !m->problem->step.wanted; i++) {
        const tl_operand *o = &m->operands[i];
        if (o->pack_cycles > 0 && !o->is_cached &&
            tl_can_look_ahead(m->problem->reads.items[i - 1]) &&
            o->bytes / m->core->memory_bytes_per_cycle >
                m->core->lookahead_share * m->tiling->cycles)
            reads |= tl_index_bit(i - 1);
    }
    return reads;
}

tl_blocking tl_blocking_choose(const tl_problem *problem, const tl_tiling *tiling, int threads)
{
    tl_traffic m;
    tl_traffic_describe(&m, problem, tiling);
    tl_blocking b = whole(&m);
    b.cycles = tl_traffic_work(&m, &b);
    if (b.cycles < 2 * m.core->thread_cycles) {
        b.miss_cycles = tl_miss_cycles(&m, &b);
        return b;
    }
    b.threads = (int)fmin(threads, b.cycles / m.core->thread_cycles);

    tl_blocking early = b;
    early.ahead = worth_fetching_ahead(&m);
    early.cycles = tiling->cycles;
    double least = choose_blocks(&m, &b),
           early_cycles = early.ahead ? choose_blocks(&m, &early) : INFINITY;
    if (early_cycles < least)
        b = early;
    b.cycles = least * b.threads; /* the model is too unsure of that gain to pick a tile by it */
    b.miss_cycles = tl_miss_cycles(&m, &b);
    b.threads = (int)fmin(b.threads, tl_blocks_along(&b, m.free));
    return b;
}

static bool scatters_to_memory(const tl_problem *problem, const tl_tile *tile)
{
    int cell_bytes = tl_value_bytes(problem->graph, problem->result);
    return !tl_problem_is_cached(problem, problem->result) &&
           tl_access_classify(problem->result, tile, cell_bytes, true).kind == TL_ACCESS_SCATTERED;
}

static bool has_slight_result(const tl_problem *problem)
{
    double largest = 0;
    for (int i = 0; i < problem->reads.count; i++)
        largest = fmax(largest, tl_problem_bytes(problem, problem->reads.items[i]));
    return problem->result->tensor->is_local ||
           FAR_LARGER * tl_problem_bytes(problem, problem->result) <= largest;
}

void tl_reconsider_lanes(const tl_problem *problem, int threads, tl_tiling *tiling,
                         tl_blocking *blocking)
{
    if (!problem->step.reducer || blocking->cycles < WORTH_A_SECOND_SEARCH)
        return;
    tl_problem other = *problem;
    /* The model errs most on how a result reaches memory. */
    bool is_sure = has_slight_result(problem) && tiling->pack_count > 0;
    double wanted = blocking->cycles / (is_sure ? SLIGHT_GAIN : CLEAR_GAIN);
    tl_tiling last = *tiling;
    for (int i = 0; i < OTHER_LANES && tiling->cycles < wanted && last.tile.vector != TL_NO_INDEX;
         i++) {
        other.not_in_lanes |= tl_index_bit(last.tile.vector);
        last = tl_tiling_choose(&other, 0);
        if (last.cycles >= wanted || scatters_to_memory(problem, &last.tile))
            continue;
        tl_blocking other_blocking = tl_blocking_choose(&other, &last, threads);
        if (other_blocking.cycles + other_blocking.miss_cycles < wanted) {
            wanted = other_blocking.cycles + other_blocking.miss_cycles;
            *tiling = last;
            *blocking = other_blocking;
        }
    }
}
