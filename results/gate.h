/* The regression gate: has execution become slower than a baseline, beyond doubt? */
#pragma once

#include "results/figure.h"

/* Measures the benchmark behind `result` afresh, into the arena. */
typedef tl_status tl_remeasure_fn(const tl_result *result, void *context, tl_arena *arena,
                                  tl_result **again, tl_diag *diag);

typedef struct {
    const char *name;      /* the baseline's label or file */
    tl_results baseline;   /* oldest first; the newest that matches is used */
    double max_regression; /* a fraction */
    double pause_seconds;  /* before the nth further measurement, the gate waits n times this */
    tl_remeasure_fn *remeasure;
    void *context;
    const atomic_bool *cancel;
} tl_gate;

enum { TL_GATE_MEASUREMENTS = 8 }; /* of one benchmark, at most */

/* What results are matched by. */
typedef struct {
    const char *id, *dtype, *backend;
} tl_gate_case;

typedef struct {
    tl_gate_case of;
    double baseline_ms;
    tl_numbers medians_ms;
    double ratio;
    tl_interval ratio_interval;
    bool tripped;
} tl_gate_comparison;

typedef struct {
    const char *baseline;
    double max_regression;
    bool tripped;
    TL_LIST(tl_gate_comparison) comparisons;
    TL_LIST(tl_gate_case) missing; /* from the baseline */
    tl_texts notes;
} tl_gate_verdict;

/* Sets *verdict, which points into the results, on TL_OK and TL_ERR_REGRESSION. A baseline that
 * matches none of the results is TL_ERR_INPUT. Needs the arena's guard. */
tl_status tl_gate_check(tl_arena *arena, const tl_gate *gate, tl_results results,
                        const tl_gate_verdict **verdict, tl_diag *diag);
