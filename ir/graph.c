#include "ir/graph.h"

#include <stdlib.h>

#include "support/integer.h"

tl_graph *tl_graph_create(tl_dtype dtype)
{
    tl_graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return NULL;
    graph->dtype = dtype;
    graph->machine = tl_nominal_core;
    graph->workspace.parent = &graph->arena;
    return graph;
}

void tl_graph_destroy(tl_graph *graph)
{
    if (!graph)
        return;
    tl_arena_release(&graph->workspace);
    tl_arena_release(&graph->arena);
    free(graph);
}

tl_node *tl_graph_add_node(tl_graph *graph, const char *name, const tl_index *indices, int rank,
                           int index_count)
{
    tl_arena *arena = &graph->arena;
    tl_node *node = TL_NEW(arena, tl_node, 1);
    node->id = graph->id_count++;
    node->name = name ? tl_arena_strdup(arena, name) : tl_arena_printf(arena, "%%%d", node->id);
    node->type = tl_real_type(graph);
    node->rank = rank;
    node->index_count = index_count;
    node->indices = tl_arena_copy(arena, indices, (size_t)index_count, sizeof *indices);
    return node;
}

tl_node *tl_graph_add_input(tl_graph *graph, const char *name, const tl_index *axes, int rank)
{
    tl_node *input = tl_graph_add_node(graph, name, axes, rank, rank);
    input->position = graph->inputs.count;
    TL_PUSH(&graph->arena, graph->inputs, input);
    return input;
}

void tl_graph_add_output(tl_graph *graph, tl_node *node)
{
    node->is_output = true;
    TL_PUSH(&graph->arena, graph->outputs, node);
}

static bool reduces_to_boolean(const tl_node *node)
{
    if (!node->body->is_boolean || tl_node_volume(node, node->rank, node->index_count) == 0)
        return false;
    return node->reducer != TL_REDUCE_SUM && node->reducer != TL_REDUCE_LOGSUMEXP;
}

void tl_node_define(tl_graph *graph, tl_node *node, tl_reducer reducer, const tl_expr *body,
                    const tl_expr *epilogue)
{
    if (epilogue && epilogue->op == TL_OP_REDUCED)
        epilogue = NULL;
    if (node->index_count == node->rank) {
        if (tl_reducer_finds_position(reducer))
            body = tl_unary(graph, TL_OP_POSITION, tl_const(graph, 0));
        if (epilogue)
            body = tl_expr_replace(graph, epilogue, tl_reduced(graph, reducer), body);
        reducer = TL_REDUCE_NONE;
        epilogue = NULL;
    }
    node->reducer = reducer;
    node->body = body;
    node->epilogue = epilogue;
    tl_type type = (epilogue ? epilogue : body)->type;
    if (tl_type_is_word(type) || tl_type_is_complex(type))
        node->type = type;
    if (tl_reducer_finds_position(reducer) || tl_expr_is_whole(body))
        node->type = TL_I64;
    else if (!tl_type_is_complex(node->type))
        node->is_boolean |= epilogue ? epilogue->is_boolean : reduces_to_boolean(node);
}

bool tl_node_stays_in_region(const tl_node *node)
{
    if (!node->region || node->is_output || node->load_count == 0)
        return false;
    for (const tl_node *read = node; read; read = read == node ? node->carry : NULL)
        for (int i = 0; i < read->readers.count; i++)
            if (read->readers.items[i]->region != node->region)
                return false;
    return true;
}

void tl_node_set_spread(tl_graph *graph, tl_node *node, double count, const double *distinct)
{
    node->spread = TL_NEW(&graph->arena, tl_spread, 1);
    *node->spread = (tl_spread){
        count, tl_arena_copy(&graph->arena, distinct, (size_t)node->rank, sizeof *distinct)};
}

int64_t tl_region_runs(const tl_region *region)
{
    int64_t runs = 1;
    for (int i = 0; region && i < region->loop_count; i++)
        runs *= tl_ceil_div(region->loops[i].extent, region->loops[i].block);
    return runs;
}

double tl_node_volume(const tl_node *node, int first, int end)
{
    double volume = 1;
    for (int i = first; i < end; i++) {
        if (node->indices[i].extent == 0)
            return 0; /* even if the rest has overflowed */
        volume *= (double)node->indices[i].extent;
    }
    return volume;
}
