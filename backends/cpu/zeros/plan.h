/* A second way to run a sum of products, for the runs in which one factor is mostly zeros:
 *
 *     C[row, column] = epilogue(SUM term. thin[row, term] * other[term, column])
 *
 * A task lists the cells of its rows that are not zero, and adds up only their terms. Nothing is
 * kept from one run to the next. */
#pragma once

#include "backends/cpu/schedule/kernel.h"
#include "backends/cpu/zeros/panels.h"
#include "backends/plan/gemm.h"

enum { TL_MAX_THIN_RANK = 8, TL_MAX_FINISH_POINTERS = 32 };

/* Where a task's block starts in that free index, among the origins. */
static inline int tl_thin_origin(int index)
{
    return TL_MAX_ORIGINS - 1 - index;
}

typedef struct {
    tl_matrix thin, other; /* each starts at the task's block */
    int rank, row, column; /* the step's free indices, and two of them */
    tl_loop loops[TL_MAX_THIN_RANK];
    int64_t terms, task_count;
    int threads;
    double empty_share, density_share; /* see tl_thin_time */
    bool is_f64;
    tl_panel_layout layout; /* of the thread's scratch, which the finishing kernel's follows */

    const tl_kernel *finish; /* applies the epilogue to a block of sums, and stores it */
    tl_node_list tensors;    /* of that kernel */
    const tl_node *sums;     /* the one that is in the scratch */
} tl_thin_product;

/* Its time with that share of cells that are not zero. Under 1, it beats the step's own kernel. */
static inline double tl_thin_time(const tl_thin_product *product, double density)
{
    return product->empty_share + density * product->density_share;
}

typedef TL_LIST(tl_thin_product) tl_thin_products;

/* One for each factor whose zeros could repay the search for them. */
tl_thin_products tl_plan_thin_products(tl_kernel_set *set, const tl_step *step, int threads);
