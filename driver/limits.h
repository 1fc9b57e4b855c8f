/* What a probed engine cannot or should not run, found before anything is allocated. */
#pragma once

#include "driver/engine.h"
#include "driver/optimized.h"

/* A rough time of one execution. */
double tl_estimate_seconds(const tl_work *work, const tl_engine *engine);

typedef enum {
    TL_SMALL_RESULT, /* it is given out as an array */
    TL_LARGE_RESULT, /* as a list of cells, if one value fills most of it */
    TL_HUGE_RESULT,  /* as a list, since the array would not fit in memory */
} tl_result_size;

/* By the shape of an output of a program whose settings are complete. */
tl_result_size tl_size_of_result(const tl_program *program, const tl_node *output);

tl_status tl_check_precision(tl_dtype dtype, const tl_engine *engine, tl_diag *diag);

/* `contexts` run the program at once, this engine among them. */
tl_status tl_check_memory(const tl_optimized *optimized, const tl_engine *engine, int contexts,
                          tl_diag *diag);

/* Goes by the work that is certain, since that of joins and fixpoints is a guess. */
tl_status tl_check_time(const tl_optimized *optimized, const tl_engine *engine, tl_diag *diag);
