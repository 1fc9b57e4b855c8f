/* Sweeps, rankings, and the built-in suites' programs. */
#include <complex.h>
#include <math.h>
#include <string.h>

#include "bench/suite/suite.h"
#include "bench/suite/sweep.h"
#include "results/ranking.h"
#include "support/embedded.h"
#include "tests/harness/programs.h"
#include "tests/results/sample.h"

/* The jobs' sizes, or the error. The program was given n=1 and m=2. */
static void check_sweep(const char *first, const char *second, const char *want)
{
    tl_arena arena = {0};
    tl_batch batch = {.arena = &arena};
    tl_settings settings = {.source = {.sizes = (tl_size[]){{"n", 1}, {"m", 2}}, .size_count = 2}};
    tl_diag diag = {0};
    tl_status status = tl_sweep_add_jobs(&batch, &settings, (const char *[]){first, second},
                                         second ? 2 : 1, &diag);
    const char *got = "";
    for (int i = 0; i < batch.jobs.count; i++) {
        const tl_source *source = &batch.jobs.items[i].settings.source;
        got = tl_arena_printf(&arena, "%s%s;", got,
                              tl_sizes_text(&arena, source->sizes, source->size_count));
    }
    if (status == TL_OK ? strcmp(got, want) != 0 : !strstr(diag.text, want))
        FAIL("%s gives \"%s%s\", not \"%s\"", first, got, diag.text, want);
    tl_arena_release(&arena);
}

static void sweeps_expand(void)
{
    check_sweep("n = 8, 0, 8", NULL, "m=2,n=8;m=2,n=0;");
    check_sweep("n,m=2..9", NULL, "n=2,m=2;n=4,m=4;n=8,m=8;");
    check_sweep("n,m=1..3*1.5", NULL, "n=1,m=1;n=2,m=2;n=3,m=3;");
    check_sweep("n,m=0..10+5,7", NULL, "n=0,m=0;n=5,m=5;n=10,m=10;n=7,m=7;");
    check_sweep("n=3,4", "m=5,6", "n=3,m=5;n=3,m=6;n=4,m=5;n=4,m=6;");
}

static void bad_sweeps_are_explained(void)
{
    check_sweep("n", NULL, "no '='");
    check_sweep("=4", NULL, "name is missing");
    check_sweep("n=", NULL, "whole number");
    check_sweep("n=-4", NULL, "whole number");
    check_sweep("n=99999999999999999999", NULL, "at most");
    check_sweep("n=1.5", NULL, "'.5' is not part");
    check_sweep("n=64 128", NULL, "is not part");
    check_sweep("n=8..4", NULL, "before it starts");
    check_sweep("n=0..4*2", NULL, "start above 0");
    check_sweep("n=1..4*1", NULL, "factor above 1");
    check_sweep("n=1..4+0", NULL, "step");
    check_sweep("n=1..1000000000+1", NULL, "too many");
    check_sweep("n=1..200+1", "m=1..200+1", "the limit is");
    check_sweep("n=1", "m,n=2", "swept twice");
}

/* cpu takes n^3 and cuda 100 n, so they cross at 10. */
static void finds_growth_crossover_and_ranking(void)
{
    tl_arena arena = {0};
    tl_results results = {0};
    for (int n = 32; n >= 2; n /= 2) {
        tl_result *result = sample_result(tl_arena_printf(&arena, "n=%d", n), pow(n, 3));
        tl_swept swept = {.fixed = ""};
        TL_PUSH(&arena, swept.axes, (tl_size){"n", n});
        TL_PUSH(&arena, result->backends, sample_entry("cuda", 100.0 * n));
        result->heading.name = "p";
        result->swept = tl_arena_copy(&arena, &swept, 1, sizeof swept);
        TL_PUSH(&arena, results, result);
    }
    tl_figures figures = tl_figures_timed(&arena, results);
    tl_growths growths = tl_growth_find(&arena, figures);
    REQUIRE(growths.count == 1);
    const tl_growth *growth = growths.items;
    REQUIRE(growth->fits.count == 2 && growth->crossovers.count == 1);
    CHECK_NEAR(growth->fits.items[0].exponent, 3, 1e-9);
    CHECK_NEAR(growth->fits.items[1].exponent, 1, 1e-9);
    CHECK_NEAR(growth->fits.items[1].r_squared, 1, 1e-9);
    CHECK(growth->crossovers.items->size == 10);
    CHECK_CONTAINS(growth->crossovers.items->faster, "cuda");

    tl_ranking ranking = tl_ranking_find(&arena, figures);
    REQUIRE(ranking.count == 2);
    CHECK_CONTAINS(ranking.items[0].backend, "cpu");
    CHECK(ranking.items[0].wins == 3 && ranking.items[0].benchmarks == 5);
    CHECK_NEAR(ranking.items[0].slowdown, pow(2.56 * 10.24, 0.2), 1e-9);
    CHECK_NEAR(ranking.items[1].slowdown, pow(25 * 6.25 * 1.5625, 0.2), 1e-9);

    for (int i = 0; i < figures.count; i++)
        figures.items[i].high_ms = INFINITY;
    CHECK(tl_growth_find(&arena, figures).items->crossovers.count == 0);
    tl_arena_release(&arena);
}

static void every_built_in_benchmark_compiles(void)
{
    tl_arena arena = {0};
    tl_texts names = tl_suite_list(&arena);
    CHECK(names.count == 8);
    for (int i = 0; i < names.count; i++) {
        tl_batch batch = {.arena = &arena};
        tl_suite suite;
        tl_diag diag;
        REQUIRE_OK(tl_suite_load(names.items[i], &(tl_options){0}, &suite, &batch, &diag), &diag);
        CHECK(strcmp(suite.name, names.items[i]) == 0 && !tl_batch_worst(&batch));
        for (int j = 0; j < batch.jobs.count; j++) {
            tl_module *module;
            REQUIRE_OK(tl_module_compile(&batch.jobs.items[j].settings.source, &module, &diag),
                       &diag);
            if (module->note_count > 0)
                FAIL("%s: %s", tl_job_title(&arena, &batch.jobs.items[j]), module->notes->text);
            tl_module_destroy(module);
        }
    }
    tl_arena_release(&arena);
}

/* Element n of signal b, from tensors NAMEre and NAMEim, or from one that has both parts,
 * or from a complex one. */
static double complex element(const tl_node_list *nodes, const tl_tensors *values, int length,
                              int b, int n)
{
    int last = values->count - 1; /* the input before it is the imaginary unit */
    if (nodes->items[last]->holds_complex)
        return tl_tensor_get(&values->items[last], 2L * (b * length + n)) +
               I * tl_tensor_get(&values->items[last], 2 * (b * length + n) + 1);
    if (values->count == 1)
        return tl_tensor_get(values->items, 2 * b * length + n) +
               I * tl_tensor_get(values->items, (2 * b + 1) * length + n);
    int real = strstr(nodes->items[0]->name, "re") ? 0 : 1;
    return tl_tensor_get(&values->items[real], b * length + n) +
           I * tl_tensor_get(&values->items[1 - real], b * length + n);
}

static void check_transform(const char *path, const tl_size *sizes, int size_count)
{
    enum { SIGNALS = 2, LENGTH = 60 };
    tl_source source = {
        .text = tl_embedded_text(path), .sizes = sizes, .size_count = size_count, .dtype = "f64"};
    REQUIRE(source.text != NULL);
    source.length = strlen(source.text);
    tl_module *module;
    tl_tensors inputs = {0};
    tl_diag diag;
    REQUIRE_OK(tl_module_compile(&source, &module, &diag), &diag);
    REQUIRE_OK(tl_module_load_inputs(module, &inputs, &diag), &diag);
    tl_graph *optimized = optimize_copy(module->graph, "standard", NULL);
    tl_tensors outputs = run_graph(&tl_backend_cpu, NULL, optimized, &inputs);
    double worst = 0;
    for (int b = 0; b < SIGNALS; b++)
        for (int k = 0; k < LENGTH; k++) {
            double complex want = 0;
            for (int n = 0; n < LENGTH; n++)
                want += element(&optimized->inputs, &inputs, LENGTH, b, n) *
                        cexp(-2 * M_PI * I * k * n / LENGTH);
            worst += cabs(element(&optimized->outputs, &outputs, LENGTH, b, k) - want);
        }
    CHECK_NEAR(worst, 0, 1e-9);
    tl_tensors_free(&inputs);
    tl_tensors_free(&outputs);
    tl_graph_destroy(optimized);
    tl_module_destroy(module);
}

static void the_ffts_equal_the_dft(void)
{
    static const tl_size one[] = {{"b", 2}, {"N", 60}}, two[] = {{"b", 2}, {"N1", 6}, {"N2", 10}},
                         three[] = {{"b", 2}, {"N1", 4}, {"N2", 3}, {"N3", 5}};
    check_transform("suites/programs/dft.tl", one, 2);
    check_transform("suites/programs/dft_complex.tl", one, 2);
    check_transform("suites/programs/fft_two_factors.tl", two, 3);
    check_transform("suites/programs/fft_two_factors_complex.tl", two, 3);
    check_transform("suites/programs/fft_three_factors.tl", three, 4);
    check_transform("suites/programs/fft_three_factors_complex.tl", three, 4);
}

TEST_MAIN(TEST(sweeps_expand), TEST(bad_sweeps_are_explained),
          TEST(finds_growth_crossover_and_ranking), TEST(every_built_in_benchmark_compiles),
          TEST(the_ffts_equal_the_dft))
