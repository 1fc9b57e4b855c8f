/* The result of one benchmark. */
#pragma once

#include "results/recorded_settings.h"

typedef struct {
    double upload_ms, download_ms;
} tl_transfers;

typedef struct {
    const char *bound;
    double peak_gflops, peak_gbytes_per_s, flops_per_byte;
} tl_roof;

typedef struct {
    const char *name, *equation, *kernel, *detail;
    int64_t line;
    double median_ms, share, gflops;
} tl_profile_step;

typedef TL_LIST(tl_profile_step) tl_profile;

typedef struct {
    const char *name, *device;
    int64_t threads;
    const tl_summary *codegen;
    const tl_execution *execution;
    tl_fixpoints fixpoints;
    tl_check_result verification;
    const tl_transfers *transfers;
    const tl_roof *roofline;
    tl_profile profile;
    const char *original; /* as in tl_result */
} tl_backend_result;

/* A result's place in a sweep: a size for each axis, and the other sizes that were given. */
typedef struct {
    tl_sizes axes;
    const char *fixed;
} tl_swept;

/* What the history keeps beside a result. */
typedef struct {
    const char *label, *saved_at, *git_commit;
    tl_texts flags;
    const char *uid;
} tl_saved;

#define TL_NOT_SAVED ((tl_saved){.label = "", .saved_at = "", .git_commit = "", .uid = ""})

typedef struct {
    bool cold;
    int64_t contexts;
} tl_timing_summary;

typedef struct {
    tl_heading heading;
    tl_plan_summary plan;
    const char *program;
    const tl_recorded_settings *settings;
    const tl_summary *compilation;
    const tl_optimization *optimization;
    tl_timing_summary timing;
    const tl_execution *execution; /* the first back end's */
    TL_LIST(tl_backend_result) backends;
    tl_skips skipped;
    bool partial;
    const tl_swept *swept;
    tl_saved saved;

    /* The JSON that it was read from, or NULL. That is what is written again, so that members which
     * this version does not know survive. Only a new label, saved_at or uid, and the dropping of
     * back ends, are carried over to it. */
    const char *original;
} tl_result;

typedef TL_LIST(tl_result *) tl_results;

/* Whether it is whole, and none of its back ends failed verification. */
static inline bool tl_result_is_valid(const tl_result *result)
{
    for (int i = 0; i < result->backends.count; i++)
        if (result->backends.items[i].verification.ok == TL_NO)
            return false;
    return !result->partial;
}

static inline int tl_results_count_valid(tl_results results)
{
    int valid = 0;
    for (int i = 0; i < results.count; i++)
        valid += tl_result_is_valid(results.items[i]);
    return valid;
}
