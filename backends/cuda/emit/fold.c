/* The kernel that can run any step. Each cell has a team of threads, which take its terms in turn
 * and then combine what they have: by shuffles within a warp, and through shared memory beyond. */
#include "backends/codegen/shorthand.h"
#include "backends/cuda/emit/builder.h"
#include "backends/cuda/schedule/lists.h"
#include "support/integer.h"

/* A thread with more terms than this adds up its trips in f64. */
enum { LONGEST_SHORT_SUM = 1024 };

enum { MAX_TOTALS = TL_MAX_CELLS * TL_MAX_LANES };

typedef LLVMValueRef combine_fn(const tl_kernel_builder *k, LLVMValueRef a, LLVMValueRef b);

static LLVMValueRef combine(const tl_kernel_builder *k, LLVMValueRef a, LLVMValueRef b)
{
    tl_reducer reducer = k->kernel->step.reducer;
    if (tl_reducer_finds_position(reducer))
        reducer = reducer == TL_REDUCE_ARGMAX ? TL_REDUCE_MAX : TL_REDUCE_MIN;
    return a ? tl_emit_combine(k->e, reducer, a, b) : b;
}

static LLVMValueRef earlier(const tl_kernel_builder *k, LLVMValueRef a, LLVMValueRef b)
{
    return choose(k->e, tl_emit_compare(k->e, TL_OP_LT, a, b), a, b);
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

static int terms_in_trip(const tl_cuda_kernel *kernel)
{
    return kernel->unroll * kernel->terms.lanes;
}

/* One of a thread's terms in that trip. */
static tl_thread_point term_of(const tl_kernel_builder *k, const tl_thread_point *cell,
                               LLVMValueRef member, LLVMValueRef trip, int number)
{
    const tl_cuda_kernel *kernel = k->kernel;
    int lanes = kernel->terms.lanes;
    int64_t trip_vectors = (int64_t)kernel->team_size * kernel->unroll;
    LLVMValueRef first =
        first_lane(k, &kernel->terms, tl_counter_join(k, trip, trip_vectors, member));
    if (kernel->lists)
        return tl_listed_term(k, cell,
                              tl_counter_plus(k, first, (int64_t)number * kernel->team_size));
    tl_thread_point start = *cell;
    start.is_inside = NULL;
    tl_thread_point vector = tl_point_at(
        k, &start, &kernel->terms,
        tl_counter_plus(k, first, (int64_t)(number / lanes) * kernel->team_size * lanes),
        trip_vectors * lanes * kernel->trips);
    return tl_point_in_lane(k, &vector, &kernel->terms, number % lanes);
}

/* Combines `so_far`, which may be NULL, with one thread's terms in that trip. */
static LLVMValueRef fold_trip(const tl_kernel_builder *k, const tl_thread_point *cell,
                              LLVMValueRef member, LLVMValueRef trip, LLVMValueRef so_far)
{
    for (int i = 0; i < terms_in_trip(k->kernel); i++) {
        tl_thread_point term = term_of(k, cell, member, trip, i);
        LLVMValueRef value = tl_point_value(k, &term, k->kernel->step.body);
        if (term.is_inside)
            value = choose(k->e, term.is_inside, value, tl_emit_identity(k, LLVMTypeOf(value)));
        so_far = combine(k, so_far, value);
    }
    return so_far;
}

/* All the cells of a thread have one list, if any. */
static LLVMValueRef trips_for(const tl_kernel_builder *k, const tl_thread_point *cell)
{
    const tl_cuda_kernel *kernel = k->kernel;
    if (!kernel->lists)
        return tl_counter(k, kernel->trips);
    int64_t in_trip = (int64_t)kernel->team_size * kernel->unroll;
    return tl_counter_quotient(k, tl_counter_plus(k, tl_list_length(k, cell), in_trip - 1),
                               in_trip);
}

static void fold_terms(const tl_kernel_builder *k, const tl_thread_point *cells,
                       LLVMValueRef member, LLVMValueRef *totals, int count)
{
    const tl_cuda_kernel *kernel = k->kernel;
    LLVMTypeRef type = tl_value_type(k, kernel->step.body), total_type = type;
    if (kernel->step.reducer == TL_REDUCE_SUM &&
        kernel->trips * terms_in_trip(kernel) > LONGEST_SHORT_SUM)
        total_type = LLVMDoubleTypeInContext(k->e->context);
    for (int i = 0; i < count; i++)
        totals[i] = kernel->lists ? tl_emit_real(total_type, kernel->lists->background)
                                  : tl_emit_identity(k, total_type);
    tl_gpu_loop loop = tl_loop_begin(k, trips_for(k, cells), totals, count);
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

tl_gpu_array tl_partials_array(const tl_kernel_builder *k, int count)
{
    LLVMTypeRef widest = LLVMGetIntTypeWidth(k->counter) > 32 ? k->counter : k->real;
    return tl_shared_array(k, widest, k->launched->threads * count);
}

static void combine_team(const tl_kernel_builder *k, combine_fn *merge, LLVMValueRef *totals,
                         int count)
{
    int low = tl_lowest_team_bit(k->kernel), end = low * k->kernel->team_size;
    for (; low < tl_min(end, TL_WARP); low *= 2)
        for (int i = 0; i < count; i++)
            totals[i] = merge(k, totals[i], tl_emit_exchange(k, totals[i], low));
    if (low == end)
        return;
    tl_gpu_array shared = k->partials.start ? k->partials : tl_partials_array(k, count);
    shared.type = LLVMTypeOf(totals[0]);
    if (merge == earlier) /* the extremes have just been read there */
        tl_emit_barrier(k);
    tl_gpu_array_store(k, shared, first_lane(k, &k->kernel->columns, k->thread),
                       tl_vector_of(k, totals, count));
    tl_emit_barrier(k);
    for (int other = low; other < end; other += low) {
        LLVMValueRef mate = LLVMBuildXor(k->e->builder, k->thread, tl_counter(k, other), "");
        LLVMValueRef theirs =
            tl_gpu_array_load(k, shared, first_lane(k, &k->kernel->columns, mate), count);
        for (int i = 0; i < count; i++)
            totals[i] = merge(k, totals[i], tl_lane_of(k, theirs, i));
    }
}

/* A thread meets its terms in order. One past the end repeats another, which does no harm. */
static void offer_term(const tl_kernel_builder *k, tl_thread_point *term, LLVMValueRef *extreme,
                       LLVMValueRef *position)
{
    const tl_step *step = &k->kernel->step;
    LLVMValueRef value = tl_point_value(k, term, step->body), own = term->indices[step->rank];
    tl_op beats = step->reducer == TL_REDUCE_ARGMAX ? TL_OP_GT : TL_OP_LT;
    LLVMValueRef wins = tl_emit_compare(k->e, beats, value, *extreme);
    *extreme = choose(k->e, wins, value, *extreme);
    *position = choose(k->e, wins, own, *position);
}

/* The team agrees on the extreme, and then on the first position among those who have it. */
static void find_positions(const tl_kernel_builder *k, const tl_thread_point *cells,
                           LLVMValueRef member, LLVMValueRef *positions, int count)
{
    LLVMValueRef none = tl_counter(k, k->kernel->terms.volume), best[MAX_TOTALS] = {0};
    LLVMValueRef own[2 * MAX_TOTALS] = {0}; /* the extremes, then their positions */
    for (int i = 0; i < count; i++) {
        own[i] = tl_emit_identity(k, k->real);
        own[count + i] = none;
    }
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, k->kernel->trips), own, 2 * count);
    for (int i = 0; i < count; i++)
        for (int number = 0; number < terms_in_trip(k->kernel); number++) {
            tl_thread_point term = term_of(k, &cells[i], member, loop.trip, number);
            offer_term(k, &term, &own[i], &own[count + i]);
        }
    tl_loop_end(k, &loop);
    for (int i = 0; i < count; i++)
        best[i] = own[i];
    combine_team(k, combine, best, count);
    for (int i = 0; i < count; i++)
        positions[i] =
            choose(k->e, tl_emit_compare(k->e, TL_OP_EQ, own[i], best[i]), own[count + i], none);
    combine_team(k, earlier, positions, count);
    for (int i = 0; i < count; i++)
        positions[i] = choose(k->e, tl_emit_compare(k->e, TL_OP_EQ, positions[i], none),
                              tl_counter(k, 0), positions[i]);
}

void tl_emit_fold(const tl_kernel_builder *k)
{
    const tl_cuda_kernel *kernel = k->kernel;
    int width = kernel->threads / kernel->team_size, vectors = kernel->column_cells;
    int lanes = kernel->columns.lanes, count = vectors * lanes;
    int team_stride = tl_lowest_team_bit(kernel);
    int cell_stride = kernel->team_is_neighbours ? kernel->team_size : 1;
    LLVMValueRef member =
        tl_counter_remainder(k, tl_counter_quotient(k, k->place, team_stride), kernel->team_size);
    LLVMValueRef first =
        first_lane(k, &kernel->columns,
                   tl_counter_join(k, k->block, (int64_t)width * vectors,
                                   tl_counter_remainder(
                                       k, tl_counter_quotient(k, k->place, cell_stride), width)));

    tl_thread_point cells[MAX_TOTALS], origin = {0};
    LLVMValueRef totals[MAX_TOTALS] = {0};
    if (kernel->team_size > 1)
        origin.is_inside = LLVMBuildIsNull(k->e->builder, member, "");
    for (int i = 0; i < count; i += lanes) {
        tl_thread_point vector =
            tl_point_at(k, &origin, &kernel->columns, tl_counter_plus(k, first, (int64_t)i * width),
                        (int64_t)width * count);
        for (int lane = 0; lane < lanes; lane++)
            cells[i + lane] = tl_point_in_lane(k, &vector, &kernel->columns, lane);
    }
    if (kernel->step.reducer == TL_REDUCE_NONE) {
        for (int i = 0; i < count; i++)
            totals[i] = kernel->step.node->type == TL_I64
                            ? tl_point_whole(k, &cells[i], kernel->step.body)
                            : tl_point_value(k, &cells[i], kernel->step.body);
    } else if (tl_reducer_finds_position(kernel->step.reducer)) {
        find_positions(k, cells, member, totals, count);
    } else {
        fold_terms(k, cells, member, totals, count);
        combine_team(k, combine, totals, count);
    }
    for (int i = 0; i < count; i++)
        totals[i] = tl_point_finish(k, &cells[i], totals[i]);
    for (int i = 0; i < count; i += lanes)
        tl_points_write(k, &cells[i], &totals[i], lanes);
}
