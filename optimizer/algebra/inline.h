/* Inlining: the formula behind a load. Lowering makes a node for each operator, so
 * nearly every pattern spans several nodes. */
#pragma once

#include "ir/edit.h"

/* Whether it goes away once its reader stops loading it. True of a node made since the last sort.
 */
static inline bool tl_node_is_exclusive(const tl_node *node)
{
    return node->load_count <= 1 && !node->is_output;
}

/* Whether this is a load that its tensor's formula could stand for. */
bool tl_can_inline(const tl_node *reader, const tl_expr *expr);

/* Whether every subscript is an index or a constant. */
bool tl_load_is_direct(const tl_expr *load);

/* The formula behind a load of a small elementwise tensor. Anything else stays as it is. */
const tl_expr *tl_formula_behind(tl_graph *graph, const tl_node *reader, const tl_expr *expr);

/* Likewise for every direct load within it that has all those indices, and so on downwards while
 * the formula stays small. */
const tl_expr *tl_open_formulas(tl_graph *graph, const tl_node *reader, const tl_expr *expr,
                                tl_index_mask indices);

static inline bool tl_is_complement(const tl_expr *expr)
{
    return expr->op == TL_OP_SUB && tl_expr_is_const(expr->args[0], 1);
}

/* 1 - expr, cancelling a complement that is already there. */
const tl_expr *tl_complement(tl_graph *graph, const tl_node *reader, const tl_expr *expr);

/* Gives a node that only copies an exclusive tensor that tensor's formula. True if it did. */
bool tl_node_take_over(tl_graph *graph, tl_node *node);
