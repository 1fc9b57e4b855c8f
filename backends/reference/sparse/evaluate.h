/* The reference for sparse tensors and fixpoints: any graph, in f64, with time and memory in step
 * with its facts. It shares nothing with the passes or the generated joins. Relations are lists
 * with hash tables, a formula is interpreted at the points where it matters (cases.h), and a
 * fixpoint is built up from nothing, so it is the least one. */
#pragma once

#include "backends/reference/sparse/state.h"

/* Told of each round of a fixpoint, once for each of its recursive nodes. If it answers false, the
 * evaluation is interrupted. */
typedef bool tl_round_fn(const tl_node *node, int64_t round, int64_t cells, void *context);

/* Set the fields up to `state`. It must not move once it has been evaluated. */
typedef struct {
    const tl_tensors *inputs;
    tl_noise *noise; /* NULL for the exact values */
    tl_allowance allowance;
    int64_t last_round; /* if it is not 0, a fixpoint ends there, settled or not */
    tl_round_fn *on_round;
    void *context;
    double *seconds; /* NULL, or by id: gets the time of a node and of those merged into it */

    /* Unless the count is 0, only so many positions on that axis of the outputs are wanted. */
    int sampled_axis;
    int64_t sampled_count;
    uint64_t seed;

    tl_sparse_state state;
    int64_t rounds; /* of the longest fixpoint */
    bool may_round; /* if not, noise changes nothing */
} tl_sparse_evaluation;

/* TL_ERR_MEMORY if the allowance is spent, or if a sample would save nothing. Release it
 * afterwards, whatever the status. */
tl_status tl_sparse_evaluate(tl_sparse_evaluation *evaluation, const tl_graph *graph,
                             tl_diag *diag);
void tl_sparse_evaluation_release(tl_sparse_evaluation *evaluation); /* leaves it all zero */

static inline tl_held_tensor *tl_sparse_output(const tl_sparse_evaluation *evaluation, int output)
{
    return tl_held(&evaluation->state, evaluation->state.graph->outputs.items[output]);
}

/* It takes no recurrence, and no position that a fixpoint computes; those fail as if too large. */
bool tl_sparse_can_evaluate(const tl_graph *graph);
