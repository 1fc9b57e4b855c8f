/* Permutations. A block reads a 32 x 32 tile along its rows into shared memory, and writes it along
 * its columns, so that both coalesce. */
#include "backends/cuda/emit/builder.h"

enum {
    SIDE = TL_WARP,
    PITCH = SIDE + 1, /* spreads a column over the banks */
    LINES = TL_BLOCK_THREADS / SIDE,
};

static tl_thread_point point_in_tile(const tl_kernel_builder *k, tl_tile_corner corner,
                                     LLVMValueRef row, LLVMValueRef column)
{
    const tl_cuda_kernel *kernel = k->kernel;
    tl_thread_point point = tl_point_at(k, &(tl_thread_point){0}, &kernel->batch, corner.batch, 1);
    point = tl_point_at(k, &point, &kernel->rows, tl_counter_join(k, corner.row, 1, row), SIDE);
    return tl_point_at(k, &point, &kernel->columns, tl_counter_join(k, corner.column, 1, column),
                       SIDE);
}

void tl_emit_transpose(const tl_kernel_builder *k)
{
    const tl_expr_list staged = k->kernel->staged;
    tl_tile_corner corner = tl_tile_corner_of(k, SIDE, SIDE);
    LLVMValueRef across = tl_counter_remainder(k, k->thread, SIDE);
    LLVMValueRef warp = tl_counter_quotient(k, k->thread, SIDE);
    tl_gpu_array shared[TL_MAX_STAGED] = {0};
    for (int i = 0; i < staged.count; i++)
        shared[i] = tl_shared_array(k, tl_value_type(k, staged.items[i]), SIDE * PITCH);

    for (int line = 0; line < SIDE; line += LINES) {
        LLVMValueRef column = tl_counter_plus(k, warp, line);
        tl_thread_point point = point_in_tile(k, corner, across, column);
        for (int i = 0; i < staged.count; i++)
            tl_gpu_array_store(k, shared[i], tl_counter_join(k, across, PITCH, column),
                               tl_point_value(k, &point, staged.items[i]));
    }
    tl_emit_barrier(k);
    for (int line = 0; line < SIDE; line += LINES) {
        LLVMValueRef row = tl_counter_plus(k, warp, line);
        tl_thread_point point = point_in_tile(k, corner, row, across);
        for (int i = 0; i < staged.count; i++)
            tl_point_assume(
                k, &point, staged.items[i],
                tl_gpu_array_load(k, shared[i], tl_counter_join(k, row, PITCH, across), 1));
        tl_point_store(k, &point, tl_point_value(k, &point, k->kernel->step.body));
    }
}
