/* Which sums of products go to cuBLAS. */
#pragma once

#include "backends/cuda/model.h"
#include "backends/plan/gemm.h"

enum { TL_FP8_MULTIPLE = 16 }; /* of the terms and the columns of a product in fp8 */

/* C = scale A B + addend + bias, perhaps through GELU, and perhaps stored in A's narrow type.
 * cuBLAS also offers RELU, but does not promise that it keeps a NaN. */
typedef struct {
    tl_gemm gemm;
    tl_matrix addend; /* it lies as C does; its tensor is NULL if there is none */
    tl_matrix bias;   /* likewise; one row */
    bool has_gelu;
} tl_cuda_product;

/* Reshapes the products that are worth it, storing their factors in the narrow type or not. */
bool tl_cublas_isolate(tl_graph *graph, bool is_narrow);

/* Whether cuBLAS can run the step, and should beat a generated kernel. */
bool tl_cublas_match(const tl_cuda_model *model, const tl_step *step, tl_cuda_product *product);

/* Whether it should beat one, if it can run the product. */
bool tl_cublas_is_faster(const tl_gemm *gemm);

/* For each matrix, the bits of all its batch strides together. */
tl_gemm_batch tl_batch_stride_bits(const tl_gemm *gemm);
