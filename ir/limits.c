#include "ir/limits.h"

#include <math.h>

#include "ir/edit.h"
#include "ir/linear.h"

enum { MAX_STEPS = 64 }; /* tests that share their parts could take exponentially many */

typedef struct {
    tl_graph *graph;
    const tl_node *host;
    int steps_left;
} finder;

static const tl_limits unknown = {.is_loose = true};

static const tl_expr *difference(const finder *f, const tl_expr *a, const tl_expr *b)
{
    return tl_offset_normalize(f->graph, tl_offset_add(f->graph, a, b, -1));
}

/* Of two parallel limits, only the tighter is kept. */
static void add_margin(const finder *f, tl_limits *limits, const tl_expr *margin)
{
    tl_range range = tl_position_range(margin, f->host->indices);
    limits->is_empty |= range.high < 0;
    if (range.low >= 0)
        return;
    for (int i = 0; i < limits->count; i++) {
        const tl_expr *gap = difference(f, margin, limits->margins[i]);
        if (gap->op == TL_OP_CONST) {
            limits->margins[i] = gap->value < 0 ? margin : limits->margins[i];
            return;
        }
    }
    if (limits->count < TL_MAX_LIMITS && margin->is_position)
        limits->margins[limits->count++] = margin;
    else
        limits->is_loose = true;
}

static tl_limits both(const finder *f, tl_limits a, tl_limits b)
{
    for (int i = 0; i < b.count; i++)
        add_margin(f, &a, b.margins[i]);
    a.is_loose |= b.is_loose;
    a.is_empty |= b.is_empty;
    return a;
}

/* Those of the first, each moved out until the second is within it. */
static tl_limits widened(const finder *f, const tl_limits *own, const tl_limits *other)
{
    tl_limits wide = unknown;
    for (int i = 0; i < own->count && other->count > 0; i++) {
        double least = -INFINITY;
        for (int j = 0; j < other->count; j++) {
            const tl_expr *gap = difference(f, own->margins[i], other->margins[j]);
            least = fmax(least, tl_position_range(gap, f->host->indices).low);
        }
        add_margin(f, &wide, difference(f, own->margins[i], tl_const(f->graph, fmin(0, least))));
    }
    return wide;
}

static tl_limits either(const finder *f, tl_limits a, tl_limits b)
{
    if (a.is_empty || b.is_empty)
        return a.is_empty ? b : a;
    return both(f, widened(f, &a, &b), widened(f, &b, &a));
}

static const tl_expr *opened(finder *f, const tl_expr *expr)
{
    while (expr->tensor && tl_node_is_elementwise(expr->tensor) && expr->tensor->is_constant &&
           tl_load_is_inside(f->host, expr) && f->steps_left-- > 0)
        expr = tl_load_expand(f->graph, expr);
    return expr;
}

/* A part that is not linear, such as a remainder, counts as the most that it can be. */
static tl_limits limit_margin(const finder *f, const tl_expr *margin)
{
    tl_limits limits = {0};
    const tl_expr *linear = tl_const(f->graph, 0);
    for (int i = 0; i < (margin->op == TL_OP_ADD ? margin->count : 1); i++) {
        const tl_expr *part = margin->op == TL_OP_ADD ? margin->args[i] : margin;
        if (!tl_position_is_linear(part)) {
            part = tl_const(f->graph, tl_position_range(part, f->host->indices).high);
            limits.is_loose = true;
        }
        linear = tl_offset_add(f->graph, linear, part, 1);
    }
    add_margin(f, &limits, tl_offset_normalize(f->graph, linear));
    return limits;
}

static tl_limits limit_order(finder *f, const tl_expr *low, const tl_expr *high, bool is_strict)
{
    low = opened(f, low);
    high = opened(f, high);
    if ((low->op == TL_OP_ABS || high->op == TL_OP_ABS) && f->steps_left-- > 0) {
        bool is_near = low->op == TL_OP_ABS;
        const tl_expr *plus = opened(f, (is_near ? low : high)->args[0]),
                      *minus = tl_unary(f->graph, TL_OP_NEG, plus);
        return is_near ? both(f, limit_order(f, plus, high, is_strict),
                              limit_order(f, minus, high, is_strict))
                       : either(f, limit_order(f, low, plus, is_strict),
                                limit_order(f, low, minus, is_strict));
    }
    if (!low->is_position || !high->is_position)
        return unknown;
    return limit_margin(f, tl_offset_shift(f->graph, difference(f, high, low), -is_strict));
}

static tl_limits limit_comparison(finder *f, const tl_expr *test, bool holds)
{
    tl_op op = test->op;
    const tl_expr *a = test->args[0], *b = test->args[1];
    if (op == TL_OP_EQ || op == TL_OP_NE) {
        bool differ = (op == TL_OP_NE) == holds;
        return (differ ? either : both)(f, limit_order(f, a, b, differ),
                                        limit_order(f, b, a, differ));
    }
    bool is_below = (op == TL_OP_LT || op == TL_OP_LE) == holds;
    return limit_order(f, is_below ? a : b, is_below ? b : a,
                       (op == TL_OP_LT || op == TL_OP_GT) == holds);
}

static tl_limits limit_test(finder *f, const tl_expr *test, bool holds)
{
    test = opened(f, test);
    tl_op op = test->op;
    if (!test->is_boolean || f->steps_left-- <= 0)
        return unknown;
    if (tl_op_is_comparison(op))
        return limit_comparison(f, test, holds);
    if (op == TL_OP_SUB && tl_expr_is_const(test->args[0], 1))
        return limit_test(f, test->args[1], !holds);
    bool is_and = op == TL_OP_MIN || op == TL_OP_MUL;
    if (!is_and && op != TL_OP_MAX && op != TL_OP_EITHER)
        return unknown;
    tl_limits limits = limit_test(f, test->args[0], holds);
    for (int i = 1; i < test->count; i++)
        limits = (is_and == holds ? both : either)(f, limits, limit_test(f, test->args[i], holds));
    return limits;
}

tl_limits tl_limits_of(tl_graph *graph, const tl_node *host, const tl_expr *test, bool holds)
{
    return limit_test(&(finder){graph, host, MAX_STEPS}, test, holds);
}
