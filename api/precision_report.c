#include <stdlib.h>

#include "api/config.h"
#include "bench/precision/survey.h"

struct tl_precision_report {
    tl_arena arena;
    tl_precision_rows rows;
};

tl_status tl_precision_report_create(tl_precision_report **report, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    *report = calloc(1, sizeof **report);
    return tl_leave(&call, *report ? TL_OK : tl_fail_memory(&call.diag), NULL, error);
}

void tl_precision_report_destroy(tl_precision_report *report)
{
    if (report)
        tl_arena_release(&report->arena);
    free(report);
}

static tl_status check_size(tl_product_size size, tl_diag *diag)
{
    if (size.m > 0 && size.n > 0 && size.k > 0)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "m, n and k must be positive");
}

typedef struct {
    tl_precision_report *report;
    tl_precision_entry entry;
    const char *dtype;
} addition;

static tl_status add(void *context, tl_diag *diag)
{
    addition *a = context;
    TL_TRY(check_size(a->entry.size, diag));
    if (!a->entry.device || !a->dtype)
        return tl_fail(diag, TL_ERR_INPUT, "a result needs a device and a type");
    TL_TRY(tl_dtype_parse(a->dtype, &a->entry.dtype, diag));
    if (a->entry.seconds <= 0 || a->entry.error < 0)
        return tl_fail(diag, TL_ERR_INPUT, "a time must be above zero, and an error not below it");
    tl_precision_row row = tl_precision_row_of(&a->report->arena, &a->entry);
    TL_PUSH(&a->report->arena, a->report->rows, row);
    return TL_OK;
}

tl_status tl_precision_report_add(tl_precision_report *report, int64_t m, int64_t n, int64_t k,
                                  const char *device, const char *dtype, double seconds,
                                  double relative_error, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    tl_precision_entry entry = {.size = {m, n, k},
                                .backend = device,
                                .device = device,
                                .seconds = seconds,
                                .error = relative_error};
    tl_status status =
        tl_arena_guard(&report->arena, add, &(addition){report, entry, dtype}, &call.diag);
    return tl_leave(&call, status, NULL, error);
}

tl_status tl_precision_report_measure(tl_precision_report *report, int64_t m, int64_t n, int64_t k,
                                      const tl_config *config, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    tl_product_size size = {m, n, k};
    tl_config *copy = NULL;
    tl_status status = check_size(size, &call.diag);
    if (status == TL_OK)
        status = tl_config_copy(config, NULL, &copy, &call.diag);
    if (status == TL_OK)
        status = tl_precision_measure(&copy->options.settings, &size, 0, &report->arena,
                                      &report->rows, &call.diag);
    tl_config_destroy(copy);
    return tl_leave(&call, status, NULL, error);
}

const char *tl_precision_report_best(const tl_precision_report *report, int64_t m, int64_t n,
                                     int64_t k, double max_error)
{
    const tl_precision_row *best =
        tl_precision_best(report->rows, (tl_product_size){m, n, k}, max_error);
    return best ? best->dtype : NULL;
}

typedef struct {
    tl_precision_rows rows;
    double max_error;
    tl_render_style style;
    FILE *out;
    tl_arena arena;
} table_rendering;

static tl_status render(void *context, tl_diag *diag)
{
    table_rendering *r = context;
    tl_document document = {.precision = tl_precision_table_of(&r->arena, r->rows, r->max_error)};
    return tl_render_in_style(&document, r->style, r->out, diag);
}

tl_status tl_precision_report_render(const tl_precision_report *report, double max_error,
                                     tl_render_style style, FILE *out, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    table_rendering r = {report->rows, max_error, style, .out = out};
    tl_status status = tl_arena_guard(&r.arena, render, &r, &call.diag);
    tl_arena_release(&r.arena);
    return tl_leave(&call, status, NULL, error);
}
