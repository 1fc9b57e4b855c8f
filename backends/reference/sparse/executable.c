#include "backends/reference/sparse/executable.h"

#include <stdlib.h>

#include "backends/fixpoints.h"
#include "backends/reference/sparse/evaluate.h"
#include "backends/reference/sparse/export.h"

#define FEW_POINTS 0x1p22 /* that all the nodes visit together */
#define PROGRESS_SECONDS 0.25

typedef struct {
    tl_exec base;
    tl_context own_context;
    tl_context_options options;
    tl_tensors inputs, outputs;
    tl_sparse_evaluation evaluation; /* of the last run */
    tl_fixpoint_state **states;      /* by the id of the node that each speaks of */
    double *seconds;                 /* by id */
    double last_told;
} sparse_exec;

bool tl_is_large_for_reference(const tl_graph *graph)
{
    double points = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        points += tl_node_cells(graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++)
        points += tl_node_volume(graph->nodes.items[i], 0, graph->nodes.items[i]->index_count);
    return points > FEW_POINTS && tl_sparse_can_evaluate(graph);
}

static tl_status bind(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                      tl_diag *diag)
{
    (void)diag;
    ((sparse_exec *)exec)->inputs = *inputs;
    ((sparse_exec *)exec)->outputs = *outputs;
    return TL_OK;
}

static bool note_round(const tl_node *node, int64_t round, int64_t cells, void *context)
{
    sparse_exec *self = context;
    tl_fixpoint_state *state = self->states[node->id];
    if (!state)
        return true;
    state->rounds = round;
    state->cells = cells;
    const tl_round_watch *watch = &self->options.rounds;
    if (!watch->observer || tl_now() < self->last_told + PROGRESS_SECONDS)
        return true;
    self->last_told = tl_now();
    return watch->observer(state, watch->context);
}

static tl_status run(tl_exec *exec, int repeats, double *seconds, tl_diag *diag)
{
    sparse_exec *self = (sparse_exec *)exec;
    double start = self->last_told = tl_now(), limit = self->options.memory_limit;
    for (int i = 0; i < repeats; i++) {
        tl_sparse_evaluation_release(&self->evaluation);
        self->evaluation = (tl_sparse_evaluation){
            .inputs = &self->inputs,
            .allowance = {INFINITY, limit > 0 ? limit : INFINITY, self->options.cancel, false},
            .on_round = note_round,
            .context = self,
            .seconds = self->seconds};
        TL_TRY(tl_sparse_evaluate(&self->evaluation, exec->listing.graph, diag));
    }
    *seconds = tl_now() - start;
    return TL_OK;
}

static tl_status profile(tl_exec *exec, double *step_seconds, tl_diag *diag)
{
    TL_TRY(run(exec, 1, &(double){0}, diag));
    for (int i = 0; i < exec->listing.count; i++)
        step_seconds[i] = ((sparse_exec *)exec)->seconds[exec->listing.steps[i].node->id];
    return TL_OK;
}

static tl_status fetch(tl_exec *exec, tl_diag *diag)
{
    const sparse_exec *self = (sparse_exec *)exec;
    for (int i = 0; i < self->outputs.count; i++)
        TL_TRY(tl_store_export(&tl_sparse_output(&self->evaluation, i)->store,
                               exec->listing.graph->outputs.items[i], &self->outputs.items[i],
                               diag));
    return TL_OK;
}

static void destroy(tl_exec *exec)
{
    tl_sparse_evaluation_release(&((sparse_exec *)exec)->evaluation);
    tl_graph_destroy(exec->listing.graph);
    free(exec);
}

static const tl_backend calls = {.name = "reference",
                                 .bind = bind,
                                 .run = run,
                                 .profile = profile,
                                 .fetch = fetch,
                                 .destroy = destroy};

static tl_status list_steps(void *context, tl_diag *diag)
{
    (void)diag;
    sparse_exec *self = context;
    tl_graph *graph = self->base.listing.graph;
    tl_listed_step *steps = TL_NEW(&graph->arena, tl_listed_step, graph->nodes.count);
    tl_fixpoint_state *states = TL_NEW(&graph->arena, tl_fixpoint_state, graph->nodes.count);
    self->states = TL_NEW(&graph->arena, tl_fixpoint_state *, graph->id_count);
    self->seconds = TL_NEW(&graph->arena, double, graph->id_count);
    self->base.listing = (tl_listing){graph, steps, graph->nodes.count};
    self->base.fixpoints = states;
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        steps[i] = (tl_listed_step){node, "search", ""};
        if (!node->recursion || node != tl_named_member(node->fixpoint))
            continue;
        self->states[node->id] = &states[self->base.fixpoint_count++];
        self->states[node->id]->node = node;
    }
    return TL_OK;
}

tl_status tl_sparse_reference_compile(const tl_context_options *options, const tl_graph *graph,
                                      tl_exec **exec, tl_diag *diag)
{
    sparse_exec *made = malloc(sizeof *made);
    if (!made)
        return tl_fail_memory(diag);
    *made = (sparse_exec){
        .base.context = &made->own_context, .own_context.backend = &calls, .options = *options};
    tl_status status = tl_graph_clone(graph, &made->base.listing.graph, diag);
    if (status == TL_OK)
        status = tl_arena_guard(&made->base.listing.graph->arena, list_steps, made, diag);
    if (status == TL_OK)
        *exec = &made->base;
    else
        destroy(&made->base);
    return status;
}
