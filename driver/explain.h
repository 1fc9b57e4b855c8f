/* What a program means and what would run, with no device and no tensor. */
#pragma once

#include "driver/runner.h"

typedef enum {
    TL_STAGE_TL,
    TL_STAGE_GRAPH,
    TL_STAGE_DOT,
    TL_STAGE_PLAN,
    TL_STAGE_LLVM,
    TL_STAGE_ASM,
    TL_STAGE_PTX,
} tl_explain_stage;

/* Where to print the graph after each run of the named passes. All zero is nowhere. */
typedef struct {
    const char *const *passes;
    int count;
    FILE *out;
} tl_dumps;

typedef struct {
    tl_runner runner; /* optimized, but not built */
    tl_listing listing;
    double *step_bytes; /* beside its steps; NULL where the count of ir/cost.h holds */
    tl_cost cost_before;
} tl_explained;

/* For the first back end (default: cpu). Call tl_explained_free even if this fails. */
tl_status tl_explain(const tl_settings *settings, const tl_dumps *dumps, tl_explained *explained,
                     tl_diag *diag);
void tl_explained_free(tl_explained *explained);

/* One stage as text. For PTX the default back end is cuda. */
tl_status tl_explain_emit(const tl_settings *settings, const tl_dumps *dumps,
                          tl_explain_stage stage, FILE *out, tl_diag *diag);
