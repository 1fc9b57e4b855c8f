#include <stdlib.h>
#include <string.h>

#include "api/compiled.h"
#include "api/look_ups.h"
#include "bench/benchmarker.h"
#include "bench/function.h"

struct tl_bench {
    tl_config *config;
    tl_times times[TL_PHASE_COUNT];

    /* Of a program. */
    tl_benchmarker *benchmarker;
    tl_program_inputs inputs; /* the program's own list may change under it */
    tl_arena converted;       /* its look-ups */

    /* Of a function. */
    tl_timed_function function;
    tl_bench_fn *call;
    void *argument;
    tl_arena arena; /* the result's */
    tl_result *result;
    tl_samples samples;
};

void tl_bench_destroy(tl_bench *bench)
{
    if (!bench)
        return;
    tl_benchmarker_destroy(bench->benchmarker);
    free(bench->inputs.tensors.items);
    free((void *)bench->function.name);
    free((void *)bench->function.input_id);
    tl_arena_release(&bench->converted);
    tl_arena_release(&bench->arena);
    tl_samples_free(&bench->samples);
    tl_config_destroy(bench->config);
    free(bench);
}

typedef struct {
    tl_bench *bench;
    const tl_compiled *program;
} binding;

/* The program converts into its own buffers again whenever it runs. */
static tl_status keep_converted(void *context, tl_diag *diag)
{
    (void)diag;
    const binding *b = context;
    for (int i = 0; i < b->bench->inputs.tensors.count; i++) {
        tl_tensor *tensor = &b->bench->inputs.tensors.items[i];
        if (tl_array_is_converted(&b->program->inputs.arrays[i]))
            tensor->data = tl_arena_copy(&b->bench->converted, tensor->data, (size_t)tensor->cells,
                                         sizeof(int64_t));
    }
    return TL_OK;
}

/* Without any bound input, the Benchmarker loads its own when it needs them. */
static tl_status use_bound_inputs(tl_bench *bench, tl_compiled *program, tl_diag *diag)
{
    const tl_tensors *inputs = &program->inputs.tensors;
    bool has_data = false;
    for (int i = 0; i < inputs->count; i++)
        has_data |= inputs->items[i].data != NULL;
    if (!has_data)
        return TL_OK;
    TL_TRY(tl_compiled_load_inputs(program, diag));
    size_t bytes = (size_t)inputs->count * sizeof *inputs->items;
    bench->inputs = program->runner.program.inputs;
    bench->inputs.tensors = (tl_tensors){malloc(bytes), inputs->count};
    if (!bench->inputs.tensors.items)
        return tl_fail_memory(diag);
    memcpy(bench->inputs.tensors.items, inputs->items, bytes);
    TL_TRY(tl_arena_guard(&bench->converted, keep_converted, &(binding){bench, program}, diag));
    bench->config->options.settings.inputs = &bench->inputs;
    return TL_OK;
}

static tl_status open_program(tl_bench *bench, tl_compiled *program, tl_diag *diag)
{
    TL_TRY(
        tl_config_copy(program->config, tl_compiled_source(program)->text, &bench->config, diag));
    TL_TRY(use_bound_inputs(bench, program, diag));
    tl_monitor *monitor = &bench->config->monitor;
    tl_verbosity verbosity = monitor->verbosity;
    monitor->verbosity = TL_QUIET; /* the program's notes have been logged */
    tl_status status =
        tl_benchmarker_create(&bench->config->options.settings, &bench->benchmarker, diag);
    monitor->verbosity = verbosity;
    return status;
}

static tl_status keep_if_ok(tl_status status, tl_bench **bench)
{
    if (status != TL_OK) {
        tl_bench_destroy(*bench);
        *bench = NULL;
    }
    return status;
}

tl_status tl_bench_create(tl_compiled *program, tl_bench **bench, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    *bench = calloc(1, sizeof **bench);
    tl_status status =
        *bench ? open_program(*bench, program, &call.diag) : tl_fail_memory(&call.diag);
    return tl_leave(&call, keep_if_ok(status, bench), tl_compiled_source(program), error);
}

static tl_status invoke(const tl_call *call, void *argument, tl_diag *diag)
{
    const tl_bench *bench = argument;
    tl_invocation invocation = {.backend = call->context->backend->name,
                                .device = call->device,
                                .stream = call->context->stream,
                                .context = call->number,
                                .context_count = call->count,
                                .threads = call->threads,
                                .iteration = call->iteration};
    tl_status status = bench->call(&invocation, bench->argument);
    return status == TL_OK ? TL_OK : tl_fail(diag, status, "%s failed", bench->function.name);
}

static tl_status open_function(tl_bench *bench, const char *name, const char *input_id,
                               const tl_config *config, tl_diag *diag)
{
    if (!name || !bench->call)
        return tl_fail(diag, TL_ERR_INPUT, "a timed function needs a name and something to run");
    bench->function = (tl_timed_function){.name = strdup(name),
                                          .input_id = input_id ? strdup(input_id) : NULL,
                                          .run = invoke,
                                          .argument = bench};
    if (!bench->function.name || (input_id && !bench->function.input_id))
        return tl_fail_memory(diag);
    return tl_config_copy(config, NULL, &bench->config, diag);
}

tl_status tl_bench_create_function(const char *name, const char *input_id, tl_bench_fn *function,
                                   void *argument, const tl_config *config, tl_bench **bench,
                                   tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    *bench = malloc(sizeof **bench);
    if (!*bench)
        return tl_leave(&call, tl_fail_memory(&call.diag), NULL, error);
    **bench = (tl_bench){.call = function, .argument = argument};
    tl_status status = open_function(*bench, name, input_id, config, &call.diag);
    return tl_leave(&call, keep_if_ok(status, bench), NULL, error);
}

void tl_bench_set_throughput(tl_bench *bench, double elements, double bytes, double operations)
{
    bench->function.elements = elements;
    bench->function.bytes = bytes;
    bench->function.flops = operations;
}

static tl_status sample_function(tl_bench *bench, tl_phase phase, tl_diag *diag)
{
    if (phase != TL_PHASE_EXECUTION)
        return tl_fail(diag, TL_ERR_INPUT, "a function has no %s to time", tl_phase_name(phase));
    tl_arena_release(&bench->converted);
    tl_arena_release(&bench->arena);
    tl_samples_free(&bench->samples);
    return tl_benchmark_function(&bench->config->options.settings, &bench->function, &bench->arena,
                                 &bench->result, &bench->samples, diag);
}

static tl_status sample(tl_bench *bench, tl_phase phase, const tl_samples **samples, tl_diag *diag)
{
    *samples = &bench->samples;
    if (!bench->benchmarker)
        return sample_function(bench, phase, diag);
    switch (phase) {
    case TL_PHASE_COMPILATION:
        return tl_benchmark_compilation(bench->benchmarker, samples, diag);
    case TL_PHASE_OPTIMIZATION:
        return tl_benchmark_optimization(bench->benchmarker, samples, diag);
    case TL_PHASE_CODEGEN:
        return tl_benchmark_codegen(bench->benchmarker, 0, samples, diag);
    default:
        return tl_benchmark_execution(bench->benchmarker, 0, samples, diag);
    }
}

static tl_status measure(tl_bench *bench, tl_phase phase, tl_diag *diag)
{
    const tl_samples *samples;
    tl_stats stats;
    bench->times[phase] = (tl_times){0};
    TL_TRY(sample(bench, phase, &samples, diag));
    if (!tl_stats_compute(samples->seconds, samples->count, &stats))
        return tl_fail_memory(diag);
    bench->times[phase] = (tl_times){.count = samples->count,
                                     .seconds = samples->seconds,
                                     .median = stats.median,
                                     .mean = stats.mean,
                                     .std_dev = stats.deviation,
                                     .min = stats.min,
                                     .max = stats.max,
                                     .median_low = stats.interval.low,
                                     .median_high = stats.interval.high,
                                     .outliers = stats.outliers};
    return TL_OK;
}

static tl_status time_phase(tl_bench *bench, tl_phase phase, const tl_times **times,
                            tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    tl_status status = measure(bench, phase, &call.diag);
    if (times)
        *times = status == TL_OK ? &bench->times[phase] : NULL;
    return tl_leave(&call, status, &bench->config->options.settings.source, error);
}

tl_status tl_bench_compilation(tl_bench *bench, const tl_times **times, tl_error *error)
{
    return time_phase(bench, TL_PHASE_COMPILATION, times, error);
}

tl_status tl_bench_optimization(tl_bench *bench, const tl_times **times, tl_error *error)
{
    return time_phase(bench, TL_PHASE_OPTIMIZATION, times, error);
}

tl_status tl_bench_codegen(tl_bench *bench, const tl_times **times, tl_error *error)
{
    return time_phase(bench, TL_PHASE_CODEGEN, times, error);
}

tl_status tl_bench_execution(tl_bench *bench, const tl_times **times, tl_error *error)
{
    return time_phase(bench, TL_PHASE_EXECUTION, times, error);
}

static tl_status render(const tl_bench *bench, tl_render_style style, FILE *out, tl_diag *diag)
{
    if (!bench->benchmarker && !bench->result)
        return tl_fail(diag, TL_ERR_INPUT, "%s has not been timed", bench->function.name);
    tl_arena arena = {0};
    tl_document document = {.result = bench->result};
    tl_status status = bench->benchmarker ? tl_benchmarker_result(bench->benchmarker, &arena,
                                                                  &document.result, diag)
                                          : TL_OK;
    if (status == TL_OK)
        status = tl_render_in_style(&document, style, out, diag);
    tl_arena_release(&arena);
    return status;
}

tl_status tl_bench_render(const tl_bench *bench, tl_render_style style, FILE *out, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    return tl_leave(&call, render(bench, style, out, &call.diag), NULL, error);
}
