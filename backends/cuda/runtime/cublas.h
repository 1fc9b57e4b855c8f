/* Sums of products through cuBLAS, and in fp8 through cuBLASLt. */
#pragma once

#include "backends/cuda/runtime/device.h"
#include "backends/plan/gemm.h"

/* Where the three matrices start in the current block. */
typedef struct {
    tl_cu_address a, b, c;
} tl_gemm_addresses;

tl_status tl_cublas_queue(const tl_cuda_context *context, const tl_gemm *gemm, tl_dtype dtype,
                          tl_gemm_addresses at, tl_diag *diag);
