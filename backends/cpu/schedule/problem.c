#include "backends/cpu/schedule/problem.h"

#include <math.h>

#include "support/integer.h"

static void note_read(const tl_expr *read, void *context)
{
    tl_problem *problem = context;
    for (int i = 0; i < problem->reads.count; i++)
        if (problem->reads.items[i] == read)
            return;
    TL_PUSH(&problem->graph->arena, problem->reads, read);
}

static void describe_gather(tl_problem *problem)
{
    enum { SHORTEST_RUN = 8 };
    tl_step *step = &problem->step;
    problem->sorted = tl_next_index(step->wanted->indices & ~problem->single, TL_NO_INDEX);
    step->indices = tl_arena_copy(&problem->graph->arena, step->indices, (size_t)step->index_count,
                                  sizeof *step->indices);
    int64_t rows = step->indices[problem->sorted].extent, run = rows;
    TL_EACH_INDEX (index, problem->single)
        run /= step->indices[index].extent;
    step->indices[problem->sorted].extent = tl_min(rows, tl_max(run, SHORTEST_RUN));
}

tl_problem tl_problem_of(tl_graph *graph, const tl_cpu_target *target, const tl_step *step)
{
    tl_problem problem = {.graph = graph,
                          .target = target,
                          .step = *step,
                          .threads = 1,
                          .runs = 1,
                          .sorted = TL_NO_INDEX};
    if (step->wanted && step->wanted->uses_tensors)
        problem.single = step->wanted->indices & tl_free_indices(step);
    if (step->wanted && step->wanted->uses_tensors && !step->unwanted)
        describe_gather(&problem);
    problem.result = tl_read(graph, step->node, step->offset, tl_const(graph, 1));
    tl_expr_visit_loads(step->body, note_read, &problem);
    tl_expr_visit_loads(step->epilogue, note_read, &problem);
    return problem;
}

tl_problem tl_problem_like(const tl_problem *problem, const tl_step *step)
{
    tl_problem like = *problem, own = tl_problem_of(problem->graph, problem->target, step);
    like.step = own.step;
    like.result = own.result;
    like.reads = own.reads;
    return like;
}

double tl_problem_bytes(const tl_problem *problem, const tl_expr *read)
{
    double cells = 1, span = 1;
    TL_EACH_INDEX (index, read->indices) {
        double extent = (double)problem->step.indices[index].extent;
        cells *= extent;
        span += tl_access_stride(read->args[0], index) * (extent - 1);
    }
    return fmin(cells, span) * tl_cell_bytes(problem->graph, read);
}

bool tl_problem_is_cached(const tl_problem *problem, const tl_expr *read)
{
    return read->tensor->is_local ||
           tl_problem_bytes(problem, read) <= (double)problem->target->l2_bytes / 8;
}

static bool moves_with_steps(const tl_problem *problem, const tl_expr *expr)
{
    for (int i = 0; i < expr->count; i++)
        if (moves_with_steps(problem, expr->args[i]))
            return true;
    return expr->tensor ? !expr->tensor->is_constant
                        : expr->op == TL_OP_ORIGIN && expr->index == problem->step_loop;
}

bool tl_problem_is_lasting(const tl_problem *problem, const tl_expr *part)
{
    enum { LASTING_CACHES = 8 }; /* reading a pack from further away still beats making it again */
    double cells = 1, bytes = 0;
    if (!part->uses_tensors || moves_with_steps(problem, part))
        return false;
    TL_EACH_INDEX (index, part->indices)
        cells *= (double)problem->step.indices[index].extent;
    for (int i = 0; i < problem->reads.count; i++)
        bytes += tl_problem_bytes(problem, problem->reads.items[i]);
    /* A copy that a step reads once saves little, unless the shared cache has room for it. */
    if (cells >=
        (double)tl_step_volume(&problem->step, tl_first_indices(problem->step.index_count)))
        bytes = fmin(bytes, (double)problem->target->l3_bytes / 4);
    /* A formula may have far more cells than the tensors that it reads. */
    return cells * tl_value_bytes(problem->graph, part) <=
           fmax(problem->step_direction ? bytes : 0,
                LASTING_CACHES * (double)problem->target->l2_bytes);
}
