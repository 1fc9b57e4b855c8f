/* A graph in stages, as it is built and run. All of it but the tensors lives in the graph's arena.
 */
#pragma once

#include "backends/sparse/joins.h"
#include "ir/stages.h"

typedef struct {
    tl_node *node; /* a union or a recursive node; NULL for a dense stage */
    const tl_fixpoint *fixpoint;
    int first_step; /* in the listing */

    /* Of a dense stage. */
    tl_node_list inputs, outputs;
    tl_exec *exec;
    tl_node **listed; /* for each id in that executable's listing, the node in ours */
    tl_tensors bound_inputs, bound_outputs;
    bool reads_stages, feeds_stages;

    /* Of a node's last update. */
    tl_update update;
    int64_t changed_cell; /* of a plain one */
} tl_staged_step;

typedef struct {
    tl_exec base;
    tl_context own_context;
    const tl_backend *backend;
    tl_context *context; /* the back end's; NULL if nothing is to run */
    tl_context_options options;
    tl_graph *graph;
    TL_LIST(tl_staged_step) stages;
    TL_LIST(tl_fixpoint_state) fixpoints;
    tl_joins *joins; /* NULL if there are none */

    /* By id, of the tensors that stages share. */
    int id_count;
    tl_tensor *dense; /* the caller's or ours */
    tl_tensor *owned;
    tl_tensor *outputs; /* as they are bound */
} tl_staged_program;

/* The calls that run it. */
extern const tl_backend tl_staged_calls;
