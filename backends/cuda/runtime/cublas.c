#include "backends/cuda/runtime/cublas.h"

#include "support/integer.h"

enum { LONGEST_BATCH = 63 * 1024 }; /* some releases miscompute more; this keeps the alignment */

typedef struct {
    void *data;
    unsigned type, operation;
    int64_t rows, columns, leading, stride; /* as it is stored */
} column_major;

/* cuBLAS is column-major, and so computes the transpose: C' = B' A'. */
typedef struct {
    column_major first, second, result;
    int64_t m, n, k, count;
    unsigned arithmetic;
    union {
        float single;
        double twice;
    } scale, zero;
} call;

static column_major transpose_of(const tl_matrix *matrix, int64_t rows, int64_t columns,
                                 unsigned type, tl_cu_address address, int64_t stride)
{
    void *data = tl_cuda_pointer(address);
    if (matrix->column_stride == 1)
        return (column_major){data,  type, TL_CUBLAS_OP_N, columns, rows, matrix->row_stride,
                              stride};
    return (column_major){data, type, TL_CUBLAS_OP_T, rows, columns, matrix->column_stride, stride};
}

static call describe_call(const tl_gemm *g, tl_dtype dtype, tl_gemm_addresses at,
                          tl_gemm_batch batch)
{
    static const unsigned types[TL_DTYPE_COUNT] = {
        [TL_F32] = TL_CUDA_R_32F,   [TL_F64] = TL_CUDA_R_64F,  [TL_F16] = TL_CUDA_R_16F,
        [TL_BF16] = TL_CUDA_R_16BF, [TL_TF32] = TL_CUDA_R_32F, [TL_FP8] = TL_CUDA_R_8F_E4M3};
    tl_type real = tl_widened(dtype), operand = g->a.tensor->type;
    call c = {.first = transpose_of(&g->b, g->k, g->n, types[operand], at.b, batch.b_stride),
              .second = transpose_of(&g->a, g->m, g->k, types[operand], at.a, batch.a_stride),
              .result = transpose_of(&g->c, g->m, g->n, types[real], at.c, batch.c_stride),
              .m = g->n,
              .n = g->m,
              .k = g->k,
              .count = batch.extent,
              .arithmetic = operand == TL_F64    ? TL_CUBLAS_COMPUTE_64F
                            : operand == TL_TF32 ? TL_CUBLAS_COMPUTE_32F_FAST_TF32
                                                 : TL_CUBLAS_COMPUTE_32F,
              .scale.twice = g->scale,
              .zero.twice = 0};
    if (real == TL_F32)
        c.scale.single = (float)g->scale;
    return c;
}

static tl_status queue_gemm(const tl_cuda_context *context, const call *c, tl_diag *diag)
{
    const column_major *a = &c->first, *b = &c->second, *r = &c->result;
    if (c->count == 1)
        return TL_CUDA_CALL(&context->api, diag, cublasGemmEx_64, context->cublas, a->operation,
                            b->operation, c->m, c->n, c->k, &c->scale, a->data, a->type, a->leading,
                            b->data, b->type, b->leading, &c->zero, r->data, r->type, r->leading,
                            c->arithmetic, TL_CUBLAS_GEMM_DEFAULT);
    return TL_CUDA_CALL(&context->api, diag, cublasGemmStridedBatchedEx_64, context->cublas,
                        a->operation, b->operation, c->m, c->n, c->k, &c->scale, a->data, a->type,
                        a->leading, a->stride, b->data, b->type, b->leading, b->stride, &c->zero,
                        r->data, r->type, r->leading, r->stride, c->count, c->arithmetic,
                        TL_CUBLAS_GEMM_DEFAULT);
}

typedef struct {
    tl_lt_product product;
    tl_lt_layout layouts[3];
} descriptors;

static tl_status describe_layout(const tl_cuda_context *context, const column_major *matrix,
                                 int32_t count, tl_lt_layout *layout, tl_diag *diag)
{
    TL_CUDA_TRY(context, diag, cublasLtMatrixLayoutCreate, layout, matrix->type,
                (uint64_t)matrix->rows, (uint64_t)matrix->columns, matrix->leading);
    if (count == 1)
        return TL_OK;
    TL_CUDA_TRY(context, diag, cublasLtMatrixLayoutSetAttribute, *layout,
                TL_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
    return TL_CUDA_CALL(&context->api, diag, cublasLtMatrixLayoutSetAttribute, *layout,
                        TL_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &matrix->stride,
                        sizeof matrix->stride);
}

static tl_status describe_and_queue(const tl_cuda_context *context, const call *c, descriptors *d,
                                    tl_diag *diag)
{
    const column_major *matrices[] = {&c->first, &c->second, &c->result};
    TL_CUDA_TRY(context, diag, cublasLtMatmulDescCreate, &d->product, c->arithmetic, TL_CUDA_R_32F);
    TL_CUDA_TRY(context, diag, cublasLtMatmulDescSetAttribute, d->product,
                TL_CUBLASLT_MATMUL_DESC_TRANSA, &c->first.operation, sizeof c->first.operation);
    for (int i = 0; i < TL_COUNT(matrices); i++)
        TL_TRY(describe_layout(context, matrices[i], (int32_t)c->count, &d->layouts[i], diag));
    return TL_CUDA_CALL(&context->api, diag, cublasLtMatmul, context->cublas_lt, d->product,
                        &c->scale, c->first.data, d->layouts[0], c->second.data, d->layouts[1],
                        &c->zero, c->result.data, d->layouts[2], c->result.data, d->layouts[2],
                        NULL, tl_cuda_pointer(context->workspace), TL_CUBLAS_WORKSPACE_BYTES,
                        context->base.stream);
}

static tl_status queue_fp8(const tl_cuda_context *context, const call *c, tl_diag *diag)
{
    descriptors d = {0};
    tl_status status = describe_and_queue(context, c, &d, diag);
    for (int i = 0; i < TL_COUNT(d.layouts); i++)
        if (d.layouts[i])
            context->api.cublasLtMatrixLayoutDestroy(d.layouts[i]);
    if (d.product)
        context->api.cublasLtMatmulDescDestroy(d.product);
    return status;
}

static tl_gemm_addresses advance(const tl_gemm *gemm, tl_gemm_addresses at, tl_gemm_batch batch,
                                 int64_t steps)
{
    int operand_size = tl_type_size(gemm->a.tensor->type);
    at.a += (tl_cu_address)(steps * batch.a_stride * operand_size);
    at.b += (tl_cu_address)(steps * batch.b_stride * operand_size);
    at.c += (tl_cu_address)(steps * batch.c_stride * tl_type_size(gemm->c.tensor->type));
    return at;
}

static tl_status queue_batch(const tl_cuda_context *context, const tl_gemm *gemm, tl_dtype dtype,
                             tl_gemm_addresses at, tl_gemm_batch batch, tl_diag *diag)
{
    for (int64_t done = 0; done < batch.extent; done += LONGEST_BATCH) {
        tl_gemm_batch part = batch;
        part.extent = tl_min(LONGEST_BATCH, batch.extent - done);
        call c = describe_call(gemm, dtype, advance(gemm, at, batch, done), part);
        TL_TRY((gemm->a.tensor->type == TL_FP8 ? queue_fp8 : queue_gemm)(context, &c, diag));
    }
    return TL_OK;
}

tl_status tl_cublas_queue(const tl_cuda_context *context, const tl_gemm *gemm, tl_dtype dtype,
                          tl_gemm_addresses at, tl_diag *diag)
{
    int strided = tl_gemm_strided_batch(gemm);
    tl_gemm_batch batch = strided < 0 ? (tl_gemm_batch){.extent = 1} : gemm->batches[strided];
    for (int64_t number = 0, count = tl_gemm_call_count(gemm); number < count; number++) {
        tl_gemm_addresses start = at;
        int64_t rest = number;
        for (int i = gemm->batch_count - 1; i >= 0; i--)
            if (i != strided) {
                start = advance(gemm, start, gemm->batches[i], rest % gemm->batches[i].extent);
                rest /= gemm->batches[i].extent;
            }
        TL_TRY(queue_batch(context, gemm, dtype, start, batch, diag));
    }
    return TL_OK;
}
