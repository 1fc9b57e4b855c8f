/* The result of a comparison. */
#pragma once

#include "results/parts.h"

typedef enum {
    TL_VARIANT_UNKNOWN, /* in a file */
    TL_VARIANT_OK,
    TL_VARIANT_OVER_MEMORY,
    TL_VARIANT_OVER_TIME,
    TL_VARIANT_UNSUPPORTED,
    TL_VARIANT_WRONG,
} tl_variant_status;

/* Against the baseline. */
typedef enum { TL_UNRANKED, TL_SAME, TL_FASTER, TL_SLOWER } tl_speed_verdict;

/* As the JSON spells them, by number, and then NULL. */
extern const char *const tl_variant_status_names[], *const tl_speed_verdict_names[];

typedef struct {
    const char *name;
    int64_t rank;
    tl_variant_status status;
    const tl_execution *execution;
    const tl_optimization *optimization;
    double ratio;
    tl_interval ratio_ci95;
    tl_speed_verdict verdict;
    double estimated_ms;
    bool same_plan; /* as the first variant's */
    double break_even_runs;
    tl_answer agrees; /* with the first file's results, from which its own differ by... */
    double difference;
    tl_check_result verification;

    const char *id, *dtype, *backend, *device;
    int64_t threads;
    const char *left_out; /* the pass, in a comparison of what each one buys */
    tl_plan_summary plan;
} tl_variant_result;

typedef struct {
    tl_heading heading;
    const char *baseline;
    int64_t rounds;
    double confidence;
    TL_LIST(tl_variant_result) variants;
    tl_skips skipped;
    bool partial;
} tl_comparison;
