/* Takes a formula apart by which of its cells are present, into the cases in which it matters:
 *
 *     A[x, y] + B[x, y]    is    A + B where A is present,    and B where only B is
 *
 * A *condition* is a load that can be an atom, or an equation that gives an index (ir/join.h). */
#pragma once

#include "ir/join.h"
#include "optimizer/joins/bounds.h"

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    const tl_node *scope;           /* whose indices the formulas use */
    const tl_bounds *tensor_bounds; /* by id */
    int known_ids;
    bool is_tropical; /* see tl_bounds_of_op */
    bool has_sparse_inputs;
    bool assumes_fractions; /* that every real cell is between 0 and 1, which proves nothing */
} tl_analysis;

typedef TL_LIST(tl_join) tl_cases;

enum { TL_MAX_CASES = 64 };

tl_bounds tl_expr_bounds(const tl_analysis *analysis, const tl_expr *expr);

/* Whether it stays within those bounds as long as weights are between 0 and 1. */
bool tl_is_usually_within(const tl_analysis *analysis, const tl_expr *expr, double low,
                          double high);

/* Its usual value where no condition holds; a NaN if that is no constant. */
double tl_expr_background(const tl_analysis *analysis, const tl_expr *expr);

/* Cases that never overlap, outside which the formula is between `low` and `high`. */
tl_cases tl_split_cases(const tl_analysis *analysis, const tl_expr *expr, double low, double high);

/* Adds a truth to the guards, as one guard for each part of a conjunction. */
void tl_add_guard(const tl_analysis *analysis, tl_expr_list *guards, const tl_expr *truth);
