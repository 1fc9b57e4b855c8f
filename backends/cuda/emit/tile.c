/* Reductions shaped like a matrix product, in any semiring and with any operands. A block of
 * 16 x 16 threads stages 16 terms of each operand in shared memory, while it loads the next 16.
 * A thread's cells are neighbours where that gives wide loads, and else lie 16 apart, so that its
 * accesses coalesce with the next thread's. In shared memory they are always one vector. */
#include "backends/cuda/emit/builder.h"
#include "support/integer.h"

enum { SIDE = TL_TILE_SIDE, MAX_TOTALS = TL_MAX_CELLS * TL_MAX_CELLS };

typedef struct {
    const tl_expr *expr;
    bool is_by_column;
    tl_index_group
        terms; /* with lanes if a thread fetches four terms of one cell, and not one of each */
    int cells, pitch;
    tl_gpu_array shared;
    LLVMValueRef place, term; /* what this thread fetches */
    tl_thread_point points[TL_MAX_CELLS];
} operand;

typedef struct {
    const tl_kernel_builder *k;
    const tl_cuda_kernel *kernel;
    LLVMValueRef across, down; /* this thread's place in the block */
    operand operands[TL_MAX_STAGED];
    tl_thread_point cells[MAX_TOTALS];
    int cell_count;
    LLVMValueRef carried[MAX_TOTALS + TL_MAX_STAGED]; /* the totals, then what was fetched */
} tile;

static tl_thread_point point_on_side(const tile *t, const tl_thread_point *from, bool is_by_column,
                                     tl_tile_corner corner, LLVMValueRef place, int cell)
{
    const tl_cuda_kernel *kernel = t->kernel;
    const tl_index_group *side = is_by_column ? &kernel->columns : &kernel->rows;
    LLVMValueRef first =
        tl_counter_join(t->k, place, side->lanes, is_by_column ? corner.column : corner.row);
    tl_thread_point point = tl_point_at(
        t->k, from, side, tl_counter_plus(t->k, first, (int64_t)(cell / side->lanes) * SIDE),
        (int64_t)SIDE * (is_by_column ? kernel->column_cells : kernel->row_cells));
    return tl_point_in_lane(t->k, &point, side, cell % side->lanes);
}

static void set_up_operand(const tile *t, operand *o, const tl_thread_point *batch,
                           tl_tile_corner corner)
{
    const tl_cuda_kernel *kernel = t->kernel;
    o->is_by_column = tl_tile_is_by_column(kernel, o->expr);
    o->cells = o->is_by_column ? kernel->column_cells : kernel->row_cells;
    o->pitch = (SIDE + 1) * o->cells; /* the spare vector spreads a column over the banks */
    o->shared = tl_shared_array(t->k, tl_value_type(t->k, o->expr), SIDE * o->pitch);
    const tl_kernel_builder *k = t->k;
    tl_index_group side = o->is_by_column ? kernel->columns : kernel->rows;
    bool runs_along_terms = tl_tile_runs_along_terms(kernel, o->expr);
    o->terms = kernel->terms;
    o->terms.lanes = runs_along_terms ? side.lanes : 1;
    int line = SIDE / o->terms.lanes;
    LLVMValueRef inner = tl_counter_remainder(k, k->thread, line),
                 outer = tl_counter_quotient(k, k->thread, line);
    o->place = runs_along_terms ? outer : inner;
    o->term =
        tl_counter_join(k, runs_along_terms ? inner : outer, o->terms.lanes, tl_counter(k, 0));
    if (o->terms.lanes > 1) {
        side.lanes = 1;
        o->points[0] = tl_point_at(
            k, batch, &side,
            tl_counter_join(k, o->is_by_column ? corner.column : corner.row, 1, o->place),
            (int64_t)SIDE * o->cells);
        return;
    }
    for (int i = 0; i < o->cells; i++)
        o->points[i] = point_on_side(t, batch, o->is_by_column, corner, o->place, i);
}

static LLVMValueRef fetch(const tile *t, const operand *o, LLVMValueRef trip)
{
    const tl_kernel_builder *k = t->k;
    int lanes = o->terms.lanes;
    LLVMValueRef term =
        tl_counter_at_most(k, tl_counter_join(k, trip, SIDE, o->term), o->terms.volume - lanes);
    LLVMValueRef values[TL_MAX_CELLS];
    for (int i = 0; i < o->cells; i++) {
        tl_thread_point point = tl_point_at(k, &o->points[i / lanes], &o->terms, term, 1);
        point = tl_point_in_lane(k, &point, &o->terms, i % lanes);
        values[i] = tl_point_value(k, &point, o->expr);
    }
    return tl_vector_of(k, values, o->cells);
}

static void fetch_all(tile *t, LLVMValueRef trip)
{
    for (int i = 0; i < t->kernel->staged.count; i++)
        t->carried[t->cell_count + i] = fetch(t, &t->operands[i], trip);
}

static LLVMValueRef slot_of(const tile *t, const operand *o, LLVMValueRef term, LLVMValueRef place)
{
    return tl_counter_join(t->k, term, o->pitch,
                           tl_counter_join(t->k, place, o->cells, tl_counter(t->k, 0)));
}

static void stage(const tile *t, const operand *o, LLVMValueRef fetched)
{
    const tl_kernel_builder *k = t->k;
    if (o->terms.lanes == 1) {
        tl_gpu_array_store(k, o->shared, slot_of(t, o, o->term, o->place), fetched);
        return;
    }
    LLVMValueRef first = tl_counter_join(k, o->term, o->pitch, o->place);
    for (int lane = 0; lane < o->terms.lanes; lane++)
        tl_gpu_array_store(k, o->shared, tl_counter_plus(k, first, (int64_t)lane * o->pitch),
                           tl_lane_of(k, fetched, lane));
}

/* Gives `term` the parts that are the same for all of a cell's terms, or works them out in it. */
static void share_invariants(const tile *t, const tl_expr *expr, tl_thread_point *cell,
                             tl_thread_point *term)
{
    if (!expr->uses_tensors)
        return;
    if (!(expr->indices & t->kernel->terms.mask)) {
        LLVMValueRef value = tl_point_value(t->k, cell, expr);
        if (term)
            tl_point_assume(t->k, term, expr, value);
    } else if (expr->indices & t->kernel->rows.mask && expr->indices & t->kernel->columns.mask) {
        for (int i = 0; i < expr->count; i++)
            share_invariants(t, expr->args[i], cell, term);
    }
}

static void add_term(tile *t, LLVMValueRef staged_term, LLVMValueRef term)
{
    const tl_kernel_builder *k = t->k;
    const tl_cuda_kernel *kernel = t->kernel;
    LLVMValueRef vectors[TL_MAX_STAGED] = {0};
    for (int i = 0; i < kernel->staged.count; i++) {
        const operand *o = &t->operands[i];
        LLVMValueRef slot = slot_of(t, o, staged_term, o->is_by_column ? t->across : t->down);
        vectors[i] = tl_gpu_array_load(k, o->shared, slot, o->cells);
    }
    for (int cell = 0; cell < t->cell_count; cell++) {
        tl_thread_point point = tl_point_at(k, &t->cells[cell], &kernel->terms, term, 1);
        share_invariants(t, kernel->step.body, &t->cells[cell], &point);
        for (int i = 0; i < kernel->staged.count; i++) {
            const operand *o = &t->operands[i];
            int at = o->is_by_column ? cell % kernel->column_cells : cell / kernel->column_cells;
            tl_point_assume(k, &point, o->expr, tl_lane_of(k, vectors[i], at));
        }
        t->carried[cell] = tl_emit_combine(k->e, kernel->step.reducer, t->carried[cell],
                                           tl_point_value(k, &point, kernel->step.body));
    }
}

/* How many of `total` are in the part of that size which starts at `first`. */
static LLVMValueRef part_size(const tl_kernel_builder *k, int64_t total, LLVMValueRef first,
                              int64_t size)
{
    if (total % size == 0)
        return tl_counter(k, size);
    return tl_counter_at_most(k, LLVMBuildSub(k->e->builder, tl_counter(k, total), first, ""),
                              size);
}

static void emit_trip(tile *t, LLVMValueRef trip)
{
    const tl_kernel_builder *k = t->k;
    for (int i = 0; i < t->kernel->staged.count; i++)
        stage(t, &t->operands[i], t->carried[t->cell_count + i]);
    tl_emit_barrier(k);
    fetch_all(t, tl_counter_plus(k, trip, 1));
    LLVMValueRef first = tl_counter_join(k, trip, SIDE, tl_counter(k, 0));
    tl_gpu_loop loop = tl_loop_begin(k, part_size(k, t->kernel->terms.volume, first, SIDE),
                                     t->carried, t->cell_count);
    add_term(t, loop.trip, tl_counter_join(k, first, 1, loop.trip));
    tl_loop_end(k, &loop);
    tl_emit_barrier(k);
}

static void set_up(tile *t)
{
    const tl_kernel_builder *k = t->k;
    const tl_cuda_kernel *kernel = t->kernel;
    tl_warp_place in_warp = tl_place_in_warp(k);
    LLVMValueRef warp = tl_counter_quotient(k, k->thread, TL_WARP);
    t->across =
        tl_counter_join(k, tl_counter_remainder(k, warp, 2), TL_WARP_COLUMNS, in_warp.column);
    t->down =
        tl_counter_join(k, tl_counter_quotient(k, warp, 2), TL_WARP / TL_WARP_COLUMNS, in_warp.row);
    t->cell_count = kernel->row_cells * kernel->column_cells;
    tl_tile_corner corner =
        tl_tile_corner_of(k, SIDE * kernel->row_cells, SIDE * kernel->column_cells);
    tl_thread_point batch = tl_point_at(k, &(tl_thread_point){0}, &kernel->batch, corner.batch, 1);
    for (int i = 0; i < kernel->staged.count; i++) {
        t->operands[i].expr = kernel->staged.items[i];
        set_up_operand(t, &t->operands[i], &batch, corner);
    }
    for (int i = 0; i < t->cell_count; i++) {
        tl_thread_point row =
            point_on_side(t, &batch, false, corner, t->down, i / kernel->column_cells);
        t->cells[i] = point_on_side(t, &row, true, corner, t->across, i % kernel->column_cells);
        share_invariants(t, kernel->step.body, &t->cells[i], NULL);
        t->carried[i] = tl_emit_identity(k, tl_value_type(k, kernel->step.body));
    }
}

void tl_emit_tile(const tl_kernel_builder *k)
{
    const tl_cuda_kernel *kernel = k->kernel;
    tile *t = TL_NEW(k->scratch, tile, 1);
    t->k = k;
    t->kernel = kernel;
    set_up(t);
    fetch_all(t, tl_counter(k, 0));
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, kernel->trips), t->carried,
                                     t->cell_count + kernel->staged.count);
    emit_trip(t, loop.trip);
    tl_loop_end(k, &loop);
    for (int i = 0; i < t->cell_count; i++)
        t->carried[i] = tl_point_finish(k, &t->cells[i], t->carried[i]);
    for (int i = 0; i < t->cell_count; i += kernel->columns.lanes)
        tl_points_write(k, &t->cells[i], &t->carried[i], kernel->columns.lanes);
}
