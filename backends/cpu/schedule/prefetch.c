/* The hardware follows a few streams that move forwards within a page, and only just ahead of them.
 * So a nest asks for what it will want next: for a stretch of memory, a little in each turn of its
 * reduction, which hides the traffic behind the arithmetic; or else for a later tile's rows.
 *
 *     for b: for j: use A[b, j, :]
 *     becomes   for b: for j: prefetch A[b + 1, j, :]; use A[b, j, :]
 */
#include "backends/cpu/schedule/prefetch.h"

#include <math.h>

enum {
    HARDWARE_STREAMS = 8,
    NEAR_BYTES = 512,   /* a jump that a stream survives */
    AHEAD_BYTES = 2048, /* in flight, to cover the latency of memory */
    SHORT_LOOP = 4,
    MAX_REPEATS = 16, /* of one request, inside a reduction */
    LONGEST_STRETCH = 1 << 18,
    MAX_LINES_A_TURN = 3,
    MAX_WINDOW_LINES = 12, /* likewise, for windows that overlap: their turns are longer */
};

typedef struct {
    tl_graph *graph;
    tl_nest *nest;
    const tl_problem *problem;
} planner;

static double extent_of(const planner *p, int index)
{
    return (double)p->nest->step.indices[index].extent;
}

static double stride_bytes(const planner *p, const tl_expr *read, int index)
{
    return tl_access_stride(read->args[0], index) * tl_cell_bytes(p->graph, read);
}

bool tl_is_prefetched(const tl_nest *nest, const tl_expr *read)
{
    for (int i = 0; i < nest->prefetches.count; i++)
        if (nest->prefetches.items[i].read->tensor == read->tensor)
            return true;
    return false;
}

static tl_index_mask tile_indices(const tl_nest *nest)
{
    return nest->bound | nest->unrolled | tl_index_bit(nest->vector);
}

/* The bytes from the first cell to the last over these indices, or 0 if most are not touched. */
static double stretch_bytes(const planner *p, const tl_expr *read, tl_index_mask indices)
{
    double touched = tl_cell_bytes(p->graph, read), span = touched;
    TL_EACH_INDEX (index, read->indices & indices) {
        touched *= extent_of(p, index);
        span += stride_bytes(p, read, index) * (extent_of(p, index) - 1);
    }
    return span <= 1.25 * touched ? fmin(span, touched) : 0;
}

/* Walks the stretch after the one that the loops from `level` in cover, `step` cells a turn. */
static void walk_next_stretch(planner *p, const tl_expr *read, int level, tl_index_mask inner,
                              int64_t cells, int64_t step)
{
    tl_graph *graph = p->graph;
    tl_nest *nest = p->nest;
    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
    TL_EACH_INDEX (index, inner)
        positions[index] = tl_const(graph, 0);
    const tl_expr *offset = tl_expr_substitute(graph, read->args[0], positions);
    int64_t weight = step;
    for (int i = nest->loop_count - 1; i >= level; i--) {
        offset = tl_offset_add(graph, offset, tl_index_of(graph, nest->loops[i].index), weight);
        weight *= nest->step.indices[nest->loops[i].index].extent;
    }
    const tl_expr *ahead = tl_read(graph, read->tensor, offset, tl_const(graph, 1));
    for (int64_t at = 0; at < step; at += TL_CACHE_LINE / tl_cell_bytes(graph, read))
        TL_PUSH(&graph->arena, nest->prefetches, (tl_prefetch){ahead, .distance = cells + at});
}

static bool plan_stretch(planner *p, const tl_expr *read)
{
    const tl_nest *nest = p->nest;
    int innermost = nest->loops[nest->loop_count - 1].index;
    if (!(nest->bound & tl_index_bit(innermost)) || innermost == nest->vector)
        return false;
    tl_index_mask inner = tile_indices(nest);
    double turns = 1, cell_bytes = tl_cell_bytes(p->graph, read);
    for (int level = nest->loop_count - 1; level >= 0; level--) {
        inner |= tl_index_bit(nest->loops[level].index);
        turns *= extent_of(p, nest->loops[level].index);
        double bytes = stretch_bytes(p, read, inner);
        int outer = level > 0 ? nest->loops[level - 1].index : TL_NO_INDEX;
        if (bytes < AHEAD_BYTES ||
            (level > 0 && ((inner & tl_index_bit(outer)) || stride_bytes(p, read, outer) == 0)))
            continue;
        bool overlaps =
            (double)tl_step_volume(&nest->step, read->indices & inner) * cell_bytes > 1.5 * bytes;
        if (bytes > LONGEST_STRETCH ||
            bytes / turns > (overlaps ? MAX_WINDOW_LINES : MAX_LINES_A_TURN) * TL_CACHE_LINE ||
            bytes / turns < cell_bytes / 2)
            return false;
        double next = level > 0 ? stride_bytes(p, read, outer) : bytes;
        double tile = stride_bytes(p, read, nest->loops[level].index);
        if (!(nest->bound & tl_index_bit(nest->loops[level].index)) && next <= bytes &&
            tile * extent_of(p, nest->loops[level].index) >= bytes)
            next = fmin(next, tile * ceil(TL_PAGE / tile)); /* it is read in order */
        walk_next_stretch(p, read, level, inner, (int64_t)(next / cell_bytes),
                          (int64_t)ceil(bytes / turns / cell_bytes));
        return true;
    }
    return false;
}

/* A tile that takes turns among short rows of one stretch loses the hardware. */
static bool plan_short_rows(planner *p, const tl_expr *read)
{
    const tl_nest *nest = p->nest;
    tl_index_mask inner = nest->unrolled | tl_index_bit(nest->vector);
    double row = 0;
    TL_EACH_INDEX (index, read->indices & inner)
        row = fmax(row, stride_bytes(p, read, index));
    for (int i = nest->loop_count - 1; i >= 0 && stride_bytes(p, read, nest->loops[i].index) < row;
         i--)
        inner |= tl_index_bit(nest->loops[i].index);
    double bytes = stretch_bytes(p, read, inner);
    int innermost = nest->loops[nest->loop_count - 1].index;
    bool asks_again = innermost != nest->vector && (nest->bound & tl_index_bit(innermost));
    if (row <= TL_CACHE_LINE || row > AHEAD_BYTES || bytes == 0 || asks_again)
        return false;
    double distance = bytes * ceil(AHEAD_BYTES / bytes) / tl_cell_bytes(p->graph, read);
    TL_PUSH(&p->graph->arena, p->nest->prefetches,
            (tl_prefetch){read, (int64_t)distance, .is_near = true});
    return true;
}

/* A product's scalars come from a few rows, which several tiles use in turn. Each of those tiles
 * walks along some of the rows that come next. */
static bool plan_next_rows(planner *p, const tl_expr *read)
{
    tl_graph *graph = p->graph;
    tl_nest *nest = p->nest;
    int level = nest->loop_count - 1, innermost = nest->loops[level].index;
    tl_index_mask in_tile = read->indices & (nest->unrolled | tl_index_bit(nest->vector));
    int row = tl_next_index(in_tile, TL_NO_INDEX);
    while (level >= 0 && (nest->bound & tl_index_bit(nest->loops[level].index)))
        level--;
    if (level < 1 || !(nest->bound & tl_index_bit(innermost)) || innermost == nest->vector ||
        row == TL_NO_INDEX || row == nest->vector || in_tile != tl_index_bit(row) ||
        stride_bytes(p, read, innermost) != tl_cell_bytes(graph, read))
        return false;
    int reusing = nest->loops[level].index, outer = nest->loops[level - 1].index;
    double rows = extent_of(p, row), tiles = extent_of(p, reusing);
    if (stride_bytes(p, read, reusing) != 0 || stride_bytes(p, read, outer) == 0 ||
        rows > MAX_LINES_A_TURN * tiles)
        return false;
    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
    positions[row] = tl_binary(
        graph, TL_OP_FLOOR_DIV,
        tl_offset_add(graph, tl_const(graph, 0), tl_index_of(graph, reusing), (int64_t)rows),
        tl_const(graph, tiles));
    const tl_expr *ahead =
        tl_read(graph, read->tensor, tl_expr_substitute(graph, read->args[0], positions),
                tl_const(graph, 1));
    for (int i = 0; i < ceil(rows / tiles); i++)
        TL_PUSH(&graph->arena, nest->prefetches,
                (tl_prefetch){ahead, .distance = (int64_t)((rows + i) *
                                                           tl_access_stride(read->args[0], row))});
    return true;
}

/* Whether a loop around that level is long enough to prefetch along instead. */
static bool is_moved_outside(const tl_nest *nest, int level, const tl_expr *read)
{
    for (int i = 0; i < level; i++)
        if ((read->indices & tl_index_bit(nest->loops[i].index)) &&
            nest->step.indices[nest->loops[i].index].extent >= SHORT_LOOP)
            return true;
    return false;
}

/* Where that loop's tiles read the same rows, each asks for a part of the later ones. Else the
 * first would wait for them all. */
static bool share_requests(planner *p, tl_prefetch prefetch, int reusing)
{
    tl_graph *graph = p->graph;
    tl_nest *nest = p->nest;
    const tl_expr *read = prefetch.read;
    int64_t cell_bytes = tl_cell_bytes(graph, read), line = TL_CACHE_LINE / cell_bytes;
    if (reusing == TL_NO_INDEX || nest->vector == TL_NO_INDEX || !(read->indices & nest->bound) ||
        tl_vector_is_bound(nest) || stride_bytes(p, read, nest->vector) != (double)cell_bytes ||
        extent_of(p, nest->vector) <= (double)line)
        return false;
    int64_t part = (int64_t)ceil(extent_of(p, nest->vector) / extent_of(p, reusing));
    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
    positions[nest->vector] =
        tl_offset_add(graph, tl_const(graph, 0), tl_index_of(graph, reusing), part);
    prefetch.read =
        tl_read(graph, read->tensor, tl_expr_substitute(graph, read->args[0], positions),
                tl_const(graph, 1));
    for (int64_t at = part - 1; at >= 0; at -= line)
        TL_PUSH(&graph->arena, nest->prefetches,
                (tl_prefetch){prefetch.read, prefetch.distance + at, prefetch.is_near});
    return true;
}

static void plan_rows(planner *p, const tl_expr *read)
{
    tl_nest *nest = p->nest;
    tl_index_mask in_tile = tile_indices(nest);
    double streams = 1, bytes = tl_cell_bytes(p->graph, read);
    TL_EACH_INDEX (index, read->indices & in_tile) {
        bytes *= extent_of(p, index);
        streams *= stride_bytes(p, read, index) > NEAR_BYTES ? extent_of(p, index) : 1;
    }
    if (streams <= HARDWARE_STREAMS && stretch_bytes(p, read, nest->bound) > TL_PAGE)
        return; /* a few long rows */
    /* Each turn of the reduction would ask for the same lines again. */
    int innermost = nest->loops[nest->loop_count - 1].index;
    if ((nest->bound & tl_index_bit(innermost)) && (nest->bound & read->indices) &&
        stride_bytes(p, read, innermost) < (innermost == nest->vector ? 1 : TL_CACHE_LINE / 2.0))
        return;

    double repeats = 1;
    int reusing = TL_NO_INDEX;
    for (int i = nest->loop_count - 1; i >= 0; i--) {
        int index = nest->loops[i].index;
        if (!((read->indices | nest->bound) & tl_index_bit(index))) {
            repeats *= extent_of(p, index);
            reusing = index;
        }
        if (!(read->indices & ~nest->bound & tl_index_bit(index)))
            continue;
        double stride = stride_bytes(p, read, index);
        bool is_followed = streams <= HARDWARE_STREAMS && stride <= bytes / streams + NEAR_BYTES;
        double tiles = ceil(fmax(AHEAD_BYTES / bytes, TL_CACHE_LINE / stride));
        bool overshoots = tiles >= extent_of(p, index) && is_moved_outside(nest, i, read);
        if (extent_of(p, index) >= SHORT_LOOP && !is_followed && !overshoots) {
            if ((read->indices & nest->bound) &&
                repeats * fmax(1, TL_CACHE_LINE / stride) > MAX_REPEATS)
                return;
            int64_t distance = (int64_t)(tiles * stride) / tl_cell_bytes(p->graph, read);
            tl_prefetch prefetch = {read, distance, .is_near = read != nest->result};
            if (!share_requests(p, prefetch, reusing))
                TL_PUSH(&p->graph->arena, nest->prefetches, prefetch);
            return;
        }
        bytes *= extent_of(p, index);
        if (bytes / streams > AHEAD_BYTES && is_followed)
            return;
    }
}

static bool has_origin_term(const tl_expr *offset, int loop)
{
    for (int i = 0; offset->op == TL_OP_ADD && i < offset->count; i++)
        if (has_origin_term(offset->args[i], loop))
            return true;
    return offset->op == TL_OP_ORIGIN && offset->index == loop;
}

/* A recurrence that steps along rows will next want the same rows, a little further on. */
static bool plan_later_steps(planner *p, const tl_expr *read)
{
    if (!p->problem->step_direction || !has_origin_term(read->args[0], p->problem->step_loop))
        return false;
    int64_t cells = TL_CACHE_LINE / tl_cell_bytes(p->graph, read);
    TL_PUSH(&p->graph->arena, p->nest->prefetches,
            (tl_prefetch){read, .distance = p->problem->step_direction * cells});
    return true;
}

static bool picks_rows(const tl_expr *offset, int index)
{
    for (int i = 0; !offset->tensor && i < offset->count; i++)
        if (picks_rows(offset->args[i], index))
            return true;
    return offset->tensor && tl_expr_uses_index(offset, index);
}

/* Rows of a table are looked up a few turns early, by the innermost loop that picks them. */
static void plan_looked_up_rows(planner *p, const tl_expr *read)
{
    tl_graph *graph = p->graph;
    tl_nest *nest = p->nest;
    if (nest->vector == TL_NO_INDEX || nest->step.wanted ||
        stride_bytes(p, read, nest->vector) != tl_cell_bytes(graph, read))
        return;
    double bytes = tl_cell_bytes(graph, read);
    TL_EACH_INDEX (index,
                   read->indices & (nest->unrolled | tl_index_bit(nest->vector)) & ~nest->bound)
        bytes *= extent_of(p, index);
    for (int i = nest->loop_count - 1; i >= 0; i--) {
        int index = nest->loops[i].index;
        if (!(read->indices & tl_index_bit(index)))
            return;
        if (!picks_rows(read->args[0], index)) {
            bytes *= extent_of(p, index);
            continue;
        }
        double turns = ceil(AHEAD_BYTES / bytes), last = extent_of(p, index) - 1;
        if (2 * turns > last)
            return;
        const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
        positions[index] = tl_binary(
            graph, TL_OP_MIN, tl_offset_shift(graph, tl_index_of(graph, index), (int64_t)turns),
            tl_const(graph, last));
        const tl_expr *offset = tl_expr_substitute(graph, read->args[0], positions);
        TL_PUSH(&graph->arena, nest->prefetches,
                (tl_prefetch){.read = tl_read(graph, read->tensor, offset, tl_const(graph, 1))});
        return;
    }
}

static void consider(const tl_expr *read, void *context)
{
    planner *p = context;
    if (p->nest->loop_count == 0 || read->tensor->is_local)
        return;
    if (!read->args[0]->is_position)
        plan_looked_up_rows(p, read);
    else if (!tl_is_prefetched(p->nest, read) && !plan_later_steps(p, read) &&
             !plan_stretch(p, read) && !plan_short_rows(p, read) && !plan_next_rows(p, read))
        plan_rows(p, read);
}

void tl_prefetch_plan(const tl_problem *problem, tl_nest *nest)
{
    if (problem->fits_own_caches)
        return;
    planner p = {problem->graph, nest, problem};
    tl_expr_visit_loads(nest->step.body, consider, &p);
    if (!nest->streaming_alignment)
        consider(nest->result, &p);
}

void tl_prefetches_substitute(tl_graph *graph, tl_nest *nest, const tl_expr *const *positions)
{
    tl_prefetch *moved = TL_NEW(&graph->arena, tl_prefetch, nest->prefetches.count);
    for (int i = 0; i < nest->prefetches.count; i++) {
        const tl_expr *read = nest->prefetches.items[i].read;
        moved[i] = nest->prefetches.items[i];
        moved[i].read = tl_read(graph, read->tensor,
                                tl_expr_substitute(graph, read->args[0], positions), read->args[1]);
    }
    nest->prefetches.items = moved;
    nest->prefetches.capacity = nest->prefetches.count;
}
