/* Made-up results. */
#pragma once

#include "results/json/json.h"
#include "tests/harness/check.h"

/* Holds them until the program ends. */
static inline tl_arena *sample_arena(void)
{
    static tl_arena arena;
    return &arena;
}

/* One back end's execution, whose interval is 1% either way. */
static inline tl_backend_result sample_entry(const char *backend, double median_ms)
{
    tl_execution execution = *tl_execution_or_blank(NULL);
    execution.times.median_ms = median_ms;
    execution.times.ci95_ms = (tl_interval){0.99 * median_ms, 1.01 * median_ms};
    return (tl_backend_result){.name = backend,
                               .device = "Test CPU",
                               .threads = 2,
                               .execution =
                                   tl_arena_copy(sample_arena(), &execution, 1, sizeof execution),
                               .verification = {.ok = TL_YES, .method = "full", .cells = 1}};
}

static inline tl_result *sample_result(const char *id, double median_ms)
{
    tl_result *result = TL_NEW(sample_arena(), tl_result, 1);
    *result = (tl_result){
        .heading = {.id = id, .name = id, .dtype = "f32", .strategy = "", .equations = ""},
        .plan.level = "",
        .program = "",
        .saved = TL_NOT_SAVED};
    TL_PUSH(sample_arena(), result->backends, sample_entry("cpu", median_ms));
    return result;
}

#define RESULTS(...)                                                                               \
    ((tl_results){.items = (tl_result *[]){__VA_ARGS__},                                           \
                  .count = TL_COUNT(((tl_result *[]){__VA_ARGS__}))})
