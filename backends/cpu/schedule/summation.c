#include "backends/cpu/schedule/summation.h"

#include <math.h>

#include "ir/cost.h"
#include "support/integer.h"

enum {
    SHORT_RUN = 32,     /* terms in one accumulator, where a flush hides behind other work */
    MATRIX_RUN = 256,   /* where the multiply-adds alone set the pace; OpenBLAS takes as many */
    MIN_RUNS = 4,       /* no more than this are left as one */
    MIN_BLOCK_RUNS = 2, /* likewise in one block of a longer sum */
    MAX_NARROW_FLUSHES = 32, /* into a total of the program's own type; past that it is an f64 */
    MAX_NARROW_FACTORS = 1024,
    MATRIX_REUSE = 8, /* of each operand's cells */
    CHEAP_BODY = 4,   /* instructions */
};

static double volume_from(const tl_step *step, int first)
{
    double volume = 1;
    for (int index = first; index < step->index_count; index++)
        volume *= (double)step->indices[index].extent;
    return volume;
}

static bool is_matrix_product(const tl_problem *problem)
{
    double volume = volume_from(&problem->step, 0), largest = 0;
    for (int i = 0; i < problem->reads.count; i++) {
        const tl_expr *read = problem->reads.items[i];
        largest =
            fmax(largest, tl_problem_bytes(problem, read) / tl_cell_bytes(problem->graph, read));
    }
    return volume >= MATRIX_REUSE * largest && problem->reads.count > 1 &&
           tl_expr_latency(problem->step.body) <= CHEAP_BODY;
}

static int64_t turns_of(const tl_nest *nest, int index)
{
    int64_t extent = nest->step.indices[index].extent;
    return index == nest->vector ? tl_max(1, extent / nest->vectors / nest->lanes) : extent;
}

void tl_summation_plan(const tl_problem *problem, int64_t blocks, tl_nest *nest)
{
    const tl_step *step = &problem->step;
    bool is_f32 = problem->graph->dtype != TL_F64;
    if (step->reducer != TL_REDUCE_SUM && step->reducer != TL_REDUCE_PROD)
        return;
    nest->has_wide_partials = is_f32 && blocks > MAX_NARROW_FLUSHES;
    if (step->reducer == TL_REDUCE_PROD) {
        nest->has_wide_accumulators = is_f32 && volume_from(step, step->rank) > MAX_NARROW_FACTORS;
        nest->has_wide_partials |= nest->has_wide_accumulators;
        return;
    }
    int64_t run = is_matrix_product(problem) ? MATRIX_RUN : SHORT_RUN,
            terms = tl_step_volume(&nest->step, nest->bound & nest->unrolled);
    tl_flush flush = {0};
    for (int level = nest->loop_count - 1;
         level >= 0 && (nest->bound & tl_index_bit(nest->loops[level].index)); level--) {
        int index = nest->loops[level].index;
        if (!flush.turns && terms * turns_of(nest, index) > run)
            flush = (tl_flush){.index = index, .turns = tl_max(1, run / terms)};
        terms *= turns_of(nest, index);
    }
    flush.is_wide = is_f32 && terms > MAX_NARROW_FLUSHES * run / (run == SHORT_RUN ? MIN_RUNS : 1);
    if (terms > (blocks > 1 ? MIN_BLOCK_RUNS : MIN_RUNS) * run)
        nest->flush = flush;
}
