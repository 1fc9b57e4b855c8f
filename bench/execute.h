/* An optimized program on a lane, step by step. */
#pragma once

#include "bench/lane.h"
#include "bench/optimized.h"

/* Refuses the lanes on which it is past a limit, and fails as tl_lanes_check does. */
tl_status tl_lanes_admit(tl_lanes *lanes, const tl_optimized *optimized, tl_diag *diag);

/* Opens its contexts for that pipeline, unless they are open. */
tl_status tl_lane_open(tl_lane *lane, const tl_optimized *optimized, tl_diag *diag);

/* Generates code for the first member, which keeps the first executable that it gets. */
tl_status tl_lane_compile(tl_lane *lane, const tl_optimized *optimized, double *seconds,
                          tl_diag *diag);

/* Gives every member an executable, bound to the inputs and to poisoned outputs. */
tl_status tl_lane_bind(tl_lane *lane, const tl_optimized *optimized, tl_diag *diag);

/* Its argument is the lane. */
tl_batch_fn tl_lane_run;

/* Brings every member's results to its outputs, and verifies them. */
tl_status tl_lane_collect(tl_lane *lane, const tl_optimized *optimized, tl_diag *diag);

/* Times each step on the first member. */
tl_status tl_lane_profile(tl_lane *lane, const tl_timing *timing, tl_monitor *monitor,
                          tl_diag *diag);

typedef struct {
    tl_program program;
    tl_tensors outputs; /* of program.module->graph */
} tl_computed;

/* Runs the program once, on the first back end (default: cpu), and does not verify it. Call
 * tl_computed_free even if this fails. */
tl_status tl_compute(const tl_settings *settings, tl_computed *computed, tl_diag *diag);
void tl_computed_free(tl_computed *computed);
