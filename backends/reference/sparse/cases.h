/* Divides the points at which a formula matters into *cases*, each of which a join can list.
 *
 *     1 - relu(E[x, y] * E[y, z] - E[x, z])    is 1 except where    E[x, y], E[y, z], not E[x, z]
 *
 * An *atom* is a load from a listed tensor, or an equation that gives an index its value. It is
 * *present* where the cell is listed, or the sides are equal. No algebra is used: each case comes
 * from the formula's range when some atoms are taken to be present and others absent. */
#pragma once

#include "backends/reference/sparse/state.h"

typedef struct {
    const tl_expr *atom;
    tl_store *store; /* NULL for an equation */
    bool is_present;
} tl_condition;

typedef struct {
    TL_LIST(tl_condition) conditions;
    const tl_expr *origin;  /* the formula that it is a case of */
    const tl_expr *formula; /* with constants for what the conditions decide */
} tl_case;

typedef TL_LIST(tl_case) tl_case_list;

/* Adds cases that share no point, and outside which the node's formula lies within `idle`. */
void tl_find_cases(tl_sparse_state *state, const tl_node_scope *scope, const tl_expr *formula,
                   tl_value_range idle, tl_case_list *cases);

/* Over all points, which also tells the state of any doubt; and where every atom is absent. */
tl_value_range tl_formula_range(tl_sparse_state *state, const tl_node *node,
                                const tl_expr *formula);
tl_value_range tl_formula_background(const tl_sparse_state *state, const tl_node *node,
                                     const tl_expr *formula);

/* Whether a type's rounding may change the background of the node's body. */
bool tl_background_is_rounded(const tl_sparse_state *state, const tl_node *node);

/* About the share of the points at which some atom is present. */
double tl_formula_density(const tl_sparse_state *state, const tl_node *node,
                          const tl_expr *formula);

bool tl_is_equation(const tl_expr *expr);

/* Whether that side of an equation is an index, and the other gives its value. */
bool tl_equation_solves(const tl_expr *equation, int side);
