/* Writes a node's formula as a union of joins (ir/join.h). Everything here makes new nodes and
 * leaves the old ones alone, so that the pass `sparse` can weigh the result and drop it. */
#pragma once

#include "optimizer/joins/cases.h"

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    int known_ids;     /* the nodes that the pass began with, which these describe by id: */
    tl_bounds *bounds; /* of their cells */
    tl_node *formulas; /* what each computes, from the formulas that were inlined into it */
    double *seconds;   /* as each is to run */
    tl_map masked;     /* see masks.c */
    int mask_depth;
    bool has_sparse_inputs;
} tl_join_maker;

/* A join in the making. */
typedef struct {
    tl_node scope; /* only its indices and rank */
    tl_join join;
} tl_clause;

typedef TL_LIST(tl_clause) tl_clauses;

tl_analysis tl_analysis_of(const tl_join_maker *j, const tl_node *formula);

/* A new node with the formula's values: a union, or an elementwise node that reads unions. Adds its
 * estimated time to `seconds`. The formula has no epilogue, and no index of extent 0. */
tl_node *tl_join_formula(tl_join_maker *j, const tl_node *formula, double *seconds);

/* As tl_split_cases, with one more guard on each case that usual weights never reach. */
tl_cases tl_guarded_cases(tl_join_maker *j, const tl_node *formula, const tl_expr *expr, double low,
                          double high, double *seconds);

/* The clause as a list of clauses that read, in place of a union, what that union's joins read. */
tl_clauses tl_absorb_unions(const tl_join_maker *j, const tl_node *target, tl_reducer reducer,
                            tl_clause clause);

/* Lets the clause read, in place of a costly tensor, one with just the cells that its guards let
 * it see. Adds to `seconds` what that costs, less what it saves. */
void tl_mask_operands(tl_join_maker *j, tl_clause *clause, double *seconds);

/* The fixpoint, if the expression reads a member of it; else NULL. */
tl_fixpoint *tl_fixpoint_read_by(const tl_expr *expr, tl_fixpoint *fixpoint);

/* Takes a quarter of a dense tensor of truths to be true, so that loads of it can be atoms. */
void tl_guess_spread(tl_graph *graph, tl_node *node);
