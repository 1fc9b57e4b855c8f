/* Times the four phases of one program, and verifies what it timed. */
#pragma once

#include "bench/statistics.h"
#include "results/result.h"

/* Every phase on every back end. The result, in the arena, is also set on TL_ERR_VERIFY, and on
 * TL_INTERRUPTED once the program has compiled; after any other failure it is NULL. Needs no guard.
 */
tl_status tl_benchmark(const tl_settings *settings, tl_arena *arena, tl_result **result,
                       tl_diag *diag);

/* The same, phase by phase. */
typedef struct tl_benchmarker tl_benchmarker;

/* Compiles the program once and probes the back ends. It copies the settings, but what they point
 * to must outlast it. */
tl_status tl_benchmarker_create(const tl_settings *settings, tl_benchmarker **benchmarker,
                                tl_diag *diag);
void tl_benchmarker_destroy(tl_benchmarker *benchmarker); /* accepts NULL */

/* How many of the back ends can be used. The calls below number those from 0. */
int tl_benchmarker_backend_count(const tl_benchmarker *benchmarker);

/* Each samples its phase afresh, after doing once whatever earlier phase has not been done. The
 * samples belong to the Benchmarker, and last until that phase is sampled again. */
tl_status tl_benchmark_compilation(tl_benchmarker *benchmarker, const tl_samples **samples,
                                   tl_diag *diag);
tl_status tl_benchmark_optimization(tl_benchmarker *benchmarker, const tl_samples **samples,
                                    tl_diag *diag);
tl_status tl_benchmark_codegen(tl_benchmarker *benchmarker, int backend, const tl_samples **samples,
                               tl_diag *diag);

/* Then verifies the executable: TL_ERR_VERIFY if its result is wrong, or is not verified where the
 * settings require that. */
tl_status tl_benchmark_execution(tl_benchmarker *benchmarker, int backend,
                                 const tl_samples **samples, tl_diag *diag);

/* What has been sampled so far. Needs no guard. */
tl_status tl_benchmarker_result(const tl_benchmarker *benchmarker, tl_arena *arena,
                                tl_result **result, tl_diag *diag);
