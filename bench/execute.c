#include "bench/execute.h"

#include <math.h>

#include "bench/json.h"
#include "bench/refusal.h"
#include "bench/values.h"
#include "support/clock.h"

tl_status tl_lanes_admit(tl_lanes *lanes, const tl_optimized *optimized, tl_diag *diag)
{
    tl_monitor *monitor = optimized->program->settings.monitor;
    const tl_node_list *outputs = &optimized->graph->outputs;
    tl_workload work = {.flops = optimized->cost.work.flops,
                        .bytes = optimized->cost.work.bytes,
                        .working_bytes = optimized->cost.peak_bytes,
                        .dtype = optimized->graph->dtype};
    for (int i = 0; i < outputs->count; i++)
        work.elements += tl_node_cells(outputs->items[i]);
    tl_monitor_lock(monitor);
    for (tl_lane *lane = lanes->items; lane < lanes->items + lanes->usable; lane++) {
        lane->work = work;
        lane->refusal = tl_check_limits(optimized, &lane->crew, &lane->reason);
    }
    tl_monitor_unlock(monitor);
    return tl_lanes_check(lanes, diag);
}

tl_status tl_lane_open(tl_lane *lane, const tl_optimized *optimized, tl_diag *diag)
{
    for (int i = 0; i < lane->crew.count; i++)
        lane->crew.members[i].options.tune = optimized->pipeline.aggressive;
    return tl_crew_open(&lane->crew, diag);
}

tl_status tl_lane_compile(tl_lane *lane, const tl_optimized *optimized, double *seconds,
                          tl_diag *diag)
{
    TL_TRY(tl_lane_open(lane, optimized, diag));
    const tl_member *member = &lane->crew.members[0];
    tl_exec *exec;
    double start = tl_now();
    TL_TRY(member->target.backend->compile(member->context, optimized->graph, &exec, diag));
    *seconds = tl_now() - start;
    if (lane->instances[0].exec)
        member->target.backend->destroy(exec);
    else
        lane->instances[0].exec = exec;
    return TL_OK;
}

typedef struct {
    tl_lane *lane;
    const tl_optimized *optimized;
} binding;

/* On the member's own thread, so that its pages lie near its cores. */
static tl_status bind_member(tl_member *member, void *argument, tl_diag *diag)
{
    const binding *b = argument;
    const tl_graph *graph = b->optimized->graph;
    const tl_backend *backend = member->target.backend;
    const tl_tensors *inputs = &b->optimized->program->inputs;
    tl_instance *instance = &b->lane->instances[member->number];
    if (member->number > 0 && !backend->is_gpu) {
        tl_tensors_free(&instance->inputs);
        TL_TRY(tl_tensors_copy(&instance->inputs, inputs, diag));
        inputs = &instance->inputs;
    }
    if (!instance->outputs.items)
        TL_TRY(tl_tensors_alloc(&instance->outputs, &graph->outputs, graph->dtype, diag));
    tl_tensors_poison(&instance->outputs);
    return backend->bind(instance->exec, inputs, &instance->outputs, diag);
}

tl_status tl_lane_bind(tl_lane *lane, const tl_optimized *optimized, tl_diag *diag)
{
    tl_monitor *monitor = optimized->program->settings.monitor;
    TL_TRY(tl_program_load_inputs(optimized->program, diag));
    TL_TRY(tl_lane_open(lane, optimized, diag));
    tl_monitor_activity(monitor, "codegen", lane->crew.name);
    for (int i = 0; i < lane->crew.count; i++) {
        const tl_member *member = &lane->crew.members[i];
        tl_exec *exec = lane->instances[i].exec;
        if (!exec)
            TL_TRY(member->target.backend->compile(member->context, optimized->graph, &exec, diag));
        lane->instances[i].exec = exec;
    }
    return tl_crew_run(&lane->crew, bind_member, &(binding){lane, optimized}, diag);
}

tl_status tl_lane_run(tl_member *member, int batch, void *argument, double *seconds, tl_diag *diag)
{
    const tl_lane *lane = argument;
    return member->target.backend->run(lane->instances[member->number].exec, batch, seconds, diag);
}

/* Binds again, now that the device's memory is allocated, to time the upload alone. */
static tl_status time_transfers(tl_lane *lane, const tl_program *program, int number,
                                double download_seconds, tl_diag *diag)
{
    const tl_backend *backend = lane->crew.members[number].target.backend;
    tl_instance *instance = &lane->instances[number];
    double start = tl_now();
    TL_TRY(backend->bind(instance->exec, &program->inputs, &instance->outputs, diag));
    double upload_seconds = tl_now() - start;
    tl_monitor_lock(program->settings.monitor);
    lane->upload_seconds = fmax(lane->upload_seconds, upload_seconds);
    lane->download_seconds = fmax(lane->download_seconds, download_seconds);
    tl_monitor_unlock(program->settings.monitor);
    return TL_OK;
}

tl_status tl_lane_collect(tl_lane *lane, const tl_optimized *optimized, tl_diag *diag)
{
    for (int i = 0; i < lane->crew.count; i++) {
        const tl_member *member = &lane->crew.members[i];
        const tl_instance *instance = &lane->instances[i];
        double start = tl_now();
        TL_TRY(member->target.backend->fetch(instance->exec, diag));
        double seconds = tl_now() - start;
        TL_TRY(tl_optimized_verify(optimized, member, instance->exec, &instance->outputs,
                                   &lane->verification, diag));
        if (member->target.backend->is_gpu)
            TL_TRY(time_transfers(lane, optimized->program, i, seconds, diag));
    }
    return TL_OK;
}

static tl_status profile_once(void *subject, int batch, double *seconds, tl_diag *diag)
{
    (void)batch;
    tl_exec *exec = subject;
    TL_TRY(exec->context->backend->profile(exec, seconds + 1, diag));
    seconds[0] = 0;
    for (int i = 0; i < exec->listing.count; i++)
        seconds[0] += seconds[1 + i];
    return TL_OK;
}

static json_t *profile_json(const tl_listing *listing, const tl_series *series)
{
    double total = 0;
    for (int i = 0; i < listing->count; i++)
        total += tl_samples_median(&series->parts[i]);
    json_t *steps = json_array();
    for (int i = 0; i < listing->count; i++) {
        const tl_listed_step *step = &listing->steps[i];
        double seconds = tl_samples_median(&series->parts[i]);
        double flops = tl_node_work(step->node, listing->graph->dtype).flops;
        steps = tl_json_append(steps, json_pack("{so ss so so so so}", "name",
                                                tl_json_text(step->node->name), "kernel",
                                                step->kernel, "detail", tl_json_text(step->detail),
                                                "median_ms", tl_json_number(1e3 * seconds), "share",
                                                tl_json_number(seconds / total), "gflops",
                                                tl_json_number(1e-9 * flops / seconds)));
    }
    return steps;
}

tl_status tl_lane_profile(tl_lane *lane, const tl_timing *timing, tl_monitor *monitor,
                          tl_diag *diag)
{
    tl_exec *exec = lane->instances[0].exec;
    tl_sampler sampler = {.run = profile_once,
                          .subject = exec,
                          .part_count = exec->listing.count,
                          .activity = "profile",
                          .name = lane->crew.name,
                          .timing = *timing,
                          .monitor = monitor};
    tl_series series = {0};
    tl_status status = tl_sample(&sampler, &series, diag);
    json_t *profile = status == TL_OK ? profile_json(&exec->listing, &series) : NULL;
    tl_series_free(&series);
    tl_monitor_lock(monitor);
    json_decref(lane->profile);
    lane->profile = profile;
    tl_monitor_unlock(monitor);
    return status == TL_OK && !profile ? tl_fail_memory(diag) : status;
}

static tl_status compute(tl_computed *computed, tl_optimized *optimized, tl_lanes *lanes,
                         tl_diag *diag)
{
    tl_program *program = &computed->program;
    TL_TRY(tl_optimized_init(optimized, program, diag));
    TL_TRY(tl_lanes_plan(lanes, &program->settings, &program->host, diag));
    TL_TRY(tl_optimized_ensure(optimized, diag));
    TL_TRY(tl_lanes_admit(lanes, optimized, diag));
    tl_lane *lane = lanes->items;
    while (lane->refusal != TL_OK)
        lane++;
    tl_member *member = &lane->crew.members[0];
    double seconds;
    TL_TRY(tl_lane_bind(lane, optimized, diag));
    tl_monitor_activity(program->settings.monitor, "execution", lane->crew.name);
    TL_TRY(tl_lane_run(member, 1, lane, &seconds, diag));
    TL_TRY(member->target.backend->fetch(lane->instances[0].exec, diag));
    computed->outputs = lane->instances[0].outputs;
    lane->instances[0].outputs = (tl_tensors){0};
    return tl_monitor_poll(program->settings.monitor, diag);
}

tl_status tl_compute(const tl_settings *settings, tl_computed *computed, tl_diag *diag)
{
    tl_settings once = *settings;
    once.context_count = once.contexts.count = 0;
    *computed = (tl_computed){0};
    TL_TRY(tl_settings_default_to_cpu(&once, diag));
    TL_TRY(tl_program_open(&computed->program, &once, diag));
    tl_optimized optimized = {0};
    tl_lanes lanes = {0};
    tl_status status = compute(computed, &optimized, &lanes, diag);
    tl_lanes_free(&lanes);
    tl_optimized_free(&optimized);
    tl_monitor_progress(settings->monitor, NULL);
    return status;
}

void tl_computed_free(tl_computed *computed)
{
    tl_tensors_free(&computed->outputs);
    tl_program_close(&computed->program);
}
