#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/benchmarker.h"
#include "bench/compare/compare.h"
#include "bench/counters.h"
#include "bench/execute.h"
#include "bench/function.h"
#include "bench/precision/survey.h"
#include "bench/watch.h"
#include "tests/harness/check.h"

static tl_arena arena; /* holds every result */

static const char product[] = "index i, j, k : 12\nC[i, k] = relu(A[i, j] B[j, k])";

static tl_settings settings_for(const char *text, const tl_backend *backend)
{
    return (tl_settings){.source = {.name = "test", .text = text, .length = strlen(text)},
                         .backends = {{{.backend = backend}}, 1},
                         .timing = {.iterations = 3, .warmup = 1, .batch = 2},
                         .no_roofline = true};
}

/* A back end that is `cpu` but for a fault of the test's choosing. */
static tl_tensors bound_outputs;
static int compilations;

static tl_status remember_outputs(tl_exec *exec, const tl_tensors *inputs,
                                  const tl_tensors *outputs, tl_diag *diag)
{
    bound_outputs = *outputs;
    return tl_backend_cpu.bind(exec, inputs, outputs, diag);
}

static tl_status corrupt_one_cell(tl_exec *exec, int repeats, double *seconds, tl_diag *diag)
{
    TL_TRY(tl_backend_cpu.run(exec, repeats, seconds, diag));
    tl_tensor_set(bound_outputs.items, 17, tl_tensor_get(bound_outputs.items, 17) + 0.01);
    return TL_OK;
}

static tl_status write_nothing(tl_exec *exec, int repeats, double *seconds, tl_diag *diag)
{
    (void)exec, (void)diag;
    *seconds = 1e-3 * repeats;
    return TL_OK;
}

static tl_status count_compilation(tl_context *context, const tl_graph *graph, tl_exec **exec,
                                   tl_diag *diag)
{
    compilations++;
    return tl_backend_cpu.compile(context, graph, exec, diag);
}

static tl_status probe_absent(const tl_context_options *options, tl_device_info *info,
                              tl_diag *why_not)
{
    (void)options, (void)info;
    return tl_fail(why_not, TL_ERR_BACKEND, "unplugged");
}

static tl_backend faulty_backend(void)
{
    tl_backend backend = tl_backend_cpu;
    backend.name = "faulty";
    backend.compile = count_compilation;
    backend.bind = remember_outputs;
    backend.run = corrupt_one_cell;
    compilations = 0;
    return backend;
}

static void each_phase_gives_its_samples(void)
{
    tl_settings settings = settings_for(product, &tl_backend_cpu);
    tl_benchmarker *benchmarker;
    const tl_samples *samples[4];
    tl_diag diag;
    REQUIRE_OK(tl_benchmarker_create(&settings, &benchmarker, &diag), &diag);
    REQUIRE_OK(tl_benchmark_execution(benchmarker, 0, &samples[3], &diag), &diag);
    REQUIRE_OK(tl_benchmark_compilation(benchmarker, &samples[0], &diag), &diag);
    REQUIRE_OK(tl_benchmark_optimization(benchmarker, &samples[1], &diag), &diag);
    REQUIRE_OK(tl_benchmark_codegen(benchmarker, 0, &samples[2], &diag), &diag);
    REQUIRE_OK(tl_benchmark_execution(benchmarker, 0, &samples[3], &diag), &diag);
    for (int phase = 0; phase < 4; phase++)
        CHECK(samples[phase]->count == 3 && samples[phase]->seconds[2] > 0);
    CHECK(tl_benchmark_execution(benchmarker, 1, &samples[3], &diag) == TL_ERR_INPUT);

    tl_result *result;
    REQUIRE_OK(tl_benchmarker_result(benchmarker, &arena, &result, &diag), &diag);
    CHECK_CONTAINS(result->heading.id, "test/input_id:i=12,j=12,k=12");
    CHECK(result->backends.items[0].verification.ok == TL_YES);
    CHECK_NEAR(result->execution->gflops * result->execution->times.median_ms,
               1e-6 * result->plan.cost->flops, 1e-9);
    tl_benchmarker_destroy(benchmarker);
}

static void a_corrupted_result_is_status_3_and_has_no_time(void)
{
    tl_backend faulty = faulty_backend();
    tl_settings settings = settings_for(product, &faulty);
    settings.backends.items[settings.backends.count++].backend = &tl_backend_reference;
    tl_result *result;
    tl_diag diag;
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == 3);
    CHECK_CONTAINS(diag.text, "faulty is wrong");
    CHECK(result->backends.items[0].verification.ok == TL_NO);
    CHECK_CONTAINS(result->backends.items[0].verification.mismatch, "C[1, 5]");
    CHECK(!result->execution);
    CHECK(!result->backends.items[0].execution);
    CHECK(result->backends.items[1].verification.ok == TL_YES);

    settings.no_verify = true;
    settings.timing.phases = 1U << TL_PHASE_EXECUTION;
    compilations = 0;
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == TL_OK);
    CHECK_CONTAINS(result->backends.items[0].verification.method, "skipped");
    CHECK(compilations == 1 && !result->optimization);
}

static void an_output_that_nothing_writes_is_wrong(void)
{
    tl_backend idle = faulty_backend();
    idle.run = write_nothing;
    tl_settings settings = settings_for("index i : 40\ny[i] = x[i] - x[i]", &idle);
    tl_result *result;
    tl_diag diag;
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == TL_ERR_VERIFY);
}

static tl_status corrupt_a_later_executable(tl_exec *exec, int repeats, double *seconds,
                                            tl_diag *diag)
{
    return (compilations == 2 ? corrupt_one_cell : tl_backend_cpu.run)(exec, repeats, seconds,
                                                                       diag);
}

static void a_renewed_executable_is_verified_too(void)
{
    tl_backend faulty = faulty_backend();
    faulty.run = corrupt_a_later_executable;
    tl_settings settings = settings_for(product, &faulty);
    tl_program program;
    tl_optimized optimized;
    tl_backend_runs runs;
    tl_verifier *verifier = NULL;
    tl_diag diag;
    double seconds;
    REQUIRE_OK(tl_program_open(&program, &settings, &diag), &diag);
    REQUIRE_OK(tl_backend_runs_plan(&runs, &program.settings, &program.host, &diag), &diag);
    tl_optimized_init(&optimized, &program, &program.settings, runs.items->group.engines);
    REQUIRE_OK(tl_optimized_ensure(&optimized, &diag), &diag);
    REQUIRE_OK(tl_backend_runs_admit(&runs, &optimized, &diag), &diag);
    for (int setup = 0; setup < 2; setup++) {
        const void *outputs = setup ? bound_outputs.items->data : NULL;
        REQUIRE_OK((setup ? tl_backend_run_renew : tl_backend_run_bind)(runs.items, &diag), &diag);
        CHECK(compilations == setup + 1 && bound_outputs.items->data != outputs);
        REQUIRE_OK(tl_backend_run_execute(NULL, 0, 1, runs.items, &seconds, &diag), &diag);
        CHECK(tl_backend_run_collect(runs.items, &verifier, &diag) ==
              (setup ? TL_ERR_VERIFY : TL_OK));
    }
    tl_backend_runs_free(&runs);
    tl_optimized_free(&optimized);
    tl_verifier_destroy(verifier);
    tl_program_close(&program);
}

static tl_status touch_pages(void *calls, tl_diag *diag)
{
    size_t bytes = 64 * (size_t)getpagesize();
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return tl_fail_memory(diag);
    for (size_t at = 0; at < bytes; at += (size_t)getpagesize())
        ((volatile char *)pages)[at] = 1;
    munmap(pages, bytes);
    ++*(int *)calls;
    return TL_OK;
}

/* Page faults stand in for the CPU's own events, which few virtual machines pass on. */
static void counts_only_the_events_that_the_kernel_offers(void)
{
    const tl_event events[] = {{PERF_TYPE_SOFTWARE, 1000},
                               {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS}};
    double counts[2];
    int calls = 0;
    tl_diag diag;
    REQUIRE_OK(tl_count_events(events, 1, touch_pages, &calls, counts, &diag), &diag);
    CHECK(isnan(counts[0]) && calls == 0);
    REQUIRE_OK(tl_count_events(events, 2, touch_pages, &calls, counts, &diag), &diag);
    CHECK(isnan(counts[0]) && (calls == 1 ? counts[1] > 0 : isnan(counts[1])));
}

static void compare_and_precision_verify_too(void)
{
    tl_backend faulty = faulty_backend();
    tl_settings settings = settings_for(product, &tl_backend_reference);
    settings.backends.items[settings.backends.count++].backend = &faulty;
    tl_comparison *comparison;
    int failed_source;
    tl_diag diag;
    tl_comparison_axes axes = {.sources = &settings.source, .source_count = 1};
    REQUIRE(tl_compare(&settings, &axes, &arena, &comparison, &failed_source, &diag) ==
            TL_ERR_VERIFY);
    const tl_variant_result *variants = comparison->variants.items;
    CHECK(variants[1].status == TL_VARIANT_WRONG && !variants[1].execution);
    CHECK(variants[0].execution->times.iterations == 3);

    tl_precision_table *table;
    REQUIRE(tl_precision_survey(&settings, NULL, 0, 1U << TL_F32, 1, &arena, &table, &diag) ==
            TL_ERR_VERIFY);
    CHECK(table->precisions.items[1].verification->ok == TL_NO);
    CHECK_CONTAINS(table->best.items->backend, "reference");
}

static void refuses_before_generating_code(void)
{
    tl_backend counting = faulty_backend();
    tl_settings settings = settings_for("index i, j : 3000000\nP[i, j] = a[i] b[j]", &counting);
    tl_result *result;
    tl_diag diag;
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == TL_ERR_INPUT && !result);
    CHECK_CONTAINS(diag.text, "P, takes 32.7 TiB");
    CHECK_CONTAINS(diag.advice, "--memory-limit");

    settings = settings_for("index i, j, k : 1000000\ns = SUM i, j, k. sin(i + j k)", &counting);
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == TL_ERR_INPUT);
    CHECK_CONTAINS(diag.advice, "--max-time");
    CHECK(compilations == 0);

    settings.timing.phases = 1U << TL_PHASE_OPTIMIZATION;
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == TL_OK);
}

static void skips_only_an_optional_back_end(void)
{
    tl_backend absent = faulty_backend();
    absent.probe = probe_absent;
    tl_settings settings = settings_for(product, &absent);
    settings.backends.items[settings.backends.count++].backend = &tl_backend_reference;
    tl_result *result;
    tl_diag diag;
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == TL_ERR_BACKEND && !result);
    settings.backends.items[0].optional = true;
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == TL_OK);
    CHECK_CONTAINS(result->skipped.items->reason, "unplugged");
    CHECK_CONTAINS(result->backends.items[0].name, "reference");
}

static void cancel_at_second_execution(const tl_progress *sample, void *context)
{
    tl_monitor *monitor = context;
    if (strcmp(sample->activity, "execution") != 0 || sample->done != 2)
        return;
    tl_document partial = tl_watch_partial(monitor, &arena);
    CHECK(partial.result->partial && partial.result->execution->times.iterations == 2);
    monitor->cancel = true;
}

static void cancelling_keeps_the_samples_so_far(void)
{
    tl_monitor monitor = {TL_VERBOSE, .on_sample = cancel_at_second_execution, .context = &monitor,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    tl_settings settings = settings_for(product, &tl_backend_reference);
    settings.monitor = &monitor;
    tl_result *result;
    tl_diag diag;
    CHECK(tl_benchmark(&settings, &arena, &result, &diag) == TL_INTERRUPTED);
    CHECK(result->partial);
    CHECK(result->compilation->iterations == 3);
    CHECK(result->execution->times.iterations == 2);
    CHECK(result->backends.items[0].verification.ok == TL_UNANSWERED);
    CHECK(!tl_watch_partial(&monitor, &arena).result);
}

typedef struct {
    atomic_int arrivals;
    int64_t calls[2];
    bool is_in_order[2];
    cpu_set_t cpus[2];
} meeting;

/* Ends only if every context makes the same call at the same time. */
static tl_status meet(const tl_call *call, void *argument, tl_diag *diag)
{
    (void)diag;
    meeting *m = argument;
    m->is_in_order[call->number] &= call->iteration == m->calls[call->number]++;
    sched_getaffinity(0, sizeof(cpu_set_t), &m->cpus[call->number]);
    m->arrivals++;
    while (m->arrivals < call->count * (call->iteration + 1))
        sched_yield();
    return TL_OK;
}

static void contexts_run_together_on_their_own_cores(void)
{
    tl_host host;
    tl_host_describe(&host);
    if (host.cpu_count < 2) {
        skip_test("it needs two CPUs");
        return;
    }
    meeting m = {.is_in_order = {true, true}};
    tl_timed_function function = {"meet", "7", meet, &m, .elements = 1000};
    tl_settings settings = settings_for("", &tl_backend_cpu);
    settings.context_count = 2;
    tl_result *result;
    tl_diag diag;
    REQUIRE_OK(tl_benchmark_function(&settings, &function, &arena, &result, NULL, &diag), &diag);
    CHECK(m.calls[1] == 7 && m.is_in_order[0] && m.is_in_order[1]);
    CPU_AND(&m.cpus[0], &m.cpus[0], &m.cpus[1]);
    CHECK(CPU_COUNT(&m.cpus[0]) == 0);
    CHECK_CONTAINS(result->heading.id, "meet/input_id:7");
    const tl_context_times *contexts = result->execution->contexts.items;
    CHECK_NEAR(result->execution->times.times_ms.items[1],
               fmax(contexts[0].times.times_ms.items[1], contexts[1].times.times_ms.items[1]), 0);
    CHECK_NEAR(result->execution->elements_per_s * result->execution->times.median_ms, 2e6, 1e-3);
    CHECK(isnan(result->execution->gflops));
}

static tl_status give_up(const tl_call *call, void *argument, tl_diag *diag)
{
    (void)argument;
    return call->iteration == 2 ? tl_fail(diag, TL_ERR_BACKEND, "gave up") : TL_OK;
}

static void a_failure_on_a_context_comes_back(void)
{
    tl_settings settings = settings_for("", &tl_backend_cpu);
    settings.context_count = 1;
    tl_result *result;
    tl_diag diag;
    CHECK(tl_benchmark_function(&settings, &(tl_timed_function){"f", .run = give_up}, &arena,
                                &result, NULL, &diag) == TL_ERR_BACKEND);
    CHECK(!result && strcmp(diag.text, "gave up") == 0);
}

static void the_best_precision_is_the_fastest_that_is_exact_enough(void)
{
    const tl_product_size size = {10, 20, 30};
    const tl_precision_entry entries[] = {{size, .dtype = TL_F32, .seconds = 2, .error = 1e-6},
                                          {size, .dtype = TL_F16, .seconds = 3, .error = 1e-3},
                                          {size, .dtype = TL_BF16, .seconds = 1, .error = 1e-2},
                                          {{1, 1, 1}, .dtype = TL_F64, .seconds = 0.1}};
    tl_precision_rows rows = {0};
    for (int i = 0; i < TL_COUNT(entries); i++)
        TL_PUSH(&arena, rows, tl_precision_row_of(&arena, &entries[i]));
    CHECK_CONTAINS(tl_precision_best(rows, size, 0.1)->dtype, "bf16");
    CHECK_CONTAINS(tl_precision_best(rows, size, 1e-3)->dtype, "f32");
    CHECK(!tl_precision_best(rows, size, 1e-9));
    const tl_precision_table *table = tl_precision_table_of(&arena, rows, 1e-9);
    CHECK_NEAR(table->precisions.items->tflops, 6e-9, 1e-20);
    CHECK(!table->best.items[0].dtype[0]);
    CHECK_CONTAINS(table->best.items[1].dtype, "f64");
    rows.items[0].rank = rows.items[2].rank = 1;
    rows.items[1].rank = 3;
    CHECK(tl_precision_best(rows, size, 0.1) == rows.items); /* of equals, the most exact */
}

TEST_MAIN(TEST(each_phase_gives_its_samples), TEST(a_corrupted_result_is_status_3_and_has_no_time),
          TEST(an_output_that_nothing_writes_is_wrong), TEST(a_renewed_executable_is_verified_too),
          TEST(counts_only_the_events_that_the_kernel_offers),
          TEST(compare_and_precision_verify_too), TEST(refuses_before_generating_code),
          TEST(skips_only_an_optional_back_end), TEST(cancelling_keeps_the_samples_so_far),
          TEST(contexts_run_together_on_their_own_cores), TEST(a_failure_on_a_context_comes_back),
          TEST(the_best_precision_is_the_fastest_that_is_exact_enough))
