/* The results of a sweep or a suite, or a selection from the history. */
#pragma once

#include "results/growth.h"
#include "results/inventory.h"
#include "results/ranking.h"

typedef struct {
    const char *name;
    int64_t status;
    const char *message;
} tl_failure;

/* A reading from each round, and the change from their first third to their last, as a fraction. */
typedef struct {
    tl_numbers rounds;
    double first, last, change;
} tl_trend;

typedef struct {
    const char *id, *dtype, *backend;
    tl_trend median_ms;
} tl_benchmark_trend;

/* Of a suite that was repeated. */
typedef struct {
    double duration_s;
    int64_t rounds;
    TL_LIST(tl_benchmark_trend) benchmarks;
    tl_trend resident_bytes;
} tl_drift;

typedef struct {
    tl_results results;
    bool has_run; /* these were just measured, so that `failed` and `growth` mean something */
    TL_LIST(tl_failure) failed;
    bool partial;
    const tl_drift *drift;
    tl_growths growth;
    const tl_suite_entry *suite;
    tl_ranking ranking; /* of a suite */
} tl_batch_result;
