/* Prices a blocking by a model of the traffic between memory and the core's cache. */
#pragma once

#include "backends/cpu/schedule/blocking.h"

enum { TL_MAX_PRICED_OPERANDS = 16 };

/* A tensor as the step walks it. */
typedef struct {
    tl_index_mask indices;
    double stride[TL_MAX_STEP_INDICES]; /* bytes */
    double cell_bytes, bytes;
    bool is_cached; /* between steps too */
    bool is_packed;
    double pack_cycles; /* 0 unless that is done for each block */
} tl_operand;

typedef struct {
    const tl_problem *problem;
    const tl_core_model *core;
    const tl_tiling *tiling;
    tl_index_mask free, bound;
    int count; /* the result first, then the problem's reads */
    tl_operand operands[TL_MAX_PRICED_OPERANDS];
} tl_traffic;

void tl_traffic_describe(tl_traffic *m, const tl_problem *problem, const tl_tiling *tiling);

/* How many blocks those indices make. */
double tl_blocks_along(const tl_blocking *b, tl_index_mask indices);

/* Cycles of all threads together, to compute and to move the operands. */
double tl_traffic_work(const tl_traffic *m, const tl_blocking *b);

/* Cycles until the last thread is done, with all that blocks cost. */
double tl_traffic_time(const tl_traffic *m, const tl_blocking *b);
