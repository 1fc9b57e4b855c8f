/* Refusals, before anything is allocated. */
#pragma once

#include "bench/optimized.h"

/* A rough time of one execution on the slowest member. */
double tl_estimate_seconds(const tl_cost *cost, const tl_crew *crew);

tl_status tl_check_precision(tl_dtype dtype, const tl_crew *crew, tl_diag *diag);
tl_status tl_check_memory(const tl_optimized *optimized, const tl_crew *crew, tl_diag *diag);
tl_status tl_check_time(const tl_optimized *optimized, const tl_crew *crew, tl_diag *diag);

/* All three, and that the back end can do as the timing says. */
tl_status tl_check_limits(const tl_optimized *optimized, const tl_crew *crew, tl_diag *diag);
