#include "backends/reference/evaluate.h"

#include <stdlib.h>

#include "backends/reference/node.h"
#include "support/clock.h"

typedef struct {
    tl_evaluation *evaluation;
    tl_arena arena;
} job;

static void free_cells(const tl_evaluation *evaluation, const tl_node *node)
{
    if (tl_node_is_input(node))
        return;
    free(evaluation->views[node->id].cells.data);
    evaluation->views[node->id].cells.data = NULL;
}

static tl_status evaluate_node(job *j, const tl_node *node, tl_diag *diag)
{
    const tl_evaluation *evaluation = j->evaluation;
    const tl_sample *sample = evaluation->sample;
    const tl_grid *grid = &sample->grids[node->id];
    tl_dtype dtype = sample->graph->dtype;
    tl_positions *positions = TL_NEW(&j->arena, tl_positions, node->index_count);
    for (int i = 0; i < node->index_count; i++)
        positions[i] =
            tl_sample_positions(&j->arena, sample, node->indices[i].extent, grid->counts[i]);
    /* The optimizer may make any product that reaches a sum part of a contraction. */
    tl_node_scope scope = {.arena = &j->arena,
                           .node = node,
                           .dtype = dtype,
                           .positions = positions,
                           .views = evaluation->views,
                           .noise = evaluation->noise,
                           .has_narrow_products =
                               evaluation->noise && tl_type_is_narrow(dtype) && grid->feeds_sum,
                           .cancel = evaluation->cancel};
    evaluation->views[node->id].counts = grid->counts;
    TL_TRY(tl_evaluate_node(&scope, &evaluation->views[node->id], diag));
    for (int i = 0; i < node->operands.count; i++)
        if (sample->grids[node->operands.items[i]->id].last_reader == node->position)
            free_cells(evaluation, node->operands.items[i]);
    return TL_OK;
}

static tl_status evaluate_nodes(void *context, tl_diag *diag)
{
    job *j = context;
    const tl_evaluation *evaluation = j->evaluation;
    const tl_graph *graph = evaluation->sample->graph;
    for (int i = 0; i < graph->inputs.count; i++) {
        const tl_tensor *input = &evaluation->inputs->items[i];
        int id = graph->inputs.items[i]->id;
        evaluation->views[id] =
            (tl_view){.cells = *input,
                      .numbers = evaluation->noise ? tl_numbers_in(input) : TL_REAL_NUMBERS,
                      .counts = evaluation->sample->grids[id].counts};
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        double start = tl_now();
        if (evaluation->sample->grids[graph->nodes.items[i]->id].is_needed)
            TL_TRY(evaluate_node(j, graph->nodes.items[i], diag));
        if (evaluation->node_seconds)
            evaluation->node_seconds[i] = tl_now() - start;
    }
    return TL_OK;
}

tl_status tl_evaluate(tl_evaluation *evaluation, tl_diag *diag)
{
    evaluation->views = calloc((size_t)evaluation->sample->graph->id_count + 1, sizeof(tl_view));
    if (!evaluation->views)
        return tl_fail_memory(diag);
    job j = {.evaluation = evaluation};
    tl_status status = tl_arena_guard(&j.arena, evaluate_nodes, &j, diag);
    tl_arena_release(&j.arena);
    return status;
}

void tl_evaluation_release(tl_evaluation *evaluation)
{
    for (int i = 0; evaluation->views && i < evaluation->sample->graph->nodes.count; i++)
        free_cells(evaluation, evaluation->sample->graph->nodes.items[i]);
    free(evaluation->views);
    evaluation->views = NULL;
}
