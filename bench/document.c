#include "bench/document.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/map.h"

static void skip_byte_order_mark(FILE *file)
{
    int byte = getc(file);
    for (const char *mark = "\xEF\xBB\xBF"; *mark && byte == (unsigned char)*mark; mark++)
        byte = getc(file);
    if (byte != EOF)
        ungetc(byte, file);
}

tl_status tl_document_load(const char *path, json_t **document, tl_diag *diag)
{
    *document = NULL;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read '%s': %s", path, strerror(errno));
    skip_byte_order_mark(file);
    json_error_t error;
    json_t *value = json_loadf(file, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    bool unreadable = ferror(file);
    int cause = errno;
    fclose(file);
    if (json_is_object(value)) {
        *document = value;
        return TL_OK;
    }
    if (value) {
        json_decref(value);
        return tl_fail(diag, TL_ERR_INPUT, "'%s' holds a JSON array, not an object", path);
    }
    if (unreadable)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read '%s': %s", path, strerror(cause));
    return tl_fail(diag, TL_ERR_INPUT, "'%s' is not valid JSON: %s, at line %d, column %d", path,
                   error.text, error.line, error.column);
}

static bool is_result(const json_t *value)
{
    return *tl_json_get_text(value, "id") && json_is_array(json_object_get(value, "backends"));
}

static tl_status append_result(json_t *result, json_t *results, tl_diag *diag)
{
    if (!is_result(result))
        return tl_fail(diag, TL_ERR_INPUT, "one of the results lacks its 'id' or 'backends'");
    return json_array_append(results, result) == 0 ? TL_OK : tl_fail_memory(diag);
}

tl_status tl_document_results(json_t *document, json_t *results, tl_diag *diag)
{
    double schema = tl_json_get_number(document, "schema");
    if (schema > 1)
        return tl_fail(diag, TL_ERR_INPUT, "it has schema %g, which needs a newer tlbench", schema);
    if (is_result(document))
        return append_result(document, results, diag);
    const json_t *list = json_object_get(document, "results");
    for (size_t i = 0; i < json_array_size(list); i++)
        TL_TRY(append_result(json_array_get(list, i), results, diag));
    return TL_OK;
}

tl_status tl_results_load(const char *path, json_t *results, tl_diag *diag)
{
    json_t *document;
    TL_TRY(tl_document_load(path, &document, diag));
    tl_status status = tl_document_results(document, results, diag);
    bool recognised = is_result(document) || json_is_array(json_object_get(document, "results"));
    json_decref(document);
    if (status != TL_OK)
        return tl_fail(diag, status, "cannot use '%s': %s", path, diag->text);
    if (recognised)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "'%s' holds no benchmark results", path);
    tl_advise(diag, "give what a benchmark, a sweep, a suite or history prints with --json");
    return TL_ERR_INPUT;
}

bool tl_result_is_valid(const json_t *result)
{
    const json_t *backends = json_object_get(result, "backends");
    for (size_t i = 0; i < json_array_size(backends); i++) {
        const json_t *verification = json_object_get(json_array_get(backends, i), "verification");
        if (json_is_false(json_object_get(verification, "ok")))
            return false;
    }
    return !json_is_true(json_object_get(result, "partial"));
}

double tl_json_get_element(const json_t *object, const char *key, size_t index)
{
    const json_t *element = json_array_get(json_object_get(object, key), index);
    return json_is_number(element) ? json_number_value(element) : NAN;
}

static double interval_end(const json_t *stats, size_t end, const char *otherwise)
{
    double value = tl_json_get_element(stats, "ci95_ms", end);
    return isnan(value) ? tl_json_get_number(stats, otherwise) : value;
}

static tl_figure read_figure(const json_t *result, const json_t *entry)
{
    const json_t *execution = json_object_get(entry, "execution");
    double median = tl_json_get_number(execution, "median_ms");
    double low = interval_end(execution, 0, "min_ms");
    return (tl_figure){.result = result,
                       .entry = entry,
                       .execution = execution,
                       .id = tl_json_get_text(result, "id"),
                       .dtype = tl_json_get_text(result, "dtype"),
                       .backend = tl_json_get_text(entry, "name"),
                       .device = tl_json_get_text(entry, "device"),
                       .median_ms = median,
                       .low_ms = low > 0 ? fmin(low, median) : median,
                       .high_ms = fmax(interval_end(execution, 1, "max_ms"), median)};
}

tl_figures tl_figures_all(tl_arena *arena, const json_t *results)
{
    tl_figures figures = {0};
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const json_t *backends = json_object_get(result, "backends");
        for (size_t j = 0; j < json_array_size(backends); j++)
            TL_PUSH(arena, figures, read_figure(result, json_array_get(backends, j)));
    }
    return figures;
}

tl_figures tl_figures_timed(tl_arena *arena, const json_t *results)
{
    tl_figures figures = tl_figures_all(arena, results);
    int kept = 0;
    for (int i = 0; i < figures.count; i++)
        if (figures.items[i].median_ms > 0)
            figures.items[kept++] = figures.items[i];
    figures.count = kept;
    return figures;
}

tl_figure_groups tl_figures_group(tl_arena *arena, tl_figures figures, tl_figure_key_fn *key)
{
    TL_LIST(tl_figures *) found = {0};
    tl_map by_key = {0};
    for (int i = 0; i < figures.count; i++) {
        const char *text = key(arena, &figures.items[i]);
        if (!text)
            continue;
        void **slot = tl_map_slot(arena, &by_key, text, strlen(text) + 1);
        if (!*slot)
            TL_PUSH(arena, found, *slot = TL_NEW(arena, tl_figures, 1));
        tl_figures *group = *slot;
        TL_PUSH(arena, *group, figures.items[i]);
    }
    tl_figure_groups groups = {0};
    for (int i = 0; i < found.count; i++)
        TL_PUSH(arena, groups, *found.items[i]);
    return groups;
}

const char *tl_key_work(tl_arena *arena, const tl_figure *figure)
{
    return tl_arena_printf(arena, "%s\n%s", figure->id, figure->dtype);
}

const char *tl_key_case(tl_arena *arena, const tl_figure *figure)
{
    return tl_arena_printf(arena, "%s\n%s", tl_key_work(arena, figure), figure->backend);
}

const char *tl_key_series(tl_arena *arena, const tl_figure *figure)
{
    return tl_arena_printf(arena, "%s\n%s", tl_key_case(arena, figure), figure->device);
}

const char *tl_figure_title(tl_arena *arena, const tl_figure *figure)
{
    if (!*figure->dtype || strcmp(figure->dtype, "f32") == 0)
        return figure->id;
    return tl_arena_printf(arena, "%s (%s)", figure->id, figure->dtype);
}

void tl_figure_phases(const tl_figure *figure, double medians_ms[TL_PHASE_COUNT])
{
    for (int phase = 0; phase < TL_PHASE_COUNT; phase++) {
        const json_t *owner = phase < TL_PHASE_CODEGEN ? figure->result : figure->entry;
        medians_ms[phase] =
            tl_json_get_number(json_object_get(owner, tl_phase_name((tl_phase)phase)), "median_ms");
    }
}

const char *tl_figure_check(const tl_figure *figure)
{
    const json_t *verification = json_object_get(figure->entry, "verification");
    const json_t *ok = json_object_get(verification, "ok");
    if (json_is_false(ok))
        return "WRONG";
    if (json_is_true(json_object_get(figure->result, "partial")))
        return "partial";
    bool has_cells = tl_json_get_number(verification, "cells") != 0;
    return json_is_true(ok) && has_cells ? "verified" : "not verified";
}

tl_shown tl_result_date(const json_t *result)
{
    tl_shown date = {0};
    const char *saved_at = tl_json_get_text(result, "saved_at");
    if (strspn(saved_at, "0123456789-T:") >= sizeof "2026-03-01T14:30" - 1)
        snprintf(date.text, sizeof date.text, "%.10s %.5s", saved_at, saved_at + 11);
    return date;
}

tl_shown tl_show_milliseconds(double milliseconds)
{
    return isnan(milliseconds) ? (tl_shown){"-"} : tl_show_seconds(milliseconds / 1e3);
}

tl_shown tl_show_number(double value)
{
    tl_shown shown = {"-"};
    if (!isnan(value))
        snprintf(shown.text, sizeof shown.text, value >= 999 && value < 1e9 ? "%.0f" : "%.3g",
                 value);
    return shown;
}

tl_shown tl_show_share(double fraction)
{
    tl_shown shown = {"-"};
    if (!isnan(fraction))
        snprintf(shown.text, sizeof shown.text, "%.0f%%", 100 * fraction);
    return shown;
}

const char *tl_json_join(tl_arena *arena, const json_t *value)
{
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *name = json_string_value(json_array_get(value, i));
        if (name)
            text = tl_arena_printf(arena, "%s%s%s", text, *text ? "," : "", name);
    }
    return text;
}

static int ascending(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double tl_sort_for_median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
}
