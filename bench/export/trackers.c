/* Google Benchmark's and Bencher's JSON, which services that track benchmarks read. Both have one
 * entry for each case, since some of those readers filter nothing. */
#include "bench/export/export.h"

#include <math.h>
#include <string.h>

#include "bench/history/stamp.h"

enum { BENCHER_LONGEST_NAME = 1024 };

typedef struct {
    const char *name;
    const json_t *stats; /* has at least median_ms */
    double threads;
} timed_case;

typedef TL_LIST(timed_case) timed_cases;

static bool add_case(tl_arena *arena, timed_cases *cases, const char *name, const char *phase,
                     const json_t *stats, double threads)
{
    if (isnan(tl_json_get_number(stats, "median_ms")))
        return false;
    TL_PUSH(arena, *cases,
            (timed_case){tl_arena_printf(arena, "%s%s", name, phase), stats, fmax(1, threads)});
    return true;
}

/* Execution; or, where that was not sampled, the other phases. */
static void add_result(tl_arena *arena, timed_cases *cases, const json_t *result)
{
    const json_t *backends = json_object_get(result, "backends");
    const char *work = tl_arena_printf(arena, "%s/%s", tl_json_get_text(result, "id"),
                                       tl_json_get_text(result, "dtype"));
    bool executed = false, valid = tl_result_is_valid(result);
    for (size_t i = 0; i < json_array_size(backends); i++) {
        const json_t *entry = json_array_get(backends, i);
        const char *name = tl_arena_printf(arena, "%s/%s", work, tl_json_get_text(entry, "name"));
        if (add_case(arena, cases, name, "", json_object_get(entry, "execution"),
                     tl_json_get_number(entry, "threads")))
            executed = true;
        else if (valid)
            add_case(arena, cases, name, "/codegen", json_object_get(entry, "codegen"), 1);
    }
    if (executed || !valid)
        return;
    add_case(arena, cases, work, "/compilation", json_object_get(result, "compilation"), 1);
    add_case(arena, cases, work, "/optimization", json_object_get(result, "optimization"), 1);
}

static timed_cases cases_of(tl_arena *arena, const json_t *document)
{
    timed_cases cases = {0};
    const json_t *results = json_object_get(document, "results"),
                 *variants = json_object_get(document, "variants"),
                 *precisions = json_object_get(document, "precisions");
    if (json_object_get(document, "backends"))
        add_result(arena, &cases, document);
    for (size_t i = 0; i < json_array_size(results); i++)
        add_result(arena, &cases, json_array_get(results, i));
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *variant = json_array_get(variants, i);
        const char *name = tl_arena_printf(arena, "%s/%s", tl_json_get_text(document, "id"),
                                           tl_json_get_text(variant, "name"));
        add_case(arena, &cases, name, "", json_object_get(variant, "execution"),
                 tl_json_get_number(variant, "threads"));
    }
    for (size_t i = 0; i < json_array_size(precisions); i++) {
        const json_t *entry = json_array_get(precisions, i);
        const char *name =
            tl_arena_printf(arena, "%s/%s/%s", tl_json_get_text(entry, "problem"),
                            tl_json_get_text(entry, "dtype"), tl_json_get_text(entry, "backend"));
        add_case(arena, &cases, name, "", entry, tl_json_get_number(entry, "threads"));
    }
    return cases;
}

static tl_status print_and_release(json_t *document, FILE *out, tl_diag *diag)
{
    if (!document)
        return tl_fail_memory(diag);
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    fputc('\n', out);
    json_decref(document);
    return TL_OK;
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

static json_t *gbench_entry(const timed_case *item, int index)
{
    const json_t *stats = item->stats;
    double nanoseconds = 1e6 * tl_json_get_number(stats, "median_ms");
    double runs =
        tl_json_get_number(stats, "iterations") * fmax(1, tl_json_get_number(stats, "batch"));
    return json_pack(
        "{ss si si ss ss si si sI sI so so ss so* so* so*}", "name", item->name, "family_index",
        index, "per_family_instance_index", 0, "run_name", item->name, "run_type", "iteration",
        "repetitions", 1, "repetition_index", 0, "threads", count_of(item->threads), "iterations",
        count_of(runs), "real_time", tl_json_number(nanoseconds), "cpu_time",
        tl_json_number(nanoseconds), "time_unit", "ns", "bytes_per_second",
        optional_number(1e9 * tl_json_get_number(stats, "gbytes_per_s")), "items_per_second",
        optional_number(tl_json_get_number(stats, "elements_per_s")), "flops_per_second",
        optional_number(1e9 * tl_json_get_number(stats, "gflops")));
}

tl_status tl_export_gbench(tl_arena *arena, json_t *document, FILE *out, tl_diag *diag)
{
    timed_cases cases = cases_of(arena, document);
    json_t *entries = json_array();
    for (int i = 0; i < cases.count; i++)
        entries = tl_json_append(entries, gbench_entry(&cases.items[i], i));

    const json_t *first = json_array_get(json_object_get(document, "results"), 0);
    const json_t *environment = json_object_get(first ? first : document, "environment");
    return print_and_release(
        json_pack("{s{ss ss ss sI s[] ss si} so}", "context", "date", tl_stamp_now().text,
                  "host_name", tl_json_get_text(environment, "host"), "executable", "tlbench",
                  "num_cpus", count_of(tl_json_get_number(environment, "threads")), "caches",
                  "library_version", TL_VERSION, "json_schema_version", 1, "benchmarks", entries),
        out, diag);
}

/* A name past Bencher's limit keeps its start, and stays its own through a digest. */
static const char *bencher_name(tl_arena *arena, const char *name)
{
    if (strlen(name) <= BENCHER_LONGEST_NAME)
        return name;
    json_t *whole = json_pack("[s]", name);
    tl_stamp digest = tl_stamp_digest(whole);
    json_decref(whole);
    int kept = BENCHER_LONGEST_NAME - 1 - (int)strlen(digest.text);
    while ((name[kept] & 0xC0) == 0x80)
        kept--;
    return tl_arena_printf(arena, "%.*s~%s", kept, name, digest.text);
}

tl_status tl_export_bencher(tl_arena *arena, json_t *document, FILE *out, tl_diag *diag)
{
    timed_cases cases = cases_of(arena, document);
    json_t *entries = json_object();
    for (int i = 0; i < cases.count; i++) {
        const json_t *stats = cases.items[i].stats;
        entries = tl_json_merge(
            entries,
            json_pack("{so}", bencher_name(arena, cases.items[i].name),
                      json_pack("{s{so so* so*}}", "latency", "value",
                                tl_json_number(1e6 * tl_json_get_number(stats, "median_ms")),
                                "lower_value",
                                optional_number(1e6 * tl_json_get_element(stats, "ci95_ms", 0)),
                                "upper_value",
                                optional_number(1e6 * tl_json_get_element(stats, "ci95_ms", 1)))));
    }
    return print_and_release(entries, out, diag);
}
