/* cuBLAS and cuBLASLt: column-major products, as their manual defines them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"
#include "tests/cuda/double/state.h"

static size_t size_of(unsigned type)
{
    return type == TL_CUDA_R_64F       ? 8
           : type == TL_CUDA_R_32F     ? 4
           : type == TL_CUDA_R_8F_E4M3 ? 1
                                       : 2;
}

static double decode(unsigned code, int exponent_bits, int fraction_bits)
{
    int top = (1 << exponent_bits) - 1, one = 1 << fraction_bits;
    int exponent = (int)(code >> fraction_bits) & top, fraction = (int)code & (one - 1);
    double sign = code >> (exponent_bits + fraction_bits) ? -1 : 1;
    if (exponent == top && (exponent_bits > 4 || fraction == one - 1))
        return fraction ? NAN : sign * INFINITY;
    return sign * ldexp(exponent ? one + fraction : fraction,
                        (int)tl_max(exponent, 1) - top / 2 - fraction_bits);
}

static double value_at(const void *data, unsigned type, int64_t cell)
{
    switch (type) {
    case TL_CUDA_R_64F:
        return ((const double *)data)[cell];
    case TL_CUDA_R_32F:
        return ((const float *)data)[cell];
    case TL_CUDA_R_16F:
        return decode(((const uint16_t *)data)[cell], 5, 10);
    case TL_CUDA_R_16BF:
        return decode(((const uint16_t *)data)[cell], 8, 7);
    default:
        return decode(((const uint8_t *)data)[cell], 4, 3);
    }
}

static int64_t cell_of(const matrix *x, int64_t batch, int64_t row, int64_t column)
{
    return batch * x->stride +
           (x->operation == TL_CUBLAS_OP_N ? row + column * x->leading : column + row * x->leading);
}

static void *data_of(const matrix *x, int64_t count, int64_t rows, int64_t columns)
{
    size_t cells = (size_t)cell_of(x, count - 1, rows - 1, columns - 1) + 1;
    return device_bytes(x->address, cells * size_of(x->type), size_of(x->type));
}

static void multiply(const operation *work)
{
    const product *p = &work->gemm;
    const void *a = data_of(&p->a, p->count, p->m, p->k), *b = data_of(&p->b, p->count, p->k, p->n);
    void *c = data_of(&p->c, p->count, p->m, p->n);
    bool *is_written = calloc((size_t)cell_of(&p->c, p->count - 1, p->m - 1, p->n - 1) + 1, 1);
    state.report.products++;
    for (int64_t i = 0; a && b && c && is_written && i < p->count * p->n * p->m; i++) {
        int64_t batch = i / p->m / p->n, column = i / p->m % p->n, row = i % p->m;
        int64_t cell = cell_of(&p->c, batch, row, column);
        double sum = 0;
        for (int64_t j = 0; j < p->k; j++)
            sum += value_at(a, p->a.type, cell_of(&p->a, batch, row, j)) *
                   value_at(b, p->b.type, cell_of(&p->b, batch, j, column));
        sum = p->alpha * sum + (p->beta == 0 ? 0 : p->beta * value_at(c, p->c.type, cell));
        if (is_written[cell])
            violate("the results of a batch overlap");
        is_written[cell] = true;
        if (p->c.type == TL_CUDA_R_64F)
            ((double *)c)[cell] = sum;
        else
            ((float *)c)[cell] = (float)sum;
    }
    free(is_written);
}

static bool is_valid(const matrix *x, int64_t rows, int64_t columns, int64_t count)
{
    return x->operation <= TL_CUBLAS_OP_T && (count == 1 || x->stride > 0) &&
           x->leading >= (x->operation == TL_CUBLAS_OP_N ? rows : columns);
}

static unsigned queue_product(const void *stream, product p, const void *alpha, const void *beta)
{
    DEMAND(p.m > 0 && p.n > 0 && p.k > 0 && p.count > 0 && p.count <= 65535);
    DEMAND(is_valid(&p.a, p.m, p.k, p.count) && is_valid(&p.b, p.k, p.n, p.count) &&
           is_valid(&p.c, p.m, p.n, p.count));
    DEMAND(p.a.type == p.b.type);
    DEMAND(p.c.type == (p.a.type == TL_CUDA_R_64F ? TL_CUDA_R_64F : TL_CUDA_R_32F));
    p.alpha = value_at(alpha, p.c.type, 0);
    p.beta = value_at(beta, p.c.type, 0);
    return enqueue(stream, &(operation){.perform = multiply, .gemm = p});
}

static unsigned queue_gemm(tl_cublas handle, product p, const void *alpha, const void *beta,
                           unsigned arithmetic, int algorithm)
{
    const resource *r = find(handle, CUBLAS);
    DEMAND(r && r->has_workspace && algorithm == TL_CUBLAS_GEMM_DEFAULT);
    DEMAND(p.a.type != TL_CUDA_R_8F_E4M3);
    DEMAND(p.a.type != TL_CUDA_R_16BF || state.settings.capability >= 80);
    DEMAND(arithmetic ==
               (p.a.type == TL_CUDA_R_64F ? TL_CUBLAS_COMPUTE_64F : TL_CUBLAS_COMPUTE_32F) ||
           (arithmetic == TL_CUBLAS_COMPUTE_32F_FAST_TF32 && p.a.type == TL_CUDA_R_32F));
    return queue_product(r->stream, p, alpha, beta);
}

unsigned cublasGemmEx_64(tl_cublas handle, unsigned a_operation, unsigned b_operation, int64_t m,
                         int64_t n, int64_t k, const void *alpha, const void *a, unsigned a_type,
                         int64_t lda, const void *b, unsigned b_type, int64_t ldb, const void *beta,
                         void *c, unsigned c_type, int64_t ldc, unsigned arithmetic, int algorithm)
{
    CALL();
    product p = {.a = {(uintptr_t)a, a_type, a_operation, lda, 0},
                 .b = {(uintptr_t)b, b_type, b_operation, ldb, 0},
                 .c = {(uintptr_t)c, c_type, TL_CUBLAS_OP_N, ldc, 0},
                 .m = m,
                 .n = n,
                 .k = k,
                 .count = 1};
    return queue_gemm(handle, p, alpha, beta, arithmetic, algorithm);
}

unsigned cublasGemmStridedBatchedEx_64(tl_cublas handle, unsigned a_operation, unsigned b_operation,
                                       int64_t m, int64_t n, int64_t k, const void *alpha,
                                       const void *a, unsigned a_type, int64_t lda,
                                       long long a_stride, const void *b, unsigned b_type,
                                       int64_t ldb, long long b_stride, const void *beta, void *c,
                                       unsigned c_type, int64_t ldc, long long c_stride,
                                       int64_t count, unsigned arithmetic, int algorithm)
{
    CALL();
    product p = {.a = {(uintptr_t)a, a_type, a_operation, lda, a_stride},
                 .b = {(uintptr_t)b, b_type, b_operation, ldb, b_stride},
                 .c = {(uintptr_t)c, c_type, TL_CUBLAS_OP_N, ldc, c_stride},
                 .m = m,
                 .n = n,
                 .k = k,
                 .count = count};
    return queue_gemm(handle, p, alpha, beta, arithmetic, algorithm);
}

const char *cublasGetStatusName(unsigned status)
{
    return status == INJECTED_FAILURE ? "CUBLAS_STATUS_INTERNAL_ERROR" : state.report.violation;
}

unsigned cublasCreate_v2(tl_cublas *handle)
{
    CALL();
    DEMAND(current_device >= 0);
    *handle = create(CUBLAS);
    return 0;
}

unsigned cublasDestroy_v2(tl_cublas handle)
{
    LOCK_CALL();
    return release_handle(handle, CUBLAS, fails);
}

unsigned cublasSetStream_v2(tl_cublas handle, tl_cu_stream stream)
{
    CALL();
    resource *r = find(handle, CUBLAS);
    DEMAND(r && find(stream, STREAM));
    r->stream = (void *)stream;
    r->has_workspace = false;
    return 0;
}

static bool is_workspace(const void *workspace, size_t bytes)
{
    state.running_device = current_device;
    return device_bytes((uintptr_t)workspace, bytes, 256);
}

unsigned cublasSetWorkspace_v2(tl_cublas handle, void *workspace, size_t bytes)
{
    CALL();
    resource *r = find(handle, CUBLAS);
    DEMAND(r && is_workspace(workspace, bytes));
    r->has_workspace = true;
    return 0;
}

unsigned cublasLtCreate(tl_cublas_lt *handle)
{
    CALL();
    DEMAND(current_device >= 0);
    *handle = create(CUBLAS_LT);
    return 0;
}

unsigned cublasLtDestroy(tl_cublas_lt handle)
{
    LOCK_CALL();
    return release_handle(handle, CUBLAS_LT, fails);
}

unsigned cublasLtMatmulDescCreate(tl_lt_product *made, unsigned arithmetic, unsigned scale_type)
{
    CALL();
    DEMAND(arithmetic == TL_CUBLAS_COMPUTE_32F && scale_type == TL_CUDA_R_32F);
    *made = create(DESCRIPTOR);
    return 0;
}

unsigned cublasLtMatmulDescSetAttribute(tl_lt_product handle, unsigned attribute, const void *value,
                                        size_t bytes)
{
    CALL();
    resource *r = find(handle, DESCRIPTOR);
    DEMAND(r && attribute == TL_CUBLASLT_MATMUL_DESC_TRANSA && bytes == sizeof(int32_t));
    memcpy(&r->layout.operation, value, bytes);
    return 0;
}

unsigned cublasLtMatmulDescDestroy(tl_lt_product handle)
{
    LOCK_CALL();
    return release_handle(handle, DESCRIPTOR, fails);
}

unsigned cublasLtMatrixLayoutCreate(tl_lt_layout *layout, unsigned type, uint64_t rows,
                                    uint64_t columns, int64_t leading)
{
    CALL();
    resource *r = create(DESCRIPTOR);
    r->layout = (matrix){.type = type, .leading = leading};
    r->rows = (int64_t)rows;
    r->columns = (int64_t)columns;
    *layout = (void *)r;
    return 0;
}

unsigned cublasLtMatrixLayoutSetAttribute(tl_lt_layout layout, unsigned attribute,
                                          const void *value, size_t bytes)
{
    CALL();
    resource *r = find(layout, DESCRIPTOR);
    DEMAND(r);
    if (attribute == TL_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) {
        DEMAND(bytes == sizeof(int32_t));
        r->count = *(const int32_t *)value;
        return 0;
    }
    DEMAND(attribute == TL_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET && bytes == sizeof(int64_t));
    r->layout.stride = *(const int64_t *)value;
    return 0;
}

unsigned cublasLtMatrixLayoutDestroy(tl_lt_layout layout)
{
    LOCK_CALL();
    return release_handle(layout, DESCRIPTOR, fails);
}

static bool is_aligned(const resource *r, const void *data)
{
    int64_t cells = r->rows | r->layout.leading | r->layout.stride;
    return ((uintptr_t)data | (size_t)cells * size_of(r->layout.type)) % 16 == 0;
}

unsigned cublasLtMatmul(tl_cublas_lt handle, tl_lt_product description, const void *alpha,
                        const void *a, tl_lt_layout a_layout, const void *b, tl_lt_layout b_layout,
                        const void *beta, const void *c, tl_lt_layout c_layout, void *d,
                        tl_lt_layout d_layout, const tl_lt_algorithm *algorithm, void *workspace,
                        size_t workspace_bytes, tl_cu_stream stream)
{
    CALL();
    const resource *how = find(description, DESCRIPTOR), *x = find(a_layout, DESCRIPTOR),
                   *y = find(b_layout, DESCRIPTOR), *z = find(c_layout, DESCRIPTOR);
    DEMAND(find(handle, CUBLAS_LT) && how && x && y && z && c == d && c_layout == d_layout);
    DEMAND(!algorithm && is_workspace(workspace, workspace_bytes));
    DEMAND(x->layout.type == TL_CUDA_R_8F_E4M3 && state.settings.capability >= 89);
    DEMAND(how->layout.operation == TL_CUBLAS_OP_T);
    DEMAND(x->rows == y->rows && x->columns == z->rows && y->columns == z->columns);
    DEMAND(x->count == z->count && y->count == z->count);
    DEMAND(is_aligned(x, a) && is_aligned(y, b) && is_aligned(z, c));
    product p = {x->layout, y->layout, z->layout, z->rows, z->columns, x->rows, z->count, 0, 0};
    p.a.operation = TL_CUBLAS_OP_T;
    p.a.address = (uintptr_t)a;
    p.b.address = (uintptr_t)b;
    p.c.address = (uintptr_t)c;
    return queue_product(stream, p, alpha, beta);
}
