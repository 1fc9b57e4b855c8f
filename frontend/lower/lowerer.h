/* What the lowering of expressions, rules and pieces shares. Expressions here are over the
 * statement's indices, until a node gives them its own numbers. */
#pragma once

#include "frontend/gradient/gradient.h"

/* `REDUCE bound. body`, which is not yet a node, so that the last one can be the named tensor. */
typedef struct {
    const tl_expr *body;
    tl_reducer reducer;
    tl_variable_list bound;
    tl_span span;
    bool is_truth;
} tl_draft;

typedef struct {
    tl_ast *program;
    tl_graph *graph;
    tl_arena *work;        /* released after each statement */
    tl_fixpoint *fixpoint; /* of the stratum, if that is a cycle */
    tl_node_list cycle;    /* the nodes that have joined it */
    bool has_recurrences;
    tl_gradients *gradients;
    tl_variable_list variables; /* the statement's, then one for each axis of its tensor */
    tl_int_list axes;           /* the numbers of those that are the axes of its node */

    /* By the number of an index, for whichever function is running. */
    bool *is_seen;
    const tl_expr **renamed;
    int *last_use;
    tl_int_list found;
} tl_lowerer;

/* Each gives the formula of its statement's node, and lists that node's axes. */
tl_draft tl_lower_rule(tl_lowerer *l, const tl_statement *rule);
tl_draft tl_lower_piece(tl_lowerer *l, const tl_statement *piece);

tl_draft tl_lower_term(tl_lowerer *l, const tl_term *term);

/* A position, a number or a load. */
const tl_expr *tl_lower_subscript(tl_lowerer *l, const tl_term *term);

/* A node is named %ID if the name is NULL. */
tl_node *tl_make_node(tl_lowerer *l, const char *name, tl_int_list axes, tl_draft formula);

/* Makes the node a member of the stratum's cycle, if it is not yet. */
void tl_join_cycle(tl_lowerer *l, tl_node *node);

/* The leaf that stands for a formula in a later one. */
const tl_expr *tl_leaf_of(tl_lowerer *l, tl_draft formula);

/* Casts the load of a look-up. */
const tl_expr *tl_as_real(tl_graph *graph, const tl_expr *leaf);

/* 1 where the value is at least 0.5, and else 0. */
const tl_expr *tl_as_boolean(tl_graph *graph, const tl_expr *value);

/* Makes whole numbers of the tensors that are whole arithmetic on computed positions. */
void tl_keep_positions_whole(tl_graph *graph);

void tl_check_range(tl_ast *program, double number, tl_span span);

/* The index that walks an axis of the statement's tensor, whatever its subscript there. */
static inline tl_variable *tl_axis_index(const tl_lowerer *l, const tl_term *left, int axis)
{
    return l->variables.items[l->variables.count - left->args.count + axis];
}
