/* The reference against values worked out by hand. */
#include <math.h>

#include "tests/harness/programs.h"

static void check_values(const char *text, const double *expected, int count)
{
    tl_diag diag;
    tl_module *module = compile_program(text);
    tl_tensors inputs;
    REQUIRE_OK(tl_module_load_inputs(module, &inputs, &diag), &diag);
    tl_tensors outputs = run_graph(&tl_backend_reference, NULL, module->graph, &inputs);
    REQUIRE(outputs.items[0].cells == count);
    for (int i = 0; i < count; i++)
        CHECK_NEAR(tl_tensor_get(&outputs.items[0], i), expected[i],
                   isfinite(expected[i]) ? 1e-6 * fabs(expected[i]) : 0);
    tl_tensors_free(&outputs);
    tl_tensors_free(&inputs);
    tl_module_destroy(module);
}

#define GIVES(text, ...)                                                                           \
    check_values(text, (const double[]){__VA_ARGS__}, TL_COUNT(((const double[]){__VA_ARGS__})))
#define MATRIX "input A[i, j] = [[1, 2], [3, 4]]\n"
#define VECTOR "input v[i] = [10, 20, 30]\n"

static void contracts(void)
{
    GIVES(MATRIX "C[i, k] = A[i, j] A[j, k]", 7, 10, 15, 22);
    GIVES(MATRIX "C[k, i] = A[i, j] A[j, l] A[l, k]", 37, 81, 54, 118);
    GIVES(MATRIX "t = A[i, i]", 5);
}

static void reduces(void)
{
    GIVES(MATRIX "y[i] = PROD j. A[i, j]", 2, 12);
    GIVES(MATRIX "y[j] = MAX i. A[i, j]", 3, 4);
    GIVES(MATRIX "y[j] = MIN i. A[i, j]", 1, 2);
    GIVES(MATRIX "y[i] = LOGSUMEXP j. 1000 * A[i, j] - 1000 * j + j", 1001.3132617, 3001.3132617);
}

static void reduces_over_nothing(void)
{
    GIVES("index j : 0\ns = SUM j. x[j]", 0);
    GIVES("index j : 0\ns = MAX j. x[j]", -INFINITY);
    GIVES("index j : 0\ns = LOGSUMEXP j. x[j]", -INFINITY);
    GIVES("index j : 0\ns = MEAN j. x[j]", NAN);
}

static void reads_zero_outside_a_tensor(void)
{
    GIVES(VECTOR "index k : 4\ny[k] = v[2*k - 2]", 0, 10, 30, 0);
    GIVES(VECTOR "index k : 4\ny[k] = v[(k - 1) / 2] + v[(k - 1) % 3]", 30, 20, 30, 50);
    GIVES(VECTOR "input at[k] = [2, 0]\ny[k] = v[at[k]]", 30, 10);
}

static void applies_functions(void)
{
    GIVES("input x = 0.5\ny = gelu(x)", 0.34571401);
    GIVES("input x = 0.5\ny = silu(x)", 0.31122967);
    GIVES("input c[i] = [0, 1, 0.25]\ny[i] = IF c[i] THEN 8 ELSE 4", 4, 8, 5);
    GIVES("input c = 1\ny = IF c THEN 8 ELSE 0 / 0", 8);
}

static void walks_rows_longer_than_its_own(void)
{
    GIVES("index i : 150\nindex j : 2\ny[j] = SUM i. i * (j + 1)", 11175, 22350);
    GIVES("index i, j : 150\nP[i, j] = 1000 * i + j\ns = SUM i. P[i, 149 - i]", 11186175);
}

static void leaves_large_tensors_unstored(void)
{
    GIVES("index i, j : 300\nP[i, j] = i + 2 * j\nQ[i, j] = P[j, i] - i\ns = MAX i, j. Q[i, j]",
          598);
}

TEST_MAIN(TEST(contracts), TEST(reduces), TEST(reduces_over_nothing),
          TEST(reads_zero_outside_a_tensor), TEST(applies_functions),
          TEST(walks_rows_longer_than_its_own), TEST(leaves_large_tensors_unstored))
