/* Matrix products through OpenBLAS. The context's own threads share each product, with OpenBLAS on
 * one thread: its pool is process-wide, so it could not keep to one context's cores, and it spins.
 */
#pragma once

#include "backends/plan/gemm.h"

typedef struct {
    tl_gemm gemm;
    bool is_f64;
    int64_t rows, columns; /* of one task's part of C */
    int64_t task_count;
    int threads;
} tl_blas_call;

/* Puts OpenBLAS on one thread and ends its idle workers. Any thread may call it, at any time. */
void tl_blas_initialize(void);

/* Whether its kernels of that name leave part of such vectors unused. A release that does not know
 * a CPU falls back on SSE3. */
bool tl_blas_is_narrow(const char *kernel, int vector_bytes);

/* Fails unless that many threads could call it at once. */
tl_status tl_blas_require_room(int callers, tl_diag *diag);

/* False if the sizes do not fit OpenBLAS's integers. */
bool tl_blas_plan(const tl_gemm *gemm, tl_dtype dtype, int threads, tl_blas_call *call);

/* `matrices` are where the buffers of C, A and B start. */
void tl_blas_run(const tl_blas_call *call, char *const *matrices, const int64_t *origins,
                 int64_t task);
