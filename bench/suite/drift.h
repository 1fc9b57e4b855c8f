/* A batch run again and again, to see whether its times or its memory creep. */
#pragma once

#include "bench/suite/batch.h"

/* Runs whole rounds, at least two, until `seconds` have passed. */
tl_status tl_batch_repeat(tl_batch *batch, double seconds, const tl_drift **drift, tl_diag *diag);
