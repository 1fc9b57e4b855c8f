/* Sums of products as calls to a BLAS, for OpenBLAS and cuBLAS alike. */
#pragma once

#include "backends/plan/plan.h"

/* A matrix in a tensor's buffer, in cells. If the column stride is 1, the row stride is a valid
 * leading dimension; if not, the row stride is 1 and the column stride is. */
typedef struct {
    const tl_node *tensor;
    const tl_expr *start; /* a position over region origins, with every index taken as 0 */
    int64_t row_stride, column_stride;
} tl_matrix;

typedef struct {
    int64_t extent, a_stride, b_stride, c_stride;
} tl_gemm_batch;

/* C[m, n] = scale * A[m, k] B[k, n], once for each position of the batch indices, outermost
 * first. C's column stride is 1, and no stride is negative. */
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

/* What a library's calls cost, in cells moved. */
typedef struct {
    tl_gemm_wanted_fn *wanted; /* NULL wants them all */
    bool store_narrow;   /* factors that are cast to a narrow type are stored in it, not as reals */
    double product_cost; /* of each product in a batch, beyond its operands and result */
    double call_cost;    /* of each call, which covers one strided batch, and of each copy */
    double gain; /* for each multiply-add, over other code: the most that copies may cost, or 0 */
} tl_gemm_rules;

/* Rewrites each wanted sum of two factors so that its step matches: a factor that is computed or
 * badly laid out, a result in the wrong order and an epilogue each get a node of their own. True if
 * anything changed; the graph then needs sorting. */
bool tl_gemm_isolate(tl_graph *graph, const tl_gemm_rules *rules);

/* What matching and isolating share. An index whose stride in C is 0 is summed. */
typedef struct {
    int count;
    tl_gemm_batch items[TL_MAX_STEP_INDICES];
} tl_gemm_indices;

/* Fills in the largest product that these indices allow, or fails. A and B keep the `tensor` and
 * `start` that they came with, but may change places. */
bool tl_gemm_arrange(tl_gemm_indices indices, tl_gemm *gemm);

/* The expression without its constant factors and divisors, which go into `scale`. */
const tl_expr *tl_gemm_peel_scale(const tl_expr *expr, double *scale);

/* Likewise for what stands inside the sum. The library scales only the total, so a constant that
 * may be keeping the terms in range stays with them. */
const tl_expr *tl_gemm_peel_inner_scale(const tl_expr *expr, double *scale);

/* Whether it is a READ with no guard or look-up. */
bool tl_is_plain_read(const tl_expr *expr);

/* Whether a step's body is two unguarded reads of one type, times constants that go into `scale`.
 */
bool tl_gemm_find_factors(const tl_expr *body, const tl_expr *factors[2], double *scale);

/* The longest batch index along which both operands move, as one strided call needs; or -1. */
int tl_gemm_strided_batch(const tl_gemm *gemm);

/* How many products there are, and how many such calls they take. */
int64_t tl_gemm_product_count(const tl_gemm *gemm);
int64_t tl_gemm_call_count(const tl_gemm *gemm);
