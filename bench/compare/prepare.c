/* From a variant's plan to an executable that is known to be right. */
#include <math.h>
#include <string.h>

#include "bench/compare/contest.h"
#include "bench/values.h"

static const tl_graph *graph_of(const tl_problem *problem)
{
    return problem->program.module->graph;
}

static tl_tensors view_of(tl_contest *contest, const tl_tensors *tensors)
{
    return (tl_tensors){
        tl_arena_copy(&contest->arena, tensors->items, (size_t)tensors->count, sizeof(tl_tensor)),
        tensors->count};
}

/* Points each view at the earlier problem's tensor in the same place, if that will do as well. */
static void share(tl_tensors *views, const tl_tensors *earlier, bool needs_values)
{
    for (int i = 0; i < views->count && i < earlier->count; i++) {
        const tl_tensor *other = &earlier->items[i];
        size_t bytes = tl_tensor_bytes(&views->items[i]);
        if (bytes == tl_tensor_bytes(other) &&
            (!needs_values || memcmp(views->items[i].data, other->data, bytes) == 0))
            views->items[i].data = other->data;
    }
}

static tl_status allocate(tl_contest *contest, tl_problem *problem, tl_diag *diag)
{
    const tl_graph *graph = graph_of(problem);
    TL_TRY(tl_program_load_inputs(&problem->program, diag));
    TL_TRY(tl_tensors_alloc(&problem->own_outputs, &graph->outputs, graph->dtype, diag));
    problem->inputs = view_of(contest, &problem->program.inputs);
    problem->outputs = view_of(contest, &problem->own_outputs);
    for (int i = 0; contest->problems.items[i] != problem; i++) {
        share(&problem->inputs, &contest->problems.items[i]->inputs, true);
        share(&problem->outputs, &contest->problems.items[i]->outputs, false);
    }
    return TL_OK;
}

static bool same_shape(const tl_node *a, const tl_node *b)
{
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->indices[axis].extent == b->indices[axis].extent;
    return same;
}

/* Results are matched by name, or else by their place. */
static double difference_of(const tl_contest *contest, const tl_problem *problem)
{
    const tl_node_list *ours = &graph_of(problem)->outputs;
    const tl_node_list *theirs = &graph_of(contest->expected_of->problem)->outputs;
    double difference = ours->count == theirs->count ? 0 : INFINITY;
    for (int i = 0; i < ours->count && isfinite(difference); i++) {
        int match = i;
        for (int j = 0; j < theirs->count; j++)
            if (strcmp(ours->items[i]->name, theirs->items[j]->name) == 0)
                match = j;
        if (!same_shape(ours->items[i], theirs->items[match]))
            return INFINITY;
        difference =
            fmax(difference, tl_tensors_error(&(tl_tensors){&problem->outputs.items[i], 1},
                                              &(tl_tensors){&contest->expected.items[match], 1}));
    }
    return difference;
}

/* Of the largest value, what two right ways to one result may differ by. */
static double rounding_of(const tl_problem *problem)
{
    tl_dtype dtype = graph_of(problem)->dtype;
    if (tl_dtype_is_narrow(dtype))
        return ldexp(4, -tl_dtype_describe(dtype)->operand_digits);
    return dtype == TL_F64 ? 1e-10 : 1e-4;
}

static tl_status check_agreement(tl_contest *contest, tl_variant *variant, tl_diag *diag)
{
    if (!contest->expected_of) {
        contest->expected_of = variant;
        TL_TRY(tl_tensors_copy(&contest->expected, &variant->problem->outputs, diag));
    }
    double difference = difference_of(contest, variant->problem);
    tl_monitor_lock(contest->settings.monitor);
    variant->difference = difference;
    variant->agrees = difference <= fmax(rounding_of(variant->problem),
                                         rounding_of(contest->expected_of->problem));
    tl_monitor_unlock(contest->settings.monitor);
    return TL_OK;
}

static tl_status verify(tl_contest *contest, tl_variant *variant, tl_diag *diag)
{
    tl_status status =
        tl_optimized_verify(variant->optimized, &variant->crew->members[0], variant->exec,
                            &variant->problem->outputs, &variant->verification, diag);
    if (status == TL_OK && contest->axes->source_count > 1)
        return check_agreement(contest, variant, diag);
    if (status != TL_ERR_VERIFY)
        return status;
    if (!contest->wrong.text[0])
        tl_diag_set(&contest->wrong, (tl_span){0}, "the result of the variant '%s' is wrong: %s",
                    variant->name, variant->verification.explanation);
    tl_monitor_lock(contest->settings.monitor);
    variant->status = TL_VARIANT_WRONG;
    tl_monitor_unlock(contest->settings.monitor);
    return TL_OK;
}

tl_status tl_variant_prepare(tl_contest *contest, tl_variant *variant, tl_diag *diag)
{
    tl_problem *problem = variant->problem;
    const tl_member *member = &variant->crew->members[0];
    const tl_backend *backend = member->target.backend;
    contest->culprit = problem->source;
    if (!problem->outputs.items)
        TL_TRY(allocate(contest, problem, diag));
    tl_monitor_activity(contest->settings.monitor, "codegen", variant->name);
    TL_TRY(tl_crew_open(variant->crew, diag));
    tl_exec *exec;
    TL_TRY(backend->compile(member->context, variant->optimized->graph, &exec, diag));
    variant->exec = exec;
    tl_tensors_poison(&problem->outputs);
    TL_TRY(backend->bind(exec, &problem->inputs, &problem->outputs, diag));
    double seconds;
    TL_TRY(backend->run(exec, 1, &seconds, diag));
    TL_TRY(backend->fetch(exec, diag));
    tl_monitor_lock(contest->settings.monitor);
    if (variant->batch == 0)
        variant->estimate = seconds;
    tl_monitor_unlock(contest->settings.monitor);
    return verify(contest, variant, diag);
}

void tl_variant_release(tl_variant *variant)
{
    if (variant->exec)
        variant->crew->members[0].target.backend->destroy(variant->exec);
    variant->exec = NULL;
}
