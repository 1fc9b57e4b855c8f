/* Cuts a step into blocks that stay in the core's cache, by a search over a model of the traffic.
 * A task is one block of the free indices, and goes through the blocks of the bound ones:
 *
 *     for i, k, j: C[i, k] += A[i, j] B[j, k]       reads all of B again for each row of tiles
 *     for each task (I, K): for J: block(I, K, J)   reads B's block once for all the rows in I
 */
#include "backends/cpu/schedule/blocking.h"

#include <math.h>

#include "support/integer.h"

enum {
    MAX_TERMS = 1 << 13,         /* in one block of a reduction */
    MAX_PARTIAL_BYTES = 4 << 20, /* of accumulators kept between blocks */
    MAX_OPERANDS = 16,
    NEAR_OPERAND_DISCOUNT =
        16, /* on the size of one that is in cache, when choosing whose order to follow */
    SEARCH_ROUNDS = 3,
    OTHER_LANES = 2, /* indices that are tried in the lanes, after the first */
};

/* Sort keys that put free indices outside bound ones, and the leading tensor's outside the rest. */
enum { FREE_KEY = 1000, LEADER_KEY = 100 };

#define NEARLY_BEST 1.03 /* of the cycles with everything in cache: no cut could do much better */
#define IMPROVEMENT 0.999
#define MAX_CONTENTION 0.2 /* of the arithmetic's cycles */
#define CLEAR_GAIN 1.4     /* the model errs by less, between tiles of different kinds */
#define SLIGHT_GAIN 1.08
#define WORTH_A_SECOND_SEARCH 1e6 /* cycles */

/* A tensor as the step walks it. */
typedef struct {
    tl_index_mask indices;
    double stride[TL_MAX_STEP_INDICES]; /* bytes */
    double cell_bytes, bytes;
    bool is_cached;     /* between steps too */
    double pack_cycles; /* 0 if it is read where it lies */
} operand;

typedef struct {
    const tl_problem *problem;
    const tl_core_model *core;
    const tl_tiling *tiling;
    tl_index_mask free, bound;
    int count; /* the result first */
    operand operands[MAX_OPERANDS];
} model;

static int64_t extent_of(const model *m, int index)
{
    return m->problem->step.indices[index].extent;
}

static bool contains(const tl_expr *expr, const tl_expr *part)
{
    for (int i = 0; !expr->tensor && i < expr->count; i++)
        if (contains(expr->args[i], part))
            return true;
    return expr == part;
}

static void add_operand(model *m, const tl_expr *read)
{
    operand *o = &m->operands[m->count++];
    *o = (operand){.indices = read->indices, .cell_bytes = tl_cell_bytes(m->problem->graph, read)};
    TL_EACH_INDEX (index, read->indices)
        o->stride[index] = tl_access_stride(read->args[0], index) * o->cell_bytes;
    o->bytes = tl_problem_bytes(m->problem, read);
    o->is_cached = tl_problem_is_cached(m->problem, read);
    for (int i = 0; i < m->tiling->pack_count; i++)
        if (contains(m->tiling->packs[i].part, read))
            o->pack_cycles = m->tiling->packs[i].cycles;
}

static void describe(model *m, const tl_problem *problem, const tl_tiling *tiling)
{
    m->problem = problem;
    m->core = problem->target->core;
    m->tiling = tiling;
    m->free = tl_free_indices(&problem->step);
    m->bound = tl_bound_indices(&problem->step);
    m->count = 0;
    add_operand(m, problem->result);
    for (int i = 0; i < problem->reads.count && m->count < MAX_OPERANDS; i++)
        add_operand(m, problem->reads.items[i]);
}

/* The tensor whose memory order the loops follow: the largest that is not in cache by then. */
static const operand *leader(const model *m)
{
    const operand *best = &m->operands[0];
    double heaviest = 0;
    for (int i = 0; i < m->count; i++) {
        const operand *o = &m->operands[i];
        bool is_near = o->pack_cycles > 0 || (i == 0 && m->problem->result->tensor->is_local);
        double weight = o->bytes / (is_near ? NEAR_OPERAND_DISCOUNT : 1);
        if (weight > heaviest) {
            best = o;
            heaviest = weight;
        }
    }
    return best;
}

/* Larger for a loop that belongs further out. */
static double depth_key(const model *m, const operand *lead, int index)
{
    if (index == m->tiling->innermost)
        return -INFINITY;
    if (m->tiling->run && (m->bound & tl_index_bit(index)))
        return log2(tl_access_stride(m->tiling->run->args[0], index));
    double any_stride = 0;
    for (int i = m->count - 1; i >= 0; i--)
        any_stride = m->operands[i].stride[index] > 0 ? m->operands[i].stride[index] : any_stride;
    double key =
        lead->stride[index] > 0 ? LEADER_KEY + log2(lead->stride[index]) : log2(1 + any_stride);
    return m->free & tl_index_bit(index) ? FREE_KEY + key : key;
}

static tl_blocking whole(const model *m)
{
    tl_blocking b = {.threads = 1};
    const operand *lead = leader(m);
    double keys[TL_MAX_STEP_INDICES];
    TL_EACH_INDEX (index, m->free | m->bound) {
        b.block[index] = b.tiles[index] =
            tl_ceil_div(extent_of(m, index), m->tiling->tile.cells[index]);
        if (b.tiles[index] == 1 && index != m->tiling->innermost)
            continue;
        keys[index] = depth_key(m, lead, index);
        int place = b.loop_count++;
        for (; place > 0 && keys[b.order[place - 1]] < keys[index]; place--)
            b.order[place] = b.order[place - 1];
        b.order[place] = index;
    }
    const operand *dearest = lead;
    for (int i = 0; i < m->count; i++)
        if (m->operands[i].pack_cycles > dearest->pack_cycles)
            dearest = &m->operands[i];
    b.reusing = m->free & ~dearest->indices;
    return b;
}

tl_blocking tl_blocking_whole(const tl_problem *problem, const tl_tiling *tiling)
{
    model m;
    describe(&m, problem, tiling);
    return whole(&m);
}

static double blocks_along(const tl_blocking *b, tl_index_mask indices)
{
    double count = 1;
    TL_EACH_INDEX (index, indices)
        count *= (double)tl_ceil_div(b->tiles[index], b->block[index]);
    return count;
}

static double block_cells(const model *m, const tl_blocking *b, int index)
{
    return (double)tl_min(extent_of(m, index), b->block[index] * m->tiling->tile.cells[index]);
}

/* The bytes of one block that lie together with gaps of at most `gap`, where the `fixed` indices
 * span one tile only. */
static double run_bytes(const model *m, const tl_blocking *b, const operand *o, tl_index_mask fixed,
                        double gap)
{
    double span = o->cell_bytes, bytes = o->cell_bytes;
    tl_index_mask left = o->indices;
    for (bool grew = true; grew;) {
        grew = false;
        TL_EACH_INDEX (index, left)
            if (o->stride[index] <= span + gap) {
                double cells = fixed & tl_index_bit(index) ? m->tiling->tile.cells[index]
                                                           : block_cells(m, b, index);
                span += o->stride[index] * (cells - 1);
                bytes *= cells;
                left &= ~tl_index_bit(index);
                grew = true;
            }
    }
    return fmin(span, bytes);
}

/* Whether every loop that comes back to its cells lies inside those over its free indices. */
static bool is_read_in_one_pass(const model *m, const tl_blocking *b, const operand *o)
{
    bool repeats = false;
    for (int i = 0; i < b->loop_count; i++) {
        tl_index_mask index = tl_index_bit(b->order[i]) & m->free;
        if (repeats && (index & o->indices))
            return false;
        repeats |= (index & ~o->indices) != 0;
    }
    return repeats && (o->indices & m->free) && m->tiling->pack_count > 1;
}

/* What has to stay in cache while a block runs: all that lies inside the outermost loop which comes
 * back to the same lines, or to their neighbours if they are fetched from memory. */
static double resident_bytes(const model *m, const tl_blocking *b, const operand *o)
{
    tl_index_mask fixed = 0;
    double near = o->is_cached || o == m->operands ? TL_CACHE_LINE : 2 * m->core->seek_bytes;
    for (int i = 0; o->pack_cycles == 0 && i < b->loop_count; i++) {
        int index = b->order[i];
        fixed |= tl_index_bit(index);
        if (b->block[index] > 1 && o->stride[index] * m->tiling->tile.cells[index] < near)
            break;
    }
    double bytes = o->cell_bytes;
    TL_EACH_INDEX (index, o->indices)
        bytes *=
            fixed & tl_index_bit(index) ? m->tiling->tile.cells[index] : block_cells(m, b, index);
    if (o->pack_cycles > 0)
        return is_read_in_one_pass(m, b, o) ? bytes * m->core->streamed_pack_share : bytes;
    return fmin(o->bytes, bytes * fmax(1, near / run_bytes(m, b, o, fixed, 0)));
}

/* Whether all of an operand's block is still in cache when the next task starts. */
static bool stays(const model *m, const tl_blocking *b, const operand *o)
{
    return o->pack_cycles > 0 || resident_bytes(m, b, o) >= o->bytes / blocks_along(b, o->indices);
}

static double operand_cycles(const model *m, const tl_blocking *b, const operand *o)
{
    tl_index_mask lacking = m->free & ~o->indices;
    double loads = blocks_along(b, lacking), bound_blocks = blocks_along(b, m->bound);
    if (bound_blocks == 1 && stays(m, b, o)) {
        double sharing = fmax(1, b->threads / blocks_along(b, o->indices));
        if (blocks_along(b, o->indices) == 1)
            loads = fmin(loads, b->threads);
        else if (!(o->indices & b->reusing))
            loads = fmin(loads, blocks_along(b, lacking & ~b->reusing) * sharing);
    } else if (o != m->operands) {
        loads *= blocks_along(b, m->bound & ~o->indices);
    }
    double waste = TL_CACHE_LINE / run_bytes(m, b, o, 0, 0) +
                   m->core->seek_bytes / run_bytes(m, b, o, 0, m->core->seek_bytes);
    double moving = o->bytes * (1 + waste) / m->core->memory_bytes_per_cycle;
    if (o->is_cached)
        moving /= m->core->cache_speedup;
    else if (o->pack_cycles == 0) /* the arithmetic goes on meanwhile */
        moving /= m->core->overlap_speedup;
    return loads * (moving + o->pack_cycles);
}

/* The last tile moves back. If it is a block of its own, two threads may write the same lines. */
static double contended_bytes(const model *m, const tl_blocking *b)
{
    double share = 0;
    TL_EACH_INDEX (index, b->threads > 1 ? m->free : 0) {
        int64_t extent = extent_of(m, index), tiles = b->tiles[index];
        if (tiles > 1 && (tiles - 1) % b->block[index] == 0)
            share += (double)(tiles * m->tiling->tile.cells[index] - extent) / (double)extent;
    }
    return share * m->operands[0].bytes;
}

static double cost(const model *m, const tl_blocking *b)
{
    if (contended_bytes(m, b) * m->core->contended_byte > MAX_CONTENTION * m->tiling->cycles)
        return INFINITY; /* a mere price would leave the search stuck there */
    double cycles = m->tiling->cycles, resident = 0, terms = 1,
           partials = m->operands[0].cell_bytes;
    for (int i = 0; i < m->count; i++) {
        cycles += operand_cycles(m, b, &m->operands[i]);
        resident += resident_bytes(m, b, &m->operands[i]);
    }
    TL_EACH_INDEX (index, m->bound)
        terms *= (double)b->block[index];
    TL_EACH_INDEX (index, m->free)
        partials *= block_cells(m, b, index);

    double cache = (double)m->problem->target->l2_bytes, excess = fmax(1, terms / MAX_TERMS);
    double tasks = blocks_along(b, m->free), bound_blocks = blocks_along(b, m->bound);
    if (bound_blocks > 1) {
        bool lanes_are_kept = m->tiling->innermost == m->tiling->tile.vector;
        partials *= lanes_are_kept ? m->tiling->tile.cells[m->tiling->innermost] : 1;
        double moving =
            tasks * partials / m->core->memory_bytes_per_cycle /
            (partials > cache / 4 ? m->core->far_partials_speedup : m->core->partials_speedup);
        cycles += (bound_blocks - 1) * (m->tiling->tile_cycles + moving);
        resident += fmin(partials, cache / 8);
        excess *= fmax(1, partials / MAX_PARTIAL_BYTES);
    }
    excess *= fmax(1, resident / (m->core->usable_l2_share * cache));
    cycles += tasks * bound_blocks * m->core->call_cycles * (1 + m->tiling->pack_count);

    /* Threads finish up to one task apart, whatever the plan. */
    double share = 1;
    TL_EACH_INDEX (index, m->free)
        share *= (double)b->block[index] / (double)b->tiles[index];
    double short_tasks = (tasks - 1 / share) / b->threads; /* the last blocks are not whole */
    double imbalance = fmod(tasks, b->threads) == 0
                           ? fmin(m->core->even_imbalance + short_tasks, m->core->uneven_imbalance)
                           : m->core->uneven_imbalance;
    share = b->threads > 1 ? fmax(share, 1.0 / b->threads) + share * imbalance : 1;
    return cycles * share * excess;
}

/* Moves to the best block of one index, among sizes a third or so apart. */
static bool improve(const model *m, tl_blocking *b, int index, double *least)
{
    int64_t tiles = b->tiles[index], best = b->block[index], first = best;
    for (int64_t block = tiles;; block = tl_even_part(tiles, block - 1 - block / 4)) {
        b->block[index] = block;
        double cycles = cost(m, b);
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
static double descend(const model *m, tl_blocking *b, tl_index_mask blockable)
{
    for (double least = cost(m, b);;) {
        tl_blocking best = *b;
        double before = least;
        TL_EACH_INDEX (index, blockable) {
            tl_blocking halved = *b;
            halved.block[index] = tl_even_part(b->tiles[index], (b->block[index] + 1) / 2);
            double cycles = cost(m, &halved);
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

static double search(const model *m, tl_blocking *b, tl_index_mask blockable)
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
    return blocks_along(b, cuttable) > 1;
}

tl_blocking tl_blocking_choose(const tl_problem *problem, const tl_tiling *tiling, int threads)
{
    model m;
    describe(&m, problem, tiling);
    tl_blocking b = whole(&m);
    double cycles = tiling->cycles;
    for (int i = 0; i < m.count; i++)
        cycles += operand_cycles(&m, &b, &m.operands[i]);
    b.cycles = cycles;
    if (cycles < 2 * m.core->thread_cycles)
        return b;
    b.threads = (int)fmin(threads, cycles / m.core->thread_cycles);

    /* Cutting the reduction has a price of its own that a search would not cross in small steps. */
    static const int64_t cut_terms[] = {1024, 256, 32};
    tl_index_mask cuttable = m.bound & ~tiling->tile.unrolled & ~tl_index_bit(tiling->tile.vector);
    if (tl_reducer_finds_position(problem->step.reducer) || problem->sorted != TL_NO_INDEX)
        cuttable = 0;
    tl_blocking best = b;
    double least = search(&m, &best, m.free);
    for (int i = 0; i < TL_COUNT(cut_terms) && least * b.threads > NEARLY_BEST * cycles; i++) {
        tl_blocking cut = b;
        if (!cut_reduction(&cut, cuttable, cut_terms[i]))
            continue;
        descend(&m, &cut, m.free);
        double cut_cycles = search(&m, &cut, m.free | cuttable);
        if (cut_cycles < least) {
            least = cut_cycles;
            best = cut;
        }
    }
    best.cycles = least * b.threads;
    best.threads = (int)fmin(best.threads, blocks_along(&best, m.free));
    return best;
}

static bool scatters_to_memory(const tl_problem *problem, const tl_tile *tile)
{
    int cell_bytes = tl_value_bytes(problem->graph, problem->result);
    return !tl_problem_is_cached(problem, problem->result) &&
           tl_access_classify(problem->result, tile, cell_bytes, true).kind == TL_ACCESS_SCATTERED;
}

void tl_reconsider_lanes(const tl_problem *problem, int threads, tl_tiling *tiling,
                         tl_blocking *blocking)
{
    if (!problem->step.reducer || blocking->cycles < WORTH_A_SECOND_SEARCH)
        return;
    tl_problem other = *problem;
    /* The model errs most on how a result reaches memory. */
    bool is_sure = problem->result->tensor->is_local && tiling->pack_count > 0;
    double wanted = blocking->cycles / (is_sure ? SLIGHT_GAIN : CLEAR_GAIN);
    tl_tiling last = *tiling;
    for (int i = 0; i < OTHER_LANES && tiling->cycles < wanted && last.tile.vector != TL_NO_INDEX;
         i++) {
        other.not_in_lanes |= tl_index_bit(last.tile.vector);
        last = tl_tiling_choose(&other, 0);
        if (last.cycles >= wanted || scatters_to_memory(problem, &last.tile))
            continue;
        tl_blocking other_blocking = tl_blocking_choose(&other, &last, threads);
        if (other_blocking.cycles < wanted) {
            wanted = other_blocking.cycles;
            *tiling = last;
            *blocking = other_blocking;
        }
    }
}
