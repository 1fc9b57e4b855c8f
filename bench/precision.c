#include "bench/precision.h"

#include <math.h>
#include <string.h>

#include "bench/benchmarker.h"
#include "bench/execute.h"
#include "bench/json.h"
#include "bench/refusal.h"
#include "bench/values.h"

typedef struct {
    tl_settings settings;
    tl_host host;
    tl_lanes lanes; /* only to know the devices */
    unsigned dtypes;
    tl_precision_table *table;
    double max_error;
} survey;

typedef struct {
    const survey *survey;
    const tl_product_size *size;
    tl_settings settings;
    tl_computed exact; /* in f64 */
} problem;

static tl_status add_entry(const problem *p, const tl_benchmarker *benchmarker, bool is_right,
                           tl_precision_entry entry, tl_diag *diag)
{
    json_t *result = tl_benchmarker_result(benchmarker);
    const json_t *backend = json_array_get(json_object_get(result, "backends"), 0);
    json_t *execution = json_object_get(backend, "execution");
    const json_t *cost = json_object_get(result, "cost");
    entry.program = p->size ? NULL : tl_json_get_text(result, "id");
    entry.seconds = 1e-3 * tl_json_get_number(execution, "median_ms");
    entry.error = is_right
                      ? tl_tensors_error(tl_benchmarker_outputs(benchmarker, 0), &p->exact.outputs)
                      : NAN;
    entry.flops = p->size ? 0 : tl_json_get_number(cost, "flops");
    entry.bytes = tl_json_get_number(cost, "bytes");
    entry.peak_flops =
        1e9 * tl_json_get_number(json_object_get(backend, "roofline"), "peak_gflops");
    entry.details = json_pack("{sO sO}", "execution", execution, "verification",
                              json_object_get(backend, "verification"));
    tl_monitor_lock(p->settings.monitor);
    tl_status status = entry.details ? tl_precision_table_add(p->survey->table, &entry, diag)
                                     : tl_fail_memory(diag);
    tl_monitor_unlock(p->settings.monitor);
    json_decref(entry.details);
    json_decref(result);
    return status;
}

static tl_status measure_type(const problem *p, const tl_crew *crew, tl_dtype dtype, tl_diag *diag)
{
    const tl_member *member = &crew->members[0];
    tl_settings settings = p->settings;
    settings.source.dtype = tl_dtype_describe(dtype)->name;
    settings.backends = (tl_targets){{{member->target.backend, member->target.device, false}}, 1};
    tl_benchmarker *benchmarker;
    const tl_samples *samples;
    TL_TRY(tl_benchmarker_create(&settings, &benchmarker, diag));
    tl_status status = tl_benchmark_execution(benchmarker, 0, &samples, diag);
    if (status == TL_OK || status == TL_ERR_VERIFY) {
        tl_precision_entry entry = {.size = p->size ? *p->size : (tl_product_size){0},
                                    .backend = crew->name,
                                    .device = member->device.name,
                                    .dtype = dtype,
                                    .converted =
                                        member->device.precisions[dtype] == TL_PRECISION_CONVERTED};
        tl_status adding = add_entry(p, benchmarker, status == TL_OK, entry, diag);
        status = adding == TL_OK ? status : adding;
    }
    tl_benchmarker_destroy(benchmarker);
    return status;
}

static bool is_wanted(const survey *s, const tl_lane *lane, tl_dtype dtype)
{
    const tl_member *member = &lane->crew.members[0];
    bool is_unasked_reference =
        member->target.backend == &tl_backend_reference && member->target.optional;
    return (s->dtypes == 0 || s->dtypes & 1U << dtype) && !is_unasked_reference &&
           member->device.precisions[dtype] != TL_PRECISION_MISSING;
}

static tl_status measure_types(problem *p, tl_diag *diag)
{
    static const tl_dtype widest_first[] = {TL_F64, TL_F32, TL_TF32, TL_F16, TL_BF16, TL_FP8};
    const tl_lanes *lanes = &p->survey->lanes;
    tl_settings in_f64 = p->settings;
    in_f64.source.dtype = "f64";
    TL_TRY(tl_compute(&in_f64, &p->exact, diag));
    for (const tl_lane *lane = lanes->items; lane < lanes->items + lanes->usable; lane++)
        for (int i = 0; i < TL_COUNT(widest_first); i++)
            if (is_wanted(p->survey, lane, widest_first[i]))
                TL_TRY(measure_type(p, &lane->crew, widest_first[i], diag));
    return TL_OK;
}

static tl_status measure_problem(const survey *s, const tl_product_size *size, tl_diag *diag)
{
    static const char product[] = "C[m, n] = A[m, k] B[k, n]";
    problem p = {s, size, .settings = s->settings};
    tl_size sizes[] = {
        {"m", size ? size->m : 0}, {"n", size ? size->n : 0}, {"k", size ? size->k : 0}};
    if (size)
        p.settings.source = (tl_source){.name = "product",
                                        .text = product,
                                        .length = strlen(product),
                                        .sizes = sizes,
                                        .size_count = TL_COUNT(sizes),
                                        .seed = s->settings.source.seed};
    tl_status status = measure_types(&p, diag);
    tl_computed_free(&p.exact);
    if (status != TL_OK && size)
        diag->span = (tl_span){0};
    return status;
}

static tl_status plan(survey *s, tl_diag *diag)
{
    s->settings.context_count = s->settings.contexts.count = 0;
    s->settings.inputs = NULL;
    TL_TRY(tl_settings_complete(&s->settings, &s->host, diag));
    s->settings.timing.phases = 1U << TL_PHASE_EXECUTION;
    TL_TRY(tl_lanes_plan(&s->lanes, &s->settings, &s->host, diag));
    for (tl_dtype dtype = 0; dtype < TL_DTYPE_COUNT; dtype++) {
        bool runs = !(s->dtypes & 1U << dtype);
        for (int i = 0; i < s->lanes.usable; i++)
            runs |= is_wanted(s, &s->lanes.items[i], dtype);
        if (!runs)
            return tl_check_precision(dtype, &s->lanes.items[0].crew, diag);
    }
    return TL_OK;
}

tl_status tl_precision_measure(const tl_settings *settings, const tl_product_size *size,
                               unsigned dtypes, tl_precision_table *table, tl_diag *diag)
{
    survey s = {.settings = *settings, .dtypes = dtypes, .table = table};
    tl_status status = plan(&s, diag);
    if (status == TL_OK)
        status = measure_problem(&s, size, diag);
    tl_lanes_free(&s.lanes);
    return status;
}

static json_t *describe(const void *work)
{
    const survey *s = work;
    return tl_json_merge(tl_precision_table_json(s->table, s->max_error),
                         json_pack("{so so}", "environment",
                                   tl_environment_json(&s->settings, &s->host), "skipped",
                                   tl_lanes_skipped_json(&s->lanes)));
}

tl_status tl_precision_survey(const tl_settings *settings, const tl_product_size *sizes, int count,
                              unsigned dtypes, double max_error, json_t **document, tl_diag *diag)
{
    survey s = {.settings = *settings,
                .dtypes = dtypes,
                .table = tl_precision_table_create(),
                .max_error = max_error};
    tl_status status = s.table ? plan(&s, diag) : tl_fail_memory(diag);
    if (status == TL_OK)
        tl_monitor_watch(settings->monitor, describe, &s);
    for (int i = 0; status == TL_OK && (i == 0 || i < count); i++)
        status = measure_problem(&s, count > 0 ? &sizes[i] : NULL, diag);
    status = tl_monitor_conclude(settings->monitor, describe, &s, status, document, diag);
    tl_lanes_free(&s.lanes);
    tl_precision_table_destroy(s.table);
    return status;
}
