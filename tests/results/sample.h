/* Made-up results, and an arena for the code that reads them. */
#pragma once

#include "bench/document.h"
#include "tests/harness/check.h"

/* One back end's execution, whose interval is 1% either way. */
static inline json_t *sample_entry(const char *backend, double median_ms)
{
    return json_pack("{ss ss si s{sf s[ff] s[f]} s{sb}}", "name", backend, "device", "Test CPU",
                     "threads", 2, "execution", "median_ms", median_ms, "ci95_ms", 0.99 * median_ms,
                     1.01 * median_ms, "times_ms", median_ms, "verification", "ok", true);
}

static inline json_t *sample_result(const char *id, double median_ms)
{
    return json_pack("{si ss ss ss s[o]}", "schema", 1, "id", id, "name", id, "dtype", "f32",
                     "backends", sample_entry("cpu", median_ms));
}

static inline json_t *first_entry(const json_t *result)
{
    return json_array_get(json_object_get(result, "backends"), 0);
}

static inline size_t count_of(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}
