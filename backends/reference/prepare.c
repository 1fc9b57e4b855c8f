#include "backends/reference/grid.h"
#include "ir/edit.h"

enum {
    WORTH_SAVING = 1 << 16, /* cells */
    MOST_REPEATS = 4,       /* of a cell's work, to save its memory */
    TRIVIAL_FORMULA = 3,    /* is not worth storing however often it is read */
    LARGEST_FORMULA = 64,
};

static bool is_large_formula(const tl_node *node)
{
    return tl_node_is_elementwise(node) && !node->is_output &&
           node->body->size <= LARGEST_FORMULA && tl_node_cells(node) >= WORTH_SAVING;
}

static bool is_better_unstored(const tl_node *node)
{
    if (!is_large_formula(node) || node->load_count > MOST_REPEATS)
        return false;
    if (node->body->size <= TRIVIAL_FORMULA && tl_op_describe(node->body->op)->latency <= 1)
        return true;
    for (int i = 0; i < node->readers.count; i++) {
        const tl_node *reader = node->readers.items[i];
        if (tl_node_volume(reader, 0, reader->index_count) > MOST_REPEATS * tl_node_cells(node))
            return false;
    }
    return true;
}

static const tl_expr *expand_unstored(tl_graph *graph, const tl_expr *expr, void *reader)
{
    bool expands = expr->op == TL_OP_LOAD && is_better_unstored(expr->tensor) &&
                   tl_load_is_inside(reader, expr);
    return expands ? tl_load_expand(graph, expr) : expr;
}

static void expand_all_unstored(tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        tl_node_rewrite(graph, graph->nodes.items[i], expand_unstored, graph->nodes.items[i]);
    tl_graph_sort(graph);
}

static void list_factors(tl_graph *graph, const tl_node *node, const tl_expr *expr,
                         tl_expr_list *factors)
{
    tl_op product = node->body->op;
    const tl_node *tensor = expr->tensor;
    if (tensor && is_large_formula(tensor) && tensor->body->op == product &&
        tensor->load_count == 1 && tl_load_is_inside(node, expr))
        expr = tl_load_expand(graph, expr);
    if (expr->op != product)
        TL_PUSH(&graph->arena, *factors, expr);
    for (int i = 0; expr->op == product && i < expr->count; i++)
        list_factors(graph, node, expr->args[i], factors);
}

/* So that `EXISTS x, y. a AND b AND c` goes from left to right too, like a written product. */
static void flatten_product(tl_graph *graph, tl_node *node)
{
    tl_op product = node->body->op;
    if (node->index_count < node->rank + 2 || !tl_distributes(product, node->reducer))
        return;
    tl_expr_list factors = {0};
    list_factors(graph, node, node->body, &factors);
    tl_node_define(graph, node, node->reducer,
                   tl_apply(graph, product, factors.items, factors.count), node->epilogue);
}

static tl_status prepare(void *context, tl_diag *diag)
{
    (void)diag;
    tl_graph *graph = context;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        node->region = NULL;
        for (int index = 0; index < node->index_count; index++)
            node->indices[index].loop = 0;
    }
    tl_graph_pair_factors(graph);
    expand_all_unstored(graph);
    for (int i = 0; i < graph->nodes.count; i++)
        flatten_product(graph, graph->nodes.items[i]);
    tl_graph_pair_factors(graph);
    expand_all_unstored(graph);
    return TL_OK;
}

tl_status tl_reference_prepare(const tl_graph *graph, tl_graph **prepared, tl_diag *diag)
{
    TL_TRY(tl_graph_clone(graph, prepared, diag));
    tl_status status = tl_arena_guard(&(*prepared)->arena, prepare, *prepared, diag);
    if (status != TL_OK) {
        tl_graph_destroy(*prepared);
        *prepared = NULL;
    }
    return status;
}
