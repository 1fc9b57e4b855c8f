#include "optimizer/algebra/inline.h"

enum { SMALL_FORMULA = 64, MAX_COPIES = 8, MAX_DEPTH = 16 };

bool tl_can_inline(const tl_node *reader, const tl_expr *expr)
{
    return expr->op == TL_OP_LOAD && !tl_node_is_input(expr->tensor) && !expr->tensor->region &&
           !expr->tensor->recursion && expr->tensor->role == TL_PLAIN &&
           !tl_node_is_sealed(expr->tensor) && tl_load_is_inside(reader, expr);
}

bool tl_load_is_direct(const tl_expr *load)
{
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op != TL_OP_INDEX && load->args[axis]->op != TL_OP_CONST)
            return false;
    return true;
}

const tl_expr *tl_formula_behind(tl_graph *graph, const tl_node *reader, const tl_expr *expr)
{
    for (int step = 0; step < MAX_COPIES && tl_can_inline(reader, expr); step++) {
        if (!tl_node_is_elementwise(expr->tensor) || expr->tensor->body->size > SMALL_FORMULA)
            break;
        const tl_expr *formula = tl_load_expand(graph, expr);
        if (formula->size > SMALL_FORMULA)
            break;
        expr = formula;
    }
    return expr;
}

typedef struct {
    const tl_node *reader;
    tl_index_mask indices;
} opening;

static const tl_expr *open_load(tl_graph *graph, const tl_expr *expr, void *context)
{
    const opening *o = context;
    bool opens = tl_can_inline(o->reader, expr) && tl_node_is_elementwise(expr->tensor) &&
                 tl_load_is_direct(expr) && !(o->indices & ~expr->indices);
    return opens ? tl_load_expand(graph, expr) : expr;
}

const tl_expr *tl_open_formulas(tl_graph *graph, const tl_node *reader, const tl_expr *expr,
                                tl_index_mask indices)
{
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        const tl_expr *opened =
            tl_expr_rewrite(graph, expr, open_load, &(opening){reader, indices});
        if (opened == expr || opened->size > TL_EXPR_SIZE_LIMIT / 4)
            break;
        expr = opened;
    }
    return expr;
}

const tl_expr *tl_complement(tl_graph *graph, const tl_node *reader, const tl_expr *expr)
{
    const tl_expr *formula = tl_formula_behind(graph, reader, expr);
    return tl_is_complement(formula) ? formula->args[1] : tl_not(graph, expr);
}

bool tl_node_take_over(tl_graph *graph, tl_node *node)
{
    const tl_expr *load = node->body;
    if (!tl_node_is_elementwise(node) || node->region || !tl_can_inline(node, load))
        return false;
    const tl_node *source = load->tensor;
    if (!tl_node_is_exclusive(source) || !tl_load_is_direct(load) ||
        tl_node_cells(node) > tl_node_cells(source))
        return false;

    int bound_count = source->index_count - source->rank;
    tl_index *indices = TL_NEW(&graph->arena, tl_index, node->rank + bound_count);
    const tl_expr **positions = TL_NEW(&graph->arena, const tl_expr *, source->index_count);
    for (int i = 0; i < node->rank; i++)
        indices[i] = node->indices[i];
    for (int i = 0; i < source->rank; i++)
        positions[i] = load->args[i];
    for (int i = 0; i < bound_count; i++) {
        indices[node->rank + i] = source->indices[source->rank + i];
        positions[source->rank + i] = tl_index_of(graph, node->rank + i);
    }
    node->indices = indices;
    node->index_count = node->rank + bound_count;
    tl_node_define(graph, node, source->reducer, tl_expr_substitute(graph, source->body, positions),
                   tl_expr_substitute(graph, source->epilogue, positions));
    return true;
}
