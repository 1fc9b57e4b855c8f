/* Finds the matrix product in a step. */
#include "backends/plan/gemm.h"

#include <math.h>

#include "backends/plan/roles.h"
#include "optimizer/algebra/scales.h"

/* A BLAS reads nothing under a scale of 0, and takes the scale in its own type. */
static bool is_safe_scale(double scale)
{
    return fabs(scale) > 1e-30 && fabs(scale) < 1e30;
}

const tl_expr *tl_gemm_peel_scale(const tl_expr *expr, double *scale)
{
    if (expr->op == TL_OP_NEG) {
        *scale = -*scale;
        return tl_gemm_peel_scale(expr->args[0], scale);
    }
    if ((expr->op != TL_OP_MUL && expr->op != TL_OP_DIV) || expr->count != 2)
        return expr;
    int side = expr->op == TL_OP_MUL && expr->args[0]->op == TL_OP_CONST ? 0 : 1;
    if (expr->args[side]->op != TL_OP_CONST)
        return expr;
    double constant = expr->args[side]->value;
    double product = expr->op == TL_OP_MUL ? *scale * constant : *scale / constant;
    if (!is_safe_scale(product))
        return expr;
    *scale = product;
    return tl_gemm_peel_scale(expr->args[1 - side], scale);
}

const tl_expr *tl_gemm_peel_inner_scale(const tl_expr *expr, double *scale)
{
    double own = 1;
    const tl_expr *rest = tl_gemm_peel_scale(expr, &own);
    if (fabs(log2(fabs(own))) > TL_HARMLESS_SCALE_BITS)
        return expr;
    *scale *= own;
    return rest;
}

static bool continues(tl_gemm_batch outer, tl_gemm_batch inner)
{
    return outer.a_stride == inner.a_stride * inner.extent &&
           outer.b_stride == inner.b_stride * inner.extent &&
           outer.c_stride == inner.c_stride * inner.extent;
}

static void remove_index(tl_gemm_indices *indices, int index)
{
    indices->count--;
    for (int i = index; i < indices->count; i++)
        indices->items[i] = indices->items[i + 1];
}

static bool merge_one_pair(tl_gemm_indices *indices)
{
    for (int outer = 0; outer < indices->count; outer++)
        for (int inner = 0; inner < indices->count; inner++)
            if (outer != inner && continues(indices->items[outer], indices->items[inner])) {
                indices->items[inner].extent *= indices->items[outer].extent;
                remove_index(indices, outer);
                return true;
            }
    return false;
}

/* The stride along an extent of 1 means nothing, but a BLAS checks it all the same. */
static bool lay_out(tl_matrix *matrix, int64_t rows, int64_t row_stride, int64_t columns,
                    int64_t column_stride)
{
    if (columns == 1)
        column_stride = 1;
    if (rows == 1)
        row_stride = column_stride == 1 ? columns : 1;
    matrix->row_stride = row_stride;
    matrix->column_stride = column_stride;
    return column_stride == 1 ? row_stride >= columns : row_stride == 1 && column_stride >= rows;
}

static tl_gemm_batch index_or_none(const tl_gemm_indices *indices, int index)
{
    return index < 0 ? (tl_gemm_batch){.extent = 1} : indices->items[index];
}

static tl_role role_of(tl_gemm_batch index)
{
    return tl_role_of(true, index.a_stride != 0, index.b_stride != 0);
}

/* Takes these indices, or -1 for none, as the product's own, and the others as its batch. */
static bool try_product(const tl_gemm_indices *indices, int row, int column, int summed,
                        tl_gemm *gemm)
{
    tl_gemm_batch m = index_or_none(indices, row), n = index_or_none(indices, column),
                  k = index_or_none(indices, summed);
    if ((role_of(m) & TL_ROLE_COLUMN) || (role_of(n) & TL_ROLE_ROW) ||
        (column >= 0 && n.c_stride != 1) ||
        !lay_out(&gemm->a, m.extent, m.a_stride, k.extent, k.a_stride) ||
        !lay_out(&gemm->b, k.extent, k.b_stride, n.extent, n.b_stride) ||
        !lay_out(&gemm->c, m.extent, m.c_stride, n.extent, n.c_stride))
        return false;
    gemm->m = m.extent;
    gemm->n = n.extent;
    gemm->k = k.extent;
    gemm->batch_count = 0;
    for (int i = 0; i < indices->count; i++)
        if (i != row && i != column && i != summed)
            gemm->batches[gemm->batch_count++] = indices->items[i];
    return true;
}

static void swap_operands(tl_gemm_indices *indices, tl_gemm *gemm)
{
    tl_matrix a = gemm->a;
    gemm->a = gemm->b;
    gemm->b = a;
    for (int i = 0; i < indices->count; i++) {
        tl_gemm_batch old = indices->items[i];
        indices->items[i] = (tl_gemm_batch){old.extent, old.b_stride, old.a_stride, old.c_stride};
    }
}

bool tl_gemm_arrange(tl_gemm_indices indices, tl_gemm *gemm)
{
    while (merge_one_pair(&indices))
        ;
    int summed = -1;
    for (int i = 0; i < indices.count; i++) {
        tl_gemm_batch index = indices.items[i];
        if (index.a_stride < 0 || index.b_stride < 0 || (index.c_stride == 0 && summed >= 0))
            return false;
        if (index.c_stride == 0)
            summed = i;
    }
    tl_gemm trial = *gemm;
    int64_t most = 0;
    for (int side = 0; side < 2; side++, swap_operands(&indices, &trial))
        for (int column = -1; column < indices.count; column++)
            for (int row = -1; row < indices.count; row++)
                if (try_product(&indices, row, column, summed, &trial) &&
                    trial.m * trial.n > most) {
                    most = trial.m * trial.n;
                    *gemm = trial;
                }
    return most > 0;
}

bool tl_is_plain_read(const tl_expr *expr)
{
    return expr->op == TL_OP_READ && expr->args[0]->is_position &&
           tl_expr_is_const(expr->args[1], 1);
}

bool tl_gemm_find_factors(const tl_expr *body, const tl_expr *factors[2], double *scale)
{
    const tl_expr *product = tl_gemm_peel_inner_scale(body, scale);
    if (product->op != TL_OP_MUL || product->count != 2)
        return false;
    for (int side = 0; side < 2; side++)
        factors[side] = tl_gemm_peel_inner_scale(product->args[side], scale);
    return tl_is_plain_read(factors[0]) && tl_is_plain_read(factors[1]) &&
           factors[0]->tensor->type == factors[1]->tensor->type;
}

bool tl_gemm_match(const tl_step *step, tl_gemm *gemm)
{
    double scale = 1;
    if (step->reducer != TL_REDUCE_SUM || tl_type_is_word(step->node->type) ||
        tl_type_is_narrow(step->node->type) ||
        (step->epilogue && tl_gemm_peel_scale(step->epilogue, &scale)->op != TL_OP_REDUCED))
        return false;
    const tl_expr *factors[2];
    if (!tl_gemm_find_factors(step->body, factors, &scale))
        return false;
    const tl_expr *a = factors[0], *b = factors[1];

    *gemm = (tl_gemm){.scale = scale,
                      .a = {.tensor = a->tensor, .start = a->args[0]},
                      .b = {.tensor = b->tensor, .start = b->args[0]},
                      .c = {.tensor = step->node, .start = step->offset}};
    tl_gemm_indices indices = {.count = step->index_count};
    for (int i = 0; i < indices.count; i++) {
        tl_gemm_batch *index = &indices.items[i];
        index->extent = step->indices[i].extent;
        if (!tl_offset_stride(a->args[0], i, &index->a_stride) ||
            !tl_offset_stride(b->args[0], i, &index->b_stride) ||
            !tl_offset_stride(step->offset, i, &index->c_stride))
            return false;
    }
    return tl_gemm_arrange(indices, gemm);
}

int64_t tl_matrix_start(const tl_matrix *matrix, const int64_t *origins)
{
    return tl_position_at_start(matrix->start, origins);
}

int tl_gemm_strided_batch(const tl_gemm *gemm)
{
    int longest = -1;
    for (int i = 0; i < gemm->batch_count; i++) {
        const tl_gemm_batch *batch = &gemm->batches[i];
        if (batch->a_stride && batch->b_stride &&
            (longest < 0 || batch->extent > gemm->batches[longest].extent))
            longest = i;
    }
    return longest;
}

int64_t tl_gemm_product_count(const tl_gemm *gemm)
{
    int64_t count = 1;
    for (int i = 0; i < gemm->batch_count; i++)
        count *= gemm->batches[i].extent;
    return count;
}

int64_t tl_gemm_call_count(const tl_gemm *gemm)
{
    int strided = tl_gemm_strided_batch(gemm);
    return tl_gemm_product_count(gemm) / (strided < 0 ? 1 : gemm->batches[strided].extent);
}
