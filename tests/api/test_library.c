/* The public API, through the shared library. */
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "tests/api/helpers.h"

static void lists_inputs_and_outputs(void)
{
    tl_compiled *program =
        compile_with("C[i, k] = A[i, j] B[j, k]",
                     CONFIG("domains", "i:9,j:3", "domains", "i:2, k:4", "dtype", "f64"));
    const tl_array *b = tl_compiled_input(program, 1), *c = tl_compiled_output(program, 0);
    REQUIRE(b && c);
    CHECK(strcmp(b->name, "B") == 0 && b->rank == 2 && b->shape[0] == 3 && b->shape[1] == 4);
    CHECK(strcmp(c->name, "C") == 0 && c->cells == 8 && c->cell_size == 8 && !c->data);
    CHECK(!tl_compiled_input(program, 2) && !tl_compiled_output(program, -1));
    CHECK(strcmp(tl_version(), TL_VERSION) == 0);
    tl_compiled_destroy(program);
}

static void runs_on_the_callers_buffers(void)
{
    tl_error error;
    float a[] = {1, 2, 3, 4}, x[] = {10, 1}, y[2], other[2];
    tl_compiled *program = compile_with(MATVEC, NULL);
    MUST(tl_compiled_bind(program, "A", a, sizeof a, &error));
    MUST(tl_compiled_bind(program, "x", x, sizeof x, &error));
    MUST(tl_compiled_bind(program, "y", y, sizeof y, &error));
    MUST(tl_compiled_run(program, &error));
    CHECK(y[0] == 12 && y[1] == 34);
    x[1] = 2;
    MUST(tl_compiled_bind(program, "y", other, sizeof other, &error));
    MUST(tl_compiled_run(program, &error));
    CHECK(y[0] == 12 && other[0] == 14 && other[1] == 38);
    tl_compiled_destroy(program);
}

static void takes_buffers_aligned_only_to_a_cell(void)
{
    enum { N = 67, CELLS = N * N };
    tl_error error;
    float *a = malloc((CELLS + 1) * sizeof *a), *c = malloc((CELLS + 1) * sizeof *c);
    REQUIRE(a && c);
    for (int i = 0; i < CELLS; i++)
        a[1 + i] = 2;
    tl_compiled *program = compile_with("ij,jk->ik", CONFIG("shapes", "67x67,67x67"));
    MUST(tl_compiled_bind(program, "in0", a + 1, CELLS * sizeof *a, &error));
    MUST(tl_compiled_bind(program, "in1", a + 1, CELLS * sizeof *a, &error));
    MUST(tl_compiled_bind(program, "out", c + 1, CELLS * sizeof *c, &error));
    MUST(tl_compiled_run(program, &error));
    CHECK(c[1] == 4 * N && c[CELLS] == 4 * N);
    tl_compiled_destroy(program);
    free(a);
    free(c);
}

static void supplies_what_is_not_bound(void)
{
    tl_error error;
    float x[] = {10, 1};
    tl_compiled *program = compile_with("input A[i, j] = [[1, 2], [3, 4]]\n" MATVEC, NULL);
    MUST(tl_compiled_bind(program, "x", x, sizeof x, &error));
    MUST(tl_compiled_run(program, &error));
    const float *y = tl_compiled_output(program, 0)->data;
    CHECK(y && y[0] == 12 && y[1] == 34);
    tl_compiled_destroy(program);
}

#define REFUSES(call, part) (CHECK((call) == TL_ERR_INPUT), CHECK_CONTAINS(error.message, part))

static void says_where_a_program_is_wrong(void)
{
    tl_error error;
    tl_compiled *program;
    CHECK(tl_compile("index i : 2\ny[i] = a[i] + )", NULL, &program, &error) == TL_ERR_INPUT);
    CHECK(!program && error.line == 2 && error.column == 15);
    CHECK(tl_compile("", NULL, &program, NULL) == TL_ERR_INPUT);
}

static void refuses_wrong_settings(void)
{
    tl_error error;
    tl_config *config = CONFIG("domains", "i:3");
    REFUSES(tl_config_set(config, "iteratoins", "3", &error), "did you mean 'iterations'");
    REFUSES(tl_config_set(config, "iterations", "-3", &error), "not '-3'");
    REFUSES(tl_config_set(config, "threads", "2x", &error), "not '2x'");
    REFUSES(tl_config_set(config, "quiet", "yes", &error), "true or false");
    REFUSES(tl_config_set(config, "backend", "cpu,blas", &error), "one back end");
    REFUSES(tl_config_set(config, "save", "a", &error), "no setting");
    REFUSES(tl_config_set(config, "passes", "fuze", &error), "fuse");
    REFUSES(tl_config_set(config, "domains", "i:7,j", &error), "NAME:SIZE");
    tl_compiled *program = compile_with("y[i] = 2 x[i]", config);
    CHECK(tl_compiled_output(program, 0)->cells == 3);
    tl_compiled_destroy(program);
}

static void refuses_wrong_buffers(void)
{
    tl_error error;
    float x[3] = {0};
    tl_compiled *program = compile_with("index i : 2\nresult[i] = 2 x[i]", NULL);
    REFUSES(tl_compiled_bind(program, "reslut", x, 8, &error), "did you mean 'result'");
    REFUSES(tl_compiled_bind(program, "x", x, sizeof x, &error), "x takes 8 bytes, not 12");
    REFUSES(tl_compiled_bind(program, "x", (char *)x + 1, 8, &error), "misaligned");
    MUST(tl_compiled_bind(program, "x", x, 8, &error));
    MUST(tl_compiled_bind(program, "result", x + 1, 8, &error));
    REFUSES(tl_compiled_run(program, &error), "overlap");
    float result[2];
    MUST(tl_compiled_bind(program, "result", result, 8, &error));
    MUST(tl_compiled_run(program, &error));
    MUST(tl_compiled_bind(program, "x", result, 8, &error));
    REFUSES(tl_compiled_run(program, &error), "overlap");
    tl_compiled_destroy(program);
}

static void refuses_what_cannot_fit(void)
{
    tl_error error;
    tl_compiled *program =
        compile_with("index i : 1000000\nlarge[i] = 2 x[i]", CONFIG("memory-limit", "100000"));
    REFUSES(tl_compiled_run(program, &error), "memory");
    REFUSES(tl_compiled_run(program, &error), "memory");
    tl_compiled_destroy(program);
}

static void count_line(const char *line, void *count)
{
    *(int *)count += line[0] != '\0';
}

static void times_each_phase(void)
{
    tl_error error;
    int lines = 0;
    tl_config *config = CONFIG("name", "matvec", "iterations", "6", "verbose", "true");
    tl_config_set_log(config, count_line, &lines);
    tl_compiled *program = compile_with(MATVEC, config);
    tl_bench *bench;
    MUST(tl_bench_create(program, &bench, &error));
    const tl_times *times[4];
    MUST(tl_bench_execution(bench, &times[0], &error));
    MUST(tl_bench_compilation(bench, &times[1], &error));
    MUST(tl_bench_optimization(bench, &times[2], &error));
    MUST(tl_bench_codegen(bench, &times[3], &error));
    for (int i = 0; i < 4; i++) {
        CHECK(times[i]->count == 6 && times[i]->min <= times[i]->seconds[5]);
        CHECK(times[i]->median_low <= times[i]->median && times[i]->median <= times[i]->max);
    }
    CHECK(lines >= 24);
    char *json = render(bench, TL_RENDER_JSON), *text = render(bench, TL_RENDER_TEXT);
    CHECK_CONTAINS(json, "\"id\": \"matvec/input_id:i=2,j=2\"");
    CHECK_CONTAINS(json, "\"ok\": true");
    CHECK_CONTAINS(text, "execution");
    free(json);
    free(text);
    tl_bench_destroy(bench);
    tl_compiled_destroy(program);
}

static void takes_the_commands_other_settings(void)
{
    tl_error error;
    tl_config *config =
        CONFIG("objective", "flops", "search-time", "1ms", "header", "no", "threads", "3",
               "threads", "1", "profile", "true", "iterations", "1", "require-verified", "true");
    tl_compiled *program = compile_with(MATVEC, config);
    tl_bench *bench;
    MUST(tl_bench_create(program, &bench, &error));
    MUST(tl_bench_execution(bench, NULL, &error));
    char *json = render(bench, TL_RENDER_JSON);
    CHECK_CONTAINS(json, "\"profile\": [");
    CHECK_CONTAINS(json, "\"threads\": 1,");
    free(json);
    tl_bench_destroy(bench);
    tl_compiled_destroy(program);
}

static void logs_notes_once_unless_quiet(void)
{
    for (int is_quiet = 0; is_quiet < 2; is_quiet++) {
        tl_error error;
        int lines = 0;
        tl_config *config = CONFIG("quiet", is_quiet ? "true" : "false");
        tl_config_set_log(config, count_line, &lines);
        tl_compiled *program = compile_with("y[i] = 2 x[i]", config); /* i has no size */
        tl_bench *bench;
        MUST(tl_bench_create(program, &bench, &error));
        CHECK(lines == !is_quiet);
        tl_bench_destroy(bench);
        tl_compiled_destroy(program);
    }
}

static void logs_what_loading_the_inputs_finds(void)
{
    static const char text[] = "input x[i] = [1, 1e300]\ny[i] = 2 x[i]";
    tl_error error;
    int lines = 0;
    tl_config *config = CONFIG("iterations", "1");
    tl_config_set_log(config, count_line, &lines);
    tl_compiled *program = compile_with(text, config);
    MUST(tl_compiled_run(program, &error));
    tl_bench *bench;
    MUST(tl_bench_create(program, &bench, &error));
    MUST(tl_bench_execution(bench, NULL, &error));
    CHECK(lines == 1);
    char *json = render(bench, TL_RENDER_JSON);
    CHECK_CONTAINS(json, "\"notes\": [\n");
    free(json);
    tl_bench_destroy(bench);
    tl_compiled_destroy(program);
}

/* The tolerance grows with the values, so it shows which ones were verified. */
static void times_on_the_bound_inputs(void)
{
    tl_error error;
    float x[] = {1.5e20F};
    tl_compiled *program = compile_with("index i : 1\ny[i] = x[i] / 3", CONFIG("iterations", "1"));
    MUST(tl_compiled_bind(program, "x", x, sizeof x, &error));
    tl_bench *bench;
    MUST(tl_bench_create(program, &bench, &error));
    MUST(tl_bench_execution(bench, NULL, &error));
    char *json = render(bench, TL_RENDER_JSON);
    const char *tolerance = strstr(json, "\"tolerance\":");
    CHECK(tolerance && strtod(strchr(tolerance, ' '), NULL) > 1e9);
    free(json);
    tl_bench_destroy(bench);
    tl_compiled_destroy(program);
}

typedef struct {
    int64_t calls[2];
    atomic_bool is_wrong;
} tally;

static tl_status count_call(const tl_invocation *call, void *argument)
{
    tally *seen = argument;
    if (call->context_count != 2 || call->iteration != seen->calls[call->context]++ ||
        strcmp(call->backend, "reference") != 0)
        seen->is_wrong = true;
    return TL_OK;
}

static void times_a_function_on_two_contexts(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) < 2) {
        skip_test("it needs two CPUs");
        return;
    }
    tl_error error;
    tally seen = {0};
    tl_config *config =
        CONFIG("backend", "reference", "contexts", "2", "iterations", "3", "batch", "2");
    tl_bench *bench;
    MUST(tl_bench_create_function("count", "7", count_call, &seen, config, &bench, &error));
    tl_config_destroy(config);
    tl_bench_set_throughput(bench, 10, 4321, 20);
    REFUSES(tl_bench_codegen(bench, NULL, &error), "no codegen");
    const tl_times *times;
    MUST(tl_bench_execution(bench, &times, &error));
    CHECK(times->count == 3 && isnan(times->median_low));
    CHECK(!seen.is_wrong && seen.calls[0] >= 6 && seen.calls[0] == seen.calls[1]);
    char *json = render(bench, TL_RENDER_JSON);
    CHECK_CONTAINS(json, "\"id\": \"count/input_id:7\"");
    CHECK_CONTAINS(json, "\"bytes\": 4321");
    free(json);
    tl_bench_destroy(bench);
}

static tl_status fail(const tl_invocation *call, void *argument)
{
    (void)argument;
    return call->iteration < 2 ? TL_OK : TL_ERR_BACKEND;
}

static void a_function_may_end_its_benchmark(void)
{
    tl_error error;
    tl_bench *bench;
    MUST(tl_bench_create_function("flaky", NULL, fail, NULL, NULL, &bench, &error));
    CHECK(tl_bench_execution(bench, NULL, &error) == TL_ERR_BACKEND);
    CHECK_CONTAINS(error.message, "flaky failed");
    tl_bench_destroy(bench);
}

static void names_the_best_precision(void)
{
    tl_error error;
    tl_precision_report *report;
    MUST(tl_precision_report_create(&report, &error));
    MUST(tl_precision_report_add(report, 8, 8, 8, "mine", "f32", 2e-6, 1e-7, &error));
    MUST(tl_precision_report_add(report, 8, 8, 8, "mine", "bf16", 1e-6, 1e-2, &error));
    REFUSES(tl_precision_report_add(report, 8, 8, 8, "mine", "f33", 1, 0, &error), "f33");
    CHECK_CONTAINS(tl_precision_report_best(report, 8, 8, 8, 0.1), "bf16");
    CHECK_CONTAINS(tl_precision_report_best(report, 8, 8, 8, 1e-3), "f32");
    CHECK(!tl_precision_report_best(report, 8, 8, 8, 1e-9));

    tl_config *config = CONFIG("iterations", "1");
    MUST(tl_precision_report_measure(report, 5, 6, 7, config, &error));
    tl_config_destroy(config);
    CHECK_CONTAINS(tl_precision_report_best(report, 5, 6, 7, 1e-12), "f64");

    char text[8192] = "";
    FILE *out = fmemopen(text, sizeof text, "w"), *full = fopen("/dev/full", "w");
    REQUIRE(out && full);
    MUST(tl_precision_report_render(report, 1e-3, TL_RENDER_TEXT, out, &error));
    CHECK_CONTAINS(text, "bf16");
    REFUSES(tl_precision_report_render(report, 1e-3, TL_RENDER_JSON, full, &error), "cannot write");
    fclose(out);
    fclose(full);
    tl_precision_report_destroy(report);
}

TEST_MAIN(TEST(lists_inputs_and_outputs), TEST(runs_on_the_callers_buffers),
          TEST(takes_buffers_aligned_only_to_a_cell), TEST(supplies_what_is_not_bound),
          TEST(says_where_a_program_is_wrong), TEST(refuses_wrong_settings),
          TEST(refuses_wrong_buffers), TEST(refuses_what_cannot_fit), TEST(times_each_phase),
          TEST(takes_the_commands_other_settings), TEST(logs_what_loading_the_inputs_finds),
          TEST(logs_notes_once_unless_quiet), TEST(times_on_the_bound_inputs),
          TEST(times_a_function_on_two_contexts), TEST(a_function_may_end_its_benchmark),
          TEST(names_the_best_precision))
