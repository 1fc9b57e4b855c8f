/* The regression gate: has execution become slower than a baseline, beyond doubt? */
#pragma once

#include "results/figure.h"
#include "results/gate/verdict.h"

/* Measures the benchmark behind `result` afresh, into the arena. */
typedef tl_status tl_remeasure_fn(const tl_result *result, void *context, tl_arena *arena,
                                  tl_result **again, tl_diag *diag);

/* Builds both again and compares them, the baseline first, until the ratio is clearly on one side
 * of the threshold. If that cannot be done, it leaves `*race` NULL and gives the reason. */
typedef tl_status tl_race_fn(const tl_figure *baseline, const tl_figure *now, double threshold,
                             void *context, tl_arena *arena, tl_comparison **race,
                             const char **why_not, tl_diag *diag);

typedef struct {
    const char *name;      /* the baseline's label or file */
    tl_results baseline;   /* oldest first; the newest that matches is used */
    double max_regression; /* a fraction */
    bool fails_unclear;
    double pause_seconds; /* before the nth further measurement, the gate waits n times this */
    tl_remeasure_fn *remeasure; /* NULL runs nothing */
    tl_race_fn *race;           /* NULL keeps to the recorded times */
    bool is_on_ranks;           /* which is then why those two are NULL */
    void *context;
    const atomic_bool *cancel;
} tl_gate;

enum { TL_GATE_MEASUREMENTS = 8 }; /* of one benchmark against recorded times, at most */

/* Sets *verdict, which points into the results, on TL_OK and TL_ERR_REGRESSION. A baseline that
 * matches none of the results is TL_ERR_INPUT. Needs the arena's guard. */
tl_status tl_gate_check(tl_arena *arena, const tl_gate *gate, tl_results results,
                        const tl_gate_verdict **verdict, tl_diag *diag);
