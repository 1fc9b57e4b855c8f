/* Makes tensors ready to be read by formulas: their views, and the ranges of their values. */
#pragma once

#include "backends/reference/sparse/state.h"

void tl_hold_input(tl_sparse_state *state, const tl_node *input, const tl_tensor *given);

/* At its background. */
void tl_hold_recursive(tl_sparse_state *state, const tl_node *node);

/* For any member of a fixpoint: while that runs, and once it has ended. */
void tl_hold_member(tl_sparse_state *state, const tl_node *node, tl_value_range range,
                    tl_number_kind numbers);
void tl_hold_settled(tl_sparse_state *state, const tl_node *member);

/* For a tensor that will change no more. */
void tl_hold_final(const tl_sparse_state *state, const tl_node *node, tl_number_kind numbers);

/* The view alone. */
tl_view *tl_hold_view(const tl_sparse_state *state, const tl_node *node, tl_number_kind numbers);

/* False if that lane's subscripts are outside the store's axes. */
bool tl_locate_lane(const tl_store *store, const double *const *subscripts, int lane,
                    int32_t *cell);

/* How a view reads a listed store, which is its source. */
void tl_read_listed(void *source, const double *const *subscripts, int lanes, double *out);
