/* Kernels as LLVM IR: the module, and the pieces that every kind of kernel is made of.
 *
 * A thread past the edge of its work takes the last position instead, and only its store is
 * skipped. So every load is inside its tensor, and all threads meet at every barrier. */
#pragma once

#include "backends/codegen/arithmetic.h"
#include "backends/codegen/machine.h"
#include "backends/cuda/schedule/kernel.h"

enum { TL_GLOBAL_MEMORY = 1, TL_SHARED_MEMORY = 3 }; /* LLVM's address spaces */

/* All zero may be destroyed. */
typedef struct {
    tl_emitter emitter;
    LLVMTargetMachineRef machine;
} tl_ptx_module;

tl_status tl_ptx_module_create(tl_ptx_module *m, int capability, tl_dtype dtype, tl_diag *diag);
void tl_ptx_module_destroy(tl_ptx_module *m);

/* The caller frees the text. */
tl_status tl_ptx_module_text(const tl_ptx_module *m, char **ptx, tl_diag *diag);

/* An empty kernel, with the builder at its start. */
LLVMValueRef tl_ptx_add_kernel(const tl_ptx_module *m, const char *name, LLVMTypeRef *parameters,
                               int count);

/* Uses the arena, which the caller may then release. */
void tl_ptx_emit_kernel(const tl_ptx_module *m, const tl_cuda_kernel *kernel, tl_arena *scratch);

typedef struct {
    const tl_emitter *e;
    const tl_cuda_kernel *kernel;
    tl_arena *scratch;
    LLVMValueRef function;
    LLVMTypeRef real, word, counter; /* the last is i32 where that is enough */
    LLVMValueRef thread, block;
} tl_kernel_builder;

void tl_emit_fold(const tl_kernel_builder *k);
void tl_emit_tile(const tl_kernel_builder *k);
void tl_emit_transpose(const tl_kernel_builder *k);

/* Arithmetic on counters, which are never negative. */
LLVMValueRef tl_counter(const tl_kernel_builder *k, int64_t value);
LLVMValueRef tl_counter_plus(const tl_kernel_builder *k, LLVMValueRef a, int64_t b);
LLVMValueRef tl_counter_quotient(const tl_kernel_builder *k, LLVMValueRef a, int64_t b);
LLVMValueRef tl_counter_remainder(const tl_kernel_builder *k, LLVMValueRef a, int64_t b);
LLVMValueRef tl_counter_at_most(const tl_kernel_builder *k, LLVMValueRef a, int64_t most);
LLVMValueRef tl_counter_join(const tl_kernel_builder *k, LLVMValueRef outer, int64_t inner_extent,
                             LLVMValueRef inner);

/* A loop that runs at least once. Its `values` pass from one trip to the next, and out. */
typedef struct {
    LLVMBasicBlockRef head;
    LLVMValueRef trip, trips;
    LLVMValueRef *values, *phis;
    int count;
} tl_gpu_loop;

tl_gpu_loop tl_loop_begin(const tl_kernel_builder *k, LLVMValueRef trips, LLVMValueRef *values,
                          int count);
void tl_loop_end(const tl_kernel_builder *k, const tl_gpu_loop *loop);

/* What is emitted between these two runs only where the condition holds. */
LLVMBasicBlockRef tl_when_begin(const tl_kernel_builder *k, LLVMValueRef condition);
void tl_when_end(const tl_kernel_builder *k, LLVMBasicBlockRef after);

/* An array in shared memory, and accesses of one element or of an aligned vector of them. */
LLVMValueRef tl_shared_array(const tl_kernel_builder *k, LLVMTypeRef element, int count);
LLVMValueRef tl_shared_load(const tl_kernel_builder *k, LLVMValueRef array, LLVMValueRef at,
                            int count);
void tl_shared_store(const tl_kernel_builder *k, LLVMValueRef array, LLVMValueRef at,
                     LLVMValueRef value);
void tl_emit_barrier(const tl_kernel_builder *k);

/* Where a block's tile starts, for tiles of that size. */
typedef struct {
    LLVMValueRef batch, row, column;
} tl_tile_corner;

tl_tile_corner tl_tile_corner_of(const tl_kernel_builder *k, int rows, int columns);

/* One position of the step's indices, and the values worked out there. All zero is a new one. */
typedef struct {
    LLVMValueRef indices[TL_MAX_STEP_INDICES];
    LLVMValueRef is_inside; /* NULL if it always is */
    LLVMValueRef reduced;
    tl_map known;
} tl_thread_point;

/* A copy that has the group's indices at that count. Counts stay below a multiple of `stride`. */
tl_thread_point tl_point_at(const tl_kernel_builder *k, const tl_thread_point *from,
                            const tl_index_group *group, LLVMValueRef count, int64_t stride);

LLVMValueRef tl_point_value(const tl_kernel_builder *k, tl_thread_point *point,
                            const tl_expr *expr);
void tl_point_assume(const tl_kernel_builder *k, tl_thread_point *point, const tl_expr *expr,
                     LLVMValueRef value);

/* Writes a cell of the result, after the epilogue if there is one. */
void tl_point_store(const tl_kernel_builder *k, tl_thread_point *point, LLVMValueRef value);

LLVMTypeRef tl_value_type(const tl_kernel_builder *k, const tl_expr *expr);
LLVMValueRef tl_emit_identity(const tl_kernel_builder *k, LLVMTypeRef type);
