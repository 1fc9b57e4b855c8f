#include "bench/precision/survey.h"

#include <string.h>

#include "bench/benchmarker.h"
#include "bench/check.h"
#include "bench/describe.h"
#include "bench/watch.h"
#include "driver/limits.h"
#include "driver/runner.h"
#include "driver/tensors.h"

typedef struct {
    tl_settings settings;
    tl_host host;
    tl_backend_runs runs; /* only to know the devices */
    unsigned dtypes;
    double max_error;
    tl_arena *arena;
    tl_precision_rows *rows;
    tl_status unverified; /* a failure that waits for the other types, for the reason below */
    tl_diag reason;
} type_survey;

typedef struct {
    type_survey *survey;
    const tl_product_size *size;
    tl_settings settings;
    tl_runner exact; /* in f64 */

    /* Of the type that has just been timed. */
    const tl_engine *engine;
    tl_dtype dtype;
    const tl_benchmarker *benchmarker;
} surveyed_problem;

static tl_status add_row(void *context, tl_diag *diag)
{
    const surveyed_problem *p = context;
    tl_arena *arena = p->survey->arena;
    tl_result *result;
    TL_TRY(tl_benchmarker_result(p->benchmarker, arena, &result, diag));
    const tl_backend_result *backend = &result->backends.items[0];
    const tl_tensors *outputs = tl_benchmarker_outputs(p->benchmarker, 0);
    tl_precision_entry entry = {
        .size = p->size ? *p->size : (tl_product_size){0},
        .program = p->size ? NULL : result->heading.id,
        .backend = backend->name,
        .device = backend->device,
        .dtype = p->dtype,
        .converted = p->engine->device.precisions[p->dtype] == TL_PRECISION_CONVERTED,
        .seconds = 1e-3 * tl_execution_or_blank(backend->execution)->times.median_ms,
        .error = backend->execution ? tl_tensors_error(outputs, &p->exact.outputs) : NAN,
        .flops = p->size ? 0 : result->plan.cost->flops,
        .bytes = result->plan.cost->bytes,
        .peak_flops = backend->roofline ? 1e9 * backend->roofline->peak_gflops : 0};
    tl_precision_row row = tl_precision_row_of(arena, &entry);
    row.execution = backend->execution;
    row.verification = &backend->verification;
    tl_precision_rows rows = *p->survey->rows; /* grown outside the lock, since that may jump */
    TL_PUSH(arena, rows, row);
    tl_monitor_lock(p->settings.monitor);
    *p->survey->rows = rows;
    tl_monitor_unlock(p->settings.monitor);
    return TL_OK;
}

static void check_required(const surveyed_problem *p)
{
    type_survey *s = p->survey;
    char subject[96];
    snprintf(subject, sizeof subject, "%s on %s", tl_dtype_describe(p->dtype)->name,
             tl_target_show(&p->engine->target).text);
    if (s->unverified == TL_OK)
        s->unverified = tl_check_required(
            &s->settings, tl_benchmarker_verification(p->benchmarker, 0), subject, &s->reason);
}

static tl_status measure_type(surveyed_problem *p, tl_diag *diag)
{
    tl_settings settings = p->settings;
    settings.source.dtype = tl_dtype_describe(p->dtype)->name;
    settings.backends =
        (tl_targets){{{p->engine->target.backend, p->engine->target.device, false}}, 1};
    settings.require_verified = false;
    tl_benchmarker *benchmarker;
    const tl_samples *samples;
    TL_TRY(tl_benchmarker_create(&settings, &benchmarker, diag));
    p->benchmarker = benchmarker;
    tl_status status = tl_benchmark_execution(benchmarker, 0, &samples, diag);
    if (status == TL_OK || status == TL_ERR_VERIFY) {
        check_required(p);
        tl_status adding = tl_arena_guard(p->survey->arena, add_row, p, diag);
        status = adding == TL_OK ? status : adding;
    }
    tl_benchmarker_destroy(benchmarker);
    return status;
}

static bool is_wanted(const type_survey *s, const tl_engine *engine, tl_dtype dtype)
{
    bool is_unasked_reference = tl_engine_is_reference(engine) && engine->target.optional;
    return (s->dtypes == 0 || s->dtypes & 1U << dtype) && !is_unasked_reference &&
           engine->device.precisions[dtype] != TL_PRECISION_MISSING;
}

static tl_status measure_types(surveyed_problem *p, tl_diag *diag)
{
    static const tl_dtype widest_first[] = {TL_F64, TL_F32, TL_TF32, TL_F16, TL_BF16, TL_FP8};
    const tl_backend_runs *runs = &p->survey->runs;
    tl_settings in_f64 = p->settings;
    in_f64.source.dtype = "f64";
    in_f64.backends = (tl_targets){{runs->items[0].group.engines[0].target}, 1};
    TL_TRY(tl_runner_compute(&p->exact, &in_f64, diag));
    for (const tl_backend_run *run = runs->items; run < runs->items + runs->usable; run++)
        for (int i = 0; i < TL_COUNT(widest_first); i++) {
            p->engine = &run->group.engines[0];
            p->dtype = widest_first[i];
            if (is_wanted(p->survey, p->engine, p->dtype))
                TL_TRY(measure_type(p, diag));
        }
    return TL_OK;
}

static tl_status measure_problem(type_survey *s, const tl_product_size *size, tl_diag *diag)
{
    static const char product[] = "C[m, n] = A[m, k] B[k, n]";
    surveyed_problem p = {s, size, .settings = s->settings};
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
    tl_runner_close(&p.exact);
    if (status != TL_OK && size)
        diag->span = (tl_span){0};
    return status;
}

static tl_status plan(type_survey *s, tl_diag *diag)
{
    s->settings.context_count = s->settings.contexts.count = 0;
    s->settings.inputs = NULL;
    TL_TRY(tl_settings_complete(&s->settings, &s->host, diag));
    s->settings.timing.phases = 1U << TL_PHASE_EXECUTION;
    TL_TRY(tl_backend_runs_plan(&s->runs, &s->settings, &s->host, diag));
    for (tl_dtype dtype = 0; dtype < TL_DTYPE_COUNT; dtype++) {
        bool runs = !(s->dtypes & 1U << dtype);
        for (int i = 0; i < s->runs.usable; i++)
            runs |= is_wanted(s, &s->runs.items[i].group.engines[0], dtype);
        if (!runs)
            return tl_check_precision(dtype, &s->runs.items[0].group.engines[0], diag);
    }
    return TL_OK;
}

/* Of each size, or of the settings' program if there is none. */
static tl_status measure_problems(type_survey *s, const tl_product_size *sizes, int count,
                                  tl_diag *diag)
{
    for (int i = 0; i == 0 || i < count; i++)
        TL_TRY(measure_problem(s, count > 0 ? &sizes[i] : NULL, diag));
    if (s->unverified != TL_OK)
        *diag = s->reason;
    return s->unverified;
}

tl_status tl_precision_measure(const tl_settings *settings, const tl_product_size *size,
                               unsigned dtypes, tl_arena *arena, tl_precision_rows *rows,
                               tl_diag *diag)
{
    type_survey s = {.settings = *settings, .dtypes = dtypes, .arena = arena, .rows = rows};
    tl_status status = plan(&s, diag);
    if (status == TL_OK)
        status = measure_problems(&s, size, size != NULL, diag);
    tl_backend_runs_free(&s.runs);
    return status;
}

static tl_status describe(const void *work, tl_arena *arena, tl_document *document, tl_diag *diag)
{
    (void)diag;
    const type_survey *s = work;
    document->precision = tl_precision_table_of(arena, *s->rows, s->max_error);
    document->precision->environment = tl_describe_environment(arena, &s->settings, &s->host);
    document->precision->skipped = tl_describe_skipped(arena, &s->runs);
    return TL_OK;
}

tl_status tl_precision_survey(const tl_settings *settings, const tl_product_size *sizes, int count,
                              unsigned dtypes, double max_error, tl_arena *arena,
                              tl_precision_table **table, tl_diag *diag)
{
    tl_precision_rows rows = {0};
    type_survey s = {.settings = *settings,
                     .dtypes = dtypes,
                     .max_error = max_error,
                     .arena = arena,
                     .rows = &rows};
    tl_watch watch = {describe, &s, .monitor = settings->monitor};
    tl_status status = plan(&s, diag);
    if (status == TL_OK) {
        tl_watch_begin(&watch);
        status = measure_problems(&s, sizes, count, diag);
    }
    tl_document document;
    status = tl_watch_conclude(&watch, status, arena, &document, diag);
    *table = document.precision;
    tl_backend_runs_free(&s.runs);
    return status;
}
