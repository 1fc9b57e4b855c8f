#include "backends/reference/sparse/monotone.h"

bool tl_formula_varies(const tl_sparse_state *state, const tl_expr *formula)
{
    if (formula->tensor && tl_held(state, formula->tensor)->varies)
        return true;
    for (int i = 0; formula->uses_tensors && i < formula->count; i++)
        if (tl_formula_varies(state, formula->args[i]))
            return true;
    return false;
}

static bool all_move(const tl_sparse_state *state, const tl_expr *expr, tl_reducer direction)
{
    for (int i = 0; i < expr->count; i++)
        if (!tl_formula_moves(state, expr->args[i], direction))
            return false;
    return true;
}

/* A cell that has left the background never comes back to it. */
static bool tells_of_leaving(const tl_sparse_state *state, const tl_expr *test)
{
    const tl_node *tensor = test->args[0]->tensor;
    return tensor && tl_held(state, tensor)->direction &&
           tl_expr_is_const(test->args[1], tl_held(state, tensor)->store.background);
}

static bool branch_moves(const tl_sparse_state *state, const tl_expr *expr, tl_reducer direction)
{
    const tl_expr *condition = expr->args[0], *taken = expr->args[1], *other = expr->args[2];
    bool starts_behind = tl_expr_is_const(other, tl_reducer_identity(direction)) ||
                         (taken->is_boolean && tl_expr_is_const(other, direction == TL_REDUCE_MIN));
    return tl_is_zero_or_one(state, condition) && tl_formula_moves(state, taken, direction) &&
           (tl_formula_varies(state, condition)
                ? starts_behind && tl_formula_moves(state, condition, TL_REDUCE_MAX)
                : tl_formula_moves(state, other, direction));
}

bool tl_formula_moves(const tl_sparse_state *state, const tl_expr *formula, tl_reducer direction)
{
    if (!tl_formula_varies(state, formula))
        return true;
    switch (formula->op) {
    case TL_OP_LOAD:
        return tl_held(state, formula->tensor)->direction == direction;
    case TL_OP_MUL:
        return formula->is_boolean && all_move(state, formula, direction);
    case TL_OP_ADD:
    case TL_OP_MIN:
    case TL_OP_MAX:
        return all_move(state, formula, direction);
    case TL_OP_GE:
    case TL_OP_GT:
        return !tl_formula_varies(state, formula->args[1]) && all_move(state, formula, direction);
    case TL_OP_NE:
        return direction == TL_REDUCE_MAX && tells_of_leaving(state, formula);
    case TL_OP_IF:
        return branch_moves(state, formula, direction);
    default:
        return false;
    }
}
