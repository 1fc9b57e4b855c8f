/* Counts what one tile asks of the core in each turn of its reduction, and turns that into cycles.
 * For C[i, k] = A[i, j] B[j, k] with 8 lanes along k:
 *
 *     tile i:1 x k:8     1 multiply-add, 2 loads    4.0 cycles: each waits for the one before
 *     tile i:6 x k:16   12 multiply-adds, 8 loads   8.1 cycles, for 12 times the work
 */
#include "backends/cpu/schedule/tile_cost.h"

#include <math.h>

#include "backends/cpu/schedule/access_cost.h"
#include "backends/cpu/schedule/skipping.h"
#include "ir/cost.h"

enum {
    LONG_LOOP = 8,          /* turns, for a loop to be worth making innermost */
    MIN_PACKED_ROW = 4,     /* cells, to be transposed rather than gathered */
    MIN_GATHERED_TURNS = 4, /* of a reduction, for its gathers to be packed even without reuse */
    MAX_TEMPORARIES = 10,
    CHAIN_REGISTERS = 4,
    LONG_CHAIN = 12,       /* operations for each accumulator, as in an exponential */
    MAX_SHARING_RUNS = 4,  /* of a step; counting more buys long code that gains nothing */
    BENCHMARK_RUNS = 1000, /* over which the time to compile is spread, at the most */
};

double tl_tile_copies(const tl_tile *tile, tl_index_mask indices)
{
    double count = 1;
    TL_EACH_INDEX (index, indices & tile->unrolled)
        count *= tile->cells[index];
    return tl_tile_spans(tile, indices)
               ? count * (double)tl_ceil_div(tile->cells[tile->vector], tile->lanes)
               : count;
}

tl_index_mask tl_looped_indices(const tl_step *step, const tl_tile *tile)
{
    tl_index_mask looped = tl_bound_indices(step);
    TL_EACH_INDEX (index, looped & tile->unrolled)
        if (tile->cells[index] == step->indices[index].extent)
            looped &= ~tl_index_bit(index);
    return looped;
}

static bool is_read_in_rows(const tl_expr *expr, int index)
{
    int64_t stride;
    if (!expr)
        return true;
    if (expr->op == TL_OP_READ && (expr->indices & tl_index_bit(index)))
        return tl_offset_stride(expr->args[0], index, &stride) && stride == 1 &&
               tl_expr_is_const(expr->args[1], 1) &&
               (expr->tensor->type == TL_F32 || expr->tensor->type == TL_F64);
    for (int i = 0; i < expr->count; i++)
        if (!is_read_in_rows(expr->args[i], index))
            return false;
    return true;
}

int tl_row_of_results(const tl_problem *problem, const tl_tile *tile)
{
    const tl_step *step = &problem->step;
    if (tile->vector < step->rank || !tl_reducer_is_plain(step->reducer) ||
        step->reducer == TL_REDUCE_PROD)
        return TL_NO_INDEX;
    TL_EACH_INDEX (index, tile->unrolled & tl_free_indices(step))
        if (2 * tile->cells[index] * tl_real_size(problem->graph) > TL_TRANSPOSED_BYTES &&
            tile->cells[index] <= tile->lanes && is_read_in_rows(problem->result, index) &&
            is_read_in_rows(step->epilogue, index))
            return index;
    return TL_NO_INDEX;
}

typedef struct {
    const tl_priced_tile *m;
    double cycles;
} pack_estimate;

/* For each vector's worth of cells: a plain load, a transposition, or a gather. */
static void add_packed_read(const tl_expr *read, void *context)
{
    pack_estimate *estimate = context;
    const tl_priced_tile *m = estimate->m;
    bool has_row = false;
    TL_EACH_INDEX (index, read->indices)
        has_row |= tl_access_stride(read->args[0], index) == 1 &&
                   tl_priced_extent(m, index) >= MIN_PACKED_ROW;
    tl_access_kind kind = tl_priced_access(m, read).kind;
    estimate->cycles += kind == TL_ACCESS_CONTIGUOUS ? m->core->packed_plain
                        : has_row                    ? m->core->packed_transposed
                                                     : m->core->packed_gathered;
}

static double pack_cycles(const tl_priced_tile *m, const tl_expr *part)
{
    const tl_tile *tile = &m->tiling.tile;
    pack_estimate estimate = {m, 1 + tl_expr_latency(part) / m->core->vector_operations_per_cycle};
    tl_expr_visit_loads(part, add_packed_read, &estimate);
    double values = tl_tile_copies(tile, part->indices) * tl_tiles_along(m, part->indices);
    double per_value = tl_tile_spans(tile, part->indices)
                           ? 1
                           : (double)sizeof(float) / m->problem->target->vector_bytes;
    return values * per_value * estimate.cycles;
}

static bool is_worth_packing(const tl_priced_tile *m, const tl_expr *part)
{
    const tl_step *step = &m->problem->step;
    if (!(part->uses_tensors || part->count > 0) || part->type == TL_I64 ||
        m->tiling.pack_count == TL_MAX_PACKS || part == step->body ||
        m->problem->sorted != TL_NO_INDEX || m->problem->is_pack || m->tiling.tile.is_folded)
        return false;
    double reuse = tl_tiles_along(m, tl_free_indices(step) & ~part->indices);
    if (!m->looped) /* only a read that must be shuffled, or a long formula */
        return reuse >= m->core->reuse_without_loop &&
               (part->op == TL_OP_READ ? tl_priced_access(m, part).kind >= TL_ACCESS_SPREAD
                                       : !part->is_position && tl_expr_latency(part) >= LONG_CHAIN);
    if (tl_problem_is_lasting(m->problem, part))
        reuse = INFINITY;
    if (part->op != TL_OP_READ || !tl_expr_is_const(part->args[1], 1))
        return reuse >= (tl_tile_spans(&m->tiling.tile, part->indices)
                             ? m->core->reuse_of_vector_formula
                             : m->core->reuse_of_scalar_formula);
    switch (tl_priced_access(m, part).kind) {
    case TL_ACCESS_SCALAR:
        return (!tl_is_compact(m, part) || tl_reads_narrow(part)) &&
               reuse >= m->core->reuse_of_far_scalar;
    case TL_ACCESS_CONTIGUOUS:
        return (!tl_is_compact(m, part) || tl_reads_narrow(part)) &&
               reuse >= m->core->reuse_of_far_vector;
    case TL_ACCESS_SCATTERED:
        return reuse >= m->core->reuse_of_shuffled || m->turns >= MIN_GATHERED_TURNS;
    default:
        return reuse >= m->core->reuse_of_shuffled;
    }
}

static bool is_packed(const tl_priced_tile *m, const tl_expr *part)
{
    for (int i = 0; i < m->tiling.pack_count; i++)
        if (m->tiling.packs[i].part == part)
            return true;
    return false;
}

static bool try_packing(tl_priced_tile *m, const tl_expr *part)
{
    tl_tiling *tiling = &m->tiling;
    if (is_packed(m, part))
        return true;
    if (!is_worth_packing(m, part))
        return false;
    tiling->packs[tiling->pack_count++] =
        (tl_packing){part, tl_problem_is_lasting(m->problem, part) ? 0 : pack_cycles(m, part)};
    return true;
}

static double unshared_loads(const tl_priced_tile *m, const tl_expr *read)
{
    const tl_tile *tile = &m->tiling.tile;
    tl_index_mask free = tl_free_indices(&m->problem->step);
    tl_sliding s = tl_sliding_of(read, tile->unrolled & free, tile->unrolled & ~free);
    if (s.row == TL_NO_INDEX || tl_priced_access(m, read).kind != TL_ACCESS_CONTIGUOUS)
        return 1;
    double rows = tile->cells[s.row], window = tile->cells[s.window];
    return (rows + window - 1) / (rows * window);
}

/* Adds what one evaluation of `expr` over the tile takes. */
static void add_demand(tl_priced_tile *m, const tl_expr *expr, bool in_body, tl_demand *d)
{
    const tl_tile *tile = &m->tiling.tile;
    tl_index_mask indices = expr->uses_reduced ? tl_free_indices(&m->problem->step) : expr->indices;
    double count = tl_tile_copies(tile, indices);
    if (expr->count == 0)
        return;
    if (in_body && m->looped && !(indices & tl_index_bit(m->tiling.innermost))) {
        d->held += count;
        if (indices & m->looped)
            add_demand(m, expr, false, &m->loop_start);
    } else if (in_body && try_packing(m, expr)) {
        d->load_cycles +=
            count * (tl_tile_spans(tile, indices) ? m->core->vector_load : m->core->scalar_load);
    } else if (expr->op == TL_OP_READ) {
        tl_add_access(m, expr, count * unshared_loads(m, expr), d);
        add_demand(m, expr->args[1], in_body, d);
    } else if (expr->is_position) {
        d->operations += tl_tile_spans(tile, indices) ? count : 0;
    } else {
        d->operations += count * tl_op_describe(expr->op)->latency * fmax(1, expr->count - 1);
        for (int i = 0; i < expr->count; i++)
            if (i == 0 || expr->args[i] != expr->args[i - 1])
                add_demand(m, expr->args[i], in_body, d);
    }
}

static double cycles_of(const tl_core_model *core, tl_demand d)
{
    double arithmetic = d.operations / core->vector_operations_per_cycle;
    return fmax(arithmetic, d.load_cycles) +
           core->unhidden_share * fmin(arithmetic, d.load_cycles) + core->turn_cycles;
}

/* Of multiply-adds alone, on a core that hides their loads in full. It is scaled to compare with
 * the above. */
static double overlapped_cycles(const tl_core_model *core, tl_demand d)
{
    double arithmetic = fmax(d.operations / core->vector_operations_per_cycle, core->result_cycles);
    return fmax((1 + core->unhidden_share) * arithmetic, d.load_cycles) +
           core->overlapped_load_share * d.load_cycles;
}

static bool fuses_with_reducer(const tl_step *step)
{
    tl_op op = step->body->op;
    return step->reducer == TL_REDUCE_SUM
               ? op == TL_OP_MUL || op == TL_OP_DOT2
               : step->reducer == TL_REDUCE_BIT_OR && op == TL_OP_BIT_AND;
}

/* The reduction's innermost loop: along the lanes, else along a scalar's memory, else the longest.
 */
static int choose_innermost(const tl_priced_tile *m)
{
    if (tl_tile_spans(&m->tiling.tile, tl_bound_indices(&m->problem->step)))
        return m->tiling.tile.vector;
    int best = TL_NO_INDEX;
    double best_score = 0;
    TL_EACH_INDEX (index, m->looped & ~m->tiling.tile.unrolled) {
        double score = (double)tl_priced_extent(m, index);
        for (int i = 0; score >= LONG_LOOP && i < m->problem->reads.count; i++) {
            const tl_expr *read = m->problem->reads.items[i];
            if (tl_access_stride(read->args[0], index) == 1 &&
                !tl_tile_spans(&m->tiling.tile, read->indices))
                score += 0x1p60;
        }
        if (score >= best_score) {
            best = index;
            best_score = score;
        }
    }
    return best;
}

/* The innermost of several loops that walk all of a scalar's memory in order, if it has them. */
static int start_of_run(const tl_priced_tile *m, const tl_expr *read)
{
    if (tl_tile_spans(&m->tiling.tile, read->indices) || (m->looped & ~read->indices) ||
        !(m->looped & (m->looped - 1)) || (m->looped & m->tiling.tile.unrolled) ||
        m->problem->step.wanted || !tl_expr_is_const(read->args[1], 1))
        return TL_NO_INDEX;
    int first = TL_NO_INDEX;
    int64_t cells = 1, stride;
    tl_index_mask left = m->looped;
    for (int round = __builtin_popcountll(left); round > 0; round--)
        TL_EACH_INDEX (index, left)
            if (tl_offset_stride(read->args[0], index, &stride) && stride == cells) {
                first = cells == 1 ? index : first;
                cells *= tl_priced_extent(m, index);
                left &= ~tl_index_bit(index);
            }
    return left ? TL_NO_INDEX : first;
}

static bool is_packed_but_for_run(const tl_priced_tile *m, const tl_expr *expr)
{
    if (is_packed(m, expr) || expr == m->tiling.run || !(expr->indices & m->looped))
        return true;
    for (int i = 0; i < expr->count; i++)
        if (!is_packed_but_for_run(m, expr->args[i]))
            return false;
    return expr->count > 0;
}

/* Of what is left to the tile after packing. */
static double unpacked_latency(const tl_priced_tile *m, const tl_expr *expr)
{
    if (is_packed(m, expr))
        return 0;
    double latency = tl_expr_latency(expr);
    for (int i = 0; !expr->tensor && i < expr->count; i++)
        if (i == 0 || expr->args[i] != expr->args[i - 1])
            latency -= tl_expr_latency(expr->args[i]) - unpacked_latency(m, expr->args[i]);
    return latency;
}

static double spare_registers(const tl_priced_tile *m, double accumulators)
{
    const tl_tile *tile = &m->tiling.tile;
    const tl_step *step = &m->problem->step;
    double shared = 0; /* values that several accumulators use, but for the outermost of them */
    tl_index_mask first = tile->unrolled & -tile->unrolled;
    for (int i = 0; first && i < m->problem->reads.count; i++) {
        tl_index_mask indices = m->problem->reads.items[i]->indices;
        if ((indices & m->looped) && !(indices & first))
            shared = fmax(shared, tl_tile_copies(tile, indices));
    }
    double latency = unpacked_latency(m, step->body) - fuses_with_reducer(step);
    double temporaries = fmin(MAX_TEMPORARIES, 1 + latency / 2);
    /* A tropical product needs one for the ones of x86/balance.h. */
    temporaries += m->problem->target->has_separate_adders && step->body->op == TL_OP_ADD;
    return m->problem->target->registers - accumulators - shared - temporaries;
}

static double chains_at_once(const tl_priced_tile *m, double accumulators, double held)
{
    double room = m->problem->target->registers - accumulators - held;
    return fmax(1, fmin(accumulators, room / CHAIN_REGISTERS));
}

/* The reduction across the lanes if there is one, the epilogue and the stores. */
static void add_results(tl_priced_tile *m, double accumulators, tl_demand *d)
{
    const tl_step *step = &m->problem->step;
    const tl_tile *tile = &m->tiling.tile;
    double results = tl_tile_copies(tile, tl_free_indices(step));
    int row = tl_row_of_results(m->problem, tile);
    double together = row == TL_NO_INDEX ? 1 : tile->cells[row];
    tl_demand each = {0};
    if (step->epilogue)
        add_demand(m, step->epilogue, false, &each);
    tl_add_access(m, m->problem->result, results, &each);
    d->operations += each.operations / together;
    d->load_cycles += each.load_cycles / together;
    if (!tl_tile_spans(tile, tl_bound_indices(step)))
        return;
    double merging = (together - 1) * m->core->row_merge_operations +
                     log2(tile->lanes / together) * m->core->halving_operations;
    d->operations += accumulators +
                     results / together * merging * (1 + tl_reducer_finds_position(step->reducer));
}

static double price_of(const tl_priced_tile *m, double instructions)
{
    const tl_core_model *core = m->core;
    const tl_tiling *tiling = &m->tiling;
    double total = tiling->cycles * fmax(1, instructions / core->max_tile_instructions);
    for (int i = 0; i < tiling->pack_count; i++)
        total += tiling->packs[i].cycles + core->pack_start;
    return total + (instructions + core->pack_instructions * tiling->pack_count) *
                       fmin(core->instruction_cycles / fmin(m->problem->runs, MAX_SHARING_RUNS),
                            total / BENCHMARK_RUNS);
}

static tl_tiling tiling_of(const tl_problem *problem, const tl_tile *tile, const tl_expr *run)
{
    const tl_step *step = &problem->step;
    const tl_core_model *core = problem->target->core;
    tl_priced_tile m = {
        .problem = problem, .core = core, .tiling = {.tile = *tile, .run = run, .price = INFINITY}};
    tl_index_mask free = tl_free_indices(step), bound = tl_bound_indices(step);
    m.looped = tl_looped_indices(step, tile);
    m.turns = tl_tiles_along(&m, m.looped);
    m.tiling.innermost = run ? start_of_run(&m, run) : choose_innermost(&m);
    if (run && m.tiling.innermost == TL_NO_INDEX)
        return m.tiling;

    tl_demand turn = {0}, ending = {0};
    double accumulators = tl_tile_copies(tile, free | (bound & ~tile->unrolled));
    add_demand(&m, step->body, true, m.looped ? &turn : &ending);
    if (run && !is_packed_but_for_run(&m, step->body))
        return m.tiling;
    bool has_positions = tl_reducer_finds_position(step->reducer);
    accumulators *= 1 + has_positions;
    if (bound && !fuses_with_reducer(step)) /* for a position, a comparison and two choices */
        (m.looped ? &turn : &ending)->operations +=
            tl_tile_copies(tile, free | bound) * (has_positions ? 3 : 1);
    add_results(&m, accumulators, &ending);

    double spare = m.looped ? spare_registers(&m, accumulators) : 0;
    double size = turn.operations + turn.load_cycles + ending.operations + ending.load_cycles;
    if (spare < 0 && accumulators > 1 + has_positions)
        return m.tiling;
    turn.load_cycles += fmax(0, turn.held - spare);
    ending.load_cycles += turn.held;
    double terms = tl_tile_copies(tile, m.looped & tile->unrolled); /* of each accumulator */
    double turn_cycles = m.looped ? fmax(cycles_of(core, turn), terms * core->result_cycles) : 0;
    double start_cycles = core->loop_cycles + cycles_of(core, m.loop_start) - core->turn_cycles;
    bool is_overlapped = problem->target->overlaps_loads && m.looped && fuses_with_reducer(step) &&
                         turn.operations == accumulators && tl_tile_spans(tile, free);
    if (is_overlapped && tile->cells[tile->vector] > tile->lanes)
        turn_cycles = overlapped_cycles(core, turn);
    if (turn.operations >= LONG_CHAIN * accumulators * terms)
        turn_cycles *= 1 + core->lone_chain_slowdown / chains_at_once(&m, accumulators, turn.held);
    double loop_starts =
        m.looped ? m.turns / tl_tiles_along(&m, run ? m.looped : tl_index_bit(m.tiling.innermost))
                 : 0;
    double tiles = tl_tiles_along(&m, free);
    double stall =
        is_overlapped && accumulators > core->unstalled_accumulators ? core->stall_cycles : 0;
    m.tiling.tile_cycles =
        tiles * (cycles_of(core, ending) +
                 (m.looped ? core->reduction_cycles + accumulators / 4 : 1) + stall);
    m.tiling.cycles =
        m.tiling.tile_cycles + tiles * tl_share_of_turns(step, tile) *
                                   (m.turns * turn_cycles + start_cycles * loop_starts);
    m.tiling.price = price_of(&m, size);
    return m.tiling;
}

tl_tiling tl_tiling_of(const tl_problem *problem, const tl_tile *tile)
{
    tl_tiling best = tiling_of(problem, tile, NULL);
    for (int i = 0; isfinite(best.price) && i < problem->reads.count; i++) {
        tl_tiling other = tiling_of(problem, tile, problem->reads.items[i]);
        if (other.price < best.price)
            best = other;
    }
    return best;
}
