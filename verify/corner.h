/* A program at smaller extents, on the leading corner of each input. */
#pragma once

#include "verify/verify.h"

/* Shortens every index to `extent`; or to 1, all but about that share of them, by name. The graph
 * is an unoptimized one. */
void tl_cap_extents(tl_graph *graph, int64_t extent, double share);

/* The inputs of such a copy of the original, whose statistics this sets. The caller frees them. */
tl_status tl_cut_inputs(const tl_graph *original, const tl_tensors *inputs, tl_graph *small,
                        tl_tensors *corners, tl_diag *diag);

/* Optimizes, compiles and runs it as that run was. The caller frees the outputs. */
tl_status tl_run_corner(const tl_graph *small, const tl_tensors *corners,
                        const tl_finished_run *run, tl_tensors *outputs, tl_diag *diag);

/* Adds to the explanation, if there is one, that it is of such a run. */
void tl_blame_corner(tl_verification *verification);
