#include "backends/reference/evaluate.h"

#include <stdlib.h>

#include "backends/reference/node.h"
#include "backends/reference/recurrence.h"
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

tl_node_scope tl_scope_of(const tl_evaluation *evaluation, tl_arena *arena, const tl_node *node)
{
    const tl_sample *sample = evaluation->sample;
    const tl_grid *grid = &sample->grids[node->id];
    tl_dtype dtype = sample->graph->dtype;
    tl_positions *positions = TL_NEW(arena, tl_positions, node->index_count);
    for (int i = 0; i < node->index_count; i++)
        positions[i] = tl_sample_positions(arena, sample, node->indices[i].extent, grid->counts[i]);
    /* The optimizer may make any product that reaches a sum part of a contraction. */
    return (tl_node_scope){.arena = arena,
                           .node = node,
                           .dtype = dtype,
                           .positions = positions,
                           .views = evaluation->views,
                           .noise = evaluation->noise,
                           .has_narrow_products =
                               evaluation->noise && tl_type_is_narrow(dtype) && grid->feeds_sum,
                           .cancel = evaluation->cancel};
}

static tl_status evaluate_node(job *j, const tl_node *node, tl_diag *diag)
{
    const tl_evaluation *evaluation = j->evaluation;
    tl_node_scope scope = tl_scope_of(evaluation, &j->arena, node);
    evaluation->views[node->id].counts = evaluation->sample->grids[node->id].counts;
    TL_TRY(tl_evaluate_node(&scope, &evaluation->views[node->id], diag));
    tl_view_carry(evaluation->views, node);
    return TL_OK;
}

/* Frees what no node after those from `first` to `last` needs. */
static void free_operands(const tl_evaluation *evaluation, int first, int last)
{
    const tl_sample *sample = evaluation->sample;
    for (int at = first; at <= last; at++) {
        const tl_node_list *operands = &sample->graph->nodes.items[at]->operands;
        for (int i = 0; i < operands->count; i++) {
            const tl_node *operand = operands->items[i];
            operand = operand->source ? operand->source : operand;
            if (sample->grids[operand->id].last_reader == last)
                free_cells(evaluation, operand);
        }
    }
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
    for (int i = 0, count; i < graph->nodes.count; i += count) {
        const tl_node *node = graph->nodes.items[i];
        double start = tl_now();
        count = node->recurrence ? node->recurrence->members.count : 1;
        if (!evaluation->sample->grids[node->id].is_needed)
            continue;
        TL_TRY(node->recurrence
                   ? tl_evaluate_recurrence(evaluation, &j->arena, node->recurrence, diag)
                   : evaluate_node(j, node, diag));
        free_operands(evaluation, i, i + count - 1);
        if (evaluation->node_seconds && !node->recurrence)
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
