/* One entry of a result's `backends`: a group of contexts, and what was measured on it. */
#pragma once

#include "bench/roofline.h"
#include "bench/sampler.h"
#include "driver/rounds.h"
#include "results/result.h"

/* What one engine of the group runs. */
typedef struct {
    tl_executable executable;
    tl_tensors inputs; /* its own copy, if it runs beside others or has been renewed */
    tl_tensors outputs;
    uint64_t checked; /* the digest of the outputs that were last verified */
} tl_instance;

void tl_instance_free(tl_instance *instance);

typedef struct {
    char name[sizeof((tl_device_info *)0)->name];
    tl_target_name target;
    int threads; /* 0 on a GPU */
} tl_rank_device;

typedef struct {
    tl_context_group group;
    tl_ranks *ranks;         /* each is then a context, with a group of one engine */
    tl_rank_device *devices; /* of each of those */
    tl_instance *instances;  /* one for each engine */
    tl_status status;        /* TL_OK unless it cannot be used, for the reason below */
    tl_diag reason;
    tl_executable spare; /* the last that a sample of codegen made, for the first engine */

    /* Once it is admitted: the pipeline that is timed, or `own` if that is for another machine. */
    const tl_optimized *optimized;
    tl_optimized own;

    tl_series codegen, execution;
    tl_workload work;
    tl_rounds rounds;
    tl_verification verification;
    tl_counters counters; /* all zero if they were not asked for */
    tl_roofline roofline;
    double upload_seconds, download_seconds;
    tl_profile profile;
    tl_arena profile_arena;
} tl_backend_run;

typedef struct {
    tl_backend_run *items; /* the usable ones first */
    int count, usable;
} tl_backend_runs;

static inline int tl_backend_run_contexts(const tl_backend_run *run)
{
    return run->group.count * tl_ranks_count(run->ranks);
}

/* One for each back end of the complete settings. Fails unless all that were asked for, and at
 * least one, can be used. Call tl_backend_runs_free even then. */
tl_status tl_backend_runs_plan(tl_backend_runs *runs, const tl_settings *settings,
                               const tl_host *host, tl_diag *diag);
void tl_backend_runs_free(tl_backend_runs *runs);

/* Fails with the reason that one cannot be used, on the same terms. */
tl_status tl_backend_runs_check(const tl_backend_runs *runs, tl_diag *diag);

/* Frees the executables, the tensors and the contexts, and keeps the measurements. */
void tl_backend_run_release(tl_backend_run *run);

/* Runs `batch` times on the engine of that number, and gives the time of that. */
typedef tl_status tl_batch_fn(tl_engine *engine, int number, int batch, void *argument,
                              double *seconds, tl_diag *diag);

/* Samples execution on an open group. A sample is the slowest context's time. */
tl_status tl_backend_run_sample(tl_backend_run *run, const tl_timing *timing, tl_monitor *monitor,
                                tl_batch_fn *run_batch, void *argument, tl_renewal renewal,
                                tl_diag *diag);

/* Reads the CPU's counters, where there are any, over one more sample that is not kept. */
tl_status tl_backend_run_count(tl_backend_run *run, const tl_settings *settings,
                               tl_batch_fn *run_batch, void *argument, tl_diag *diag);

/* Sets the roofline from the samples and the workload, unless the settings want none. */
tl_status tl_backend_run_place(tl_backend_run *run, const tl_settings *settings, tl_diag *diag);
