/* The kernel that can run any step. Each cell has a team of threads, which take its terms in turn
 * and then combine what they have: by shuffles within a warp, and through shared memory beyond. */
#include "backends/cuda/emit/builder.h"
#include "support/integer.h"

/* A thread with more terms than this adds up its trips in f64. */
enum { LONGEST_SHORT_SUM = 1024 };

static LLVMValueRef combine(const tl_kernel_builder *k, LLVMValueRef a, LLVMValueRef b)
{
    return a ? tl_emit_combine(k->e, k->kernel->step.reducer, a, b) : b;
}

static LLVMValueRef convert(const tl_kernel_builder *k, LLVMValueRef value, LLVMTypeRef type)
{
    return LLVMTypeOf(value) == type ? value : LLVMBuildFPCast(k->e->builder, value, type, "");
}

static LLVMValueRef first_lane(const tl_kernel_builder *k, const tl_index_group *group,
                               LLVMValueRef vector)
{
    return tl_counter_join(k, vector, group->lanes, tl_counter(k, 0));
}

/* Combines `so_far`, which may be NULL, with one thread's terms in that trip. */
static LLVMValueRef fold_trip(const tl_kernel_builder *k, const tl_thread_point *cell,
                              LLVMValueRef member, LLVMValueRef trip, LLVMValueRef so_far)
{
    const tl_cuda_kernel *kernel = k->kernel;
    int lanes = kernel->terms.lanes;
    int64_t trip_vectors = (int64_t)kernel->team_size * kernel->unroll;
    LLVMValueRef first =
        first_lane(k, &kernel->terms, tl_counter_join(k, trip, trip_vectors, member));
    tl_thread_point start = *cell;
    start.is_inside = NULL;
    for (int i = 0; i < kernel->unroll; i++) {
        tl_thread_point vector =
            tl_point_at(k, &start, &kernel->terms,
                        tl_counter_plus(k, first, (int64_t)i * kernel->team_size * lanes),
                        trip_vectors * lanes * kernel->trips);
        for (int lane = 0; lane < lanes; lane++) {
            tl_thread_point term = tl_point_in_lane(k, &vector, &kernel->terms, lane);
            LLVMValueRef value = tl_point_value(k, &term, kernel->step.body);
            if (term.is_inside)
                value = LLVMBuildSelect(k->e->builder, term.is_inside, value,
                                        tl_emit_identity(k, LLVMTypeOf(value)), "");
            so_far = combine(k, so_far, value);
        }
    }
    return so_far;
}

static void fold_terms(const tl_kernel_builder *k, const tl_thread_point *cells,
                       LLVMValueRef member, LLVMValueRef *totals, int count)
{
    const tl_cuda_kernel *kernel = k->kernel;
    LLVMTypeRef type = tl_value_type(k, kernel->step.body), total_type = type;
    if (kernel->step.reducer == TL_REDUCE_SUM &&
        kernel->trips * kernel->unroll * kernel->terms.lanes > LONGEST_SHORT_SUM)
        total_type = LLVMDoubleTypeInContext(k->e->context);
    for (int i = 0; i < count; i++)
        totals[i] = tl_emit_identity(k, total_type);
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, kernel->trips), totals, count);
    LLVMValueRef trip = loop.trip;
    for (int i = 0; i < count; i++)
        if (total_type == type)
            totals[i] = fold_trip(k, &cells[i], member, trip, totals[i]);
        else
            totals[i] = combine(
                k, totals[i], convert(k, fold_trip(k, &cells[i], member, trip, NULL), total_type));
    tl_loop_end(k, &loop);
    for (int i = 0; i < count; i++)
        totals[i] = convert(k, totals[i], type);
}

/* A cell's team is the threads whose numbers differ in the bits from `low` to below `end`. */
static void combine_team(const tl_kernel_builder *k, LLVMValueRef *totals, int count, int low,
                         int end)
{
    for (; low < tl_min(end, TL_WARP); low *= 2)
        for (int i = 0; i < count; i++)
            totals[i] = combine(k, totals[i], tl_emit_exchange(k, totals[i], low));
    if (low == end)
        return;
    tl_gpu_array shared =
        k->partials.start ? k->partials : tl_shared_array(k, k->real, k->kernel->threads * count);
    shared.type = LLVMTypeOf(totals[0]);
    tl_gpu_array_store(k, shared, first_lane(k, &k->kernel->columns, k->thread),
                       tl_vector_of(k, totals, count));
    tl_emit_barrier(k);
    for (int other = low; other < end; other += low) {
        LLVMValueRef mate = LLVMBuildXor(k->e->builder, k->thread, tl_counter(k, other), "");
        LLVMValueRef theirs =
            tl_gpu_array_load(k, shared, first_lane(k, &k->kernel->columns, mate), count);
        for (int i = 0; i < count; i++)
            totals[i] = combine(k, totals[i], tl_lane_of(k, theirs, i));
    }
}

void tl_emit_fold(const tl_kernel_builder *k)
{
    const tl_cuda_kernel *kernel = k->kernel;
    int width = kernel->threads / kernel->team_size, vectors = kernel->column_cells;
    int lanes = kernel->columns.lanes, count = vectors * lanes;
    int team_stride = kernel->team_is_neighbours ? 1 : width;
    int cell_stride = kernel->team_is_neighbours ? kernel->team_size : 1;
    LLVMValueRef member =
        tl_counter_remainder(k, tl_counter_quotient(k, k->place, team_stride), kernel->team_size);
    LLVMValueRef first =
        first_lane(k, &kernel->columns,
                   tl_counter_join(k, k->block, (int64_t)width * vectors,
                                   tl_counter_remainder(
                                       k, tl_counter_quotient(k, k->place, cell_stride), width)));

    tl_thread_point cells[TL_MAX_CELLS * TL_MAX_LANES], origin = {0};
    LLVMValueRef totals[TL_MAX_CELLS * TL_MAX_LANES] = {0};
    if (kernel->team_size > 1)
        origin.is_inside = LLVMBuildIsNull(k->e->builder, member, "");
    for (int i = 0; i < count; i += lanes) {
        tl_thread_point vector =
            tl_point_at(k, &origin, &kernel->columns, tl_counter_plus(k, first, (int64_t)i * width),
                        (int64_t)width * count);
        for (int lane = 0; lane < lanes; lane++)
            cells[i + lane] = tl_point_in_lane(k, &vector, &kernel->columns, lane);
    }
    if (kernel->step.reducer == TL_REDUCE_NONE)
        for (int i = 0; i < count; i++)
            totals[i] = tl_point_value(k, &cells[i], kernel->step.body);
    else
        fold_terms(k, cells, member, totals, count);
    combine_team(k, totals, count, team_stride, team_stride * kernel->team_size);
    for (int i = 0; i < count; i++)
        totals[i] = tl_point_finish(k, &cells[i], totals[i]);
    for (int i = 0; i < count; i += lanes)
        tl_points_write(k, &cells[i], &totals[i], lanes);
}
