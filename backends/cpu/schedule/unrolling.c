/* With 16 registers a tile is so small that counting and branching are a fifth of its
 * instructions. Its innermost loop then takes several terms in a turn, after the odd ones:
 *
 *     for j < 99: use A[j]    becomes    for j < 3: use A[j]
 *                                        for j = 3, 7, ..., 95: use A[j], ..., A[j + 3]
 */
#include "backends/cpu/schedule/unrolling.h"

#include <stdlib.h>

#include "backends/cpu/schedule/prefetch.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

enum { FEW_REGISTERS = 16, TERMS = 4, MIN_TURNS = 4, CHEAP_BODY = 4 /* instructions */ };

static bool pays(const tl_problem *problem, double cycles, const tl_nest *nest)
{
    const tl_step *step = &nest->step;
    return problem->target->registers <= FEW_REGISTERS &&
           cycles >= problem->target->core->min_unrolled_cycles && nest->loop_count > 0 &&
           (tl_reducer_is_plain(step->reducer) || tl_reducer_takes_keys(step->reducer)) &&
           step->index_count < TL_MAX_STEP_INDICES && nest->vector != TL_NO_INDEX &&
           nest->unrolled && !(nest->bound & (nest->unrolled | tl_index_bit(nest->vector))) &&
           tl_expr_latency(step->body) <= CHEAP_BODY && problem->sorted == TL_NO_INDEX;
}

typedef struct {
    const tl_nest *nest;
    bool is_found;
} repeat_search;

/* A cell that two terms of a turn read, as under a sliding window, would be held in a register
 * that the tile needs. */
static void find_repeated_cell(const tl_expr *read, void *context)
{
    repeat_search *s = context;
    const tl_nest *nest = s->nest;
    int64_t of_term, of_row;
    if (!tl_offset_stride(read->args[0], nest->loops[nest->loop_count - 1].index, &of_term))
        return;
    TL_EACH_INDEX (row, nest->unrolled & read->indices)
        for (int terms = 1; terms < TERMS && tl_offset_stride(read->args[0], row, &of_row); terms++)
            s->is_found |= of_term != 0 && of_row != 0 && terms * of_term % of_row == 0 &&
                           llabs(terms * of_term / of_row) < nest->step.indices[row].extent;
}

static bool repeats_cells(const tl_nest *nest)
{
    repeat_search s = {nest, false};
    tl_expr_visit_loads(nest->step.body, find_repeated_cell, &s);
    return s.is_found;
}

/* Of a loop whose start varies. It takes at least one, since no loop may be empty. */
static const tl_expr *last_single_term(tl_graph *graph, const tl_expr *from, int64_t extent)
{
    const tl_expr *others = tl_offset_add(graph, tl_const(graph, (double)(extent - 1)), from, -1);
    return tl_offset_add(graph, from, tl_binary(graph, TL_OP_MOD, others, tl_const(graph, TERMS)),
                         1);
}

void tl_unrolling_plan(const tl_problem *problem, double cycles, tl_nest *nest)
{
    if (!pays(problem, cycles, nest) || repeats_cells(nest))
        return;
    tl_graph *graph = problem->graph;
    tl_step *step = &nest->step;
    tl_nest_loop *loop = &nest->loops[nest->loop_count - 1];
    int64_t extent = step->indices[loop->index].extent;
    int64_t skipped = loop->from ? (int64_t)tl_position_range(loop->from, step->indices).high : 0;
    int64_t lead = loop->from ? skipped + TERMS : extent % TERMS;
    if (!(nest->bound & tl_index_bit(loop->index)) || extent < (int64_t)MIN_TURNS * TERMS ||
        extent - lead < TERMS || (lead > 0 && (loop->first_wanted || loop->last_wanted)))
        return;
    nest->unrolling = (tl_unrolling){TERMS, *loop, lead};
    if (loop->from) {
        nest->unrolling.lead.last_wanted = last_single_term(graph, loop->from, extent);
        loop->from = tl_offset_shift(graph, nest->unrolling.lead.last_wanted, 1);
    } else if (lead > 0) {
        loop->from = tl_const(graph, (double)lead);
    }
    if (nest->flush.index == loop->index)
        nest->flush.turns = tl_ceil_div(nest->flush.turns, TERMS);

    int term = step->index_count++;
    step->indices[term] = (tl_index){.extent = TERMS};
    nest->bound |= tl_index_bit(term);
    nest->unrolled |= tl_index_bit(term);
    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
    positions[loop->index] =
        tl_offset_add(graph, tl_index_of(graph, loop->index), tl_index_of(graph, term), 1);
    tl_step_substitute(graph, step, positions);
    tl_prefetches_substitute(graph, nest, positions);
}
