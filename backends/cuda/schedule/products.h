/* Which sums of products go to cuBLAS. */
#pragma once

#include "backends/plan/gemm.h"

/* Reshapes the products that are worth it, storing their factors in the narrow type or not. */
bool tl_cublas_isolate(tl_graph *graph, bool is_narrow);

/* Whether cuBLAS can run the product, and should beat a generated kernel. */
bool tl_cublas_takes(const tl_gemm *gemm);
