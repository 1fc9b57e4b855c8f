/* Products of two panels in shared memory, C[i, j] += SUM k. A[i, k] B[j, k], by four warps: on
 * tensor cores, or by plain multiply-adds. Each thread holds some rows and columns of C. */
#pragma once

#include "backends/cuda/emit/builder.h"
#include "backends/cuda/schedule/fused.h"

enum { TL_MAX_THREAD_ROWS = 4 };

typedef struct {
    const tl_kernel_builder *k;
    const tl_attention_shape *shape;
    tl_gpu_array memory;
    int rows;                     /* of this thread */
    int row_mates;                /* the bits in which the numbers of a row's threads differ */
    LLVMValueRef first_row, mate; /* the second numbers the threads of a row */
} tl_panels;

tl_panels tl_panels_begin(const tl_kernel_builder *k);

/* How many of a product's columns each thread holds. */
int tl_panels_thread_columns(const tl_panels *p, int columns);

/* Where this thread's row or column of that number lies in the product. */
LLVMValueRef tl_panels_row(const tl_panels *p, int number);
LLVMValueRef tl_panels_column(const tl_panels *p, int number);

/* A factor of the step, from those positions of two groups of its indices on. */
typedef struct {
    const tl_cuda_kernel *member;
    const tl_expr *expr;
    const tl_index_group *down, *along;
    LLVMValueRef first_row, first_cell;
} tl_panel_source;

void tl_panels_fill(const tl_panels *p, tl_panel panel, tl_panel_source source);

/* `sums` holds this thread's cells of C, row by row. */
void tl_panels_multiply(const tl_panels *p, tl_panel a, tl_panel b, LLVMValueRef *sums);

/* Likewise where A is the result of an earlier product, of TL_ATTENTION_KEYS columns. It may pass
 * through the panel `room`, which other threads may be reading until this call. */
void tl_panels_multiply_held(const tl_panels *p, const LLVMValueRef *held, tl_panel room,
                             tl_panel b, LLVMValueRef *sums);
