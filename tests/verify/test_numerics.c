/* Programs whose values a careless rewrite or a plain loop would spoil, with their right values. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/harness/programs.h"

/* The first cell is within that share of `right` on both CPU back ends, and all are verified. */
static void gives(const char *text, double right, double share)
{
    const tl_backend *const backends[] = {&tl_backend_cpu, &tl_backend_blas};
    subject program = subject_of(compile_program(text));
    tl_graph *graph = optimize_copy(program.module->graph, "standard", NULL);
    for (int i = 0; i < TL_COUNT(backends); i++) {
        tl_tensors outputs = run_graph(backends[i], NULL, graph, &program.inputs);
        double got = tl_tensor_get(&outputs.items[0], 0);
        if (!(fabs(got - right) <= (i == 0 ? share : fmax(share, 1e-5)) * fabs(right)))
            FAIL("%s gives %.9g, not %.9g, for %s", backends[i]->name, got, right, text);
        tl_tensors_free(&outputs);
        check_agrees(text, (run_settings){.pipeline = "standard", .backend = backends[i]});
    }
    tl_graph_destroy(graph);
    subject_free(&program);
}

/* Layers of the form `X2[i] = before X1[j] after`. The caller frees the text. */
static char *chain(const char *start, const char *before, const char *after, int layers)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out != NULL);
    fputs(start, out);
    for (int layer = 0; layer < layers; layer++)
        fprintf(out, "\nX%d[i] = %s X%d[j] %s", layer + 1, before, layer, after);
    fclose(out);
    return text;
}

static void chain_gives(const char *start, const char *before, const char *after, int layers,
                        double right)
{
    char *text = chain(start, before, after, layers);
    gives(text, right, 1e-5);
    free(text);
}

#define ONES "index i, j : 300; input W[i, j] ~ uniform(1, 1); "

static void scales_stay_along_chains(void)
{
    chain_gives(ONES "input X0[j] ~ uniform(3e34, 3e34)", "MEAN j. W[i, j]", "", 30, 3e34);
    chain_gives(ONES "input X0[j] ~ uniform(0.5, 0.5); strategy fuzzy_product",
                "EXISTS j. W[i, j] AND", "", 30, 0.5);
    chain_gives(ONES "input X0[j] ~ uniform(2, 2); n = SUM j. W[0, j]", "W[i, j]", "/ n", 30, 2);
    chain_gives("index i, j : 2; input W[i, j] = [[1, 1], [1, 1]]; input X0[j] = [1e37, 1e37]",
                "0.5 W[i, j]", "", 150, 1e37);
}

#define WEIGHTS(a, b)                                                                              \
    "input a[i] = " a "; input b[i] = " b "\nA = SUM j. exp(a[j]); B = SUM j. exp(b[j])\n"

static void normalised_vectors_stay_normalised(void)
{
    const double overlap = 0.17967607;
    gives(WEIGHTS("[45, 46, 47]",
                  "[47, 46, 45]") "p[i] = exp(a[i]) / A; q[i] = exp(b[i]) / B; s = p[i] q[i]",
          overlap, 1e-5);
    gives(WEIGHTS("[-55, -54, -53]",
                  "[-53, -54, -55]") "p[i] = exp(a[i]) / A; q[i] = exp(b[i]) / B; s = p[i] q[i]",
          overlap, 1e-5);
    gives(WEIGHTS("[45, 46, 47]",
                  "[47, 46, 45]") "p[i] = exp(a[i]) (1 / A); q[i] = B^-1 exp(b[i]); s = p[i] q[i]",
          overlap, 1e-5);
    gives(
        WEIGHTS("[80, 80]",
                "[0, 0]") "input v[i] = [1e9, 3e9]; p[i] = exp(a[i]) / A; s = p[i] v[i]; output s",
        2e9, 1e-5);
    gives("input w[i] = [1e30, 3e30]; input x[i] = [1e20, 2e20]; p[i] = w[i] / (SUM j. w[j]); m = "
          "p[i] x[i]",
          1.75e20, 1e-6);
    gives("input x[i] = [3e-15, 4e-15]; input y[i] = [4e-30, 3e-30]\n"
          "u[i] = x[i] / (MAX j. x[j]); v[i] = y[i] / (MAX j. y[j]); s = u[i] v[i]",
          1.5, 1e-6);
}

static void a_scale_stays_inside_its_sum(void)
{
#define HUGE_VALUES "index i, j : 1000; input x[i] ~ uniform(2e37, 2e37); "
    gives(HUGE_VALUES "s = SUM i. (x[i] / 1000)", 2e37, 1e-6);
    gives(HUGE_VALUES "s = SUM i. 0.001 x[i]", 2e37, 1e-6);
    gives("index i : 250; index j : 1000; input x[i] ~ uniform(2e37, 2e37)\n"
          "input W[j, i] ~ uniform(1, 1); y[j] = (0.004 x[i]) W[j, i]",
          2e37, 1e-6);
    gives(HUGE_VALUES "input rate = 0.001; s = SUM i. rate x[i]", 2e37, 1e-6);
}

static void differences_still_cancel(void)
{
#define OFFSET "index i, j : 1000; x[i] = 1000000 + i / 8; input w[j] ~ uniform(0.1, 0.1)\n"
    gives(OFFSET "y[i] = SUM j. (x[i + 500] - x[j]) w[j]", 6.25, 1e-4);
    gives(OFFSET "n[j] = -x[j]; y[i] = SUM j. (x[i + 500] + n[j]) w[j]", 6.25, 1e-4);
    gives("input x[j] = [1000000, 1000001]; input m = 1000000; s = LOGSUMEXP j. x[j] - m",
          1.3132617, 1e-6);
    gives("input x[j] = [1000000, 1000001]; s = LOGSUMEXP j. x[j] + -1000000", 1.3132617, 1e-6);
    gives("index i, k : 100; index j : 50; input a[i, j] ~ uniform(1048576, 1048576)\n"
          "input b[j, k] ~ uniform(0.0000005, 0.0000005); y[i, k] = SUM j. 1 - a[i, j] b[j, k]",
          23.7856, 1e-5);
}

static void long_sums_keep_their_digits(void)
{
#define TENTHS(shape) "input x[" shape "] ~ uniform(0.1, 0.1); "
    gives("index i : 62500; " TENTHS("i") "s = x[i]", 6250, 4e-7);
    gives("index i, j : 250; " TENTHS("i, j") "s = x[i, j] x[j, i]", 625, 4e-7);
    gives("index i : 62501; index j : 19; " TENTHS("i, j") "s[j] = x[i, j]", 6250.1, 4e-7);
    gives("index i : 20000; index j : 203; " TENTHS("i, j") "s[j] = x[i, j]", 2000, 6e-7);
    gives("index i : 12800; index j, k : 16; " TENTHS("i, j") "s[j, k] = x[i, j] x[i, k]", 128,
          4e-6);
    gives("index i : 128000; input x[i] ~ uniform(1.00001, 1.00001); s = PROD i. x[i]",
          pow(1.00001F, 128000), 1e-6);
}

static void long_sums_keep_their_infinities(void)
{
    check_agrees("index i : 5000; s = SUM i. 1 / (i - 70)^2",
                 (run_settings){.pipeline = "standard", .backend = &tl_backend_cpu});
}

static void huge_angles_have_their_sines(void)
{
    gives("input x[i] = [1e20, 1, 3e38, -2, 1e15, 4, 5, 6, 7]; y[i] = sin(x[i])",
          sin((double)1e20F), 1e-6);
    gives("dtype f64; input x = 1e300; y = cos(x)", cos(1e300), 1e-15);
}

/* Neither branch is rounded, but the blend of the two is. */
static void a_fuzzy_choice_between_truths_is_verified(void)
{
    check_agrees(
        "index i : 200; input c[i] ~ uniform(0, 0.4); y[i] = IF c[i] THEN a[i] > 0 ELSE b[i] > 0",
        (run_settings){.pipeline = "standard", .backend = &tl_backend_cpu});
}

/* Among so many cells, some that are just under 0 round to just over it. */
static void narrow_roundings_may_pass_a_corner(void)
{
    static const char *const texts[] = {
        "dtype bf16; index n : 500; index m : 8; index g : 400; H[n, g] = relu(A[n, m] X[m, g])",
        "dtype bf16; index n : 500; index m : 8; index g : 400; H[n, g] = floor(A[n, m] X[m, g])",
        "dtype bf16; index n, g : 450; index m : 8; H[n, g] = min(A[n, m] X[m, g], 0) c[g]"};
    for (int i = 0; i < TL_COUNT(texts); i++)
        check_agrees(texts[i], (run_settings){.pipeline = "standard", .backend = &tl_backend_cpu});
}

TEST_MAIN(TEST(narrow_roundings_may_pass_a_corner), TEST(a_fuzzy_choice_between_truths_is_verified),
          TEST(scales_stay_along_chains), TEST(normalised_vectors_stay_normalised),
          TEST(a_scale_stays_inside_its_sum), TEST(differences_still_cancel),
          TEST(long_sums_keep_their_digits), TEST(long_sums_keep_their_infinities),
          TEST(huge_angles_have_their_sines))
