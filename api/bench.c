#include <stdlib.h>
#include <string.h>

#include "api/compiled.h"
#include "api/look_ups.h"
#include "bench/benchmarker.h"
#include "bench/compare/functions.h"

typedef struct {
    const char *name;
    tl_bench_fn *call;
    void *argument;
} callback;

struct tl_bench {
    tl_config *config;
    tl_times times[TL_PHASE_COUNT];

    /* Of a program. */
    tl_benchmarker *benchmarker;
    tl_program_inputs inputs; /* the program's own list may change under it */
    tl_arena kept;            /* copies of its converted and strided inputs, or its functions */

    /* Of a function. */
    tl_timed_function function;
    callback callback;

    /* Of a comparison, which has only the name of those. */
    TL_LIST(tl_compared_function) compared;

    tl_arena arena; /* the document's */
    tl_document document;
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
    tl_arena_release(&bench->kept);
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
        if (tl_array_is_converted(&b->program->inputs.arrays[i]) ||
            b->program->inputs.stores[i].is_strided)
            tensor->data = tl_arena_copy(&b->bench->kept, tensor->data, tl_tensor_bytes(tensor), 1);
    }
    return TL_OK;
}

/* Without any bound input, the Benchmarker loads its own when it needs them. */
static tl_status use_bound_inputs(tl_bench *bench, tl_compiled *program, tl_diag *diag)
{
    const tl_tensors *inputs = &program->inputs.tensors;
    bool has_data = program->config->arguments.count > 0;
    for (int i = 0; i < inputs->count; i++)
        has_data |= !tl_arrays_lack(&program->inputs, i);
    if (!has_data)
        return TL_OK;
    TL_TRY(tl_compiled_load_inputs(program, diag));
    size_t bytes = (size_t)inputs->count * sizeof *inputs->items;
    bench->inputs = program->runner.program.inputs;
    bench->inputs.tensors = (tl_tensors){malloc(bytes), inputs->count};
    if (!bench->inputs.tensors.items)
        return tl_fail_memory(diag);
    memcpy(bench->inputs.tensors.items, inputs->items, bytes);
    TL_TRY(tl_arena_guard(&bench->kept, keep_converted, &(binding){bench, program}, diag));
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
    const callback *function = argument;
    tl_invocation invocation = {.backend = call->context->backend->name,
                                .device = call->device,
                                .stream = call->context->stream,
                                .context = call->number,
                                .context_count = call->count,
                                .threads = call->threads,
                                .iteration = call->iteration};
    tl_status status = function->call(&invocation, function->argument);
    return status == TL_OK ? TL_OK : tl_fail(diag, status, "%s failed", function->name);
}

static tl_status fail_incomplete(tl_diag *diag)
{
    return tl_fail(diag, TL_ERR_INPUT, "a timed function needs a name and something to run");
}

static tl_status open_function(tl_bench *bench, const char *name, const char *input_id,
                               const tl_config *config, tl_diag *diag)
{
    if (!name)
        return fail_incomplete(diag);
    bench->function = (tl_timed_function){.name = strdup(name),
                                          .input_id = input_id ? strdup(input_id) : NULL,
                                          .run = invoke,
                                          .argument = &bench->callback};
    bench->callback.name = bench->function.name;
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
    **bench = (tl_bench){.callback = {.call = function, .argument = argument}};
    tl_status status = function ? open_function(*bench, name, input_id, config, &call.diag)
                                : fail_incomplete(&call.diag);
    return tl_leave(&call, keep_if_ok(status, bench), NULL, error);
}

tl_status tl_bench_create_comparison(const char *name, const tl_config *config, tl_bench **bench,
                                     tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    *bench = calloc(1, sizeof **bench);
    tl_status status =
        *bench ? open_function(*bench, name, NULL, config, &call.diag) : tl_fail_memory(&call.diag);
    return tl_leave(&call, keep_if_ok(status, bench), NULL, error);
}

static bool is_comparison(const tl_bench *bench)
{
    return !bench->benchmarker && !bench->callback.call;
}

typedef struct {
    tl_bench *bench;
    callback function;
    double difference, tolerance;
} addition;

static tl_status add_function(void *context, tl_diag *diag)
{
    const addition *a = context;
    tl_arena *arena = &a->bench->kept;
    if (!is_comparison(a->bench))
        return tl_fail(diag, TL_ERR_INPUT, "only a comparison takes more functions");
    if (!a->function.name || !a->function.call)
        return fail_incomplete(diag);
    for (int i = 0; i < a->bench->compared.count; i++)
        if (strcmp(a->bench->compared.items[i].timed.name, a->function.name) == 0)
            return tl_fail(diag, TL_ERR_INPUT, "two functions are called '%s'", a->function.name);
    callback *function = tl_arena_copy(arena, &a->function, 1, sizeof *function);
    function->name = tl_arena_strdup(arena, function->name);
    TL_PUSH(arena, a->bench->compared,
            (tl_compared_function){{.name = function->name, .run = invoke, .argument = function},
                                   a->difference,
                                   a->difference <= a->tolerance});
    return TL_OK;
}

tl_status tl_bench_add_function(tl_bench *bench, const char *name, tl_bench_fn *function,
                                void *argument, double difference, double tolerance,
                                tl_error *error)
{
    tl_diag diag;
    addition a = {bench, {name, function, argument}, difference, tolerance};
    return tl_report_status(tl_arena_guard(&bench->kept, add_function, &a, &diag), &diag, NULL,
                            error);
}

void tl_bench_interrupt(tl_bench *bench)
{
    tl_config_interrupt(bench->config);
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
    const tl_settings *settings = &bench->config->options.settings;
    tl_arena_release(&bench->arena);
    tl_samples_free(&bench->samples);
    if (is_comparison(bench))
        return tl_compare_functions(settings, bench->function.name, bench->compared.items,
                                    bench->compared.count, &bench->arena,
                                    &bench->document.comparison, &bench->samples, diag);
    return tl_benchmark_function(settings, &bench->function, &bench->arena, &bench->document.result,
                                 &bench->samples, diag);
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
    tl_status status = tl_config_resume(bench->config, measure(bench, phase, &call.diag));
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
    if (!bench->benchmarker && !bench->document.result && !bench->document.comparison)
        return tl_fail(diag, TL_ERR_INPUT, "%s has not been timed", bench->function.name);
    tl_arena arena = {0};
    tl_document document = bench->document;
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
