#include "bench/precision/survey.h"

#include <string.h>

#include "bench/compare/compare.h"
#include "bench/describe.h"
#include "bench/watch.h"
#include "driver/limits.h"
#include "driver/runner.h"

#define PATIENCE_SECONDS 3.0 /* for each problem, while a type cannot be told from the first */

typedef struct {
    tl_settings settings;
    tl_host host;
    tl_backend_runs runs; /* only to know the devices */
    unsigned dtypes;
    double max_error;
    tl_arena *arena;
    tl_precision_rows *rows;
    tl_status unverified; /* a failure that waits for the other problems, for the reason below */
    tl_diag reason;
} type_survey;

/* One type on one back end. */
typedef struct {
    const tl_context_group *group;
    tl_dtype dtype;
    bool has_run;
    tl_variant_result result;
} candidate;

typedef struct {
    type_survey *survey;
    const tl_product_size *size;
    tl_settings settings;
    tl_settings *typed; /* for each type */
    tl_runner exact;    /* in f64 */
    TL_LIST(candidate) candidates;
} surveyed_problem;

static tl_status place(const type_survey *s, const candidate *c, tl_roofline *roofline,
                       tl_diag *diag)
{
    const tl_cost_summary *cost = c->result.plan.cost;
    tl_workload work = {.flops = cost->flops,
                        .bytes = cost->bytes,
                        .working_bytes = s->settings.timing.cold ? INFINITY : cost->peak_bytes,
                        .dtype = c->dtype};
    *roofline = (tl_roofline){0};
    if (s->settings.no_roofline || !c->result.execution || cost->estimated)
        return TL_OK;
    return tl_roofline_place(c->group, &work, 1e-3 * c->result.execution->times.median_ms, roofline,
                             diag);
}

static tl_status add_row(const surveyed_problem *p, const candidate *c, tl_diag *diag)
{
    tl_arena *arena = p->survey->arena;
    const tl_variant_result *result = &c->result;
    tl_roofline roofline;
    TL_TRY(place(p->survey, c, &roofline, diag));
    const tl_cost_summary *cost = result->plan.cost;
    tl_precision_entry entry = {
        .size = p->size ? *p->size : (tl_product_size){0},
        .program = p->size ? NULL : result->id,
        .backend = result->backend,
        .device = result->device,
        .dtype = c->dtype,
        .converted = c->group->engines[0].device.precisions[c->dtype] == TL_PRECISION_CONVERTED,
        .seconds = 1e-3 * tl_execution_or_blank(result->execution)->times.median_ms,
        .error = result->execution ? result->difference : NAN,
        .flops = cost->estimated ? NAN
                 : p->size       ? 0
                                 : cost->flops,
        .bytes = cost->estimated ? NAN : cost->bytes,
        .peak_flops = roofline.peak_flops};
    tl_precision_row row = tl_precision_row_of(arena, &entry);
    if (result->execution) {
        tl_execution execution = *result->execution;
        execution.roofline_fraction = roofline.bound ? roofline.fraction : NAN;
        row.execution = tl_arena_copy(arena, &execution, 1, sizeof execution);
    }
    row.rank = result->rank;
    row.verification = tl_arena_copy(arena, &result->verification, 1, sizeof result->verification);
    tl_precision_rows rows = *p->survey->rows; /* grown outside the lock, since that may jump */
    TL_PUSH(arena, rows, row);
    tl_monitor_lock(p->settings.monitor);
    *p->survey->rows = rows;
    tl_monitor_unlock(p->settings.monitor);
    return TL_OK;
}

/* Races those that have not run. Any that the time or the memory leaves out stay so. */
static tl_status race(surveyed_problem *p, int *left, tl_diag *diag)
{
    type_survey *s = p->survey;
    tl_comparison_entry *entries = TL_NEW(s->arena, tl_comparison_entry, *left);
    tl_comparison_axes axes = {
        .entries = entries, .expected = &p->exact.outputs, .patience_seconds = PATIENCE_SECONDS};
    candidate *all = p->candidates.items, *end = all + p->candidates.count;
    for (const candidate *c = all; c < end; c++)
        if (!c->has_run)
            entries[axes.entry_count++] = (tl_comparison_entry){
                tl_arena_printf(s->arena, "%s on %s", tl_dtype_describe(c->dtype)->name,
                                c->group->name),
                &p->typed[c->dtype], c->group->engines[0].target};
    tl_comparison *comparison;
    int failed;
    tl_status status = tl_compare(&p->settings, &axes, s->arena, &comparison, &failed, diag);
    if (status == TL_ERR_VERIFY && s->unverified == TL_OK) {
        s->unverified = status;
        s->reason = *diag;
    }
    bool is_first = *left == p->candidates.count;
    const tl_variant_result *result = comparison ? comparison->variants.items : NULL;
    for (candidate *c = all; result && c < end; c++) {
        if (c->has_run)
            continue;
        c->result = *result++;
        c->result.rank = is_first ? c->result.rank : TL_UNKNOWN;
        c->has_run = c->result.execution || c->result.status == TL_VARIANT_WRONG;
        *left -= c->has_run;
    }
    return status == TL_ERR_VERIFY ? TL_OK : status;
}

static bool is_wanted(const type_survey *s, const tl_engine *engine, tl_dtype dtype)
{
    bool is_unasked_reference = tl_engine_is_reference(engine) && engine->target.optional;
    return (s->dtypes == 0 || s->dtypes & 1U << dtype) && !is_unasked_reference &&
           engine->device.precisions[dtype] != TL_PRECISION_MISSING;
}

static void list_candidates(surveyed_problem *p)
{
    static const tl_dtype widest_first[] = {TL_F64, TL_F32, TL_TF32, TL_F16, TL_BF16, TL_FP8};
    const type_survey *s = p->survey;
    p->typed = TL_NEW(s->arena, tl_settings, TL_DTYPE_COUNT);
    for (tl_dtype dtype = 0; dtype < TL_DTYPE_COUNT; dtype++) {
        p->typed[dtype] = p->settings;
        p->typed[dtype].source.dtype = tl_dtype_describe(dtype)->name;
    }
    for (const tl_backend_run *run = s->runs.items; run < s->runs.items + s->runs.usable; run++)
        for (int i = 0; i < TL_COUNT(widest_first); i++)
            if (is_wanted(s, &run->group.engines[0], widest_first[i]))
                TL_PUSH(s->arena, p->candidates,
                        (candidate){&run->group, .dtype = widest_first[i]});
}

static tl_status measure_types(void *context, tl_diag *diag)
{
    surveyed_problem *p = context;
    list_candidates(p);
    tl_settings in_f64 = p->typed[TL_F64];
    in_f64.backends = (tl_targets){{p->survey->runs.items[0].group.engines[0].target}, 1};
    TL_TRY(tl_runner_compute(&p->exact, &in_f64, diag));
    tl_status status = TL_OK;
    for (int left = p->candidates.count; left > 0 && status == TL_OK;)
        status = race(p, &left, diag);
    for (int i = 0; i < p->candidates.count && (status == TL_OK || status == TL_INTERRUPTED); i++)
        if (p->candidates.items[i].has_run)
            TL_TRY(add_row(p, &p->candidates.items[i], diag));
    return status;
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
    tl_status status = tl_arena_guard(s->arena, measure_types, &p, diag);
    tl_runner_close(&p.exact);
    if (status != TL_OK && size)
        diag->span = (tl_span){0};
    return status;
}

static tl_status plan(type_survey *s, tl_diag *diag)
{
    s->settings.context_count = s->settings.contexts.count = 0;
    s->settings.inputs = NULL;
    if (s->settings.timing.iterations == 0)
        s->settings.timing.iterations = TL_ITERATIONS_AUTO;
    TL_TRY(tl_settings_complete(&s->settings, &s->host, diag));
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
