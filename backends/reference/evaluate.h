/* The reference evaluator: the sampled cells of a prepared graph's nodes, one node at a time. */
#pragma once

#include "backends/reference/sample.h"

typedef struct {
    const tl_sample *sample;
    const tl_tensors *inputs;
    tl_noise *noise; /* NULL for the exact values */
    const atomic_bool *cancel;
    double *node_seconds; /* NULL, or gets the time of each of the graph's nodes */
    tl_view *views;       /* by node id; tl_evaluate leaves the cells of the outputs */
} tl_evaluation;

/* Release it afterwards, whatever the status. */
tl_status tl_evaluate(tl_evaluation *evaluation, tl_diag *diag);
void tl_evaluation_release(tl_evaluation *evaluation); /* accepts an all-zero one */

/* For evaluating the sampled cells of that node, with its positions in the arena. */
tl_node_scope tl_scope_of(const tl_evaluation *evaluation, tl_arena *arena, const tl_node *node);

static inline tl_tensor *tl_evaluated_output(const tl_evaluation *evaluation, int output)
{
    return &evaluation->views[evaluation->sample->graph->outputs.items[output]->id].cells;
}
