#include "backends/cpu/schedule/skipping.h"

#include <stdlib.h>

#include "ir/edit.h"
#include "support/integer.h"

enum { LONGEST_WINDOW = 32 };

/* The most that a bound comes to as those indices run; NULL if it is not linear in them. */
static const tl_expr *highest_over(tl_graph *graph, const tl_step *step, const tl_expr *bound,
                                   tl_index_mask indices)
{
    TL_EACH_INDEX (index, bound->indices & indices) {
        int64_t stride;
        if (!tl_offset_stride(bound, index, &stride))
            return NULL;
        double end = stride > 0 ? (double)step->indices[index].extent - 1 : 0;
        bound = tl_expr_replace(graph, bound, tl_index_of(graph, index), tl_const(graph, end));
    }
    return tl_offset_normalize(graph, bound);
}

static void limit_loop(tl_graph *graph, const tl_nest *nest, tl_nest_loop *loop,
                       const tl_expr *bound, tl_index_mask within)
{
    int64_t stride;
    bound = highest_over(graph, &nest->step, bound, within & ~tl_index_bit(loop->index));
    if (!bound || !tl_offset_stride(bound, loop->index, &stride) || stride == 0)
        return;
    const tl_expr *zero = tl_const(graph, 0),
                  *rest = tl_expr_replace(graph, bound, tl_index_of(graph, loop->index), zero);
    if (llabs(stride) > 1)
        rest = tl_binary(graph, TL_OP_FLOOR_DIV, tl_offset_normalize(graph, rest),
                         tl_const(graph, (double)llabs(stride)));
    *(stride > 0 ? &loop->first_wanted : &loop->last_wanted) =
        tl_offset_normalize(graph, tl_offset_add(graph, zero, rest, stride > 0 ? -1 : 1));
}

static int test_count(const tl_expr *wanted)
{
    return wanted->op == TL_OP_MIN ? wanted->count : 1;
}

static const tl_expr *test_of(const tl_expr *wanted, int i)
{
    return wanted->op == TL_OP_MIN ? wanted->args[i] : wanted;
}

void tl_skipping_plan(tl_graph *graph, tl_nest *nest)
{
    const tl_expr *wanted = nest->step.wanted;
    if (!wanted)
        return;
    tl_index_mask within = nest->unrolled | nest->bound | tl_index_bit(nest->vector);
    for (int i = 0; i < test_count(wanted); i++) {
        const tl_expr *test = test_of(wanted, i);
        const tl_expr *bound = tl_offset_normalize(graph, test->args[0]);
        if (!nest->step.unwanted) {
            for (tl_nest_loop *loop = nest->loops; loop < nest->loops + nest->loop_count; loop++)
                if (nest->bound & tl_index_bit(loop->index))
                    limit_loop(graph, nest, loop, bound, within);
            continue;
        }
        bound = highest_over(graph, &nest->step, bound, within);
        if (bound) {
            test = tl_binary(graph, TL_OP_GE, bound, test->args[1]);
            nest->is_wanted =
                nest->is_wanted ? tl_binary(graph, TL_OP_MIN, nest->is_wanted, test) : test;
        }
    }
}

double tl_share_in_padding(const tl_expr *margin, const tl_index *indices, int rank,
                           const tl_tile *tile)
{
    int row = tl_next_index(margin->indices, TL_NO_INDEX);
    if (__builtin_popcountll(margin->indices) != 2 || row >= rank)
        return 0;
    int window = tl_next_index(margin->indices, row);
    int64_t stride, dilation, positions = indices[window].extent,
                              cells = tile ? tile->cells[row] : 1;
    if (window < rank || positions > tl_min(LONGEST_WINDOW, indices[row].extent - 1) ||
        (tile && tile->cells[window] > 1) || !tl_offset_stride(margin, row, &stride) ||
        !tl_offset_stride(margin, window, &dilation))
        return 0;
    int64_t tiles = tl_ceil_div(indices[row].extent, cells), skipped = 0;
    int64_t depth = -(int64_t)tl_position_range(margin, indices).low - llabs(stride) * (cells - 1);
    for (int64_t i = 0; i < tiles && depth > 0; i++, depth -= llabs(stride) * cells)
        skipped += tl_min(tl_ceil_div(depth, llabs(dilation)), positions - 1);
    return (double)skipped / (double)(tiles * positions);
}

double tl_share_of_turns(const tl_step *step, const tl_tile *tile)
{
    double share = 1;
    if (!step->wanted || step->wanted->uses_tensors)
        return share;
    for (int i = 0; i < test_count(step->wanted); i++)
        share *= 1 - tl_share_in_padding(test_of(step->wanted, i)->args[0], step->indices,
                                         step->rank, tile);
    return share;
}

tl_expr_list tl_block_bounds(tl_graph *graph, const tl_step *step)
{
    tl_expr_list bounds = {0};
    for (int i = 0; i < test_count(step->wanted); i++) {
        const tl_expr *bound = tl_offset_normalize(graph, test_of(step->wanted, i)->args[0]);
        TL_PUSH(&graph->arena, bounds, highest_over(graph, step, bound, bound->indices));
    }
    return bounds;
}

static int64_t value_at(const tl_expr *bound, const int64_t *origins)
{
    if (bound->count == 0)
        return bound->op == TL_OP_ORIGIN ? origins[bound->index] : (int64_t)bound->value;
    int64_t value = value_at(bound->args[0], origins);
    for (int i = 1; i < bound->count; i++) {
        int64_t next = value_at(bound->args[i], origins);
        value = bound->op == TL_OP_MUL ? value * next : value + next;
    }
    return value;
}

bool tl_block_is_unwanted(const tl_expr_list *bounds, const int64_t *origins)
{
    for (int i = 0; i < bounds->count; i++)
        if (value_at(bounds->items[i], origins) < 0)
            return true;
    return false;
}
