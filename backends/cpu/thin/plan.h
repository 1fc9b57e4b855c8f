/* A second way to run a product, for the runs in which few cells of one factor matter:
 *
 *     C[row, column] = epilogue(SUM term. thin[row, term] * other[term, column])
 *     C[row, column] = epilogue(MIN term. thin[row, term] + other[term, column])
 *
 * A task lists the cells of its rows that are not zero, or that are small enough to give a minimum,
 * and takes only their terms. Nothing is kept from one run to the next. */
#pragma once

#include "backends/cpu/schedule/kernel.h"
#include "backends/cpu/thin/panels.h"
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
    tl_panel_layout layout; /* of the thread's scratch, which the finishing kernel's follows */
    tl_panel_layout trial;  /* a corner of a block, which shows what a tropical one would take */

    const tl_kernel *finish;     /* applies the epilogue to a block of results, and stores it */
    tl_kernel_arguments tensors; /* of that kernel */
    const tl_node *results;      /* the one that is in the scratch */
} tl_thin_product;

/* Its time with that share of the terms taken. Under 1, it beats the step's own kernel. */
static inline double tl_thin_time(const tl_thin_product *product, double density)
{
    return product->empty_share + density * product->density_share;
}

typedef TL_LIST(tl_thin_product) tl_thin_products;

/* One for each factor that could repay the search. */
tl_thin_products tl_plan_thin_products(tl_kernel_set *set, const tl_step *step, int threads);
