#include "ir/expr.h"

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "ir/graph.h"
#include "support/integer.h"

static bool all_boolean(const tl_expr *const *args, int count)
{
    for (int i = 0; i < count; i++)
        if (!args[i]->is_boolean)
            return false;
    return true;
}

static bool is_boolean(const tl_expr *expr)
{
    switch (expr->op) {
    case TL_OP_CONST:
        return expr->value == 0 || expr->value == 1;
    case TL_OP_LOAD:
    case TL_OP_READ:
        return expr->tensor->is_boolean;
    case TL_OP_SUB:
        return tl_expr_is_const(expr->args[0], 1) && expr->args[1]->is_boolean;
    case TL_OP_MUL:
    case TL_OP_MIN:
    case TL_OP_MAX:
    case TL_OP_EITHER:
    case TL_OP_IF:
        return all_boolean(expr->args, expr->count);
    default:
        return expr->op == TL_OP_ANY || tl_op_is_comparison(expr->op);
    }
}

static bool keeps_whole(const tl_expr *expr)
{
    switch (expr->op) {
    case TL_OP_CONST:
        return expr->value == floor(expr->value) && fabs(expr->value) <= 0x1p53;
    case TL_OP_INDEX:
    case TL_OP_ORIGIN:
    case TL_OP_ADD:
    case TL_OP_SUB:
    case TL_OP_NEG:
    case TL_OP_MUL:
    case TL_OP_FLOOR_DIV:
    case TL_OP_MOD:
        return true;
    default:
        return false;
    }
}

/* Whether it picks one of some whole numbers, which are not all positions. */
static bool picks_whole(const tl_expr *expr)
{
    bool is_choice = expr->op == TL_OP_IF && expr->args[0]->is_boolean, has_look_up = false;
    if (!is_choice && expr->op != TL_OP_MIN && expr->op != TL_OP_MAX)
        return false;
    for (int i = is_choice; i < expr->count; i++) {
        if (expr->args[i]->type != TL_I64)
            return false;
        has_look_up |= !expr->args[i]->is_position;
    }
    return has_look_up;
}

static bool is_complex(const tl_expr *expr)
{
    if (expr->op == TL_OP_ABS || expr->op == TL_OP_REAL || expr->op == TL_OP_IMAG ||
        tl_op_is_comparison(expr->op))
        return false;
    for (int i = 0; i < expr->count; i++)
        if (tl_type_is_complex(expr->args[i]->type))
            return true;
    return expr->op == TL_OP_COMPLEX;
}

static tl_type type_of(const tl_graph *graph, const tl_expr *expr)
{
    if (expr->tensor)
        return tl_widened(expr->tensor->type);
    if (expr->op == TL_OP_REDUCED || expr->op == TL_OP_CAST)
        return tl_widened((tl_type)expr->index);
    if (expr->op == TL_OP_BIT || expr->op == TL_OP_BIT_AND)
        return TL_BITS;
    if (expr->op == TL_OP_PAIR)
        return TL_BF16_PAIR;
    if (expr->op == TL_OP_POSITION || picks_whole(expr))
        return TL_I64;
    if (is_complex(expr))
        return tl_complex_type(graph);
    bool is_whole = keeps_whole(expr);
    for (int i = 0; i < expr->count; i++)
        is_whole &= expr->args[i]->type == TL_I64;
    return is_whole ? TL_I64 : tl_real_type(graph);
}

static void derive_properties(const tl_graph *graph, tl_expr *expr)
{
    int64_t size = 1;
    expr->indices = expr->op == TL_OP_INDEX ? tl_index_bit(expr->index) : 0;
    expr->is_boolean = is_boolean(expr);
    expr->type = type_of(graph, expr);
    expr->uses_reduced = expr->op == TL_OP_REDUCED;
    expr->uses_tensors = expr->tensor != NULL;
    expr->uses_complex =
        tl_type_is_complex(expr->type) || (expr->op >= TL_OP_REAL && expr->op <= TL_OP_CONJ);
    expr->is_position = keeps_whole(expr);
    for (int i = 0; i < expr->count; i++) {
        const tl_expr *arg = expr->args[i];
        expr->indices |= arg->indices;
        expr->uses_reduced |= arg->uses_reduced;
        expr->uses_tensors |= arg->uses_tensors;
        expr->uses_complex |= arg->uses_complex;
        expr->is_position &= arg->is_position;
        size += arg->size - (expr->tensor ? 1 : 0);
    }
    expr->size = (int)tl_min(size, INT_MAX);
}

const tl_expr *tl_expr_like(tl_graph *graph, const tl_expr *model, const tl_expr *const *args)
{
    size_t bytes = sizeof(tl_expr) + (size_t)model->count * sizeof *args;
    if (bytes > graph->draft_bytes) {
        graph->draft = tl_arena_alloc(&graph->arena, 2, bytes);
        graph->draft_bytes = 2 * bytes;
    }
    tl_expr *draft = graph->draft;
    draft->value = model->value;
    draft->tensor = model->tensor;
    draft->op = model->op;
    draft->index = model->index;
    draft->count = model->count;
    for (int i = 0; i < model->count; i++)
        draft->args[i] = args[i];

    tl_expr *expr =
        tl_map_intern(&graph->arena, &graph->expressions, draft, bytes, offsetof(tl_expr, value));
    if (expr->size == 0) /* it is new */
        derive_properties(graph, expr);
    return expr;
}

const tl_expr *tl_const(tl_graph *graph, double value)
{
    return tl_expr_like(graph, &(tl_expr){.op = TL_OP_CONST, .value = value}, NULL);
}

const tl_expr *tl_index_of(tl_graph *graph, int index)
{
    while (graph->index_expressions.count <= index) {
        tl_expr model = {.op = TL_OP_INDEX, .index = graph->index_expressions.count};
        TL_PUSH(&graph->arena, graph->index_expressions, tl_expr_like(graph, &model, NULL));
    }
    return graph->index_expressions.items[index];
}

const tl_expr *tl_reduced(tl_graph *graph, tl_reducer reducer)
{
    tl_type type = reducer == TL_REDUCE_BIT_OR ? TL_BITS : tl_real_type(graph);
    return tl_expr_like(graph, &(tl_expr){.op = TL_OP_REDUCED, .index = (int)type}, NULL);
}

const tl_expr *tl_cast(tl_graph *graph, const tl_expr *a, tl_type type)
{
    return tl_expr_like(graph, &(tl_expr){.op = TL_OP_CAST, .index = (int)type, .count = 1}, &a);
}

const tl_expr *tl_apply(tl_graph *graph, tl_op op, const tl_expr *const *args, int count)
{
    const tl_op_info *info = tl_op_describe(op);
    assert(info->associative ? count >= 1 : count == info->arity);
    if (info->associative && count == 1)
        return args[0];
    return tl_expr_like(graph, &(tl_expr){.op = op, .count = count}, args);
}

const tl_expr *tl_unary(tl_graph *graph, tl_op op, const tl_expr *a)
{
    return tl_apply(graph, op, &a, 1);
}

const tl_expr *tl_binary(tl_graph *graph, tl_op op, const tl_expr *a, const tl_expr *b)
{
    return tl_apply(graph, op, (const tl_expr *[]){a, b}, 2);
}

const tl_expr *tl_if(tl_graph *graph, const tl_expr *condition, const tl_expr *a, const tl_expr *b)
{
    return tl_apply(graph, TL_OP_IF, (const tl_expr *[]){condition, a, b}, 3);
}

const tl_expr *tl_is_finite(tl_graph *graph, const tl_expr *a)
{
    return tl_binary(graph, TL_OP_LT, tl_unary(graph, TL_OP_ABS, a), tl_const(graph, INFINITY));
}

bool tl_expr_is_kept_finite(const tl_expr *expr)
{
    const tl_expr *test = expr->op == TL_OP_IF ? expr->args[0] : NULL;
    return test && test->op == TL_OP_LT && tl_expr_is_const(test->args[1], INFINITY) &&
           test->args[0]->op == TL_OP_ABS && test->args[0]->args[0] == expr->args[1] &&
           tl_expr_is_const(expr->args[2], 0);
}

const tl_expr *tl_not(tl_graph *graph, const tl_expr *a)
{
    return tl_binary(graph, TL_OP_SUB, tl_const(graph, 1), a);
}

const tl_expr *tl_load(tl_graph *graph, tl_node *tensor, const tl_expr *const *subscripts)
{
    tl_expr model = {.op = TL_OP_LOAD, .tensor = tensor, .count = tensor->rank};
    return tl_expr_like(graph, &model, subscripts);
}

void tl_push_argument(tl_graph *graph, const tl_expr *argument)
{
    TL_PUSH(&graph->arena, graph->arguments, argument);
}

const tl_expr *const *tl_pop_arguments(tl_graph *graph, int count)
{
    graph->arguments.count -= count;
    return count ? graph->arguments.items + graph->arguments.count : NULL;
}

const tl_expr *tl_load_at(tl_graph *graph, tl_node *tensor, const int *indices)
{
    for (int axis = 0; axis < tensor->rank; axis++)
        tl_push_argument(graph, tl_index_of(graph, indices ? indices[axis] : axis));
    return tl_load(graph, tensor, tl_pop_arguments(graph, tensor->rank));
}

bool tl_expr_is_const(const tl_expr *expr, double value)
{
    return expr->op == TL_OP_CONST && expr->value == value;
}

tl_int_list tl_list_masks(tl_arena *arena, const tl_index_mask *masks, int count)
{
    tl_int_list indices = {0};
    for (int i = 0; i < count; i++)
        TL_EACH_INDEX (index, masks[i])
            TL_PUSH(arena, indices, index);
    return indices;
}

tl_int_list tl_list_indices(tl_arena *arena, tl_index_mask mask)
{
    return tl_list_masks(arena, &mask, 1);
}

bool tl_expr_uses_index(const tl_expr *expr, int index)
{
    bool may_use = expr->indices & tl_index_bit(index);
    if (index < TL_DISTINCT_INDICES || !may_use)
        return may_use;
    for (int i = 0; i < expr->count; i++)
        if (tl_expr_uses_index(expr->args[i], index))
            return true;
    return expr->op == TL_OP_INDEX && expr->index == index;
}

void tl_expr_list_indices(tl_arena *arena, const tl_expr *expr, bool *seen, tl_int_list *indices)
{
    if (expr->op == TL_OP_INDEX && !seen[expr->index]) {
        seen[expr->index] = true;
        TL_PUSH(arena, *indices, expr->index);
    }
    for (int i = 0; i < expr->count; i++)
        tl_expr_list_indices(arena, expr->args[i], seen, indices);
}

void tl_expr_visit_loads(const tl_expr *expr, tl_visit_fn *visit, void *context)
{
    if (!expr || !expr->uses_tensors)
        return;
    for (int i = 0; i < expr->count; i++)
        tl_expr_visit_loads(expr->args[i], visit, context);
    if (expr->tensor)
        visit(expr, context);
}

const tl_expr *tl_expr_rewrite(tl_graph *graph, const tl_expr *expr, tl_rewrite_fn *rule,
                               void *context)
{
    if (!expr)
        return NULL;
    bool changed = false;
    for (int i = 0; i < expr->count; i++) {
        const tl_expr *arg = tl_expr_rewrite(graph, expr->args[i], rule, context);
        changed |= arg != expr->args[i];
        tl_push_argument(graph, arg);
    }
    const tl_expr *const *args = tl_pop_arguments(graph, expr->count);
    return rule(graph, changed ? tl_expr_like(graph, expr, args) : expr, context);
}

static const tl_expr *put_position(tl_graph *graph, const tl_expr *expr, void *context)
{
    (void)graph;
    const tl_expr *const *positions = context;
    return expr->op == TL_OP_INDEX && positions[expr->index] ? positions[expr->index] : expr;
}

const tl_expr *tl_expr_substitute(tl_graph *graph, const tl_expr *expr,
                                  const tl_expr *const *positions)
{
    return tl_expr_rewrite(graph, expr, put_position, (void *)positions);
}

static const tl_expr *put_replacement(tl_graph *graph, const tl_expr *expr, void *context)
{
    (void)graph;
    const tl_expr **from_and_to = context;
    return expr == from_and_to[0] ? from_and_to[1] : expr;
}

const tl_expr *tl_expr_replace(tl_graph *graph, const tl_expr *expr, const tl_expr *part,
                               const tl_expr *replacement)
{
    return tl_expr_rewrite(graph, expr, put_replacement, (const tl_expr *[]){part, replacement});
}
