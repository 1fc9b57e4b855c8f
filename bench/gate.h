/* The regression gate: has execution become slower than a baseline, beyond doubt? */
#pragma once

#include <stdatomic.h>

#include "bench/document.h"

/* Measures the benchmark behind `result` afresh. The caller owns *again, also after a failure. */
typedef tl_status tl_remeasure_fn(const json_t *result, void *context, json_t **again,
                                  tl_diag *diag);

typedef struct {
    const char *name;       /* the baseline's label or file */
    const json_t *baseline; /* results, oldest first; the newest that matches is used */
    double max_regression;  /* a fraction */
    double pause_seconds;   /* before the nth further measurement, the gate waits n times this */
    tl_remeasure_fn *remeasure;
    void *context;
    const atomic_bool *cancel;
} tl_gate;

enum { TL_GATE_MEASUREMENTS = 8 }; /* of one benchmark, at most */

/* Sets *verdict, which the caller owns, to the `gate` object on TL_OK and TL_ERR_REGRESSION. A
 * baseline that matches none of the results is TL_ERR_INPUT. */
tl_status tl_gate_check(tl_arena *arena, const tl_gate *gate, const json_t *results,
                        json_t **verdict, tl_diag *diag);
