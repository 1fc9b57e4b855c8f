#include "backends/cuda/schedule/products.h"

#include "backends/cuda/schedule/alignment.h"

/* In cells moved: a launch, and what cuBLAS saves on a generated tile for each multiply-add. */
static const double CALL_COST = 1e6, GAIN = 0.025, TENSOR_CORE_GAIN = 1;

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

tl_gemm_batch tl_batch_stride_bits(const tl_gemm *gemm)
{
    tl_gemm_batch bits = {0};
    for (int i = 0; i < gemm->batch_count; i++) {
        bits.a_stride |= gemm->batches[i].a_stride;
        bits.b_stride |= gemm->batches[i].b_stride;
        bits.c_stride |= gemm->batches[i].c_stride;
    }
    return bits;
}

/* Both operands must run along k, and everything must be a multiple of 16 bytes. */
static bool suits_fp8(const tl_gemm *g)
{
    const tl_region *region = g->c.tensor->region;
    tl_gemm_batch batch = tl_batch_stride_bits(g);
    int64_t sizes = g->n | g->k | g->a.row_stride | g->b.column_stride | g->c.row_stride |
                    batch.a_stride | batch.b_stride | batch.c_stride |
                    tl_start_alignment(g->a.start, region) |
                    tl_start_alignment(g->b.start, region) | tl_start_alignment(g->c.start, region);
    return g->a.column_stride == 1 && g->b.row_stride == 1 && sizes % TL_FP8_MULTIPLE == 0;
}

bool tl_cublas_is_faster(const tl_gemm *gemm)
{
    double m = (double)gemm->m, n = (double)gemm->n, k = (double)gemm->k;
    double batch = (double)tl_gemm_product_count(gemm);
    double gain = tl_type_is_narrow(gemm->a.tensor->type) ? TENSOR_CORE_GAIN : GAIN;
    return is_wide(batch, m, n, k) &&
           CALL_COST * (double)(tl_gemm_call_count(gemm) - 1) <= gain * batch * m * n * k;
}

/* Whether a READ moves as the result does along strides under `end`, and along no other. */
static bool follows_result(const tl_step *step, const tl_expr *read, int64_t end)
{
    if (read->op != TL_OP_READ || !read->args[0]->is_position ||
        !tl_expr_is_const(read->args[1], 1))
        return false;
    for (int i = 0; i < step->rank; i++) {
        int64_t own, result;
        if (!tl_offset_stride(read->args[0], i, &own) ||
            !tl_offset_stride(step->offset, i, &result) || own != (result < end ? result : 0))
            return false;
    }
    return true;
}

/* The part of a sum that holds the reduction's result. */
static const tl_expr *reduced_term(const tl_expr *sum)
{
    for (int i = 0; sum && sum->op == TL_OP_ADD && i < sum->count; i++)
        if (sum->args[i]->uses_reduced)
            return reduced_term(sum->args[i]);
    return sum;
}

/* Takes each term of a sum but `*reduced`, which it meets once, for the bias or the addend. */
static bool match_terms(const tl_step *step, const tl_expr *sum, const tl_expr **reduced,
                        tl_cuda_product *p)
{
    if (sum == *reduced) {
        *reduced = NULL;
        return true;
    }
    if (sum->op == TL_OP_ADD) {
        for (int i = 0; i < sum->count; i++)
            if (!match_terms(step, sum->args[i], reduced, p))
                return false;
        return true;
    }
    tl_matrix *role = follows_result(step, sum, p->gemm.n)   ? &p->bias
                      : follows_result(step, sum, INT64_MAX) ? &p->addend
                                                             : NULL;
    if (!role || role->tensor)
        return false;
    *role = (tl_matrix){.tensor = sum->tensor, .start = sum->args[0]};
    return true;
}

static bool has_epilogue(const tl_cuda_product *p)
{
    return p->bias.tensor || p->addend.tensor || p->has_gelu ||
           tl_type_is_narrow(p->gemm.c.tensor->type);
}

static bool offers_epilogue(const tl_cuda_product *p)
{
    tl_type operand = p->gemm.a.tensor->type, result = p->gemm.c.tensor->type;
    if (tl_type_is_narrow(result) && (result != operand || tl_type_size(result) != 2))
        return false;
    if ((p->addend.tensor && p->addend.tensor->type != result) ||
        (p->bias.tensor && (p->bias.tensor->type != result || operand == TL_FP8)))
        return false;
    /* Its GELU has no stated accuracy, so only a narrow type's digits are asked of it. */
    return !p->has_gelu || tl_type_is_narrow(result);
}

bool tl_cublas_match(const tl_cuda_model *model, const tl_step *step, tl_cuda_product *product)
{
    const tl_expr *sum = step->epilogue;
    *product = (tl_cuda_product){.has_gelu = sum && sum->op == TL_OP_GELU};
    if (product->has_gelu)
        sum = sum->args[0];
    tl_node widened = *step->node;
    widened.type = tl_widened(widened.type);
    tl_step plain = *step;
    plain.node = &widened;
    plain.epilogue = reduced_term(sum);
    tl_gemm *gemm = &product->gemm;
    if (model->cublas == TL_CUBLAS_UNUSED || !tl_gemm_match(&plain, gemm))
        return false;
    gemm->c.tensor = step->node;
    if (sum && !match_terms(step, sum, &plain.epilogue, product))
        return false;
    if (has_epilogue(product) && (model->cublas == TL_CUBLAS_PLAIN || !offers_epilogue(product)))
        return false;
    return tl_cublas_is_faster(gemm) && (gemm->a.tensor->type != TL_FP8 || suits_fp8(gemm));
}
