/* The joins and unions of a graph (ir/join.h) on the CPU: their generated code and their storage.
 */
#pragma once

#include "backends/backend.h"

typedef struct tl_joins tl_joins;

typedef struct {
    int64_t changed; /* cells, by a recursive node's last update */
    int64_t cells;   /* that have left the background */
} tl_update;

/* Chooses the loops. Needs the graph's guard, and gives NULL if it has no union. `dense` has, by
 * id, the tensors that are held dense; it is read only while running. */
tl_status tl_joins_plan(tl_graph *graph, const tl_context_options *options, const tl_tensor *dense,
                        tl_joins **result, tl_diag *diag);
void tl_joins_destroy(tl_joins *joins); /* before the graph; accepts NULL */

/* How a join or a union runs, in a few words. */
const char *tl_joins_describe(const tl_joins *joins, const tl_node *node);

tl_status tl_joins_print(tl_joins *joins, tl_emit_stage stage, FILE *out, tl_diag *diag);
tl_status tl_joins_compile(tl_joins *joins, struct tl_pool *pool, tl_diag *diag);

/* Makes a sparse input resident, from a tensor of either kind. */
tl_status tl_joins_bind(tl_joins *joins, const tl_node *input, const tl_tensor *given,
                        tl_diag *diag);

/* Says that an input or a dense tensor has new values, so that what was built from it is stale. */
void tl_joins_note_change(tl_joins *joins, const tl_node *node);

/* Empties a recursive union, before the first round. */
tl_status tl_joins_start(tl_joins *joins, const tl_node *node, tl_diag *diag);

/* Runs a union's joins. `round` counts from 1, and is 0 outside a fixpoint. `seconds`, unless it is
 * NULL, has added to it the time of each join and then that of the rest. */
tl_status tl_joins_update(tl_joins *joins, const tl_node *node, int64_t round, double *seconds,
                          tl_update *update, tl_diag *diag);

/* On that axis, of one cell that the union's last update changed. */
int64_t tl_joins_changed_position(const tl_joins *joins, const tl_node *node, int axis);

/* Brings the dense copy of a sparse union up to date. Any other node is left as it is. */
tl_status tl_joins_make_dense(tl_joins *joins, const tl_node *node, tl_diag *diag);

tl_status tl_joins_fetch(tl_joins *joins, const tl_node *node, tl_tensor *sparse, tl_diag *diag);
