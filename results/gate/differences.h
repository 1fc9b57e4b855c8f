/* Whatever two results record that can change a time. */
#pragma once

#include "results/figure.h"

typedef enum {
    TL_DIFFERS_IN_WORK,    /* the program, its settings or its data, which a race can keep apart */
    TL_DIFFERS_IN_SYSTEM,  /* tlbench, a library or the device: the baseline cannot be rebuilt */
    TL_DIFFERS_IN_MEANING, /* what a time is of: the two cannot be compared */
} tl_gate_difference_kind;

typedef struct {
    tl_gate_difference_kind kind;
    const char *what;       /* "number of threads" */
    const char *then, *now; /* both empty where they are too long to show */
} tl_gate_difference;

typedef TL_LIST(tl_gate_difference) tl_gate_differences;

/* What only one of them records is no difference. Needs the arena's guard. */
tl_gate_differences tl_gate_differences_between(tl_arena *arena, const tl_figure *then,
                                                const tl_figure *now);
