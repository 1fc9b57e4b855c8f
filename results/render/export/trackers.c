/* Google Benchmark's and Bencher's JSON, which services that track benchmarks read. */
#include "results/render/export/export.h"

#include <string.h>

#include "results/history/stamp.h"
#include "results/json/values.h"
#include "support/integer.h"

enum { BENCHER_MAX_NAME_BYTES = 1024, DIGITS = 12 };

typedef struct {
    const char *name;
    tl_execution timed; /* has at least its median */
    int64_t threads;
} timed_case;

typedef TL_LIST(timed_case) timed_cases;

static bool add_case(tl_arena *arena, timed_cases *cases, const char *name,
                     const tl_execution *timed, int64_t threads)
{
    if (!timed || !isfinite(timed->times.median_ms))
        return false;
    TL_PUSH(arena, *cases, (timed_case){name, *timed, threads});
    return true;
}

static void add_phase(tl_arena *arena, timed_cases *cases, const char *name, tl_phase phase,
                      const tl_summary *times)
{
    if (!times)
        return;
    tl_execution timed = *tl_execution_or_blank(NULL);
    timed.times = *times;
    add_case(arena, cases, tl_arena_printf(arena, "%s/%s", name, tl_phase_name(phase)), &timed, 1);
}

/* Execution; or, where that was not sampled, the other phases. */
static void add_result(tl_arena *arena, timed_cases *cases, const tl_result *result)
{
    const char *work = tl_arena_printf(arena, "%s/%s", result->heading.id, result->heading.dtype);
    bool executed = false, valid = tl_result_is_valid(result);
    for (int i = 0; i < result->backends.count; i++) {
        const tl_backend_result *entry = &result->backends.items[i];
        const char *name = tl_arena_printf(arena, "%s/%s", work, entry->name);
        if (add_case(arena, cases, name, entry->execution, entry->threads))
            executed = true;
        else if (valid)
            add_phase(arena, cases, name, TL_PHASE_CODEGEN, entry->codegen);
    }
    if (executed || !valid)
        return;
    add_phase(arena, cases, work, TL_PHASE_COMPILATION, result->compilation);
    if (result->optimization)
        add_phase(arena, cases, work, TL_PHASE_OPTIMIZATION, &result->optimization->times);
}

static void add_variants(tl_arena *arena, timed_cases *cases, const tl_comparison *comparison)
{
    for (int i = 0; i < comparison->variants.count; i++) {
        const tl_variant_result *variant = &comparison->variants.items[i];
        add_case(arena, cases,
                 tl_arena_printf(arena, "%s/%s", comparison->heading.id, variant->name),
                 variant->execution, variant->threads);
    }
}

static void add_types(tl_arena *arena, timed_cases *cases, tl_precision_rows rows)
{
    for (int i = 0; i < rows.count; i++) {
        const tl_precision_row *row = &rows.items[i];
        tl_execution timed = *tl_execution_or_blank(NULL);
        timed.times.median_ms = row->median_ms;
        timed.gbytes_per_s = row->gbytes_per_s;
        add_case(arena, cases,
                 tl_arena_printf(arena, "%s/%s/%s", row->problem.name, row->dtype, row->backend),
                 &timed, 1);
    }
}

static timed_cases cases_of(tl_arena *arena, const tl_document *document)
{
    timed_cases cases = {0};
    tl_results results = {0};
    tl_document_add_results(arena, document, &results);
    for (int i = 0; i < results.count; i++)
        add_result(arena, &cases, results.items[i]);
    if (document->comparison)
        add_variants(arena, &cases, document->comparison);
    if (document->precision)
        add_types(arena, &cases, document->precision->precisions);
    return cases;
}

static const tl_environment *environment_of(const tl_document *document)
{
    if (document->batch && document->batch->results.count > 0)
        return document->batch->results.items[0]->heading.environment;
    if (document->result)
        return document->result->heading.environment;
    if (document->comparison)
        return document->comparison->heading.environment;
    return document->precision ? document->precision->environment : NULL;
}

/* NULL if it is unknown, which makes json_pack's "o*" leave the member out. */
static json_t *optional_number(double value)
{
    return isfinite(value) ? json_real(value) : NULL;
}

static json_int_t count_of(double value)
{
    return (json_int_t)fmin(fmax(1, value), 1e15);
}

/* The rates are those of the median, so they scale with the sample. */
static json_t *gbench_entry(const timed_case *item, int index, tl_numbers samples, int repetition)
{
    const tl_execution *timed = &item->timed;
    double nanoseconds = 1e6 * samples.items[repetition],
           speed = timed->times.median_ms / samples.items[repetition];
    return json_pack("{ss si si ss ss si si sI sI so so ss so* so* so*}", "name", item->name,
                     "family_index", index, "per_family_instance_index", 0, "run_name", item->name,
                     "run_type", "iteration", "repetitions", samples.count, "repetition_index",
                     repetition, "threads", count_of((double)item->threads), "iterations",
                     count_of((double)timed->batch), "real_time", tl_json_number(nanoseconds),
                     "cpu_time", tl_json_number(nanoseconds), "time_unit", "ns", "bytes_per_second",
                     optional_number(1e9 * timed->gbytes_per_s * speed), "items_per_second",
                     optional_number(timed->elements_per_s * speed), "flops_per_second",
                     optional_number(1e9 * timed->gflops * speed));
}

/* Each sample is a repetition. A case that kept none has its median for the only one. */
static json_t *append_repetitions(json_t *entries, timed_case *item, int index)
{
    tl_numbers samples = item->timed.times.times_ms;
    if (samples.count == 0)
        samples = (tl_numbers){.items = &item->timed.times.median_ms, .count = 1};
    for (int i = 0; i < samples.count; i++)
        entries = tl_json_append(entries, gbench_entry(item, index, samples, i));
    return entries;
}

tl_status tl_export_gbench(tl_arena *arena, const tl_document *document, FILE *out, tl_diag *diag)
{
    timed_cases cases = cases_of(arena, document);
    json_t *entries = json_array();
    for (int i = 0; i < cases.count; i++)
        entries = append_repetitions(entries, &cases.items[i], i);

    const tl_environment *environment = environment_of(document);
    return tl_json_print(
        out,
        json_pack(
            "{s{ss ss ss sI s[] ss si} so}", "context", "date", tl_stamp_now().text, "host_name",
            environment ? environment->host : "", "executable", "tlbench", "num_cpus",
            count_of(environment ? (double)tl_max(environment->cpus, environment->threads) : 1),
            "caches", "library_version", TL_VERSION, "json_schema_version", 1, "benchmarks",
            entries),
        DIGITS, diag);
}

/* A name past Bencher's limit keeps its start, and stays its own through a digest. */
static const char *bencher_name(tl_arena *arena, const char *name)
{
    if (strlen(name) <= BENCHER_MAX_NAME_BYTES)
        return name;
    /* Hashed as the JSON ["name"], which is how services already know these cases. */
    json_t *whole = json_pack("[s]", name);
    tl_stamp digest = tl_stamp_of_hash(tl_json_hash(whole));
    json_decref(whole);
    int kept = BENCHER_MAX_NAME_BYTES - 1 - (int)strlen(digest.text);
    while ((name[kept] & 0xC0) == 0x80)
        kept--;
    return tl_arena_printf(arena, "%.*s~%s", kept, name, digest.text);
}

tl_status tl_export_bencher(tl_arena *arena, const tl_document *document, FILE *out, tl_diag *diag)
{
    timed_cases cases = cases_of(arena, document);
    json_t *entries = json_object();
    for (int i = 0; i < cases.count; i++) {
        const tl_execution *timed = &cases.items[i].timed;
        entries = tl_json_merge(
            entries,
            json_pack("{so}", bencher_name(arena, cases.items[i].name),
                      json_pack("{s{so so* so*}}", "latency", "value",
                                tl_json_number(1e6 * timed->times.median_ms), "lower_value",
                                optional_number(1e6 * timed->times.ci95_ms.low), "upper_value",
                                optional_number(1e6 * timed->times.ci95_ms.high))));
    }
    return tl_json_print(out, entries, DIGITS, diag);
}
