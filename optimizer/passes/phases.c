/* A write through index arithmetic becomes a read, and its stride is then split into phases, each
 * of which walks only the terms that reach it:
 *
 *     Y[2 x + i] += Z[x, i]
 *     becomes   Y[u] = SUM i. IF (u - i) % 2 == 0 THEN Z[(u - i) / 2, i] ELSE 0
 *     and then  P[r, g] = SUM k. Z[g - k, r + 2 k];  Y[u] = P[u % 2, u / 2]
 *
 * The gradient of a strided read arrives in the second form. */
#include <stdlib.h>

#include "ir/cost.h"
#include "ir/linear.h"
#include "ir/solve.h"
#include "ir/stages.h"
#include "optimizer/algebra/axis_orders.h"
#include "optimizer/algebra/guarded.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/permute.h"
#include "optimizer/passes/passes.h"
#include "support/integer.h"

#define MAX_GROWTH 4.0 /* of the terms, past which sorting them by where they go is faster */

enum { MAX_INDICES = 24, MIN_TERMS = 256 }; /* with fewer, phases only add kernels */

/* The test (axis - tap + offset) % stride == 0. A reversed tap counts from its end. */
typedef struct {
    int axis, tap;
    int64_t stride, offset;
    bool is_reversed;
} striding;

static bool striding_of(const tl_node *node, const tl_expr *test, striding *s)
{
    if (!tl_is_stride_test(test) || __builtin_popcountll(test->indices) != 2)
        return false;
    const tl_expr *dividend = test->args[0]->args[0];
    int axis = tl_next_index(test->indices, TL_NO_INDEX), tap = tl_next_index(test->indices, axis);
    int64_t sign, step, stride = (int64_t)test->args[0]->args[1]->value;
    tl_offset_stride(dividend, axis, &sign);
    tl_offset_stride(dividend, tap, &step);
    if (axis >= node->rank || tap < node->rank || llabs(sign) != 1 || llabs(step) != 1)
        return false;
    bool is_reversed = sign == step;
    int64_t offset = sign * tl_position_at_start(dividend, NULL) +
                     (is_reversed ? node->indices[tap].extent - 1 : 0);
    *s = (striding){axis, tap, stride, (offset % stride + stride) % stride, is_reversed};
    return true;
}

/* Writes */

/* The side of `axis == position` that is the axis, or -1. */
static int axis_side(const tl_node *node, const tl_expr *test)
{
    for (int side = 0; test->op == TL_OP_EQ && side < 2; side++) {
        const tl_expr *axis = test->args[side], *position = test->args[!side];
        if (axis->op == TL_OP_INDEX && axis->index < node->rank && position->is_position &&
            (position->indices & ~tl_first_indices(node->rank)))
            return side;
    }
    return -1;
}

static double terms_in_phases(const tl_solver *s, tl_index_mask bound)
{
    const tl_node *host = &s->host;
    double terms = tl_mask_volume(host, tl_first_indices(host->rank) | bound);
    striding found;
    for (int i = 0; i < s->conditions.count; i++)
        if (striding_of(host, s->conditions.items[i], &found))
            terms /= (double)tl_min(found.stride, host->indices[found.tap].extent);
    return terms;
}

/* `layout` leaves alone a tensor that is read past its ends, so its axes follow the result's here.
 * Those of the taps go ahead of the first that is written. */
static void order_terms(tl_graph *graph, tl_node *node, const tl_expr *load, tl_index_mask written)
{
    tl_node *terms = load->tensor;
    if (!terms || !terms->body || terms->readers.count != 1 || terms->readers.items[0] != node ||
        tl_node_is_pinned(terms) || tl_node_companions(terms) || terms->rank > MAX_INDICES ||
        tl_load_is_inside(node, load))
        return;
    int order[MAX_INDICES], places[MAX_INDICES];
    for (int axis = 0; axis < load->count; axis++) {
        int index = tl_next_index(load->args[axis]->indices, TL_NO_INDEX), at = axis;
        bool is_tap = index == TL_NO_INDEX || index >= node->rank;
        places[axis] = is_tap ? 2 * tl_next_index(written, TL_NO_INDEX) - 1 : 2 * index;
        for (; at > 0 && places[order[at - 1]] > places[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    tl_node_permute(graph, terms, order, (tl_node_list){&node, 1, 1});
}

static bool solve_writes(tl_graph *graph, tl_node *node)
{
    tl_guarded guarded;
    if (!tl_guarded_of(graph, node, &guarded))
        return false;
    tl_index_mask free = tl_first_indices(node->rank), written = 0;
    tl_solver s = tl_guarded_solver(graph, node, (tl_guarded){0});
    tl_expr_list axes = {0};
    for (int i = 0; i < guarded.tests.count; i++) {
        const tl_expr *test = guarded.tests.items[i];
        int side = axis_side(node, test);
        if (side < 0) {
            TL_PUSH(&graph->arena, s.conditions, test);
            continue;
        }
        TL_PUSH(&graph->arena, axes, test->args[side]);
        TL_PUSH(&graph->arena, s.positions, test->args[!side]);
        written |= test->args[side]->indices;
    }
    if (!written)
        return false;
    /* Once a load may leave its tensor, `fuse` can no longer bring in the formula. */
    s.term = tl_open_formulas(graph, node, guarded.term, guarded.term->indices);
    for (int i = 0; i < axes.count && s.host.index_count < MAX_INDICES; i++)
        tl_solve(&s, s.positions.items[i], axes.items[i]);
    tl_index_mask bound = tl_unsolved_indices(&s);
    double terms = tl_mask_volume(node, (free | s.unknowns) & ~written) + tl_node_cells(node);
    if (s.host.index_count >= MAX_INDICES || !(s.unknowns & ~bound) ||
        terms_in_phases(&s, bound) > MAX_GROWTH * terms || s.term->size > TL_EXPR_SIZE_LIMIT / 2)
        return false;
    tl_node_become(graph, node, tl_extract_solved(&s));
    tl_node_take_over(graph, node);
    order_terms(graph, node, node->body->op == TL_OP_IF ? node->body->args[1] : node->body,
                written);
    return true;
}

/* Phases */

static bool split_stride(tl_graph *graph, tl_node *node);

/* The phases from `first` on, which have equally many taps, starting at successive ones. */
static const tl_expr *extract_phases(tl_graph *graph, const tl_node *node, tl_guarded guarded,
                                     const striding *s, int64_t first, int64_t count)
{
    int64_t extent = node->indices[s->tap].extent, first_tap = (first + s->offset) % s->stride;
    if (first_tap >= extent)
        return tl_const(graph, tl_reducer_identity(node->reducer));
    tl_node host = *node;
    int phase = tl_node_add_index(graph, &host, (tl_index){.extent = count, .name = "phase"});
    int64_t taps = host.indices[s->tap].extent = tl_ceil_div(extent - first_tap, s->stride);
    host.indices[s->axis].extent = tl_ceil_div(node->indices[s->axis].extent, s->stride);

    const tl_expr *zero = tl_const(graph, 0), *own = count > 1 ? tl_index_of(graph, phase) : zero;
    const tl_expr *axis = tl_index_of(graph, s->axis), *at[MAX_INDICES + 1] = {0};
    at[s->axis] = tl_offset_add(graph, tl_offset_shift(graph, own, first), axis, s->stride);
    at[s->tap] = tl_offset_add(graph, tl_offset_shift(graph, own, first_tap),
                               taps > 1 ? tl_index_of(graph, s->tap) : zero, s->stride);
    if (s->is_reversed)
        at[s->tap] = tl_offset_add(graph, tl_const(graph, (double)extent - 1), at[s->tap], -1);
    tl_guarded moved = {.term = tl_expr_substitute(graph, guarded.term, at)};
    for (int i = 0; i < guarded.tests.count; i++)
        TL_PUSH(&graph->arena, moved.tests, tl_expr_substitute(graph, guarded.tests.items[i], at));

    tl_int_list axes = tl_list_indices(&graph->arena, tl_first_indices(node->rank));
    if (count > 1) { /* the longer rows go last */
        TL_PUSH(&graph->arena, axes, phase);
        for (int i = node->rank; i > s->axis + (count >= TL_LONG_ROW); i--) {
            axes.items[i] = axes.items[i - 1];
            axes.items[i - 1] = phase;
        }
    }
    tl_index_mask bound = tl_first_indices(node->index_count) & ~tl_first_indices(node->rank);
    const tl_expr *load = tl_extract_guarded(graph, &host, &moved, axes,
                                             taps > 1 ? bound : bound & ~tl_index_bit(s->tap));
    split_stride(graph, load->tensor);

    const tl_expr *stride = tl_const(graph, (double)s->stride);
    at[s->axis] = tl_binary(graph, TL_OP_FLOOR_DIV, axis, stride);
    at[phase] = tl_offset_shift(graph, tl_binary(graph, TL_OP_MOD, axis, stride), -first);
    return tl_expr_substitute(graph, load, at);
}

/* The phases fall into three runs at most: their first tap wraps around once, and passes once the
 * point from which they have a tap fewer. */
static const tl_expr *join_phases(tl_graph *graph, const tl_node *node, tl_guarded guarded,
                                  const striding *s, int64_t first)
{
    int64_t first_tap = (first + s->offset) % s->stride,
            longer = node->indices[s->tap].extent % s->stride;
    int64_t end = tl_min(s->stride, first + (first_tap < longer ? longer : s->stride) - first_tap);
    const tl_expr *run = extract_phases(graph, node, guarded, s, first, end - first);
    if (end == s->stride)
        return run;
    const tl_expr *phase = tl_binary(graph, TL_OP_MOD, tl_index_of(graph, s->axis),
                                     tl_const(graph, (double)s->stride));
    return tl_if(graph, tl_binary(graph, TL_OP_LT, phase, tl_const(graph, (double)end)), run,
                 join_phases(graph, node, guarded, s, end));
}

static bool split_stride(tl_graph *graph, tl_node *node)
{
    tl_guarded guarded;
    if (node->index_count >= MAX_INDICES ||
        tl_node_volume(node, 0, node->index_count) < MIN_TERMS ||
        !tl_guarded_of(graph, node, &guarded))
        return false;
    for (int i = guarded.tests.count - 1; i >= 0; i--) {
        striding s;
        if (!striding_of(node, guarded.tests.items[i], &s) ||
            node->indices[s.axis].extent < s.stride ||
            tl_reads_shared(node->body, guarded.tests.items[i]->indices))
            continue;
        guarded.term = tl_open_formulas(graph, node, guarded.term, guarded.tests.items[i]->indices);
        guarded.tests.items[i] = guarded.tests.items[--guarded.tests.count];
        tl_node_become(graph, node, join_phases(graph, node, guarded, &s, 0));
        return true;
    }
    return false;
}

tl_status tl_pass_phases(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    /* A join goes from the cells that are listed to where they are written, so it needs no help. */
    const bool *may_be_sparse = tl_find_sparse_dependents(tl_arena_scratch(&graph->arena), graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        tl_node *node = graph->nodes.items[i];
        if (may_be_sparse[node->id] || !tl_may_reindex(node) || node->index_count >= MAX_INDICES)
            continue;
        *changed |= solve_writes(graph, node);
        *changed |= split_stride(graph, node);
    }
    return TL_OK;
}
