#include "backends/cuda/schedule/products.h"

/* In cells moved: a launch, and what cuBLAS saves on a generated tile for each multiply-add. */
static const double CALL_COST = 1e6, GAIN = 0.025, TENSOR_CORE_GAIN = 1;

enum { FP8_ALIGNMENT = 16 };

/* Thinner products are bound by memory, where a generated kernel does as well and fuses more. */
static bool is_wide(double batch, double m, double n, double k)
{
    (void)batch;
    return m >= 4 && n >= 4 && m * n >= 256 && k >= 16;
}

bool tl_cublas_isolate(tl_graph *graph, bool is_narrow)
{
    return tl_gemm_isolate(graph, &(tl_gemm_rules){.wanted = is_wide,
                                                   .store_narrow = is_narrow,
                                                   .call_cost = CALL_COST,
                                                   .gain = is_narrow ? 0 : GAIN});
}

/* A start is a sum of multiples of origins, and any origin may be odd. */
static bool starts_aligned(const tl_expr *start)
{
    if (start->op == TL_OP_MUL)
        return starts_aligned(start->args[0]) || starts_aligned(start->args[1]);
    for (int i = 0; i < start->count; i++)
        if (start->op != TL_OP_ADD || !starts_aligned(start->args[i]))
            return false;
    return start->op != TL_OP_ORIGIN && (int64_t)start->value % FP8_ALIGNMENT == 0;
}

/* Both operands must run along k, and everything must be a multiple of 16 bytes. */
static bool suits_fp8(const tl_gemm *g)
{
    int64_t sizes = g->n | g->k | g->a.row_stride | g->b.column_stride | g->c.row_stride;
    for (int i = 0; i < g->batch_count; i++)
        sizes |= g->batches[i].a_stride | g->batches[i].b_stride | g->batches[i].c_stride;
    return g->a.column_stride == 1 && g->b.row_stride == 1 && sizes % FP8_ALIGNMENT == 0 &&
           starts_aligned(g->a.start) && starts_aligned(g->b.start) && starts_aligned(g->c.start);
}

bool tl_cublas_takes(const tl_gemm *gemm)
{
    double m = (double)gemm->m, n = (double)gemm->n, k = (double)gemm->k;
    double batch = (double)tl_gemm_product_count(gemm);
    double gain = tl_type_is_narrow(gemm->a.tensor->type) ? TENSOR_CORE_GAIN : GAIN;
    return is_wide(batch, m, n, k) && (gemm->a.tensor->type != TL_FP8 || suits_fp8(gemm)) &&
           CALL_COST * (double)(tl_gemm_call_count(gemm) - 1) <= gain * batch * m * n * k;
}
