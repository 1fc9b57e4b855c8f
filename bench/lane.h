/* One entry of a result's `backends`: a crew, and what was measured on it. */
#pragma once

#include "bench/roofline.h"
#include "bench/sampler.h"
#include "verify/verify.h"

/* What one member runs. */
typedef struct {
    tl_exec *exec;
    tl_tensors inputs; /* its own copy, if it runs beside others */
    tl_tensors outputs;
} tl_instance;

typedef struct {
    tl_crew crew;
    tl_instance *instances; /* one for each member */
    tl_status refusal;      /* TL_OK unless it cannot be used, for the reason below */
    tl_diag reason;

    tl_series codegen, execution;
    tl_workload work;
    tl_verification verification;
    tl_roofline roofline;
    double upload_seconds, download_seconds;
    json_t *profile;
} tl_lane;

typedef struct {
    tl_lane *items; /* the usable ones first */
    int count, usable;
} tl_lanes;

/* A lane for each back end of the complete settings. Fails unless all that were asked for, and at
 * least one, can be used. Call tl_lanes_free even then. */
tl_status tl_lanes_plan(tl_lanes *lanes, const tl_settings *settings, const tl_host *host,
                        tl_diag *diag);
void tl_lanes_free(tl_lanes *lanes);

/* Fails with a lane's refusal, on the same terms. */
tl_status tl_lanes_check(const tl_lanes *lanes, tl_diag *diag);

/* Frees the executables, the tensors and the contexts, and keeps the measurements. */
void tl_lane_release(tl_lane *lane);

/* Runs `batch` times on one member, and gives the time of that. */
typedef tl_status tl_batch_fn(tl_member *member, int batch, void *argument, double *seconds,
                              tl_diag *diag);

/* Samples execution on an open crew. A sample is the slowest member's time. */
tl_status tl_lane_sample(tl_lane *lane, const tl_timing *timing, tl_monitor *monitor,
                         tl_batch_fn *run, void *argument, tl_diag *diag);

/* Sets the roofline from the samples and the workload, unless the settings want none. */
tl_status tl_lane_place(tl_lane *lane, const tl_settings *settings, tl_diag *diag);

/* The members `timing`, `execution`, `backends` and `skipped`. */
json_t *tl_lanes_json(const tl_lanes *lanes, const tl_settings *settings);
json_t *tl_lanes_skipped_json(const tl_lanes *lanes);
