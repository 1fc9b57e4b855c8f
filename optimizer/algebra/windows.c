/* Neighbouring windows overlap. A part of a term that has x and j only as x + j is the same in all
 * of them, and so is reduced once for each value of that sum:
 *
 *     Y[y, x] = SUM i, j. G[i] H[j] X[y + i, x + j]
 *     becomes   T[y, u] = SUM i. G[i] X[y + i, u];  Y[y, x] = SUM j. H[j] T[y, x + j]
 */
#include <math.h>
#include <stdlib.h>

#include "ir/cost.h"
#include "ir/linear.h"
#include "optimizer/algebra/factoring.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/product.h"

#define CLEAR_GAIN 1.3 /* the estimates are rough */

/* The position `axis * axis_stride + tap * tap_stride`, of which one stride is 1 or -1. */
typedef struct {
    int axis, tap;
    int64_t axis_stride, tap_stride;
} window;

static tl_index_mask indices_of(const window *w)
{
    return tl_index_bit(w->axis) | tl_index_bit(w->tap);
}

static bool strides_of(const tl_expr *expr, window *w)
{
    return expr->is_position && tl_offset_stride(expr, w->axis, &w->axis_stride) &&
           tl_offset_stride(expr, w->tap, &w->tap_stride);
}

/* Fills in the strides from the first position that has both indices. */
static bool find_window(const tl_expr *expr, window *w)
{
    if (indices_of(w) & ~expr->indices)
        return false;
    if (strides_of(expr, w))
        return w->axis_stride && w->tap_stride &&
               (llabs(w->axis_stride) == 1 || llabs(w->tap_stride) == 1);
    for (int i = 0; i < expr->count; i++)
        if (find_window(expr->args[i], w))
            return true;
    return false;
}

/* Whether it has the two indices only as multiples of the window's position. */
static bool slides(const tl_expr *expr, const window *w)
{
    window own = *w;
    if (!(expr->indices & indices_of(w)))
        return true;
    if (strides_of(expr, &own))
        return (double)own.axis_stride * (double)w->tap_stride ==
               (double)own.tap_stride * (double)w->axis_stride;
    for (int i = 0; i < expr->count; i++)
        if (!slides(expr->args[i], w))
            return false;
    return true;
}

typedef struct {
    tl_factoring *f;
    tl_reducer reducer;
    window window;
    tl_op op; /* of the product; TL_OP_CONST until one is met */
    tl_expr_list factors;
    tl_index_mask unshared; /* the indices of the factors that do not slide */
} parting;

static void add_factors(parting *p, const tl_expr *expr)
{
    const tl_factoring *f = p->f;
    bool has_tap = tl_expr_uses_index(expr, p->window.tap);
    const tl_expr *formula = has_tap ? tl_formula_behind(f->graph, f->host, expr) : expr;
    if (tl_is_product(formula) && tl_distributes(formula->op, p->reducer) &&
        (p->op == TL_OP_CONST || p->op == formula->op) && p->f->steps_left-- > 0) {
        p->op = formula->op;
        for (int i = 0; i < formula->count; i++)
            add_factors(p, formula->args[i]);
        return;
    }
    const tl_expr *opened = tl_open_formulas(f->graph, f->host, expr, indices_of(&p->window));
    bool is_shared = slides(opened, &p->window);
    TL_PUSH(f->arena, p->factors, is_shared ? opened : expr);
    p->unshared |= is_shared ? 0 : expr->indices;
}

static const tl_expr *reduce_factors(const parting *p, tl_index_mask bound, tl_expr_list factors)
{
    const tl_expr *body = factors.count == 1
                              ? factors.items[0]
                              : tl_apply(p->f->graph, p->op, factors.items, factors.count);
    return tl_reduce(p->f, (tl_reduction){p->reducer, bound, body});
}

/* The host, with one of the window's indices standing for the whole position. */
typedef struct {
    tl_node host;
    int index;
    const tl_expr **from_windows; /* what to put for the two indices */
    const tl_expr *to_windows;    /* and for that one, to come back */
} joined;

static joined join_indices(const tl_factoring *f, const window *w)
{
    tl_graph *graph = f->graph;
    bool keeps_axis = llabs(w->axis_stride) == 1;
    joined j = {*f->host, keeps_axis ? w->axis : w->tap,
                .from_windows = TL_NEW(f->arena, const tl_expr *, f->host->index_count)};
    const tl_expr *position = tl_offset_add(graph, tl_index_of(graph, j.index),
                                            tl_index_of(graph, keeps_axis ? w->tap : w->axis),
                                            w->axis_stride * w->tap_stride);
    tl_range range = tl_position_range(position, j.host.indices);
    j.host.indices =
        tl_arena_copy(f->arena, j.host.indices, (size_t)j.host.index_count, sizeof(tl_index));
    j.host.indices[j.index].extent = (int64_t)(range.high - range.low) + 1;
    j.from_windows[w->axis] = j.from_windows[w->tap] = tl_const(graph, 0);
    j.from_windows[j.index] =
        tl_offset_shift(graph, tl_index_of(graph, j.index), (int64_t)range.low);
    j.to_windows = tl_offset_shift(graph, position, -(int64_t)range.low);
    return j;
}

/* In terms of a product. A tensor with the indices `other`, if any, is one more factor. */
static double work_of(const tl_node *scope, tl_expr_list factors, tl_index_mask other,
                      tl_index_mask result)
{
    tl_index_mask tensors[TL_FEW_FACTORS + 1];
    double formulas = 0;
    for (int i = 0; i < factors.count; i++) {
        tensors[i] = factors.items[i]->indices;
        formulas += tl_mask_volume(scope, tensors[i]) * tl_expr_latency(factors.items[i]);
    }
    tensors[factors.count] = other;
    return formulas + tl_contraction_terms(scope, tensors, factors.count + (other != 0), result);
}

static const tl_expr *separate(tl_factoring *f, tl_reduction r, window w)
{
    tl_graph *graph = f->graph;
    const tl_node *host = f->host;
    parting p = {f, r.reducer, w, .op = TL_OP_CONST};
    add_factors(&p, r.body);
    tl_index_mask own = r.bound & ~p.unshared & ~tl_index_bit(w.tap), shared = 0;
    if (!own || p.factors.count > TL_FEW_FACTORS)
        return NULL;
    joined j = join_indices(f, &w);
    tl_expr_list inner = {0}, outer = {0};
    for (int i = 0; i < p.factors.count; i++) {
        const tl_expr *factor = p.factors.items[i];
        if (!(factor->indices & own)) {
            TL_PUSH(f->arena, outer, factor);
            continue;
        }
        factor = tl_fold_positions(graph, tl_expr_substitute(graph, factor, j.from_windows),
                                   j.host.indices);
        TL_PUSH(f->arena, inner, factor);
        shared |= factor->indices & ~own;
    }

    tl_prices prices = tl_graph_prices(graph);
    tl_index_mask result = r.body->indices & ~r.bound;
    double storing = prices.step + 2 * prices.near_cell * tl_mask_volume(&j.host, shared);
    double after = work_of(&j.host, inner, 0, shared) + storing / prices.multiply_add +
                   work_of(host, outer, shared | indices_of(&w), result);
    if (!(shared & tl_index_bit(j.index)) ||
        CLEAR_GAIN * after > work_of(host, p.factors, 0, result))
        return NULL;

    f->host = &j.host;
    const tl_expr *part = reduce_factors(&p, own, inner);
    f->host = host;
    TL_PUSH(f->arena, outer,
            tl_expr_replace(graph, part, tl_index_of(graph, j.index), j.to_windows));
    return reduce_factors(&p, r.bound & ~own, outer);
}

/* The indices that share a position with another. */
static tl_index_mask paired_indices(const tl_expr *expr)
{
    if (expr->is_position)
        return __builtin_popcountll(expr->indices) > 1 ? expr->indices : 0;
    tl_index_mask paired = 0;
    for (int i = 0; i < expr->count; i++)
        paired |= paired_indices(expr->args[i]);
    return paired;
}

const tl_expr *tl_separate_windows(tl_factoring *f, tl_reduction r)
{
    if (f->host->recurrence)
        return NULL;
    const tl_expr *opened = tl_open_formulas(f->graph, f->host, r.body, 0);
    tl_index_mask paired = paired_indices(opened);
    /* The last axis first: its step then reads only its own rows, so `block` can join it. */
    for (int axis = f->host->rank - 1; axis >= 0; axis--)
        TL_EACH_INDEX (tap, paired & tl_index_bit(axis) ? paired & ~tl_index_bit(axis) : 0) {
            window w = {.axis = axis, .tap = tap};
            const tl_expr *result = find_window(opened, &w) ? separate(f, r, w) : NULL;
            if (result)
                return result;
        }
    return NULL;
}
