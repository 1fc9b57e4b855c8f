#include "ir/stages.h"

bool tl_graph_is_dense(const tl_graph *graph)
{
    for (int i = 0; i < graph->inputs.count; i++)
        if (graph->inputs.items[i]->is_sparse)
            return false;
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->fixpoint || graph->nodes.items[i]->role != TL_PLAIN)
            return false;
    return true;
}

const bool *tl_find_sparse_dependents(tl_arena *arena, const tl_graph *graph)
{
    bool *depends = TL_NEW(arena, bool, graph->id_count);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        depends[node->id] = node->fixpoint != NULL;
        for (int k = 0; k < node->operands.count; k++)
            depends[node->id] |=
                node->operands.items[k]->is_sparse || depends[node->operands.items[k]->id];
    }
    return depends;
}

static bool is_within(const tl_graph_stage *stage, const tl_node *node)
{
    int first = stage->nodes.items[0]->position;
    return !tl_node_is_input(node) && node->position >= first &&
           node->position < first + stage->nodes.count;
}

static bool is_read_outside(const tl_graph_stage *stage, const tl_node *node)
{
    for (int i = 0; i < node->readers.count; i++)
        if (!is_within(stage, node->readers.items[i]))
            return true;
    return false;
}

/* `listed_for` has, by id, the last stage that took a node for an input. */
static void find_border(tl_arena *arena, tl_graph_stage *stage, const tl_graph_stage **listed_for)
{
    for (int i = 0; i < stage->nodes.count; i++) {
        tl_node *node = stage->nodes.items[i];
        if (node->is_output || is_read_outside(stage, node))
            TL_PUSH(arena, stage->outputs, node);
        else if (node->load_count == 0)
            TL_PUSH(arena, stage->unused, node);
        for (int j = 0; j < node->operands.count; j++) {
            tl_node *operand = node->operands.items[j];
            if (!operand->source && !is_within(stage, operand) && listed_for[operand->id] != stage)
                TL_PUSH(arena, stage->inputs, operand);
            listed_for[operand->id] = stage;
        }
    }
}

tl_graph_stages tl_graph_list_stages(tl_arena *arena, const tl_graph *graph)
{
    tl_graph_stages stages = {0};
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i], *last = i > 0 ? graph->nodes.items[i - 1] : NULL;
        if (!last || !tl_node_is_dense_step(last) || !tl_node_is_dense_step(node) ||
            last->fixpoint != node->fixpoint)
            TL_PUSH(arena, stages, (tl_graph_stage){0});
        TL_PUSH(arena, stages.items[stages.count - 1].nodes, node);
    }
    const tl_graph_stage **listed_for = TL_NEW(arena, const tl_graph_stage *, graph->id_count);
    for (int i = 0; i < stages.count; i++)
        if (tl_node_is_dense_step(stages.items[i].nodes.items[0]))
            find_border(arena, &stages.items[i], listed_for);
    return stages;
}

static void disguise_as_input(tl_node *node, int position)
{
    *node = (tl_node){.id = node->id,
                      .name = node->name,
                      .span = node->span,
                      .type = node->type,
                      .rank = node->rank,
                      .index_count = node->rank,
                      .indices = node->indices,
                      .is_boolean = node->is_boolean,
                      .stays_listed = node->stays_listed,
                      .visits = node->visits,
                      .position = position};
}

static tl_node_list copy_list(tl_graph *graph, tl_node_list list)
{
    list.items =
        tl_arena_copy(&graph->arena, (void *)list.items, (size_t)list.count, sizeof(void *));
    list.capacity = list.count;
    return list;
}

static void enter_stage(tl_graph *graph, const tl_graph_stage *stage)
{
    graph->inputs = copy_list(graph, stage->inputs);
    graph->outputs = copy_list(graph, stage->outputs);
    graph->unused = copy_list(graph, stage->unused);
    graph->nodes = (tl_node_list){0};
    for (int i = 0; i < stage->inputs.count; i++) {
        tl_node *input = stage->inputs.items[i];
        disguise_as_input(input, i);
        input->indices =
            tl_arena_copy(&graph->arena, input->indices, (size_t)input->rank, sizeof(tl_index));
        for (int axis = 0; axis < input->rank; axis++)
            input->indices[axis].loop = 0;
    }
    for (int i = 0; i < stage->outputs.count; i++)
        stage->outputs.items[i]->is_output = true;
    for (int i = 0; i < stage->nodes.count; i++)
        stage->nodes.items[i]->fixpoint = NULL;
    tl_graph_sort(graph);
}

tl_status tl_graph_narrow_to(tl_graph *graph, const tl_graph_stage *stage, tl_guarded_fn *work,
                             void *context, tl_diag *diag)
{
    tl_node_list lists[] = {graph->inputs, graph->outputs, graph->unused, graph->nodes};
    tl_fixpoint *fixpoint = stage->nodes.items[0]->fixpoint;
    tl_node *inputs = TL_NEW(&graph->arena, tl_node, stage->inputs.count);
    bool *were_outputs = TL_NEW(&graph->arena, bool, stage->outputs.count);
    for (int i = 0; i < stage->inputs.count; i++)
        inputs[i] = *stage->inputs.items[i];
    for (int i = 0; i < stage->outputs.count; i++)
        were_outputs[i] = stage->outputs.items[i]->is_output;

    enter_stage(graph, stage);
    tl_status status = work(context, diag);

    for (int i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->fixpoint = fixpoint;
    for (int i = 0; i < stage->inputs.count; i++)
        *stage->inputs.items[i] = inputs[i];
    for (int i = 0; i < stage->outputs.count; i++)
        stage->outputs.items[i]->is_output = were_outputs[i];
    graph->inputs = lists[0], graph->outputs = lists[1], graph->unused = lists[2];
    graph->nodes = lists[3];
    return status;
}
