/* Products that skip the zeros of a dense factor, or the terms that cannot give an extreme. */
#include <math.h>
#include <stdlib.h>

#include "backends/cpu/schedule/target.h"
#include "backends/cpu/thin/panels.h"
#include "support/random.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static tl_cpu_target target_named(const char *name)
{
    tl_cpu_target target;
    tl_diag diag;
    REQUIRE_OK(tl_cpu_target_find(name, &target, &diag), &diag);
    return target;
}

static bool can_skip(void)
{
    bool has_avx2 = target_named(NULL).has_avx2;
    if (!has_avx2)
        skip_test("needs AVX2");
    return has_avx2;
}

/* Each width of vector has its own code. */
static run_settings with_narrower_vectors(run_settings way)
{
    way.context.cpu_name = target_named(NULL).has_avx512 ? "haswell" : NULL;
    return way;
}

/* Whatever the sizes and the density. */
static run_settings always_skipping(tl_core_model *core, int64_t l2_bytes, coverage *seen)
{
    *core = tl_x86_core;
    core->min_thin_work = core->thin_slowdown = 0;
    return (run_settings){.pipeline = "standard",
                          .backend = &tl_backend_cpu,
                          .context = {.threads = 3, .l2_bytes = l2_bytes, .core = core},
                          .seen = seen};
}

static void products_agree(void)
{
    static const char *const forms[] = {
        "Y[i, k] = A[i, j] B[j, k]",
        "Y[k, i] = relu(A[i, j] B[k, j] / 3 + c[k]) + (i != k)",
        "Y[j, k] = A[i, j] B[i, k] / 2",
        "Y[k, b, i] = A[i, j] B[j, k, b]",
        "Y[b, i, k] = T[j, b / 2, i] B[b, j, k]",
        "Y[i, k, b] = T[j, b / 2, i] B[size(j) - 1 - j, 2 * k] tanh(c[b])",
        "H[i, k] = relu(A[i, j] W[j, k] - 1); Y[i, j] = SOFTMAX j. H[i, k] V[k, j]",
        "Y[i, k] = (SUM j. A[i, j] B[k, j]) > 0.5",
    };
    if (!can_skip())
        return;
    coverage seen = {0};
    seed_range seeds = random_seeds(5 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text;
        REQUIRE(asprintf(&text,
                         "dtype %s\nindex i : %d; index j : %d; index k : %d; index b : 4\n"
                         "index g : 2\ninput A[i, j] ~ bernoulli(%g)\n"
                         "input T[j, g, i] ~ bernoulli(0.1)\n%s\noutput Y",
                         seed % 3 == 1 ? "f64" : "f32", 2 + (int)(seed * 29 % 113),
                         2 + (int)(seed * 37 % 211), 2 + (int)(seed * 13 % 149),
                         0.03 + 0.15 * (double)(seed % 7), forms[seed % TL_COUNT(forms)]) > 0);
        tl_core_model cores[2];
        run_settings ways[3] = {always_skipping(&cores[0], 1 << 14, &seen)};
        ways[1] = on_tiny_machine(ways[0], &cores[1], seed);
        cores[1].min_thin_work = cores[1].thin_slowdown = 0;
        ways[2] = with_narrower_vectors(ways[0]);
        check_agrees_each(text, ways, TL_COUNT(ways));
        free(text);
    }
    check_coverage(&seen);
    CHECK(seen.thin_products > seen.verified / 2);
}

static void large_products_skip_by_default(void)
{
    coverage seen = {0};
    if (!can_skip())
        return;
    check_agrees("index i : 601; index j : 1100; index k : 531\n"
                 "input A[i, j] ~ bernoulli(0.03); Y[i, k] = A[i, j] B[j, k]",
                 (run_settings){"basic", &tl_backend_cpu, .seen = &seen});
    CHECK(seen.thin_products == 1 && seen.verified == 1);
}

static void zeros_hide_no_infinity_or_nan(void)
{
    enum { ROWS = 40, TERMS = 70, COLUMNS = 75 };
    const double faults[] = {INFINITY, NAN};
    for (int i = 0; can_skip() && i < TL_COUNT(faults); i++) {
        subject program = subject_of(compile_program(
            "index i : 40; index j : 70; index k : 75\ninput A[i, j]; input B[j, k]\n"
            "Y[i, k] = A[i, j] B[j, k]"));
        tl_tensor_set_all(&program.inputs.items[0], 0);
        tl_tensor_set(&program.inputs.items[1], TERMS * COLUMNS - 1, faults[i]);
        tl_core_model core;
        tl_context_options options = fixed_host(always_skipping(&core, 1 << 14, NULL).context);
        tl_tensors y = run_graph(&tl_backend_cpu, &options, program.module->graph, &program.inputs);
        for (int cell = 0; cell < ROWS * COLUMNS; cell++) {
            double value = tl_tensor_get(&y.items[0], cell);
            CHECK(cell % COLUMNS == COLUMNS - 1 ? isnan(value) : value == 0);
        }
        tl_tensors_free(&y);
        subject_free(&program);
    }
}

static void tropical_products_agree(void)
{
    static const char *const forms[] = {
        "Y[i, k] = MIN j. A[i, j] + B[j, k]",
        "Y[k, i] = tanh(MAX j. A[i, j] + B[k, j]) + c[k]",
        "Y[j, k] = MAX i. A[i, j] - B[i, k]",
        "Y[k, b, i] = MIN j. B[j, k, b] - A[i, j]",
        "Y[b, i, k] = MAX j. min(A[i, j], B[b, j, k])",
        "Y[i, k] = MIN j. max(A[i, j], B[size(j) - 1 - j, 2 * k])",
        "input B[j, k] ~ uniform(0, 3); Y[i, k] = MAX j. A[i, j] B[j, k]",
        "Y[i, k] = MAX j. A[i, j] B[j, k]",
    };
    static const char *const values[] = {"uniform(0, 1)", "normal(0, 2)", "bernoulli(0.1)"};
    if (!can_skip())
        return;
    coverage seen = {0};
    seed_range seeds = random_seeds(TL_COUNT(values) * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text;
        REQUIRE(asprintf(&text,
                         "dtype %s\nindex i : %d; index j : %d; index k : %d; index b : 3\n"
                         "input A[i, j] ~ %s\n%s\noutput Y",
                         seed % 5 == 1 ? "f64" : "f32", 2 + (int)(seed * 29 % 113),
                         2 + (int)(seed * 37 % 211), 2 + (int)(seed * 13 % 149),
                         values[seed % TL_COUNT(values)], forms[seed % TL_COUNT(forms)]) > 0);
        tl_core_model core;
        run_settings way = always_skipping(&core, seed % 2 ? 1 << 14 : 1 << 19, &seen);
        check_agrees_each(text, (run_settings[]){way, with_narrower_vectors(way)}, 2);
        free(text);
    }
    check_coverage(&seen);
    CHECK(seen.thin_products > seen.verified / 2);
}

enum { SIDE = 70, MANY_TERMS = 400 };

/* Gives the share of the terms that were taken, and checks every bit of a result. */
static double check_min_plus(const float *a, const float *b, int64_t cache_bytes, bool has_avx512)
{
    tl_panel_layout layout =
        tl_panel_layout_of((tl_thin_arithmetic){.kind = TL_MIN_OF_SUMS, .has_avx512 = has_avx512},
                           SIDE, SIDE, MANY_TERMS, cache_bytes);
    float *results = aligned_alloc(TL_CACHE_LINE, (size_t)layout.bytes);
    REQUIRE(results);
    double share = tl_multiply_thin(&layout, (tl_strided){a, MANY_TERMS, 1},
                                    (tl_strided){b, SIDE, 1}, (char *)results);
    for (int i = 0; isfinite(share) && i < SIDE; i++)
        for (int k = 0; k < SIDE; k++) {
            float least = INFINITY;
            for (int j = 0; j < MANY_TERMS; j++)
                least = fminf(least, a[i * MANY_TERMS + j] + b[j * SIDE + k]);
            CHECK(results[i * layout.results_stride + k] == least);
        }
    free(results);
    return share;
}

static void fill(float *cells, tl_random *random, float offset, int levels, int percent_infinite)
{
    for (int i = 0; i < SIDE * MANY_TERMS; i++)
        cells[i] = tl_random_below(random, 100) < percent_infinite
                       ? INFINITY
                       : offset + (float)tl_random_below(random, levels) / (float)levels;
}

static void minima_are_exact_from_few_terms(void)
{
    /* A large offset makes the sums round, and few levels make ties. */
    static const struct {
        float offset;
        int levels, percent_infinite;
    } cases[] = {
        {0, 1 << 20, 0}, {1e5F, 1 << 20, 0}, {-3e4F, 1 << 20, 0}, {1, 12, 0}, {0, 1000, 97}};
    static float a[SIDE * MANY_TERMS], b[SIDE * MANY_TERMS];
    tl_random random = {0};
    int widths = can_skip() + target_named(NULL).has_avx512;
    for (int n = 0; n < widths * TL_COUNT(cases); n++) {
        int i = n % TL_COUNT(cases);
        bool is_wide = n >= TL_COUNT(cases);
        fill(a, &random, 0, cases[i].levels, cases[i].percent_infinite);
        fill(b, &random, cases[i].offset, cases[i].levels, cases[i].percent_infinite);
        CHECK(check_min_plus(a, b, 1 << 19, is_wide) < 0.25);
        CHECK(check_min_plus(a, b, 1 << 15, is_wide) < 0.6);
        b[SIDE] = -INFINITY;
        CHECK(isinf(check_min_plus(a, b, 1 << 19, is_wide)));
        b[SIDE] = 0;
        a[MANY_TERMS - 1] = NAN;
        CHECK(isinf(check_min_plus(a, b, 1 << 19, is_wide)));
    }
}

TEST_MAIN(TEST(products_agree), TEST(large_products_skip_by_default),
          TEST(zeros_hide_no_infinity_or_nan), TEST(tropical_products_agree),
          TEST(minima_are_exact_from_few_terms))
