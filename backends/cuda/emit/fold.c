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

/* Combines `so_far`, which may be NULL, with one thread's terms in that trip. */
static LLVMValueRef fold_trip(const tl_kernel_builder *k, const tl_thread_point *cell,
                              LLVMValueRef member, LLVMValueRef trip, LLVMValueRef so_far)
{
    const tl_cuda_kernel *kernel = k->kernel;
    int64_t trip_terms = (int64_t)kernel->team_size * kernel->unroll;
    LLVMValueRef first = tl_counter_join(k, trip, trip_terms, member);
    tl_thread_point start = *cell;
    start.is_inside = NULL;
    for (int i = 0; i < kernel->unroll; i++) {
        tl_thread_point term = tl_point_at(
            k, &start, &kernel->terms, tl_counter_plus(k, first, (int64_t)i * kernel->team_size),
            trip_terms * kernel->trips);
        LLVMValueRef value = tl_point_value(k, &term, kernel->step.body);
        if (term.is_inside)
            value = LLVMBuildSelect(k->e->builder, term.is_inside, value,
                                    tl_emit_identity(k, LLVMTypeOf(value)), "");
        so_far = combine(k, so_far, value);
    }
    return so_far;
}

static void fold_terms(const tl_kernel_builder *k, const tl_thread_point *cells,
                       LLVMValueRef member, LLVMValueRef *totals)
{
    const tl_cuda_kernel *kernel = k->kernel;
    LLVMTypeRef type = tl_value_type(k, kernel->step.body), total_type = type;
    if (kernel->step.reducer == TL_REDUCE_SUM && kernel->trips * kernel->unroll > LONGEST_SHORT_SUM)
        total_type = LLVMDoubleTypeInContext(k->e->context);
    for (int i = 0; i < kernel->column_cells; i++)
        totals[i] = tl_emit_identity(k, total_type);
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, kernel->trips), totals, kernel->column_cells);
    LLVMValueRef trip = loop.trip;
    for (int i = 0; i < kernel->column_cells; i++)
        if (total_type == type)
            totals[i] = fold_trip(k, &cells[i], member, trip, totals[i]);
        else
            totals[i] = combine(
                k, totals[i], convert(k, fold_trip(k, &cells[i], member, trip, NULL), total_type));
    tl_loop_end(k, &loop);
    for (int i = 0; i < kernel->column_cells; i++)
        totals[i] = convert(k, totals[i], type);
}

/* The value of the thread whose number differs from this one's in that bit. */
static LLVMValueRef exchange(const tl_kernel_builder *k, LLVMValueRef value, int bit)
{
    LLVMBuilderRef b = k->e->builder;
    unsigned count = LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMDoubleTypeKind ? 2 : 1;
    LLVMValueRef words = LLVMBuildBitCast(b, value, LLVMVectorType(k->word, count), "");
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef at = tl_emit_integer(k->word, i);
        LLVMValueRef args[] = {
            tl_emit_integer(k->word, -1), LLVMBuildExtractElement(b, words, at, ""),
            tl_emit_integer(k->word, bit), tl_emit_integer(k->word, TL_WARP - 1)};
        LLVMValueRef word =
            tl_emit_intrinsic(k->e, "llvm.nvvm.shfl.sync.bfly.i32", NULL, 0, args, 4);
        words = LLVMBuildInsertElement(b, words, word, at, "");
    }
    return LLVMBuildBitCast(b, words, LLVMTypeOf(value), "");
}

/* A cell's team is the threads whose numbers differ in the bits from `low` to below `end`. */
static LLVMValueRef combine_team(const tl_kernel_builder *k, LLVMValueRef total, int low, int end)
{
    for (; low < tl_min(end, TL_WARP); low *= 2)
        total = combine(k, total, exchange(k, total, low));
    if (low == end)
        return total;
    LLVMValueRef shared = tl_shared_array(k, LLVMTypeOf(total), k->kernel->threads);
    tl_shared_store(k, shared, k->thread, total);
    tl_emit_barrier(k);
    for (int other = low; other < end; other += low) {
        LLVMValueRef at = LLVMBuildXor(k->e->builder, k->thread, tl_counter(k, other), "");
        total = combine(k, total, tl_shared_load(k, shared, at, 1));
    }
    return total;
}

void tl_emit_fold(const tl_kernel_builder *k)
{
    const tl_cuda_kernel *kernel = k->kernel;
    int width = kernel->threads / kernel->team_size, count = kernel->column_cells;
    int team_stride = kernel->team_is_neighbours ? 1 : width;
    int cell_stride = kernel->team_is_neighbours ? kernel->team_size : 1;
    LLVMValueRef member =
        tl_counter_remainder(k, tl_counter_quotient(k, k->thread, team_stride), kernel->team_size);
    LLVMValueRef first = tl_counter_join(
        k, k->block, (int64_t)width * count,
        tl_counter_remainder(k, tl_counter_quotient(k, k->thread, cell_stride), width));

    tl_thread_point cells[TL_MAX_CELLS], origin = {0};
    LLVMValueRef totals[TL_MAX_CELLS] = {0};
    if (kernel->team_size > 1)
        origin.is_inside = LLVMBuildIsNull(k->e->builder, member, "");
    for (int i = 0; i < count; i++)
        cells[i] =
            tl_point_at(k, &origin, &kernel->columns, tl_counter_plus(k, first, (int64_t)i * width),
                        (int64_t)width * count);
    if (kernel->step.reducer == TL_REDUCE_NONE)
        for (int i = 0; i < count; i++)
            totals[i] = tl_point_value(k, &cells[i], kernel->step.body);
    else
        fold_terms(k, cells, member, totals);
    for (int i = 0; i < count; i++)
        tl_point_store(k, &cells[i],
                       combine_team(k, totals[i], team_stride, team_stride * kernel->team_size));
}
