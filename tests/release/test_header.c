/* A program written against the release's header calls every function of today's library. */
#include <string.h>

/* First, so that its guard keeps today's header out. */
#include "tests/release/0.1.0/tlbench/tlbench.h"

#include "tests/api/helpers.h"
#include "tests/release/layout.h"

static void the_layouts_are_the_same(void)
{
    for (int i = 0; released_layout[i].name; i++)
        if (released_layout[i].value != current_layout[i].value)
            FAIL("%s was %ld, and is %ld", released_layout[i].name, released_layout[i].value,
                 current_layout[i].value);
    CHECK(released_layout[0].name != NULL);
}

static void every_setting_is_accepted(void)
{
    tl_config *config =
        CONFIG("name", "n", "domains", "i:2, j:3", "input", "A=a.npy", "shapes", "2x3", "strategy",
               "hard_boolean", "dtype", "f64", "seed", "7", "level", "2", "passes",
               "standard,-fuse", "backend", "simd", "threads", "2", "memory-limit", "1G",
               "iterations", "auto", "warmup", "0", "batch", "3", "contexts", "2", "contexts",
               "cpu,cpu", "cold", "true", "no-verify", "false", "verbose", "true", "quiet", "true");
    CHECK(config != NULL);
    tl_config_destroy(config);
}

static void count_line(const char *line, void *count)
{
    *(int *)count += line[0] != '\0';
}

static void a_program_runs_and_is_timed(void)
{
    tl_status (*const phases[])(tl_bench *, const tl_times **, tl_error *) = {
        tl_bench_compilation, tl_bench_optimization, tl_bench_codegen, tl_bench_execution};
    tl_error error;
    int lines = 0;
    float a[] = {1, 2, 3, 4}, x[] = {10, 1};
    tl_config *config = CONFIG("iterations", "2", "verbose", "true");
    tl_config_set_log(config, count_line, &lines);
    tl_compiled *program = compile_with(MATVEC, config);
    MUST(tl_compiled_bind(program, tl_compiled_input(program, 0)->name, a, sizeof a, &error));
    MUST(tl_compiled_bind(program, "x", x, sizeof x, &error));
    MUST(tl_compiled_run(program, &error));
    const tl_array *y = tl_compiled_output(program, 0);
    CHECK(y->rank == 1 && y->shape[0] == 2 && y->cell_size == 4 && ((float *)y->data)[1] == 34);

    tl_bench *bench;
    MUST(tl_bench_create(program, &bench, &error));
    for (int i = 0; i < 4; i++) {
        const tl_times *times;
        MUST(phases[i](bench, &times, &error));
        CHECK(times->count == 2 && times->min <= times->seconds[1] && times->min <= times->max);
    }
    CHECK(lines == 8);
    char *json = render(bench, TL_RENDER_JSON);
    CHECK_CONTAINS(json, tl_version());
    free(json);
    tl_bench_destroy(bench);
    tl_compiled_destroy(program);
}

static tl_status keep_iteration(const tl_invocation *call, void *last)
{
    *(int64_t *)last = call->iteration;
    return strcmp(call->backend, "cpu") == 0 && call->context_count == 1 ? TL_OK : TL_ERR_BACKEND;
}

static void a_function_is_timed(void)
{
    tl_error error;
    int64_t last = 0;
    tl_config *config = CONFIG("iterations", "3", "warmup", "1", "batch", "2");
    tl_bench *bench;
    MUST(tl_bench_create_function("f", "1", keep_iteration, &last, config, &bench, &error));
    tl_bench_set_throughput(bench, 1, 2, 3);
    MUST(tl_bench_execution(bench, NULL, &error));
    CHECK(last == 6);
    tl_bench_destroy(bench);
    tl_config_destroy(config);
}

static void precisions_are_reported(void)
{
    tl_error error;
    tl_precision_report *report;
    tl_config *config = CONFIG("iterations", "1", "backend", "reference");
    MUST(tl_precision_report_create(&report, &error));
    MUST(tl_precision_report_measure(report, 2, 3, 4, config, &error));
    MUST(tl_precision_report_add(report, 2, 3, 4, "mine", "f16", 1e-15, 1e-3, &error));
    CHECK_CONTAINS(tl_precision_report_best(report, 2, 3, 4, 1e-2), "f16");
    char text[4096] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    REQUIRE(out != NULL);
    MUST(tl_precision_report_render(report, 1e-2, TL_RENDER_TEXT, out, &error));
    CHECK_CONTAINS(text, "f16 on mine");
    fclose(out);
    tl_precision_report_destroy(report);
    tl_config_destroy(config);
}

TEST_MAIN(TEST(the_layouts_are_the_same), TEST(every_setting_is_accepted),
          TEST(a_program_runs_and_is_timed), TEST(a_function_is_timed),
          TEST(precisions_are_reported))
