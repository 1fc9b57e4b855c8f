#include "backends/cpu/schedule/skipping.h"

/* The most that a bound comes to as those indices run; NULL if it is not linear in them. */
static const tl_expr *highest_over(tl_graph *graph, const tl_nest *nest, const tl_expr *bound,
                                   tl_index_mask indices)
{
    TL_EACH_INDEX (index, bound->indices & indices) {
        int64_t stride;
        if (!tl_offset_stride(bound, index, &stride))
            return NULL;
        double end = stride > 0 ? (double)nest->step.indices[index].extent - 1 : 0;
        bound = tl_expr_replace(graph, bound, tl_index_of(graph, index), tl_const(graph, end));
    }
    return tl_offset_normalize(graph, bound);
}

static void limit_loop(tl_graph *graph, const tl_nest *nest, tl_nest_loop *loop,
                       const tl_expr *bound, tl_index_mask within)
{
    int64_t stride;
    bound = highest_over(graph, nest, bound, within & ~tl_index_bit(loop->index));
    if (!bound || !tl_offset_stride(bound, loop->index, &stride) || (stride != 1 && stride != -1))
        return;
    const tl_expr *zero = tl_const(graph, 0),
                  *rest = tl_expr_replace(graph, bound, tl_index_of(graph, loop->index), zero);
    *(stride > 0 ? &loop->first_wanted : &loop->last_wanted) =
        tl_offset_normalize(graph, tl_offset_add(graph, zero, rest, -stride));
}

void tl_skipping_plan(tl_graph *graph, tl_nest *nest)
{
    const tl_expr *wanted = nest->step.wanted;
    if (!wanted)
        return;
    tl_index_mask within = nest->unrolled | nest->bound | tl_index_bit(nest->vector);
    for (int i = 0; i < (wanted->op == TL_OP_MIN ? wanted->count : 1); i++) {
        const tl_expr *test = wanted->op == TL_OP_MIN ? wanted->args[i] : wanted;
        const tl_expr *bound = tl_offset_normalize(graph, test->args[0]);
        if (!nest->step.unwanted) {
            for (tl_nest_loop *loop = nest->loops; loop < nest->loops + nest->loop_count; loop++)
                if (nest->bound & tl_index_bit(loop->index))
                    limit_loop(graph, nest, loop, bound, within);
        } else if ((bound = highest_over(graph, nest, bound, within))) {
            test = tl_binary(graph, TL_OP_GE, bound, test->args[1]);
            nest->is_wanted =
                nest->is_wanted ? tl_binary(graph, TL_OP_MIN, nest->is_wanted, test) : test;
        }
    }
}
