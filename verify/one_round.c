#include "verify/one_round.h"

typedef struct {
    tl_one_round *round;
    const tl_tensors *inputs, *outputs;
    tl_node **results; /* by id: the input that stands for a recursive node */
} opener;

static bool is_given(const tl_fixpoint *fixpoint)
{
    for (int i = 0; i < fixpoint->members.count; i++)
        if (fixpoint->members.items[i]->recursion && !fixpoint->members.items[i]->is_output)
            return false;
    return true;
}

static const tl_expr *read_result(tl_graph *graph, const tl_expr *expr, void *context)
{
    const opener *o = context;
    tl_node *result = expr->tensor ? o->results[expr->tensor->id] : NULL;
    return result ? tl_load(graph, result, expr->args) : expr;
}

static void add_result(const opener *o, const tl_node *node, const tl_tensor *result)
{
    tl_node *input = tl_graph_add_input(o->round->graph, node->name, node->indices, node->rank);
    input->is_boolean = node->is_boolean;
    input->is_sparse = true; /* or may be listed */
    o->results[node->id] = input;
    o->round->inputs.items[o->round->inputs.count++] = *result;
}

static void open_node(opener *o, tl_node *node)
{
    tl_graph *graph = o->round->graph;
    node->body = tl_expr_rewrite(graph, node->body, read_result, o);
    node->epilogue = tl_expr_rewrite(graph, node->epilogue, read_result, o);
    if (!o->results[node->id])
        return;
    node->body = tl_binary(graph, tl_reducer_op(node->recursion), node->body,
                           tl_const(graph, node->background));
    node->recursion = TL_REDUCE_NONE;
}

static tl_status open_fixpoints(void *context, tl_diag *diag)
{
    opener *o = context;
    tl_graph *graph = o->round->graph;
    tl_tensors *inputs = &o->round->inputs;
    o->results = TL_NEW(&graph->arena, tl_node *, graph->id_count + graph->outputs.count);
    inputs->items = TL_NEW(&graph->arena, tl_tensor, o->inputs->count + graph->outputs.count);
    for (; inputs->count < o->inputs->count; inputs->count++)
        inputs->items[inputs->count] = o->inputs->items[inputs->count];
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i]->recursion && is_given(graph->outputs.items[i]->fixpoint))
            add_result(o, graph->outputs.items[i], &o->outputs->items[i]);
    for (int i = 0; i < graph->outputs.count; i++) {
        const tl_node *node = graph->outputs.items[i];
        const tl_fixpoint *opened = o->results[node->id] ? node->fixpoint : NULL;
        for (int k = 0; opened && k < opened->members.count; k++)
            opened->members.items[k]->fixpoint = NULL;
    }
    for (int i = 0; i < graph->nodes.count; i++)
        open_node(o, graph->nodes.items[i]);
    tl_graph_sort(graph);
    return inputs->count > o->inputs->count ? TL_OK : tl_fail_memory(diag);
}

tl_status tl_one_round_make(tl_one_round *round, const tl_graph *unoptimized,
                            const tl_tensors *inputs, const tl_tensors *outputs, tl_diag *diag)
{
    *round = (tl_one_round){0};
    TL_TRY(tl_graph_clone(unoptimized, &round->graph, diag));
    return tl_arena_guard(&round->graph->arena, open_fixpoints,
                          &(opener){round, inputs, outputs, NULL}, diag);
}

void tl_one_round_release(tl_one_round *round)
{
    tl_graph_destroy(round->graph);
    *round = (tl_one_round){0};
}
