/* Sums of products as calls to a BLAS, for OpenBLAS and cuBLAS alike. */
#pragma once

#include "backends/plan/plan.h"

/* A matrix in a tensor's buffer, in cells. One of its two strides is 1, and the other is a valid
 * leading dimension. */
typedef struct {
    const tl_node *tensor;
    const tl_expr *start; /* a position over constants and region origins */
    int64_t row_stride, column_stride;
} tl_matrix;

typedef struct {
    int64_t extent, a_stride, b_stride, c_stride;
} tl_gemm_batch;

/* C[m, n] = scale * A[m, k] B[k, n], once for each position of the batch indices, outermost
 * first. C's column stride is 1. */
typedef struct {
    int64_t m, n, k;
    double scale;
    tl_matrix a, b, c;
    int batch_count;
    tl_gemm_batch batches[TL_MAX_STEP_INDICES];
} tl_gemm;

/* Whether the step is such a product just as it stands, its epilogue at most a constant scale. */
bool tl_gemm_match(const tl_step *step, tl_gemm *gemm);

/* `start` in the block with these origins. */
int64_t tl_matrix_start(const tl_matrix *matrix, const int64_t *origins);

/* Says whether a sum of two factors, which would be a batch of m x n x k products, should be. */
typedef bool tl_gemm_wanted_fn(double batch, double m, double n, double k);

/* Rewrites each wanted sum of two factors in a prepared graph so that its step matches: a factor
 * that is computed or badly laid out, a result in the wrong order and an epilogue each get a node
 * of their own. Sorts the graph. With `store_narrow`, rounded factors become TL_NARROW tensors;
 * without, real ones. */
void tl_gemm_isolate(tl_graph *graph, tl_gemm_wanted_fn *wanted, bool store_narrow);
