/* Regions that run as one kernel, with all their blocks at once and their local tensors on the
 * chip. */
#pragma once

#include "backends/cuda/model.h"
#include "backends/cuda/schedule/kernel.h"

enum {
    TL_ROW_SHARED_BYTES = 32 << 10, /* for the local tensors of one thread block */
    TL_ATTENTION_THREADS = 128,
    TL_ATTENTION_KEYS = 64, /* taken at a time */
};

typedef struct {
    int64_t batch, queries, keys;
    int64_t depth, width; /* the cells of a key, and of a value */
} tl_attention_sizes;

/* A matrix in shared memory, in cells. Its rows are padded with zeros to `length`. */
typedef struct {
    int start, rows, length, pitch;
} tl_panel;

typedef struct {
    bool uses_tensor_cores;
    bool rows_are_outermost; /* of the region's loops */
    int rows;                /* queries of one thread block */
    int lanes;               /* cells of a panel that a thread moves at once */
    tl_panel queries, keys, weights,
        values; /* the weights replace the keys; the values are transposed */
    int shared_bytes;
} tl_attention_shape;

/* False if the kernel cannot take such sizes, or separate steps should be faster. */
bool tl_attention_choose_shape(const tl_cuda_model *model, tl_dtype dtype, tl_attention_sizes sizes,
                               tl_attention_shape *shape);

typedef struct tl_fusion {
    tl_kernel_kind kind;
    tl_attention_shape attention;
} tl_fusion;

/* The members of an attention, in order. */
enum { TL_SCORES, TL_MAXIMA, TL_TOTALS, TL_WEIGHTED_SUMS };

/* Sets the kind, the shape and the members. */
void tl_fused_schedule(tl_graph *graph, const tl_fusion *fusion, const tl_stage *stage,
                       const tl_step *steps, tl_cuda_kernel *kernel);

/* The cells of shared memory that a team of a row kernel has for that local tensor. */
int64_t tl_local_pitch(const tl_node *local);
