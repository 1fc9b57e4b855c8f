/* cuBLASLt: column-major products, as its manual defines them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/arena.h"
#include "tests/cuda/double/state.h"

static int64_t cell_of(const matrix *x, int64_t batch, int64_t row, int64_t column)
{
    return batch * x->stride +
           (x->operation == TL_CUBLAS_OP_N ? row + column * x->leading : column + row * x->leading);
}

static void *data_of(const matrix *x, int64_t count, int64_t rows, int64_t columns)
{
    size_t cells = (size_t)cell_of(x, count - 1, rows - 1, columns - 1) + 1;
    return device_bytes(x->address, cells * cell_size(x->type), cell_size(x->type));
}

static double activate(unsigned epilogue, double x)
{
    if (epilogue & TL_CUBLASLT_EPILOGUE_GELU)
        return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    return x;
}

static void multiply(const operation *work)
{
    const product *p = &work->gemm;
    const void *a = data_of(&p->a, p->count, p->m, p->k), *b = data_of(&p->b, p->count, p->k, p->n);
    const void *c = data_of(&p->c, p->count, p->m, p->n);
    const void *bias = p->bias ? data_of(&(matrix){p->bias, .type = p->d.type}, 1, p->m, 1) : NULL;
    void *d = data_of(&p->d, p->count, p->m, p->n);
    bool *is_written = calloc((size_t)cell_of(&p->d, p->count - 1, p->m - 1, p->n - 1) + 1, 1);
    state.report.products++;
    for (int64_t i = 0; a && b && c && d && is_written && i < p->count * p->n * p->m; i++) {
        int64_t batch = i / p->m / p->n, column = i / p->m % p->n, row = i % p->m;
        int64_t cell = cell_of(&p->d, batch, row, column);
        double sum = 0;
        for (int64_t j = 0; j < p->k; j++)
            sum += cell_value(a, p->a.type, cell_of(&p->a, batch, row, j)) *
                   cell_value(b, p->b.type, cell_of(&p->b, batch, j, column));
        sum = p->alpha * sum + (p->beta == 0 ? 0 : p->beta * cell_value(c, p->c.type, cell));
        if (is_written[cell])
            violate("the results of a batch overlap");
        is_written[cell] = true;
        set_cell(d, p->d.type, cell,
                 activate(p->epilogue, sum + (bias ? cell_value(bias, p->d.type, row) : 0)));
    }
    free(is_written);
}

const char *cublasLtGetStatusName(unsigned status)
{
    return status == INJECTED_FAILURE ? "CUBLAS_STATUS_INTERNAL_ERROR" : state.report.violation;
}

unsigned cublasLtCreate(tl_cublas *handle)
{
    CALL();
    DEMAND(current_device >= 0 && (state.cublas_version < 13 || state.settings.capability >= 75));
    *handle = create(CUBLAS);
    return 0;
}

/* It waits for the whole device. */
unsigned cublasLtDestroy(tl_cublas handle)
{
    LOCK_CALL();
    for (const resource *r = state.resources; r; r = r->next)
        DEMAND(!r->is_capturing || r->device != current_device);
    return release_handle(handle, CUBLAS, fails);
}

unsigned cublasLtMatmulDescCreate(tl_lt_product *made, unsigned arithmetic, unsigned scale_type)
{
    CALL();
    DEMAND(scale_type == (arithmetic == TL_CUBLAS_COMPUTE_64F ? TL_CUDA_R_64F : TL_CUDA_R_32F));
    resource *r = create(DESCRIPTOR);
    r->arithmetic = arithmetic;
    r->layout.type = scale_type;
    r->options[TL_CUBLASLT_MATMUL_DESC_EPILOGUE] = TL_CUBLASLT_EPILOGUE_DEFAULT;
    *made = (void *)r;
    return 0;
}

static unsigned set_option(const void *handle, unsigned attribute, const void *value, size_t bytes,
                           bool is_long)
{
    resource *r = find(handle, DESCRIPTOR);
    DEMAND(r && attribute < MAX_OPTIONS &&
           bytes == (is_long ? sizeof(uint64_t) : sizeof(uint32_t)));
    r->options[attribute] = is_long ? *(const unsigned long long *)value : *(const uint32_t *)value;
    return 0;
}

unsigned cublasLtMatmulDescSetAttribute(tl_lt_product handle, unsigned attribute, const void *value,
                                        size_t bytes)
{
    CALL();
    return set_option(handle, attribute, value, bytes,
                      attribute == TL_CUBLASLT_MATMUL_DESC_BIAS_POINTER);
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

enum { ALIGNMENTS = TL_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES }; /* B's, C's and D's follow */

unsigned cublasLtMatmulPreferenceCreate(tl_lt_preference *made)
{
    CALL();
    resource *r = create(DESCRIPTOR);
    for (int i = 0; i < 4; i++)
        r->options[ALIGNMENTS + i] = 256;
    *made = (void *)r;
    return 0;
}

unsigned cublasLtMatmulPreferenceSetAttribute(tl_lt_preference handle, unsigned attribute,
                                              const void *value, size_t bytes)
{
    CALL();
    return set_option(handle, attribute, value, bytes,
                      attribute == TL_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

unsigned cublasLtMatmulPreferenceDestroy(tl_lt_preference handle)
{
    LOCK_CALL();
    return release_handle(handle, DESCRIPTOR, fails);
}

static unsigned take_matrix(const resource *r, uint64_t transposition, int64_t rows,
                            int64_t columns, int64_t count, matrix *x)
{
    bool is_plain = transposition == TL_CUBLAS_OP_N;
    DEMAND(transposition <= TL_CUBLAS_OP_T && r->count == count &&
           (count == 1 || r->layout.stride > 0));
    DEMAND(r->rows == (is_plain ? rows : columns) && r->columns == (is_plain ? columns : rows));
    DEMAND(r->layout.leading >= r->rows);
    *x = r->layout;
    x->operation = (unsigned)transposition;
    return 0;
}

static unsigned check_types(const resource *how, const product *p)
{
    unsigned type = p->a.type;
    DEMAND(p->b.type == type && (type != TL_CUDA_R_16BF || state.settings.capability >= 80));
    DEMAND(p->d.type == (type == TL_CUDA_R_64F ? type : TL_CUDA_R_32F) ||
           (p->d.type == type && cell_size(type) == 2));
    DEMAND(how->arithmetic ==
               (type == TL_CUDA_R_64F ? TL_CUBLAS_COMPUTE_64F : TL_CUBLAS_COMPUTE_32F) ||
           (how->arithmetic == TL_CUBLAS_COMPUTE_32F_FAST_TF32 && type == TL_CUDA_R_32F));
    DEMAND(!p->bias || how->options[TL_CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE] == p->d.type);
    if (type != TL_CUDA_R_8F_E4M3)
        return 0;
    DEMAND(state.settings.capability >= 89 && !p->bias);
    DEMAND(p->a.operation == TL_CUBLAS_OP_T && p->b.operation == TL_CUBLAS_OP_N);
    DEMAND((p->k | p->a.leading | p->a.stride | p->b.leading | p->b.stride |
            4 * (p->m | p->d.leading | p->d.stride)) %
               16 ==
           0);
    return 0;
}

/* All but the addresses and the scales. */
static unsigned take_product(tl_cublas handle, tl_lt_product description,
                             const tl_lt_layout layouts[4], product *p)
{
    const resource *how = find(description, DESCRIPTOR), *a = find(layouts[0], DESCRIPTOR),
                   *b = find(layouts[1], DESCRIPTOR), *d = find(layouts[3], DESCRIPTOR);
    DEMAND(find(handle, CUBLAS) && how && a && b && d && layouts[2] == layouts[3]);
    uint64_t a_operation = how->options[TL_CUBLASLT_MATMUL_DESC_TRANSA];
    *p = (product){.m = d->rows,
                   .n = d->columns,
                   .k = a_operation == TL_CUBLAS_OP_N ? a->columns : a->rows,
                   .count = d->count,
                   .epilogue = (unsigned)how->options[TL_CUBLASLT_MATMUL_DESC_EPILOGUE]};
    DEMAND(p->m > 0 && p->n > 0 && p->k > 0 && p->count > 0 && p->count <= 65535);
    if (p->epilogue & TL_CUBLASLT_EPILOGUE_BIAS) {
        p->bias = how->options[TL_CUBLASLT_MATMUL_DESC_BIAS_POINTER];
        DEMAND(p->bias);
    }
    if (take_matrix(a, a_operation, p->m, p->k, p->count, &p->a) ||
        take_matrix(b, how->options[TL_CUBLASLT_MATMUL_DESC_TRANSB], p->k, p->n, p->count, &p->b) ||
        take_matrix(d, TL_CUBLAS_OP_N, p->m, p->n, p->count, &p->d))
        return INVALID_VALUE;
    p->c = p->d;
    return check_types(how, p);
}

/* An algorithm here is what it relies on: the alignments of A, B, C, D and the bias, and the
 * workspace. */
unsigned cublasLtMatmulAlgoGetHeuristic(tl_cublas handle, tl_lt_product description, tl_lt_layout a,
                                        tl_lt_layout b, tl_lt_layout c, tl_lt_layout d,
                                        tl_lt_preference preference, int wanted,
                                        tl_lt_choice *choices, int *found)
{
    CALL();
    product p = {0};
    const resource *limits = find(preference, DESCRIPTOR);
    DEMAND(limits && wanted > 0 &&
           take_product(handle, description, (tl_lt_layout[]){a, b, c, d}, &p) == 0);
    bool has_epilogue = p.epilogue != TL_CUBLASLT_EPILOGUE_DEFAULT || cell_size(p.d.type) == 2;
    if (state.settings.refuses_epilogues && has_epilogue)
        return TL_CUBLAS_STATUS_NOT_SUPPORTED;
    *found = !state.settings.refuses_products;
    uint64_t *needs = choices->algo.data;
    for (int i = 0; i < 4; i++)
        needs[i] = limits->options[ALIGNMENTS + i];
    needs[4] = p.bias ? p.bias & -p.bias : 1;
    needs[5] = limits->options[TL_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES];
    return 0;
}

unsigned cublasLtMatmul(tl_cublas handle, tl_lt_product description, const void *alpha,
                        const void *a, tl_lt_layout a_layout, const void *b, tl_lt_layout b_layout,
                        const void *beta, const void *c, tl_lt_layout c_layout, void *d,
                        tl_lt_layout d_layout, const tl_lt_algorithm *algorithm, void *workspace,
                        size_t workspace_bytes, tl_cu_stream stream)
{
    CALL();
    product p = {0};
    DEMAND(take_product(handle, description,
                        (tl_lt_layout[]){a_layout, b_layout, c_layout, d_layout}, &p) == 0);
    state.running_device = current_device;
    DEMAND(algorithm && workspace_bytes >= algorithm->data[5] &&
           device_bytes((uintptr_t)workspace, workspace_bytes, 256));
    const tl_cu_address addresses[] = {p.a.address = (uintptr_t)a, p.b.address = (uintptr_t)b,
                                       p.c.address = (uintptr_t)c, p.d.address = (uintptr_t)d,
                                       p.bias};
    for (int i = 0; i < TL_COUNT(addresses); i++)
        DEMAND(algorithm->data[i] > 0 && addresses[i] % algorithm->data[i] == 0);
    unsigned scale_type = find(description, DESCRIPTOR)->layout.type;
    p.alpha = cell_value(alpha, scale_type, 0);
    p.beta = cell_value(beta, scale_type, 0);
    return enqueue(stream, &(operation){.perform = multiply, .gemm = p});
}
