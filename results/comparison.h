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

/* One time over another. */
typedef struct {
    double ratio;
    tl_interval ratio_ci95;
    tl_speed_verdict verdict;
    tl_answer conclusive; /* TL_NO beside TL_SAME: a difference was neither shown nor ruled out */
} tl_speed_ratio;

/* The verdict for people, who are told "unclear" where the JSON has an inconclusive "same". */
const char *tl_speed_word(const tl_speed_ratio *speed);

typedef struct {
    const char *name;
    int64_t rank;
    tl_variant_status status;
    const tl_execution *execution;
    const tl_optimization *optimization;
    tl_speed_ratio speed; /* over the baseline's time */
    double estimated_ms;
    bool stopped;             /* its first run was given up after that long */
    bool same_plan;           /* as the first variant's */
    const char *same_plan_as; /* the earlier variant whose times these are */
    double break_even_runs;
    tl_answer agrees; /* with the first file's results, from which its own differ by... */
    double difference;
    tl_fixpoints fixpoints;
    tl_check_result verification;

    const char *id, *dtype, *backend, *device;
    int64_t threads;
    const char *left_out; /* the pass, in a comparison of what each one buys */
    tl_plan_summary plan;
} tl_variant_result;

/* A pipeline's passes up to this one. */
typedef struct {
    const char *pass;
    bool changed;
    tl_variant_status status;
    double median_ms;
    tl_speed_ratio speed; /* over the time without this pass */
} tl_cumulative_step;

typedef struct {
    tl_heading heading;
    const char *baseline;
    int64_t rounds;
    double confidence;
    TL_LIST(tl_variant_result) variants;
    TL_LIST(tl_cumulative_step) cumulative;
    const tl_machine_load *load;
    tl_skips skipped;
    bool partial;
} tl_comparison;
