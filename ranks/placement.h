/* How the ranks on one host divide it. */
#pragma once

#include "ranks/ranks.h"

/* All zero is a process that has its host to itself. */
typedef struct {
    int index, count; /* among the ranks on this host */
    bool shares_cpus; /* there are too few for each rank to have one */
} tl_placement;

/* Ranks that were started on the same CPUs each keep their calling thread, and the threads that it
 * starts, on an equal part of those. A rank that has its own keeps them. */
tl_status tl_ranks_place(tl_ranks *ranks, tl_placement *placement, tl_diag *diag);
