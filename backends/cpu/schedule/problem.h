/* What the schedulers need to know of a step. */
#pragma once

#include "backends/cpu/schedule/access.h"
#include "backends/cpu/schedule/target.h"

/* A step over a kernel's parameters, and where it will run. */
typedef struct {
    tl_graph *graph;
    const tl_cpu_target *target;
    tl_step step;
    const tl_expr *result; /* a READ of the cell that is written */
    tl_expr_list reads;    /* the distinct ones */
    int step_loop;         /* the origin of its region's last loop */
    int step_direction;    /* 1 or -1 in a recurrence, and else 0 */
    int threads;           /* that may share one run */
    double runs;           /* of the step in one execution: its region's blocks and turns */
    int sorted;            /* the bound index of a gather, whose extent here is a typical run's */
    bool is_pack;          /* of another step, so it has no packs of its own */
    bool fits_own_caches;  /* the whole program does, on the threads that it has */
    tl_index_mask not_in_lanes; /* an index that has been tried there */
    tl_index_mask single; /* indices of which a tile takes one position: its work depends on them */
} tl_problem;

tl_problem tl_problem_of(tl_graph *graph, const tl_cpu_target *target, const tl_step *step);

/* Another form of its step, to run in the same place. */
tl_problem tl_problem_like(const tl_problem *problem, const tl_step *step);

/* How much of its tensor a read touches, and whether that is in the core's cache beforehand. */
double tl_problem_bytes(const tl_problem *problem, const tl_expr *read);
bool tl_problem_is_cached(const tl_problem *problem, const tl_expr *read);

/* Whether that part of the body is the same in each turn of that loop, and small enough to be
 * kept from one to the next. */
bool tl_problem_is_lasting(const tl_problem *problem, const tl_expr *part);

/* A position is kept as the real that it stands for. */
static inline tl_type tl_cell_type(const tl_graph *graph, const tl_expr *expr)
{
    return expr->is_position ? tl_real_type(graph) : expr->type;
}

static inline bool tl_reads_narrow(const tl_expr *expr)
{
    return expr->op == TL_OP_READ && tl_type_is_narrow(expr->tensor->type);
}

/* In a register or a pack. */
static inline int tl_value_bytes(const tl_graph *graph, const tl_expr *expr)
{
    return tl_type_size(tl_cell_type(graph, expr));
}

/* In the tensor that it reads. */
static inline int tl_cell_bytes(const tl_graph *graph, const tl_expr *expr)
{
    return tl_reads_narrow(expr) ? tl_type_size(expr->tensor->type) : tl_value_bytes(graph, expr);
}

static inline tl_index_mask tl_free_indices(const tl_step *step)
{
    return tl_index_bit(step->rank) - 1;
}

static inline tl_index_mask tl_bound_indices(const tl_step *step)
{
    return tl_index_bit(step->index_count) - tl_index_bit(step->rank);
}
