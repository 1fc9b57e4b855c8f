#include "bench/function.h"

#include <math.h>

#include "bench/json.h"
#include "bench/lane.h"
#include "support/clock.h"

typedef struct {
    tl_settings settings;
    tl_host host;
    const tl_function *function;
    tl_lanes lanes;
    int context_count;
    int64_t calls[TL_MAX_TARGETS]; /* so far, on each context */
} function_bench;

typedef struct {
    const tl_function *function;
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

static tl_status time_calls(tl_member *member, int batch, void *argument, double *seconds,
                            tl_diag *diag)
{
    function_bench *bench = argument;
    call_batch calls = {bench->function,
                        {.context = member->context,
                         .device = member->target.device,
                         .number = member->number,
                         .count = bench->context_count,
                         .threads = member->options.threads,
                         .iteration = bench->calls[member->number]},
                        batch};
    bench->calls[member->number] += batch;
    if (member->target.backend->time)
        return member->target.backend->time(member->context, make_calls, &calls, seconds, diag);
    double start = tl_now();
    TL_TRY(make_calls(&calls, diag));
    *seconds = tl_now() - start;
    return TL_OK;
}

static tl_status sample_lane(function_bench *bench, tl_lane *lane, tl_diag *diag)
{
    bench->context_count = lane->crew.count;
    for (int i = 0; i < lane->crew.count; i++)
        bench->calls[i] = 0;
    lane->crew.pins_whole_set = true;
    TL_TRY(tl_crew_open(&lane->crew, diag));
    TL_TRY(tl_lane_sample(lane, &bench->settings.timing, bench->settings.monitor, time_calls, bench,
                          diag));
    tl_lane_release(lane);
    return TL_OK;
}

static json_t *describe(const void *work)
{
    const function_bench *bench = work;
    const tl_function *function = bench->function;
    const tl_workload *measures = &bench->lanes.items[0].work;
    char id[1024];
    snprintf(id, sizeof id, "%s%s%s", function->name, function->input_id ? "/input_id:" : "",
             function->input_id ? function->input_id : "");
    json_t *heading = json_pack(
        "{si so so s{} sn sn sn so s{so so sn} sn sn}", "schema", 1, "id", tl_json_text(id), "name",
        tl_json_text(function->name), "sizes", "dtype", "strategy", "seed", "environment",
        tl_environment_json(&bench->settings, &bench->host), "cost", "flops",
        tl_json_number(measures->flops), "bytes", tl_json_number(measures->bytes), "peak_bytes",
        "compilation", "optimization");
    return tl_json_merge(heading, tl_lanes_json(&bench->lanes, &bench->settings));
}

static double known(double measure)
{
    return measure > 0 ? measure : NAN;
}

static tl_status sample_lanes(function_bench *bench, json_t **result, tl_diag *diag)
{
    const tl_function *function = bench->function;
    TL_TRY(tl_lanes_plan(&bench->lanes, &bench->settings, &bench->host, diag));
    for (int i = 0; i < bench->lanes.usable; i++)
        bench->lanes.items[i].work = (tl_workload){.flops = known(function->flops),
                                                   .bytes = known(function->bytes),
                                                   .elements = known(function->elements)};
    tl_monitor_watch(bench->settings.monitor, describe, bench);
    tl_status status = TL_OK;
    for (int i = 0; i < bench->lanes.usable && status == TL_OK; i++)
        status = sample_lane(bench, &bench->lanes.items[i], diag);
    return tl_monitor_conclude(bench->settings.monitor, describe, bench, status, result, diag);
}

tl_status tl_benchmark_function(const tl_settings *settings, const tl_function *function,
                                json_t **result, tl_diag *diag)
{
    function_bench bench = {.settings = *settings, .function = function};
    *result = NULL;
    if (!function->name || !function->run)
        return tl_fail(diag, TL_ERR_INPUT, "a timed function needs a name and something to run");
    TL_TRY(tl_settings_default_to_cpu(&bench.settings, diag));
    TL_TRY(tl_settings_complete(&bench.settings, &bench.host, diag));
    tl_status status = sample_lanes(&bench, result, diag);
    tl_lanes_free(&bench.lanes);
    return status;
}
