/* The gate's way for a baseline that cannot be run again: against its saved times. */
#pragma once

#include "results/gate/gate.h"

/* Start from {now, baseline, now}. */
typedef struct {
    tl_figure now, baseline;
    tl_figure best; /* the fastest measurement */
    double lowest;  /* end of any measurement's interval */
    tl_numbers medians_ms;
} tl_recorded_trial;

/* Measures again, in turns, those that have not passed. Both need the arena's guard. */
tl_status tl_recorded_settle(tl_arena *arena, const tl_gate *gate, tl_recorded_trial **trials,
                             int count, tl_diag *diag);

/* Fills in the times and the ratio of one that is settled. */
void tl_recorded_describe(const tl_recorded_trial *trial, tl_gate_comparison *comparison);
