/* Sums of products through cuBLASLt. */
#pragma once

#include "backends/cuda/runtime/device.h"
#include "backends/cuda/schedule/products.h"

/* One strided batch of products, with the algorithm that cuBLAS chose for it. */
typedef struct {
    tl_lt_product description;
    tl_lt_layout first, second, result;
    tl_lt_choice choice;
} tl_cublas_call;

/* A long batch goes in parts of one length, and a rest. All zero may be released. */
typedef struct {
    tl_cublas_call part, rest;
} tl_cublas_calls;

/* Sets `*is_refused` if cuBLAS has no algorithm for it. Release the calls after a failure too. */
tl_status tl_cublas_prepare(const tl_cuda_context *context, const tl_cuda_product *product,
                            tl_cublas_calls *calls, bool *is_refused, tl_diag *diag);
void tl_cublas_release(const tl_cuda_context *context, const tl_cublas_calls *calls);

/* Where the matrices start in the current block. */
typedef struct {
    tl_cu_address a, b, c, addend, bias;
} tl_product_addresses;

tl_status tl_cublas_queue(const tl_cuda_context *context, const tl_cuda_product *product,
                          const tl_cublas_calls *calls, tl_product_addresses at, tl_diag *diag);
