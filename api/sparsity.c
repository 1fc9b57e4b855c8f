/* With A and B sparse, `A[i, j] B[j, k]` and `A[i, j] x[j]` are confined along all their indices,
 * while `A[i, j] X[j, k]` is not along k, and `A[i, j] + 1` along none. */
#include "api/sparsity.h"

#define EVERY_INDEX (~(tl_index_mask)0)

typedef struct {
    tl_index_mask *axes;   /* by a node's id */
    tl_index_mask reduced; /* in an epilogue */
} confinement;

static tl_index_mask of_load(const confinement *c, const tl_expr *load)
{
    tl_index_mask indices = 0;
    for (int axis = 0; axis < load->count; axis++)
        if (c->axes[load->tensor->id] & tl_index_bit(axis))
            indices |= load->args[axis]->indices;
    return indices;
}

static bool keeps_zero_of_first(const tl_expr *expr)
{
    bool has_bound = expr->count == 2 && expr->args[1]->op == TL_OP_CONST;
    switch (expr->op) {
    case TL_OP_POW:
    case TL_OP_GE:
        return has_bound && expr->args[1]->value > 0;
    case TL_OP_GT:
        return has_bound && expr->args[1]->value >= 0;
    case TL_OP_DIV:
    case TL_OP_NEG:
    case TL_OP_ABS:
    case TL_OP_RELU:
    case TL_OP_SQRT:
    case TL_OP_TANH:
    case TL_OP_GELU:
    case TL_OP_SILU:
    case TL_OP_SIN:
    case TL_OP_CAST:
        return true;
    default:
        return false;
    }
}

static tl_index_mask of_expr(const confinement *c, const tl_expr *expr)
{
    tl_op op = expr->op;
    if (op == TL_OP_CONST)
        return expr->value == 0 ? EVERY_INDEX : 0;
    if (op == TL_OP_LOAD)
        return of_load(c, expr);
    if (op == TL_OP_REDUCED)
        return c->reduced;
    if (op == TL_OP_IF)
        return (of_expr(c, expr->args[0]) | of_expr(c, expr->args[1])) & of_expr(c, expr->args[2]);
    if (keeps_zero_of_first(expr))
        return of_expr(c, expr->args[0]);
    tl_index_mask in_any = 0, in_all = EVERY_INDEX;
    for (int i = 0; i < expr->count; i++) {
        tl_index_mask indices = of_expr(c, expr->args[i]);
        in_any |= indices;
        in_all &= indices;
    }
    if (op == TL_OP_MUL || (op == TL_OP_MIN && expr->is_boolean))
        return in_any;
    bool keeps_zeros = op == TL_OP_ADD || op == TL_OP_SUB || op == TL_OP_MIN || op == TL_OP_MAX ||
                       op == TL_OP_EITHER || op == TL_OP_NE;
    return keeps_zeros ? in_all : 0;
}

static tl_index_mask of_node(confinement *c, const tl_node *node)
{
    bool keeps_zeros = node->reducer == TL_REDUCE_NONE || tl_reducer_is_plain(node->reducer);
    if (!keeps_zeros || node->background != 0)
        return 0;
    c->reduced = of_expr(c, node->body);
    return node->epilogue ? of_expr(c, node->epilogue) : c->reduced;
}

const bool *tl_find_sparse_outputs(tl_graph *graph)
{
    bool *is_sparse = TL_NEW(&graph->arena, bool, graph->outputs.count), has_changed = false;
    confinement c = {.axes = TL_NEW(&graph->arena, tl_index_mask, graph->id_count)};
    for (int i = 0; i < graph->inputs.count; i++) {
        const tl_node *input = graph->inputs.items[i];
        c.axes[input->id] = input->is_sparse && input->background == 0 ? EVERY_INDEX : 0;
        has_changed |= input->is_sparse;
    }
    for (int i = 0; has_changed && i < graph->nodes.count; i++) /* as a recursive one starts */
        c.axes[graph->nodes.items[i]->id] = EVERY_INDEX;
    while (has_changed) {
        has_changed = false;
        for (int i = 0; i < graph->nodes.count; i++) {
            const tl_node *node = graph->nodes.items[i];
            tl_index_mask axes = c.axes[node->id] & of_node(&c, node);
            has_changed |= axes != c.axes[node->id];
            c.axes[node->id] = axes;
        }
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        const tl_node *output = graph->outputs.items[i];
        is_sparse[i] = output->rank > 0 && !output->holds_complex;
        for (int axis = 0; axis < output->rank; axis++)
            is_sparse[i] &= (c.axes[output->id] & tl_index_bit(axis)) != 0 &&
                            output->indices[axis].extent <= INT32_MAX;
    }
    return is_sparse;
}
