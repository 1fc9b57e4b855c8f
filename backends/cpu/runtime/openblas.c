#include "backends/cpu/runtime/openblas.h"

#include <cblas.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <strings.h>

#include "support/integer.h"
#include "support/pages.h"

enum {
    THREAD_WORK = 1 << 18, /* the fewest multiply-adds that are worth a thread */
    MAX_CALLERS = 32,      /* more at once could exhaust OpenBLAS's buffers */
    GRAIN = 16,
    TASKS_PER_THREAD = 4,     /* so that a slow thread can take fewer */
    LONG_SIDE = 1024,         /* of a task, for packing the other factor again to cost little */
    SMALL_WORK = 1000000,     /* multiply-adds; for no more, it has kernels that sum in one run */
    SUM_RUN = 256,            /* terms, as its other kernels take */
    BUFFER_BYTES = 129 << 20, /* for each caller; it tries for ever to get that */
};

/* What its pthreads build runs before a fork; its other builds lack it. */
int blas_thread_shutdown_(void) __attribute__((weak));

/* Its OpenMP build brings these, and takes its number of threads from each caller's setting. */
int omp_get_max_threads(void) __attribute__((weak));
void omp_set_num_threads(int threads) __attribute__((weak));

static void go_single(void)
{
    openblas_set_num_threads(1);
    if (blas_thread_shutdown_)
        blas_thread_shutdown_();
}

void tl_blas_initialize(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, go_single);
}

bool tl_blas_is_narrow(const char *kernel, int vector_bytes)
{
    static const struct {
        const char *name;
        int vector_bytes; /* of its multiply-adds */
    } wide[] = {{"Haswell", 32},  {"Zen", 32},        {"Excavator", 32},
                {"SkylakeX", 64}, {"Cooperlake", 64}, {"SapphireRapids", 64}};
    int bytes = 16;
    for (int i = 0; i < TL_COUNT(wide); i++)
        if (strcasecmp(kernel, wide[i].name) == 0)
            bytes = wide[i].vector_bytes;
    return bytes < vector_bytes;
}

tl_status tl_blas_require_room(int callers, tl_diag *diag)
{
    return tl_pages_require((size_t)callers * BUFFER_BYTES, "OpenBLAS", diag);
}

static int64_t leading_dimension(const tl_matrix *matrix)
{
    return tl_max(matrix->row_stride, matrix->column_stride);
}

bool tl_blas_plan(const tl_gemm *gemm, tl_dtype dtype, int threads, tl_blas_call *call)
{
    if (tl_type_is_narrow(gemm->a.tensor->type))
        return false;
    int64_t sizes[] = {gemm->m,
                       gemm->n,
                       gemm->k,
                       leading_dimension(&gemm->a),
                       leading_dimension(&gemm->b),
                       leading_dimension(&gemm->c)};
    for (int i = 0; i < TL_COUNT(sizes); i++)
        if (sizes[i] > INT_MAX)
            return false;
    int64_t batch = 1;
    for (int i = 0; i < gemm->batch_count; i++)
        batch *= gemm->batches[i].extent;
    double work = (double)batch * (double)gemm->m * (double)gemm->n * (double)gemm->k;
    work *= gemm->m == 1 || gemm->n == 1 ? 8 : 1; /* bound by memory */
    threads = (int)fmax(1, fmin(fmin(threads, MAX_CALLERS), work / THREAD_WORK));

    int64_t down = 1, across = 1;
    while (batch * down * across < threads)
        ++*(gemm->m / down >= gemm->n / across ? &down : &across);
    while (threads > 1 && batch * down * across < (int64_t)TASKS_PER_THREAD * threads &&
           tl_max(gemm->m / down, gemm->n / across) / 2 >= LONG_SIDE)
        *(gemm->m / down >= gemm->n / across ? &down : &across) *= 2;
    *call = (tl_blas_call){.gemm = *gemm,
                           .is_f64 = dtype == TL_F64,
                           .threads = threads,
                           .rows = tl_round_up(tl_ceil_div(gemm->m, down), GRAIN),
                           .columns = tl_round_up(tl_ceil_div(gemm->n, across), GRAIN)};
    call->task_count =
        batch * tl_ceil_div(gemm->m, call->rows) * tl_ceil_div(gemm->n, call->columns);
    return true;
}

/* A matrix as row-major CBLAS takes it. */
typedef struct {
    void *start;
    enum CBLAS_TRANSPOSE transpose;
    int leading;
} operand;

static operand describe(const tl_matrix *matrix, char *start, int64_t columns)
{
    bool is_row_major = matrix->column_stride == 1 && matrix->row_stride >= columns;
    return (operand){start, is_row_major ? CblasNoTrans : CblasTrans,
                     (int)(is_row_major ? matrix->row_stride : matrix->column_stride)};
}

/* y = scale * M x, for M of that many rows and columns, or for its transpose if `flip`. */
static void multiply_vector(const tl_blas_call *call, operand matrix, bool flip, int rows,
                            int columns, const void *x, int64_t x_stride, void *y, int64_t y_stride)
{
    bool is_stored_flipped = matrix.transpose == CblasTrans;
    enum CBLAS_TRANSPOSE transpose = is_stored_flipped != flip ? CblasTrans : CblasNoTrans;
    int height = is_stored_flipped ? columns : rows, width = is_stored_flipped ? rows : columns;
    if (call->is_f64)
        cblas_dgemv(CblasRowMajor, transpose, height, width, call->gemm.scale, matrix.start,
                    matrix.leading, x, (int)x_stride, 0, y, (int)y_stride);
    else
        cblas_sgemv(CblasRowMajor, transpose, height, width, (float)call->gemm.scale, matrix.start,
                    matrix.leading, x, (int)x_stride, 0, y, (int)y_stride);
}

/* This OpenBLAS's GEMV multiplies what y held by 0, so a stray NaN would stay. */
static void clear_vector(const tl_blas_call *call, void *y, int count, int64_t stride)
{
    for (int64_t i = 0; i < count; i++)
        if (call->is_f64)
            ((double *)y)[i * stride] = 0;
        else
            ((float *)y)[i * stride] = 0;
}

static void multiply(const tl_blas_call *call, int m, int n, char *const *starts)
{
    const tl_gemm *g = &call->gemm;
    int k = (int)g->k, c_leading = (int)g->c.row_stride;
    operand a = describe(&g->a, starts[1], g->k), b = describe(&g->b, starts[2], g->n);
    if (g->n == 1) {
        clear_vector(call, starts[0], m, c_leading);
        multiply_vector(call, a, false, m, k, b.start, g->b.row_stride, starts[0], c_leading);
    } else if (g->m == 1) {
        clear_vector(call, starts[0], n, 1);
        multiply_vector(call, b, true, k, n, a.start, g->a.column_stride, starts[0], 1);
    } else if (call->is_f64) {
        cblas_dgemm(CblasRowMajor, a.transpose, b.transpose, m, n, k, g->scale, a.start, a.leading,
                    b.start, b.leading, 0, (void *)starts[0], c_leading);
    } else {
        int64_t run = (double)m * n * k <= SMALL_WORK && k > 4 * SUM_RUN ? SUM_RUN : tl_max(k, 1);
        for (int64_t at = 0; at == 0 || at < k; at += run)
            cblas_sgemm(CblasRowMajor, a.transpose, b.transpose, m, n, (int)tl_min(run, k - at),
                        (float)g->scale, (float *)a.start + at * g->a.column_stride, a.leading,
                        (float *)b.start + at * g->b.row_stride, b.leading, at > 0 ? 1 : 0,
                        (void *)starts[0], c_leading);
    }
}

void tl_blas_run(const tl_blas_call *call, char *const *matrices, const int64_t *origins,
                 int64_t task)
{
    const tl_gemm *g = &call->gemm;
    int64_t across = tl_ceil_div(g->n, call->columns), down = tl_ceil_div(g->m, call->rows);
    int64_t column = task % across * call->columns, row = task / across % down * call->rows;
    int64_t cells[] = {tl_matrix_start(&g->c, origins) + row * g->c.row_stride + column,
                       tl_matrix_start(&g->a, origins) + row * g->a.row_stride,
                       tl_matrix_start(&g->b, origins) + column * g->b.column_stride};
    task /= across * down;
    for (int i = g->batch_count - 1; i >= 0; i--) {
        const tl_gemm_batch *batch = &g->batches[i];
        cells[0] += task % batch->extent * batch->c_stride;
        cells[1] += task % batch->extent * batch->a_stride;
        cells[2] += task % batch->extent * batch->b_stride;
        task /= batch->extent;
    }
    char *starts[3];
    for (int i = 0; i < 3; i++)
        starts[i] = matrices[i] + cells[i] * (call->is_f64 ? 8 : 4);
    int own_threads = omp_get_max_threads ? omp_get_max_threads() : 1;
    if (own_threads > 1)
        omp_set_num_threads(1);
    multiply(call, (int)tl_min(call->rows, g->m - row), (int)tl_min(call->columns, g->n - column),
             starts);
    if (own_threads > 1)
        omp_set_num_threads(own_threads);
}
