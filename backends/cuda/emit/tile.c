/* Reductions shaped like a matrix product, in any semiring and with any operands. A block of
 * 16 x 16 threads stages 16 terms of each operand in shared memory, while it loads the next 16.
 * A thread's cells lie 16 apart, so that stores coalesce, but side by side in shared memory, so
 * that it reads them as one vector. */
#include "backends/cuda/emit/builder.h"
#include "support/integer.h"

enum { SIDE = TL_TILE_SIDE, MAX_TOTALS = TL_MAX_CELLS * TL_MAX_CELLS };

typedef struct {
    const tl_expr *expr;
    bool is_by_column;
    int cells, pitch;
    LLVMValueRef shared;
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
    LLVMValueRef first = tl_counter_join(t->k, is_by_column ? corner.column : corner.row, 1, place);
    return tl_point_at(t->k, from, is_by_column ? &kernel->columns : &kernel->rows,
                       tl_counter_plus(t->k, first, (int64_t)cell * SIDE),
                       (int64_t)SIDE * (is_by_column ? kernel->column_cells : kernel->row_cells));
}

static void set_up_operand(const tile *t, operand *o, const tl_thread_point *batch,
                           tl_tile_corner corner)
{
    const tl_cuda_kernel *kernel = t->kernel;
    o->is_by_column = o->expr->indices & kernel->columns.mask;
    o->cells = o->is_by_column ? kernel->column_cells : kernel->row_cells;
    o->pitch = (SIDE + 1) * o->cells; /* the spare vector spreads a column over the banks */
    o->shared = tl_shared_array(t->k, tl_value_type(t->k, o->expr), SIDE * o->pitch);
    int finest = tl_read_finest_index(tl_widest_read(&kernel->step, o->expr), ~kernel->batch.mask);
    bool terms_are_neighbours = finest >= kernel->step.rank;
    o->place = terms_are_neighbours ? t->down : t->across;
    o->term = terms_are_neighbours ? t->across : t->down;
    for (int i = 0; i < o->cells; i++)
        o->points[i] = point_on_side(t, batch, o->is_by_column, corner, o->place, i);
}

static LLVMValueRef fetch(const tile *t, const operand *o, LLVMValueRef trip)
{
    const tl_kernel_builder *k = t->k;
    LLVMValueRef term =
        tl_counter_at_most(k, tl_counter_join(k, trip, SIDE, o->term), t->kernel->terms.volume - 1);
    LLVMValueRef vector =
        LLVMGetPoison(LLVMVectorType(tl_value_type(k, o->expr), (unsigned)o->cells));
    for (int i = 0; i < o->cells; i++) {
        tl_thread_point point = tl_point_at(k, &o->points[i], &t->kernel->terms, term, 1);
        LLVMValueRef value = tl_point_value(k, &point, o->expr);
        if (o->cells == 1)
            return value;
        vector = LLVMBuildInsertElement(k->e->builder, vector, value, tl_counter(k, i), "");
    }
    return vector;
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
        vectors[i] = tl_shared_load(k, o->shared, slot, o->cells);
    }
    for (int cell = 0; cell < t->cell_count; cell++) {
        tl_thread_point point = tl_point_at(k, &t->cells[cell], &kernel->terms, term, 1);
        share_invariants(t, kernel->step.body, &t->cells[cell], &point);
        for (int i = 0; i < kernel->staged.count; i++) {
            const operand *o = &t->operands[i];
            int at = o->is_by_column ? cell % kernel->column_cells : cell / kernel->column_cells;
            tl_point_assume(k, &point, o->expr,
                            o->cells == 1 ? vectors[i]
                                          : LLVMBuildExtractElement(k->e->builder, vectors[i],
                                                                    tl_counter(k, at), ""));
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
    for (int i = 0; i < t->kernel->staged.count; i++) {
        const operand *o = &t->operands[i];
        tl_shared_store(k, o->shared, slot_of(t, o, o->term, o->place),
                        t->carried[t->cell_count + i]);
    }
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
    t->across = tl_counter_remainder(k, k->thread, SIDE);
    t->down = tl_counter_quotient(k, k->thread, SIDE);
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
        tl_point_store(k, &t->cells[i], t->carried[i]);
}
