/* What a probed engine cannot or should not run, found before anything is allocated. */
#pragma once

#include "driver/engine.h"
#include "driver/optimized.h"

/* A rough time of one execution. */
double tl_estimate_seconds(const tl_cost *cost, const tl_engine *engine);

tl_status tl_check_precision(tl_dtype dtype, const tl_engine *engine, tl_diag *diag);

/* `contexts` run the program at once, this engine among them. */
tl_status tl_check_memory(const tl_optimized *optimized, const tl_engine *engine, int contexts,
                          tl_diag *diag);
tl_status tl_check_time(const tl_optimized *optimized, const tl_engine *engine, tl_diag *diag);
