/* Kernels as LLVM IR: the module, and the pieces that every kind of kernel is made of.
 *
 * A thread past the edge of its work takes the last position instead, and only its store is
 * skipped. So every load is inside its tensor, and all threads meet at every barrier. */
#pragma once

#include "backends/codegen/expression.h"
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

/* An array in any of the GPU's memories. */
typedef struct {
    LLVMValueRef start;
    LLVMTypeRef type;
    bool is_constant; /* while the kernel runs */
} tl_gpu_array;

/* A region's kernel makes a copy of this for each member. */
typedef struct {
    const tl_emitter *e;
    const tl_cuda_kernel *kernel, *launched; /* the step at hand, and the whole */
    tl_arena *scratch;
    LLVMValueRef function;
    LLVMTypeRef real, word, counter; /* the last is i32 where that is enough */
    LLVMValueRef thread, block;
    LLVMValueRef place;    /* this thread's number among those that share a fold's block */
    tl_gpu_array partials; /* where they combine their results, if that is set aside already */
    tl_gpu_array *tensors; /* beside launched->tensors */
    LLVMValueRef *origins; /* of the region's loops */
} tl_kernel_builder;

/* Room for each thread of the block to offer that many partial results of a fold. */
tl_gpu_array tl_partials_array(const tl_kernel_builder *k, int count);

void tl_emit_fold(const tl_kernel_builder *k);
void tl_emit_sort(const tl_kernel_builder *k);
void tl_emit_tile(const tl_kernel_builder *k);
void tl_emit_transpose(const tl_kernel_builder *k);
void tl_emit_rows(tl_kernel_builder *k);
void tl_emit_attention(tl_kernel_builder *k);

/* For a region's kernel, given the number of one of the region's blocks. The first sets the
 * origins. */
void tl_enter_block(const tl_kernel_builder *k, LLVMValueRef block);
LLVMValueRef tl_block_is_shown(const tl_kernel_builder *k, LLVMValueRef block);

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

/* What is emitted between these two runs only where the condition holds, or always if that is NULL.
 * Elsewhere the `values` stay as they were. */
typedef struct {
    LLVMBasicBlockRef before, after;
    LLVMValueRef *values, *old;
    int count;
} tl_gpu_branch;

tl_gpu_branch tl_when_begin(const tl_kernel_builder *k, LLVMValueRef condition,
                            LLVMValueRef *values, int count);
void tl_when_end(const tl_kernel_builder *k, const tl_gpu_branch *branch);

/* Shared memory: an array of a fixed size, or all that the launch asks for. */
tl_gpu_array tl_shared_array(const tl_kernel_builder *k, LLVMTypeRef type, int count);
tl_gpu_array tl_launch_shared_memory(const tl_kernel_builder *k, LLVMTypeRef type);

tl_gpu_array tl_gpu_array_from(const tl_kernel_builder *k, tl_gpu_array cells, LLVMValueRef at);

/* Of one cell, or of an aligned vector of them. */
LLVMValueRef tl_gpu_array_load(const tl_kernel_builder *k, tl_gpu_array cells, LLVMValueRef at,
                               int count);
void tl_gpu_array_store(const tl_kernel_builder *k, tl_gpu_array cells, LLVMValueRef at,
                        LLVMValueRef value);

/* A vector of one is a scalar. */
LLVMValueRef tl_vector_of(const tl_kernel_builder *k, const LLVMValueRef *lanes, int count);
LLVMValueRef tl_lane_of(const tl_kernel_builder *k, LLVMValueRef vector, int lane);

void tl_emit_barrier(const tl_kernel_builder *k);

/* The value of the thread whose number differs from this one's in that bit, within a warp. */
LLVMValueRef tl_emit_exchange(const tl_kernel_builder *k, LLVMValueRef value, int bit);

/* `count` bits of the thread's number, from that one up. */
LLVMValueRef tl_thread_bits(const tl_kernel_builder *k, int lowest, int count);

/* A warp as 4 rows by 8 columns of threads. A wide load from shared memory takes half as long where
 * threads 1 or 2 apart read the same address, so both rows and columns are paired that way. */
enum { TL_WARP_COLUMNS = 8, TL_WARP_COLUMN_BITS = 1 | 4 | 8 };

typedef struct {
    LLVMValueRef row, column;
} tl_warp_place;

tl_warp_place tl_place_in_warp(const tl_kernel_builder *k);

/* Where a block's tile starts, for tiles of that size. */
typedef struct {
    LLVMValueRef batch, row, column;
} tl_tile_corner;

tl_tile_corner tl_tile_corner_of(const tl_kernel_builder *k, int rows, int columns);

/* A thread's place among the neighbouring positions of an index that it takes together. */
typedef struct {
    int index, lane, count;
    LLVMValueRef first;
} tl_lane;

/* One position of the step's indices, and the values worked out there. All zero is a new one. */
typedef struct {
    LLVMValueRef indices[TL_MAX_STEP_INDICES];
    LLVMValueRef is_inside; /* NULL if it always is */
    LLVMValueRef reduced;
    tl_lane lanes[2];
    int lane_count;
    tl_map known;
} tl_thread_point;

/* A copy that has the group's indices at that count. Counts stay below a multiple of `stride`. */
tl_thread_point tl_point_at(const tl_kernel_builder *k, const tl_thread_point *from,
                            const tl_index_group *group, LLVMValueRef count, int64_t stride);

/* A copy that has moved on to one of the group's lanes, from the first. Its reads are then parts of
 * wide loads, where they can be. */
tl_thread_point tl_point_in_lane(const tl_kernel_builder *k, const tl_thread_point *first,
                                 const tl_index_group *group, int lane);

/* How many terms are in a cell's list, and one of them. */
LLVMValueRef tl_list_length(const tl_kernel_builder *k, const tl_thread_point *cell);
tl_thread_point tl_listed_term(const tl_kernel_builder *k, const tl_thread_point *cell,
                               LLVMValueRef number);

/* The cell that a READ names, in the form in which it is stored. */
LLVMValueRef tl_point_stored(const tl_kernel_builder *k, tl_thread_point *point,
                             const tl_expr *read);

LLVMValueRef tl_point_value(const tl_kernel_builder *k, tl_thread_point *point,
                            const tl_expr *expr);
LLVMValueRef tl_point_whole(const tl_kernel_builder *k, tl_thread_point *point,
                            const tl_expr *expr);
void tl_point_assume(const tl_kernel_builder *k, tl_thread_point *point, const tl_expr *expr,
                     LLVMValueRef value);

/* A cell of the result, from its reduction: the epilogue, if there is one. */
LLVMValueRef tl_point_finish(const tl_kernel_builder *k, tl_thread_point *point,
                             LLVMValueRef reduced);

/* Writes finished cells: one, or all the lanes of a group. */
void tl_points_write(const tl_kernel_builder *k, tl_thread_point *points,
                     const LLVMValueRef *values, int count);

/* Both, for one cell. */
void tl_point_store(const tl_kernel_builder *k, tl_thread_point *point, LLVMValueRef value);

LLVMTypeRef tl_value_type(const tl_kernel_builder *k, const tl_expr *expr);
LLVMValueRef tl_emit_identity(const tl_kernel_builder *k, LLVMTypeRef type);
