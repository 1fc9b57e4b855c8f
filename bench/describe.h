/* Measurements as results. These need the arena's guard, and copy all that they keep. */
#pragma once

#include "bench/backend_run.h"

/* `work` is what `contexts` each do in one of the samples' runs. The roofline is not known. */
tl_execution *tl_describe_execution(tl_arena *arena, const tl_samples *samples, int batch,
                                    const tl_workload *work, int contexts);

tl_skips tl_describe_skipped(tl_arena *arena, const tl_backend_runs *runs);

/* A result with its timing, back ends and skips, and nothing of the work that they ran. */
tl_result *tl_describe_backend_runs(tl_arena *arena, const tl_backend_runs *runs,
                                    const tl_settings *settings);
