/* cuBLAS is column-major, and so computes the transpose: C' = B' A'. */
#include "backends/cuda/runtime/cublas.h"

#include "backends/cuda/schedule/alignment.h"
#include "support/integer.h"

enum { LONGEST_BATCH = 63 * 1024 }; /* some releases miscompute more; this keeps the alignment */

static unsigned type_of(const tl_matrix *matrix)
{
    static const unsigned types[TL_DTYPE_COUNT] = {
        [TL_F32] = TL_CUDA_R_32F,   [TL_F64] = TL_CUDA_R_64F,  [TL_F16] = TL_CUDA_R_16F,
        [TL_BF16] = TL_CUDA_R_16BF, [TL_TF32] = TL_CUDA_R_32F, [TL_FP8] = TL_CUDA_R_8F_E4M3};
    return types[matrix->tensor->type];
}

static tl_gemm_batch strided_batch(const tl_gemm *gemm)
{
    int strided = tl_gemm_strided_batch(gemm);
    return strided < 0 ? (tl_gemm_batch){.extent = 1} : gemm->batches[strided];
}

static tl_status describe_layout(const tl_cuda_context *context, const tl_matrix *matrix,
                                 int64_t rows, int64_t columns, int32_t count, int64_t stride,
                                 tl_lt_layout *layout, tl_diag *diag)
{
    bool is_by_rows = matrix->column_stride == 1;
    TL_CUDA_TRY(context, diag, cublasLtMatrixLayoutCreate, layout, type_of(matrix),
                (uint64_t)(is_by_rows ? columns : rows), (uint64_t)(is_by_rows ? rows : columns),
                is_by_rows ? matrix->row_stride : matrix->column_stride);
    if (count == 1)
        return TL_OK;
    TL_CUDA_TRY(context, diag, cublasLtMatrixLayoutSetAttribute, *layout,
                TL_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
    return TL_CUDA_CALL(&context->api, diag, cublasLtMatrixLayoutSetAttribute, *layout,
                        TL_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride);
}

static tl_status set_option(const tl_cuda_context *context, tl_lt_product description,
                            unsigned option, uint32_t value, tl_diag *diag)
{
    return TL_CUDA_CALL(&context->api, diag, cublasLtMatmulDescSetAttribute, description, option,
                        &value, sizeof value);
}

static tl_status set_bias(const tl_cuda_context *context, tl_lt_product description,
                          tl_cu_address bias, tl_diag *diag)
{
    return TL_CUDA_CALL(&context->api, diag, cublasLtMatmulDescSetAttribute, description,
                        TL_CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
}

static uint32_t operation_on(const tl_matrix *matrix)
{
    return matrix->column_stride == 1 ? TL_CUBLAS_OP_N : TL_CUBLAS_OP_T;
}

static uint32_t epilogue_of(const tl_cuda_product *p)
{
    uint32_t bits = (p->bias.tensor ? TL_CUBLASLT_EPILOGUE_BIAS : 0) |
                    (p->has_gelu ? TL_CUBLASLT_EPILOGUE_GELU : 0);
    return bits ? bits : TL_CUBLASLT_EPILOGUE_DEFAULT;
}

/* In bytes, of the matrix in every block and batch. `strides` has the bits of its batch strides. */
static uint32_t alignment_of(const tl_cuda_product *p, const tl_matrix *matrix, int64_t strides)
{
    int64_t cells = tl_start_alignment(matrix->start, p->gemm.c.tensor->region) | strides;
    return (uint32_t)tl_min(TL_BUFFER_ALIGNMENT,
                            (cells & -cells) * tl_type_size(matrix->tensor->type));
}

static tl_status describe_product(const tl_cuda_context *context, const tl_cuda_product *p,
                                  tl_lt_product *description, tl_diag *diag)
{
    tl_type operand = p->gemm.a.tensor->type;
    TL_CUDA_TRY(context, diag, cublasLtMatmulDescCreate, description,
                operand == TL_F64    ? TL_CUBLAS_COMPUTE_64F
                : operand == TL_TF32 ? TL_CUBLAS_COMPUTE_32F_FAST_TF32
                                     : TL_CUBLAS_COMPUTE_32F,
                operand == TL_F64 ? TL_CUDA_R_64F : TL_CUDA_R_32F);
    TL_TRY(set_option(context, *description, TL_CUBLASLT_MATMUL_DESC_TRANSA,
                      operation_on(&p->gemm.b), diag));
    TL_TRY(set_option(context, *description, TL_CUBLASLT_MATMUL_DESC_TRANSB,
                      operation_on(&p->gemm.a), diag));
    TL_TRY(
        set_option(context, *description, TL_CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(p), diag));
    if (!p->bias.tensor)
        return TL_OK;
    TL_TRY(set_option(context, *description, TL_CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE,
                      type_of(&p->bias), diag));
    /* The search for an algorithm looks only at the address's alignment. */
    return set_bias(context, *description, alignment_of(p, &p->bias, 0), diag);
}

static tl_status state_limits(const tl_cuda_context *context, const tl_cuda_product *p,
                              tl_lt_preference limits, tl_diag *diag)
{
    const tl_gemm *g = &p->gemm;
    tl_gemm_batch strides = tl_batch_stride_bits(g);
    const struct {
        unsigned name;
        uint32_t value;
    } items[] = {
        {TL_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(p, &g->b, strides.b_stride)},
        {TL_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(p, &g->a, strides.a_stride)},
        {TL_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
         alignment_of(p, p->addend.tensor ? &p->addend : &g->c, strides.c_stride)},
        {TL_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(p, &g->c, strides.c_stride)},
        /* The other schemes keep partial sums in the result's type. */
        {TL_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         tl_type_is_narrow(g->c.tensor->type) ? TL_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                              : TL_CUBLASLT_REDUCTION_SCHEME_MASK}};
    for (int i = 0; i < TL_COUNT(items); i++)
        TL_CUDA_TRY(context, diag, cublasLtMatmulPreferenceSetAttribute, limits, items[i].name,
                    &items[i].value, sizeof items[i].value);
    return TL_CUDA_CALL(&context->api, diag, cublasLtMatmulPreferenceSetAttribute, limits,
                        TL_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                        &(unsigned long long){TL_CUBLAS_WORKSPACE_BYTES}, sizeof(uint64_t));
}

static tl_status prepare_call(const tl_cuda_context *context, const tl_cuda_product *p,
                              tl_lt_preference limits, int32_t count, tl_cublas_call *call,
                              bool *is_refused, tl_diag *diag)
{
    const tl_gemm *g = &p->gemm;
    tl_gemm_batch batch = strided_batch(g);
    TL_TRY(describe_product(context, p, &call->description, diag));
    TL_TRY(describe_layout(context, &g->b, g->k, g->n, count, batch.b_stride, &call->first, diag));
    TL_TRY(describe_layout(context, &g->a, g->m, g->k, count, batch.a_stride, &call->second, diag));
    TL_TRY(describe_layout(context, &g->c, g->m, g->n, count, batch.c_stride, &call->result, diag));
    int found = 0;
    unsigned result = context->api.cublasLtMatmulAlgoGetHeuristic(
        context->cublas, call->description, call->first, call->second, call->result, call->result,
        limits, 1, &call->choice, &found);
    if (result != TL_CUBLAS_STATUS_NOT_SUPPORTED && result != TL_CUBLAS_STATUS_INVALID_VALUE &&
        result != TL_CUBLAS_STATUS_ARCH_MISMATCH)
        TL_TRY(tl_cuda_check(&context->api, "cublasLtMatmulAlgoGetHeuristic", result, diag));
    *is_refused |= result != 0 || found == 0;
    return TL_OK;
}

tl_status tl_cublas_prepare(const tl_cuda_context *context, const tl_cuda_product *product,
                            tl_cublas_calls *calls, bool *is_refused, tl_diag *diag)
{
    int64_t count = strided_batch(&product->gemm).extent;
    tl_lt_preference limits;
    TL_CUDA_TRY(context, diag, cublasLtMatmulPreferenceCreate, &limits);
    tl_status status = state_limits(context, product, limits, diag);
    if (status == TL_OK && count >= LONGEST_BATCH)
        status =
            prepare_call(context, product, limits, LONGEST_BATCH, &calls->part, is_refused, diag);
    if (status == TL_OK && count % LONGEST_BATCH > 0)
        status = prepare_call(context, product, limits, (int32_t)(count % LONGEST_BATCH),
                              &calls->rest, is_refused, diag);
    context->api.cublasLtMatmulPreferenceDestroy(limits);
    return status;
}

static void release_call(const tl_cuda_api *api, const tl_cublas_call *call)
{
    const tl_lt_layout layouts[] = {call->first, call->second, call->result};
    for (int i = 0; i < TL_COUNT(layouts); i++)
        if (layouts[i])
            api->cublasLtMatrixLayoutDestroy(layouts[i]);
    if (call->description)
        api->cublasLtMatmulDescDestroy(call->description);
}

void tl_cublas_release(const tl_cuda_context *context, const tl_cublas_calls *calls)
{
    release_call(&context->api, &calls->part);
    release_call(&context->api, &calls->rest);
}

static tl_status queue_call(const tl_cuda_context *context, const tl_cuda_product *p,
                            const tl_cublas_call *call, tl_product_addresses at, tl_diag *diag)
{
    const double scales[] = {p->gemm.scale, p->addend.tensor ? 1 : 0};
    const float single_scales[] = {(float)scales[0], (float)scales[1]};
    bool is_double = p->gemm.a.tensor->type == TL_F64;
    if (p->bias.tensor)
        TL_TRY(set_bias(context, call->description, at.bias, diag));
    return TL_CUDA_CALL(&context->api, diag, cublasLtMatmul, context->cublas, call->description,
                        is_double ? (const void *)&scales[0] : &single_scales[0],
                        tl_cuda_pointer(at.b), call->first, tl_cuda_pointer(at.a), call->second,
                        is_double ? (const void *)&scales[1] : &single_scales[1],
                        tl_cuda_pointer(p->addend.tensor ? at.addend : at.c), call->result,
                        tl_cuda_pointer(at.c), call->result, &call->choice.algo,
                        tl_cuda_pointer(context->workspace), TL_CUBLAS_WORKSPACE_BYTES,
                        context->base.stream);
}

static tl_product_addresses advance(const tl_gemm *gemm, tl_product_addresses at,
                                    tl_gemm_batch batch, int64_t steps)
{
    int operand_size = tl_type_size(gemm->a.tensor->type);
    int64_t result_bytes = steps * batch.c_stride * tl_type_size(gemm->c.tensor->type);
    at.a += (tl_cu_address)(steps * batch.a_stride * operand_size);
    at.b += (tl_cu_address)(steps * batch.b_stride * operand_size);
    at.c += (tl_cu_address)result_bytes;
    at.addend += (tl_cu_address)result_bytes;
    return at;
}

tl_status tl_cublas_queue(const tl_cuda_context *context, const tl_cuda_product *product,
                          const tl_cublas_calls *calls, tl_product_addresses at, tl_diag *diag)
{
    const tl_gemm *gemm = &product->gemm;
    int strided = tl_gemm_strided_batch(gemm);
    tl_gemm_batch batch = strided_batch(gemm);
    for (int64_t number = 0, count = tl_gemm_call_count(gemm); number < count; number++) {
        tl_product_addresses start = at;
        int64_t rest = number;
        for (int i = gemm->batch_count - 1; i >= 0; i--)
            if (i != strided) {
                start = advance(gemm, start, gemm->batches[i], rest % gemm->batches[i].extent);
                rest /= gemm->batches[i].extent;
            }
        for (int64_t done = 0; done < batch.extent; done += LONGEST_BATCH)
            TL_TRY(queue_call(context, product,
                              batch.extent - done < LONGEST_BATCH ? &calls->rest : &calls->part,
                              advance(gemm, start, batch, done), diag));
    }
    return TL_OK;
}
