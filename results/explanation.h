/* What `explain` found. */
#pragma once

#include "driver/explain.h"
#include "results/parts.h"

typedef struct {
    const char *name;
    tl_wholes shape;
} tl_tensor_summary;

typedef TL_LIST(tl_tensor_summary) tl_tensor_summaries;

typedef struct {
    const char *name, *equation;
    int64_t line;
    tl_texts operands, indices;
    const char *kernel, *detail;
    tl_wholes shape, extents; /* of the free indices, and of all */
    const char *formula;
    double flops, bytes;
    bool blocked;
} tl_explained_step;

typedef struct {
    tl_heading heading;
    tl_plan_summary plan;
    const char *backend;
    const tl_cost_summary *cost_before;
    tl_tensor_summaries inputs, outputs;
    TL_LIST(tl_explained_step) steps;
    tl_fixpoints fixpoints; /* whose rounds are unknown */
} tl_explanation;

tl_status tl_describe_explained(tl_arena *arena, const tl_explained *explained,
                                tl_explanation *explanation, tl_diag *diag);

/* `explain --emit` */
typedef struct {
    const char *stage, *text;
} tl_stage_text;
