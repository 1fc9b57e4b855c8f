#include "backends/cpu/schedule/keys.h"

#include "backends/cpu/schedule/problem.h"

enum { MIN_REUSE = 32, MIN_TERMS = 16 };

static bool is_extreme(const tl_expr *expr)
{
    return (expr->op == TL_OP_MIN || expr->op == TL_OP_MAX) && !expr->is_boolean;
}

/* NULL if some part is used too seldom to repay its conversion. */
static const tl_expr *on_keys(tl_graph *graph, const tl_step *step, const tl_expr *expr)
{
    if (tl_step_volume(step, tl_free_indices(step) & ~expr->indices) >= MIN_REUSE)
        return tl_unary(graph, TL_OP_KEY, expr);
    const tl_expr *result = is_extreme(expr) ? on_keys(graph, step, expr->args[0]) : NULL;
    for (int i = 1; result && i < expr->count; i++) {
        const tl_expr *next = on_keys(graph, step, expr->args[i]);
        tl_op op = expr->op == TL_OP_MIN ? TL_OP_KEY_MIN : TL_OP_KEY_MAX;
        result = next ? tl_binary(graph, op, result, next) : NULL;
    }
    return result;
}

void tl_compare_keys(tl_graph *graph, const tl_cpu_target *target, tl_step *step)
{
    if (!target->has_separate_adders || step->body->type != TL_F32 || step->wanted ||
        (step->reducer != TL_REDUCE_MAX && step->reducer != TL_REDUCE_MIN) ||
        !is_extreme(step->body) || tl_step_volume(step, tl_bound_indices(step)) < MIN_TERMS)
        return;
    const tl_expr *body = on_keys(graph, step, step->body);
    if (!body)
        return;
    const tl_expr *before = tl_reduced(graph, step->reducer);
    step->body = body;
    step->reducer = step->reducer == TL_REDUCE_MIN ? TL_REDUCE_KEY_MIN : TL_REDUCE_KEY_MAX;
    const tl_expr *real = tl_unary(graph, TL_OP_KEY, tl_reduced(graph, step->reducer));
    step->epilogue = step->epilogue ? tl_expr_replace(graph, step->epilogue, before, real) : real;
}
