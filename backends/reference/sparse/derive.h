/* Works out the cells of one node from the points that its cases list. */
#pragma once

#include "backends/reference/sparse/state.h"

typedef struct tl_derivation tl_derivation;

/* For a node outside any fixpoint. One that is huge and dense is left until its cells are read. */
void tl_derive(tl_sparse_state *state, const tl_node *node);

/* For a member of a fixpoint, whose operands are planned or recursive. */
tl_derivation *tl_derivation_plan(tl_sparse_state *state, const tl_node *node);

/* Rounds count from 1. Where it can, it visits only the points whose operands have changed. */
void tl_derivation_update(tl_derivation *derivation, int64_t round);
