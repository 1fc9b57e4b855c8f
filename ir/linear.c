#include "ir/linear.h"

#include <assert.h>
#include <math.h>

#include "ir/edit.h"

typedef struct {
    const tl_expr *term;
    double multiple;
} scaled_term;

typedef struct {
    tl_graph *graph;
    double constant;
    TL_LIST(scaled_term) terms;
} linear_form;

static void add_term(linear_form *form, const tl_expr *term, double multiple)
{
    for (int i = 0; i < form->terms.count; i++)
        if (form->terms.items[i].term == term) {
            form->terms.items[i].multiple += multiple;
            return;
        }
    TL_PUSH(&form->graph->arena, form->terms, (scaled_term){term, multiple});
}

/* Which of a product's two arguments is a constant, or -1. */
static int constant_side(const tl_expr *expr)
{
    if (expr->op != TL_OP_MUL || expr->count != 2)
        return -1;
    return expr->args[1]->op == TL_OP_CONST ? 1 : expr->args[0]->op == TL_OP_CONST ? 0 : -1;
}

static void gather_terms(linear_form *form, const tl_expr *expr, double multiple)
{
    int side = constant_side(expr);
    if (expr->op == TL_OP_CONST) {
        form->constant += multiple * expr->value;
    } else if (expr->op == TL_OP_ADD || expr->op == TL_OP_SUB) {
        for (int i = 0; i < expr->count; i++)
            gather_terms(form, expr->args[i], expr->op == TL_OP_SUB && i ? -multiple : multiple);
    } else if (expr->op == TL_OP_NEG) {
        gather_terms(form, expr->args[0], -multiple);
    } else if (side >= 0) {
        gather_terms(form, expr->args[1 - side], multiple * expr->args[side]->value);
    } else {
        add_term(form, expr, multiple);
    }
}

/* k (x / k) + x % k is x. */
static void join_digits(linear_form *form)
{
    for (int i = 0; i < form->terms.count; i++)
        for (int j = 0; form->terms.items[i].term->op == TL_OP_MOD && j < form->terms.count; j++) {
            scaled_term low = form->terms.items[i], high = form->terms.items[j];
            if (high.term->op != TL_OP_FLOOR_DIV || high.term->args[0] != low.term->args[0] ||
                high.term->args[1] != low.term->args[1] ||
                high.multiple != low.multiple * low.term->args[1]->value)
                continue;
            form->terms.items[i].multiple = form->terms.items[j].multiple = 0;
            gather_terms(form, low.term->args[0], low.multiple);
        }
}

static const tl_expr *scale(tl_graph *graph, const tl_expr *term, double multiple)
{
    return multiple == 1 ? term : tl_binary(graph, TL_OP_MUL, term, tl_const(graph, multiple));
}

const tl_expr *tl_offset_normalize(tl_graph *graph, const tl_expr *offset)
{
    linear_form form = {.graph = graph};
    gather_terms(&form, offset, 1);
    join_digits(&form);
    tl_expr_list parts = {0};
    for (int i = 0; i < form.terms.count; i++) {
        scaled_term part = form.terms.items[i];
        if (part.multiple != 0)
            TL_PUSH(&graph->arena, parts, scale(graph, part.term, part.multiple));
    }
    if (form.constant != 0 || parts.count == 0)
        TL_PUSH(&graph->arena, parts, tl_const(graph, form.constant));
    return tl_apply(graph, TL_OP_ADD, parts.items, parts.count);
}

const tl_expr *tl_offset_add(tl_graph *graph, const tl_expr *base, const tl_expr *position,
                             int64_t stride)
{
    return tl_binary(graph, TL_OP_ADD, base, scale(graph, position, (double)stride));
}

bool tl_offset_stride(const tl_expr *offset, int index, int64_t *stride)
{
    *stride = 0;
    if (!(offset->indices & tl_index_bit(index)))
        return true;
    if (offset->op == TL_OP_INDEX) {
        *stride = 1;
        return true;
    }
    int side = constant_side(offset);
    if (side >= 0) {
        double multiple = offset->args[side]->value;
        if (!tl_offset_stride(offset->args[1 - side], index, stride) ||
            fabs((double)*stride * multiple) > 0x1p56)
            return false;
        *stride = (int64_t)((double)*stride * multiple);
        return true;
    }
    if (offset->op != TL_OP_ADD && offset->op != TL_OP_SUB && offset->op != TL_OP_NEG)
        return false;
    for (int i = 0; i < offset->count; i++) {
        int64_t part;
        if (!tl_offset_stride(offset->args[i], index, &part))
            return false;
        *stride += offset->op == TL_OP_NEG || (offset->op == TL_OP_SUB && i) ? -part : part;
    }
    return true;
}

bool tl_position_is_linear(const tl_expr *position)
{
    int64_t stride;
    TL_EACH_INDEX (index, position->indices)
        if (!tl_offset_stride(position, index, &stride))
            return false;
    return position->is_position;
}

const tl_expr *tl_offset_shift(tl_graph *graph, const tl_expr *position, int64_t amount)
{
    return tl_offset_normalize(graph, tl_offset_add(graph, position, tl_const(graph, 1), amount));
}

static const tl_expr *fold_division(tl_graph *graph, const tl_expr *expr, const tl_index *indices)
{
    const tl_expr *rest = expr->args[0], *quotient = tl_const(graph, 0);
    int64_t size = (int64_t)expr->args[1]->value, stride;
    TL_EACH_INDEX (index, expr->indices)
        if (tl_offset_stride(expr->args[0], index, &stride) && stride % size == 0) {
            quotient = tl_offset_add(graph, quotient, tl_index_of(graph, index), stride / size);
            rest = tl_offset_add(graph, rest, tl_index_of(graph, index), -stride);
        }
    tl_range range = tl_position_range(tl_offset_normalize(graph, rest), indices);
    double whole = floor(range.low / (double)size);
    if (range.high >= (whole + 1) * (double)size)
        return expr;
    return expr->op == TL_OP_FLOOR_DIV ? tl_offset_shift(graph, quotient, (int64_t)whole)
                                       : tl_offset_shift(graph, rest, -(int64_t)whole * size);
}

static const tl_expr *fold_bound(tl_graph *graph, const tl_expr *test, const tl_index *indices)
{
    const tl_expr *difference = tl_offset_add(graph, test->args[0], test->args[1], -1);
    tl_range range = tl_position_range(tl_offset_normalize(graph, difference), indices);
    if (range.low < 0 && range.high >= 0)
        return test;
    return tl_const(graph, (range.high < 0) == (test->op == TL_OP_LT));
}

static const tl_expr *fold_position(tl_graph *graph, const tl_expr *expr, void *context)
{
    const tl_index *const *indices = context;
    if (expr->op == TL_OP_LT || expr->op == TL_OP_GE)
        return expr->args[0]->is_position && expr->args[1]->is_position
                   ? fold_bound(graph, expr, *indices)
                   : expr;
    if (!expr->is_position)
        return expr;
    return expr->op == TL_OP_FLOOR_DIV || expr->op == TL_OP_MOD
               ? fold_division(graph, expr, *indices)
               : tl_offset_normalize(graph, expr);
}

const tl_expr *tl_fold_positions(tl_graph *graph, const tl_expr *expr, const tl_index *indices)
{
    return tl_expr_rewrite(graph, expr, fold_position, (void *)&indices);
}

static int64_t combine_positions(tl_op op, int64_t a, int64_t b)
{
    switch (op) {
    case TL_OP_ADD:
        return a + b;
    case TL_OP_SUB:
        return a - b;
    case TL_OP_MUL:
        return a * b;
    default:
        assert(b > 0);
        return op == TL_OP_FLOOR_DIV ? a / b - (a % b < 0) : (a % b + b) % b;
    }
}

int64_t tl_position_at_start(const tl_expr *position, const int64_t *origins)
{
    if (position->op == TL_OP_ORIGIN)
        return origins[position->index];
    if (position->count == 0)
        return position->op == TL_OP_CONST ? (int64_t)position->value : 0;
    int64_t value = tl_position_at_start(position->args[0], origins);
    for (int i = 1; i < position->count; i++)
        value = combine_positions(position->op, value,
                                  tl_position_at_start(position->args[i], origins));
    return position->op == TL_OP_NEG ? -value : value;
}
