#include <stdlib.h>

#include "api/config.h"
#include "bench/precision.h"
#include "bench/text.h"

struct tl_precision_report {
    tl_precision_table *table;
};

tl_status tl_precision_report_create(tl_precision_report **report, tl_error *error)
{
    tl_visit visit;
    tl_enter(&visit);
    *report = malloc(sizeof **report);
    if (*report)
        (*report)->table = tl_precision_table_create();
    if (*report && !(*report)->table) {
        free(*report);
        *report = NULL;
    }
    return tl_leave(&visit, *report ? TL_OK : tl_fail_memory(&visit.diag), NULL, error);
}

void tl_precision_report_destroy(tl_precision_report *report)
{
    if (report)
        tl_precision_table_destroy(report->table);
    free(report);
}

static tl_status check_size(tl_product_size size, tl_diag *diag)
{
    if (size.m > 0 && size.n > 0 && size.k > 0)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "m, n and k must be positive");
}

static tl_status add(tl_precision_table *table, tl_precision_entry entry, const char *dtype,
                     tl_diag *diag)
{
    TL_TRY(check_size(entry.size, diag));
    if (!entry.device || !dtype)
        return tl_fail(diag, TL_ERR_INPUT, "a result needs a device and a type");
    TL_TRY(tl_dtype_parse(dtype, &entry.dtype, diag));
    return tl_precision_table_add(table, &entry, diag);
}

tl_status tl_precision_report_add(tl_precision_report *report, int64_t m, int64_t n, int64_t k,
                                  const char *device, const char *dtype, double seconds,
                                  double relative_error, tl_error *error)
{
    tl_visit visit;
    tl_enter(&visit);
    tl_precision_entry entry = {.size = {m, n, k},
                                .backend = device,
                                .device = device,
                                .seconds = seconds,
                                .error = relative_error};
    return tl_leave(&visit, add(report->table, entry, dtype, &visit.diag), NULL, error);
}

tl_status tl_precision_report_measure(tl_precision_report *report, int64_t m, int64_t n, int64_t k,
                                      const tl_config *config, tl_error *error)
{
    tl_visit visit;
    tl_enter(&visit);
    tl_product_size size = {m, n, k};
    tl_config *copy = NULL;
    tl_status status = check_size(size, &visit.diag);
    if (status == TL_OK)
        status = tl_config_copy(config, NULL, &copy, &visit.diag);
    if (status == TL_OK)
        status = tl_precision_measure(&copy->values.settings, &size, 0, report->table, &visit.diag);
    tl_config_destroy(copy);
    return tl_leave(&visit, status, NULL, error);
}

const char *tl_precision_report_best(const tl_precision_report *report, int64_t m, int64_t n,
                                     int64_t k, double max_error)
{
    const tl_precision_entry *best =
        tl_precision_table_best(report->table, (tl_product_size){m, n, k}, max_error);
    return best ? tl_dtype_describe(best->dtype)->name : NULL;
}

tl_status tl_precision_report_render(const tl_precision_report *report, double max_error,
                                     tl_render_style style, FILE *out, tl_error *error)
{
    tl_visit visit;
    tl_enter(&visit);
    tl_status status = tl_render_document(tl_precision_table_json(report->table, max_error), style,
                                          tl_print_precision, out, &visit.diag);
    return tl_leave(&visit, status, NULL, error);
}
