#include "backends/cpu/schedule/traffic.h"

#include <math.h>

#include "support/integer.h"

enum {
    MAX_TERMS = 1 << 13,   /* in one block of a reduction */
    MIN_ASKING_TURNS = 16, /* a shorter loop is not unrolled, and its requests would hold it up */
    MAX_PARTIAL_BYTES = 4 << 20, /* of accumulators kept between blocks */
};

#define MAX_CONTENTION 0.2 /* of the arithmetic's cycles */

static int64_t extent_of(const tl_traffic *m, int index)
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

static void add_operand(tl_traffic *m, const tl_expr *read)
{
    tl_operand *o = &m->operands[m->count++];
    *o = (tl_operand){.indices = read->indices,
                      .cell_bytes = tl_cell_bytes(m->problem->graph, read)};
    TL_EACH_INDEX (index, read->indices)
        o->stride[index] = tl_access_stride(read->args[0], index) * o->cell_bytes;
    o->bytes = tl_problem_bytes(m->problem, read);
    o->is_cached = tl_problem_is_cached(m->problem, read);
    for (int i = 0; i < m->tiling->pack_count; i++)
        if (contains(m->tiling->packs[i].part, read)) {
            o->is_packed = true;
            o->pack_cycles = m->tiling->packs[i].cycles;
        }
}

void tl_traffic_describe(tl_traffic *m, const tl_problem *problem, const tl_tiling *tiling)
{
    m->problem = problem;
    m->core = problem->target->core;
    m->tiling = tiling;
    m->free = tl_free_indices(&problem->step);
    m->bound = tl_bound_indices(&problem->step);
    m->count = 0;
    add_operand(m, problem->result);
    for (int i = 0; i < problem->reads.count && m->count < TL_MAX_PRICED_OPERANDS; i++)
        add_operand(m, problem->reads.items[i]);
}

double tl_blocks_along(const tl_blocking *b, tl_index_mask indices)
{
    double count = 1;
    TL_EACH_INDEX (index, indices)
        count *= (double)tl_ceil_div(b->tiles[index], b->block[index]);
    return count;
}

static double block_cells(const tl_traffic *m, const tl_blocking *b, int index)
{
    return (double)tl_min(extent_of(m, index), b->block[index] * m->tiling->tile.cells[index]);
}

static double block_bytes(const tl_traffic *m, const tl_blocking *b, const tl_operand *o,
                          tl_index_mask fixed)
{
    double bytes = o->cell_bytes;
    TL_EACH_INDEX (index, o->indices)
        bytes *=
            fixed & tl_index_bit(index) ? m->tiling->tile.cells[index] : block_cells(m, b, index);
    return bytes;
}

/* The bytes of one block that lie together with gaps of at most `gap`, where the `fixed` indices
 * span one tile only. */
static double run_bytes(const tl_traffic *m, const tl_blocking *b, const tl_operand *o,
                        tl_index_mask fixed, double gap)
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
static bool is_read_in_one_pass(const tl_traffic *m, const tl_blocking *b, const tl_operand *o)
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
static double resident_bytes(const tl_traffic *m, const tl_blocking *b, const tl_operand *o)
{
    tl_index_mask fixed = 0;
    double near = o->is_cached || o == m->operands ? TL_CACHE_LINE : 2 * m->core->seek_bytes;
    for (int i = 0; o->pack_cycles == 0 && i < b->loop_count; i++) {
        int index = b->order[i];
        fixed |= tl_index_bit(index);
        if (b->block[index] > 1 && o->stride[index] * m->tiling->tile.cells[index] < near)
            break;
    }
    double bytes = block_bytes(m, b, o, fixed);
    if (o->pack_cycles > 0)
        return is_read_in_one_pass(m, b, o) ? bytes * m->core->streamed_pack_share : bytes;
    return fmin(o->bytes, bytes * fmax(1, near / run_bytes(m, b, o, fixed, 0)));
}

/* Whether all of an operand's block is still in cache when the next task starts. */
static bool stays(const tl_traffic *m, const tl_blocking *b, const tl_operand *o)
{
    return o->pack_cycles > 0 ||
           resident_bytes(m, b, o) >= o->bytes / tl_blocks_along(b, o->indices);
}

/* How often all of it is brought in. */
static double load_count(const tl_traffic *m, const tl_blocking *b, const tl_operand *o)
{
    tl_index_mask lacking = m->free & ~o->indices;
    double loads = tl_blocks_along(b, lacking), bound_blocks = tl_blocks_along(b, m->bound);
    if (bound_blocks == 1 && stays(m, b, o)) {
        double sharing = fmax(1, b->threads / tl_blocks_along(b, o->indices));
        if (tl_blocks_along(b, o->indices) == 1)
            loads = fmin(loads, b->threads);
        else if (!(o->indices & b->reusing))
            loads = fmin(loads, tl_blocks_along(b, lacking & ~b->reusing) * sharing);
    } else if (o != m->operands) {
        loads *= tl_blocks_along(b, m->bound & ~o->indices);
    }
    return loads;
}

/* The tiles read it from memory, which also brings the lines next to those that they want. */
static bool is_left_to_hardware(const tl_traffic *m, const tl_operand *o)
{
    return o != m->operands && o->pack_cycles == 0 && !o->is_cached;
}

/* What its lines hold beside its own cells, as a share of those. */
static double line_waste(const tl_traffic *m, const tl_blocking *b, const tl_operand *o)
{
    double run = run_bytes(m, b, o, 0, 0);
    bool is_aligned = (int64_t)run % TL_CACHE_LINE == 0 && !is_left_to_hardware(m, o);
    TL_EACH_INDEX (index, o->indices)
        is_aligned &= o->stride[index] < run || (int64_t)o->stride[index] % TL_CACHE_LINE == 0;
    return is_aligned ? 0 : TL_CACHE_LINE / run;
}

/* The run that the hardware can follow: a loop lengthens it only if those inside keep few going. */
static double followed_bytes(const tl_traffic *m, const tl_blocking *b, const tl_operand *o)
{
    tl_index_mask fixed = m->free | m->bound;
    double run = run_bytes(m, b, o, fixed, TL_CACHE_LINE);
    for (int i = b->loop_count - 1;
         i >= 0 && block_bytes(m, b, o, fixed) <= m->core->followed_streams * run; i--) {
        fixed &= ~tl_index_bit(b->order[i]);
        run = run_bytes(m, b, o, fixed, TL_CACHE_LINE);
    }
    return fmax(run, TL_CACHE_LINE);
}

static bool is_fetched_ahead(const tl_traffic *m, const tl_blocking *b, const tl_operand *o)
{
    return o > m->operands && (b->ahead & tl_index_bit((int)(o - m->operands) - 1));
}

/* One block's arithmetic has to cover the whole of the next pack. */
static bool can_fetch_in_time(const tl_traffic *m, const tl_blocking *b, const tl_operand *o,
                              double loads)
{
    bool is_packed_for_several = tl_blocks_along(b, m->bound) == 1 && !(o->indices & b->reusing) &&
                                 tl_blocks_along(b, b->reusing) > 1;
    int innermost = m->tiling->innermost;
    return !is_packed_for_several && innermost != TL_NO_INDEX &&
           b->block[innermost] >= MIN_ASKING_TURNS &&
           loads * o->bytes / TL_CACHE_LINE * m->core->min_lookahead_cycles <= m->tiling->cycles;
}

static double operand_cycles(const tl_traffic *m, const tl_blocking *b, const tl_operand *o)
{
    const tl_core_model *core = m->core;
    bool is_ahead = is_fetched_ahead(m, b, o), is_packed = o->pack_cycles > 0;
    double seek = o == m->operands         ? core->result_seek_bytes
                  : is_packed && !is_ahead ? core->pack_seek_bytes
                                           : core->seek_bytes;
    double waste = line_waste(m, b, o) + seek / run_bytes(m, b, o, 0, core->seek_bytes);
    if (is_left_to_hardware(m, o))
        waste += core->lost_stream_bytes / followed_bytes(m, b, o);
    double loads = load_count(m, b, o),
           moving = o->bytes * (1 + waste) / core->memory_bytes_per_cycle;
    if (is_ahead) {
        if (!can_fetch_in_time(m, b, o, loads))
            return INFINITY;
        double first = fmin(1, b->threads / tl_blocks_along(b, m->free | m->bound));
        moving *= first + (1 - first) / core->lookahead_speedup;
    } else if (o->is_cached) {
        moving /= core->cache_speedup;
    } else if (!is_packed) { /* the arithmetic goes on meanwhile */
        moving /= core->overlap_speedup;
    }
    return loads * (moving + o->pack_cycles) +
           (is_ahead ? core->lookahead_share * m->tiling->cycles : 0);
}

double tl_traffic_work(const tl_traffic *m, const tl_blocking *b)
{
    double cycles = m->tiling->cycles;
    for (int i = 0; i < m->count; i++)
        cycles += operand_cycles(m, b, &m->operands[i]);
    return cycles;
}

/* Every doubling of what a block keeps in cache slows it a little, and more so past L2. */
static double crowding(const tl_traffic *m, double resident)
{
    const tl_cpu_target *target = m->problem->target;
    return pow(fmax(1, resident / (double)target->l1_bytes), m->core->l2_slowdown_power) *
           pow(fmax(1, resident / (double)target->l2_bytes), m->core->l3_slowdown_power);
}

/* The last tile moves back. If it is a block of its own, two threads may write the same lines. */
static double contended_bytes(const tl_traffic *m, const tl_blocking *b)
{
    double share = 0;
    TL_EACH_INDEX (index, b->threads > 1 ? m->free : 0) {
        int64_t extent = extent_of(m, index), tiles = b->tiles[index];
        if (tiles > 1 && (tiles - 1) % b->block[index] == 0)
            share += (double)(tiles * m->tiling->tile.cells[index] - extent) / (double)extent;
    }
    return share * m->operands[0].bytes;
}

double tl_traffic_time(const tl_traffic *m, const tl_blocking *b)
{
    if (contended_bytes(m, b) * m->core->contended_byte > MAX_CONTENTION * m->tiling->cycles)
        return INFINITY; /* a mere price would leave the search stuck there */
    double cycles = tl_traffic_work(m, b), resident = 0, terms = 1,
           partials = m->operands[0].cell_bytes;
    for (int i = 0; i < m->count; i++) {
        const tl_operand *o = &m->operands[i];
        resident +=
            resident_bytes(m, b, o) * (o->pack_cycles > 0 ? 1 : m->core->unpacked_residence);
        if (is_fetched_ahead(m, b, o))
            resident +=
                m->core->lookahead_residence * block_bytes(m, b, o, 0) * (1 + line_waste(m, b, o));
    }
    TL_EACH_INDEX (index, m->bound)
        terms *= (double)b->block[index];
    TL_EACH_INDEX (index, m->free)
        partials *= block_cells(m, b, index);

    double cache = (double)m->problem->target->l2_bytes, excess = fmax(1, terms / MAX_TERMS);
    double tasks = tl_blocks_along(b, m->free), bound_blocks = tl_blocks_along(b, m->bound);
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
    excess *= crowding(m, resident);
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
