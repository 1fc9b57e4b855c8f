#include "bench/lane.h"

#include <math.h>
#include <stdlib.h>

#include "bench/json.h"
#include "bench/optimized.h"
#include "support/integer.h"

static tl_status add_lane(tl_lanes *lanes, const tl_target *targets, int count, bool has_threads,
                          const tl_settings *settings, const tl_host *host, tl_diag *diag)
{
    tl_lane lane = {.instances = calloc((size_t)count, sizeof(tl_instance))};
    if (!lane.instances)
        return tl_fail_memory(diag);
    lane.refusal =
        tl_crew_plan(&lane.crew, targets, count, has_threads, settings, host, &lane.reason);
    int place = lane.refusal == TL_OK ? lanes->usable++ : lanes->count;
    for (int i = lanes->count++; i > place; i--)
        lanes->items[i] = lanes->items[i - 1];
    lanes->items[place] = lane;
    return TL_OK;
}

static bool is_repeat(const tl_targets *targets, int number)
{
    const tl_target *target = &targets->items[number];
    for (const tl_target *other = targets->items; other < target; other++)
        if (tl_target_equal(other, target))
            return true;
    return false;
}

tl_status tl_lanes_plan(tl_lanes *lanes, const tl_settings *settings, const tl_host *host,
                        tl_diag *diag)
{
    const tl_targets *backends = &settings->backends, *contexts = &settings->contexts;
    *lanes = (tl_lanes){.items = calloc((size_t)backends->count, sizeof(tl_lane))};
    if (!lanes->items)
        return tl_fail_memory(diag);
    if (contexts->count > 0)
        TL_TRY(add_lane(lanes, contexts->items, contexts->count, true, settings, host, diag));
    for (int i = 0; i < backends->count && contexts->count == 0; i++) {
        tl_target copies[TL_MAX_TARGETS];
        int count = (int)tl_max(1, settings->context_count);
        for (int j = 0; j < count; j++)
            copies[j] = backends->items[i];
        if (!is_repeat(backends, i))
            TL_TRY(
                add_lane(lanes, copies, count, settings->context_count > 0, settings, host, diag));
    }
    return tl_lanes_check(lanes, diag);
}

static tl_status refuse(const tl_lane *lane, tl_diag *diag)
{
    *diag = lane->reason;
    if (lane->refusal == TL_ERR_BACKEND) {
        tl_diag_set(diag, (tl_span){0}, "%s is not available: %s", lane->crew.name,
                    lane->reason.text);
        tl_advise(diag, "%s",
                  lane->reason.advice[0] ? lane->reason.advice : "`tlbench devices` lists what is");
    }
    return lane->refusal;
}

tl_status tl_lanes_check(const tl_lanes *lanes, tl_diag *diag)
{
    bool any_left = false;
    for (const tl_lane *lane = lanes->items; lane < lanes->items + lanes->count; lane++) {
        bool is_optional = lane->crew.count > 0 && lane->crew.members[0].target.optional;
        if (lane->refusal != TL_OK && !is_optional)
            return refuse(lane, diag);
        any_left |= lane->refusal == TL_OK;
    }
    return any_left ? TL_OK : refuse(&lanes->items[0], diag);
}

void tl_lane_release(tl_lane *lane)
{
    for (int i = 0; i < lane->crew.count; i++) {
        tl_instance *instance = &lane->instances[i];
        if (instance->exec)
            lane->crew.members[i].target.backend->destroy(instance->exec);
        instance->exec = NULL;
        tl_tensors_free(&instance->inputs);
        tl_tensors_free(&instance->outputs);
    }
    tl_crew_close(&lane->crew);
}

void tl_lanes_free(tl_lanes *lanes)
{
    for (tl_lane *lane = lanes->items; lane && lane < lanes->items + lanes->count; lane++) {
        tl_lane_release(lane);
        tl_crew_free(&lane->crew);
        tl_series_free(&lane->codegen);
        tl_series_free(&lane->execution);
        json_decref(lane->profile);
        free(lane->instances);
    }
    free(lanes->items);
    *lanes = (tl_lanes){0};
}

typedef struct {
    tl_crew *crew;
    bool cold;
    tl_batch_fn *run;
    void *argument;
    int batch;
    double *member_seconds;
} heat;

static tl_status flush_member(tl_member *member, void *unused, tl_diag *diag)
{
    (void)unused;
    return member->target.backend->flush(member->context, diag);
}

static tl_status run_member(tl_member *member, void *argument, tl_diag *diag)
{
    const heat *h = argument;
    return h->run(member, h->batch, h->argument, &h->member_seconds[member->number], diag);
}

static tl_status run_heat(void *subject, int batch, double *seconds, tl_diag *diag)
{
    heat *h = subject;
    h->batch = batch;
    h->member_seconds = seconds + 1;
    if (h->cold)
        TL_TRY(tl_crew_run(h->crew, flush_member, NULL, diag));
    TL_TRY(tl_crew_run(h->crew, run_member, h, diag));
    seconds[0] = 0;
    for (int i = 0; i < h->crew->count; i++)
        seconds[0] = fmax(seconds[0], h->member_seconds[i]);
    return TL_OK;
}

tl_status tl_lane_sample(tl_lane *lane, const tl_timing *timing, tl_monitor *monitor,
                         tl_batch_fn *run, void *argument, tl_diag *diag)
{
    heat h = {.crew = &lane->crew, .cold = timing->cold, .run = run, .argument = argument};
    tl_sampler sampler = {.run = run_heat,
                          .subject = &h,
                          .part_count = lane->crew.count,
                          .is_execution = true,
                          .activity = "execution",
                          .name = lane->crew.name,
                          .timing = *timing,
                          .monitor = monitor};
    return tl_sample(&sampler, &lane->execution, diag);
}

tl_status tl_lane_place(tl_lane *lane, const tl_settings *settings, tl_diag *diag)
{
    tl_roofline roofline;
    tl_workload work = lane->work;
    if (settings->no_roofline || work.flops + work.bytes == 0)
        return TL_OK;
    if (settings->timing.cold)
        work.working_bytes = INFINITY;
    tl_monitor_activity(settings->monitor, "roofline", lane->crew.name);
    TL_TRY(tl_roofline_place(&lane->crew, &work, tl_samples_median(&lane->execution.whole),
                             &roofline, diag));
    tl_monitor_lock(settings->monitor);
    lane->roofline = roofline;
    tl_monitor_unlock(settings->monitor);
    return TL_OK;
}

static json_t *execution_json(const tl_lane *lane)
{
    const tl_series *series = &lane->execution;
    if (series->whole.count == 0 || tl_verification_failed(&lane->verification))
        return json_null();
    json_t *contexts = json_array();
    for (int i = 0; i < series->part_count && lane->crew.has_threads; i++)
        contexts = tl_json_append(
            contexts, tl_json_merge(tl_stats_json(&series->parts[i]),
                                    json_pack("{ss}", "name",
                                              tl_target_show(&lane->crew.members[i].target).text)));
    double rate = lane->crew.count / tl_samples_median(&series->whole);
    return tl_json_merge(
        tl_stats_json(&series->whole),
        json_pack("{si so so so so so}", "batch", series->batch, "gflops",
                  tl_json_number(1e-9 * rate * lane->work.flops), "gbytes_per_s",
                  tl_json_number(1e-9 * rate * lane->work.bytes), "elements_per_s",
                  tl_json_number(rate * lane->work.elements), "roofline_fraction",
                  tl_json_number(lane->roofline.bound ? lane->roofline.fraction : NAN), "contexts",
                  contexts));
}

static json_t *roofline_json(const tl_lane *lane)
{
    const tl_roofline *roofline = &lane->roofline;
    if (!roofline->bound)
        return json_null();
    return json_pack("{ss sf sf so}", "bound", roofline->bound, "peak_gflops",
                     1e-9 * roofline->peak_flops, "peak_gbytes_per_s",
                     1e-9 * roofline->peak_bytes_per_second, "flops_per_byte",
                     tl_json_number(lane->work.flops / lane->work.bytes));
}

static json_t *transfers_json(const tl_lane *lane)
{
    if (lane->upload_seconds + lane->download_seconds == 0)
        return json_null();
    return json_pack("{sf sf}", "upload_ms", 1e3 * lane->upload_seconds, "download_ms",
                     1e3 * lane->download_seconds);
}

static json_t *lane_json(const tl_lane *lane)
{
    int threads = tl_crew_threads(&lane->crew);
    return json_pack("{ss so so so so so so so so}", "name", lane->crew.name, "device",
                     tl_json_text(lane->crew.members[0].device.name), "threads",
                     threads > 0 ? json_integer(threads) : json_null(), "codegen",
                     tl_stats_json(&lane->codegen.whole), "execution", execution_json(lane),
                     "verification", tl_verification_json(&lane->verification), "transfers",
                     transfers_json(lane), "roofline", roofline_json(lane), "profile",
                     lane->profile ? json_deep_copy(lane->profile) : json_null());
}

json_t *tl_lanes_skipped_json(const tl_lanes *lanes)
{
    json_t *skipped = json_array();
    for (const tl_lane *lane = lanes->items; lane < lanes->items + lanes->count; lane++)
        if (lane->refusal != TL_OK)
            skipped = tl_json_append(skipped, json_pack("{ss so}", "name", lane->crew.name,
                                                        "reason", tl_json_text(lane->reason.text)));
    return skipped;
}

json_t *tl_lanes_json(const tl_lanes *lanes, const tl_settings *settings)
{
    json_t *backends = json_array();
    for (const tl_lane *lane = lanes->items; lane < lanes->items + lanes->count; lane++)
        if (lane->refusal == TL_OK)
            backends = tl_json_append(backends, lane_json(lane));
    json_t *first = json_object_get(json_array_get(backends, 0), "execution");
    return json_pack("{s{sb si} so so so}", "timing", "cold", settings->timing.cold, "contexts",
                     lanes->items[0].crew.count, "execution",
                     first ? json_deep_copy(first) : json_null(), "backends", backends, "skipped",
                     tl_lanes_skipped_json(lanes));
}
