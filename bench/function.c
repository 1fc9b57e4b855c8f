#include "bench/function.h"

#include "bench/describe.h"
#include "bench/watch.h"

typedef struct {
    tl_settings settings;
    tl_host host;
    const tl_timed_function *function;
    tl_backend_runs runs;
    int context_count;
    int64_t calls[TL_MAX_TARGETS]; /* so far, on each context */
} function_bench;

typedef struct {
    const tl_timed_function *function;
    tl_call call;
    int batch;
} call_batch;

static tl_status make_calls(void *argument, tl_diag *diag)
{
    call_batch *calls = argument;
    for (int i = 0; i < calls->batch; i++, calls->call.iteration++)
        TL_TRY(calls->function->run(&calls->call, calls->function->argument, diag));
    return TL_OK;
}

tl_status tl_time_calls(tl_engine *engine, const tl_timed_function *function, tl_call first,
                        int batch, double *seconds, tl_diag *diag)
{
    first.context = engine->context;
    first.device = engine->target.device;
    first.threads = engine->options.threads;
    return tl_engine_time(engine, make_calls, &(call_batch){function, first, batch}, seconds, diag);
}

static tl_status time_calls(tl_engine *engine, int number, int batch, void *argument,
                            double *seconds, tl_diag *diag)
{
    function_bench *bench = argument;
    tl_call first = {
        .number = number, .count = bench->context_count, .iteration = bench->calls[number]};
    bench->calls[number] += batch;
    return tl_time_calls(engine, bench->function, first, batch, seconds, diag);
}

static tl_status sample_backend(function_bench *bench, tl_backend_run *run, tl_diag *diag)
{
    bench->context_count = run->group.count;
    for (int i = 0; i < run->group.count; i++)
        bench->calls[i] = 0;
    run->group.pins_whole_set = true;
    TL_TRY(tl_group_open(&run->group, diag));
    TL_TRY(tl_backend_run_sample(run, &bench->settings.timing, bench->settings.monitor, time_calls,
                                 bench, (tl_renewal){0}, diag));
    tl_backend_run_release(run);
    return TL_OK;
}

tl_heading tl_describe_function(tl_arena *arena, const char *name, const char *input_id,
                                const tl_settings *settings, const tl_host *host)
{
    name = tl_text_copy(arena, name);
    return (tl_heading){.id = tl_arena_printf(arena, "%s%s%s", name, input_id ? "/input_id:" : "",
                                              tl_text_copy(arena, input_id)),
                        .name = name,
                        .dtype = "",
                        .strategy = "",
                        .seed = TL_UNKNOWN,
                        .equations = "",
                        .environment = tl_describe_environment(arena, settings, host)};
}

static tl_status describe(const void *work, tl_arena *arena, tl_document *document, tl_diag *diag)
{
    (void)diag;
    const function_bench *bench = work;
    const tl_timed_function *function = bench->function;
    const tl_workload *measures = &bench->runs.items[0].work;
    tl_result *result = document->result =
        tl_describe_backend_runs(arena, &bench->runs, &bench->settings);
    result->heading = tl_describe_function(arena, function->name, function->input_id,
                                           &bench->settings, &bench->host);
    tl_cost_summary cost = {measures->flops, measures->bytes, NAN, NAN, NAN, false};
    result->plan.cost = tl_arena_copy(arena, &cost, 1, sizeof cost);
    return TL_OK;
}

static double known(double measure)
{
    return measure > 0 ? measure : NAN;
}

static tl_status sample_backends(function_bench *bench, tl_watch *watch, tl_diag *diag)
{
    const tl_timed_function *function = bench->function;
    TL_TRY(tl_targets_default(&bench->settings.backends, false, diag));
    TL_TRY(tl_settings_complete(&bench->settings, &bench->host, diag));
    TL_TRY(tl_backend_runs_plan(&bench->runs, &bench->settings, &bench->host, diag));
    for (int i = 0; i < bench->runs.usable; i++)
        bench->runs.items[i].work = (tl_workload){.flops = known(function->flops),
                                                  .bytes = known(function->bytes),
                                                  .elements = known(function->elements)};
    tl_watch_begin(watch);
    for (int i = 0; i < bench->runs.usable; i++)
        TL_TRY(sample_backend(bench, &bench->runs.items[i], diag));
    return TL_OK;
}

tl_status tl_benchmark_function(const tl_settings *settings, const tl_timed_function *function,
                                tl_arena *arena, tl_result **result, tl_samples *samples,
                                tl_diag *diag)
{
    function_bench bench = {.settings = *settings, .function = function};
    *result = NULL;
    if (!function->name || !function->run)
        return tl_fail(diag, TL_ERR_INPUT, "a timed function needs a name and something to run");
    tl_watch watch = {describe, &bench, .monitor = settings->monitor};
    tl_document document;
    tl_status status =
        tl_watch_conclude(&watch, sample_backends(&bench, &watch, diag), arena, &document, diag);
    *result = document.result;
    if (status == TL_OK && samples) {
        *samples = bench.runs.items[0].execution.whole;
        bench.runs.items[0].execution.whole = (tl_samples){0};
    }
    tl_backend_runs_free(&bench.runs);
    return status;
}
