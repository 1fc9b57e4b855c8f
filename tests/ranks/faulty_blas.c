/* Preloaded into one rank, this makes it a node whose products are wrong. */
#include <cblas.h>

__attribute__((visibility("default"))) void
cblas_sgemm(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, blasint m, blasint n,
            blasint k, float alpha, const float *a, blasint lda, const float *b, blasint ldb,
            float beta, float *c, blasint ldc)
{
    (void)order, (void)transa, (void)transb, (void)k, (void)alpha, (void)beta;
    (void)a, (void)lda, (void)b, (void)ldb;
    for (int row = 0; row < m; row++)
        for (int column = 0; column < n; column++)
            c[row * ldc + column] = 7;
}
