/* From a variant's plan to an executable that is known to be right. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/check.h"
#include "bench/compare/comparer.h"
#include "driver/tensors.h"
#include "support/clock.h"

#define FIRST_RUN_SHARE 0.2  /* of the budget: a slower variant would be left out anyway... */
#define FIRST_RUN_RIVALS 6.0 /* ...unless it is within this factor of the baseline */

static const tl_graph *graph_of(const tl_compared_program *compared)
{
    return compared->program.module->graph;
}

static tl_tensors view_of(tl_comparer *comparer, const tl_tensors *tensors)
{
    return (tl_tensors){
        tl_arena_copy(&comparer->arena, tensors->items, (size_t)tensors->count, sizeof(tl_tensor)),
        tensors->count};
}

/* Points a view at an earlier program's tensor in the same place, if that will do as well. */
static void share(tl_tensors *views, const tl_tensors *earlier, int place, bool needs_values)
{
    if (place >= earlier->count)
        return;
    tl_tensor *view = &views->items[place];
    const tl_tensor *other = &earlier->items[place];
    size_t bytes = tl_tensor_bytes(view);
    if (bytes > 0 && bytes == tl_tensor_bytes(other) &&
        (!needs_values || memcmp(view->data, other->data, bytes) == 0))
        view->data = other->data;
}

static tl_status place_inputs(tl_comparer *comparer, tl_compared_program *compared, bool copies,
                              tl_diag *diag)
{
    const tl_tensors *inputs = &compared->program.inputs.tensors;
    TL_TRY(tl_program_load_inputs(&compared->program, diag));
    if (copies)
        TL_TRY(tl_tensors_copy(&compared->own_inputs, inputs, diag));
    compared->inputs = view_of(comparer, copies ? &compared->own_inputs : inputs);
    for (int i = 0; comparer->programs.items[i] != compared; i++)
        for (int place = 0; place < inputs->count; place++)
            share(&compared->inputs, &comparer->programs.items[i]->inputs, place, true);
    return TL_OK;
}

static tl_status place_output(const tl_comparer *comparer, tl_compared_program *compared, int place,
                              tl_diag *diag)
{
    tl_tensor *own = &compared->own_outputs.items[place];
    TL_TRY(tl_tensor_alloc(own, graph_of(compared)->outputs.items[place], diag));
    compared->outputs.items[place] = *own;
    for (int i = 0; comparer->programs.items[i] != compared; i++)
        share(&compared->outputs, &comparer->programs.items[i]->outputs, place, false);
    return TL_OK;
}

static tl_status set_up_buffers(tl_comparer *comparer, tl_compared_program *compared, tl_diag *diag)
{
    int count = graph_of(compared)->outputs.count;
    compared->own_outputs.items = calloc((size_t)count + 1, sizeof(tl_tensor));
    if (!compared->own_outputs.items)
        return tl_fail_memory(diag);
    compared->own_outputs.count = count;
    compared->outputs = view_of(comparer, &compared->own_outputs);
    return place_inputs(comparer, compared, false, diag);
}

static tl_status provide_outputs(tl_comparer *comparer, tl_variant *variant, tl_diag *diag)
{
    tl_compared_program *compared = variant->compared;
    const tl_node_list *nodes = &variant->plan->optimized.graph->outputs;
    if (!compared->outputs.items)
        TL_TRY(set_up_buffers(comparer, compared, diag));
    if (!variant->outputs.items)
        variant->outputs =
            (tl_tensors){TL_NEW(&comparer->arena, tl_tensor, nodes->count), nodes->count};
    for (int i = 0; i < nodes->count; i++) {
        if (nodes->items[i]->is_sparse) {
            TL_TRY(tl_tensor_reserve(&variant->outputs.items[i], nodes->items[i], 0, false, diag));
            continue;
        }
        if (!compared->outputs.items[i].data)
            TL_TRY(place_output(comparer, compared, i, diag));
        variant->outputs.items[i] = compared->outputs.items[i];
    }
    tl_tensors_poison(&variant->outputs);
    return TL_OK;
}

/* The old ones go last, or the allocator would hand out the same addresses again. */
static tl_status move_buffers(tl_comparer *comparer, tl_compared_program *compared, tl_diag *diag)
{
    tl_tensors inputs = compared->own_inputs;
    compared->own_inputs = (tl_tensors){0};
    tl_status status = place_inputs(comparer, compared, true, diag);
    for (int i = 0; status == TL_OK && i < compared->own_outputs.count; i++) {
        tl_tensor old = compared->own_outputs.items[i];
        if (old.data)
            status = place_output(comparer, compared, i, diag);
        if (status == TL_OK)
            tl_tensor_free(&old);
    }
    tl_tensors_free(&inputs);
    return status;
}

/* The variants of one program share all their buffers, so there no place favours any. */
tl_status tl_comparer_move_buffers(tl_comparer *comparer, tl_diag *diag)
{
    double bytes = 0;
    TL_EACH_VARIANT (comparer, variant)
        bytes += tl_variant_runs(variant) ? variant->plan->optimized.cost.peak_bytes : 0;
    if (comparer->programs.count == 1 ||
        TL_RENEWAL_COPIES * bytes > comparer->settings.memory_limit)
        return TL_OK;
    for (int i = 0; i < comparer->programs.count; i++)
        if (comparer->programs.items[i]->outputs.items)
            TL_TRY(move_buffers(comparer, comparer->programs.items[i], diag));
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
static double difference_of(const tl_comparer *comparer, const tl_variant *variant)
{
    const tl_node_list *ours = &graph_of(variant->compared)->outputs;
    const tl_node_list *theirs = &graph_of(comparer->expected_of->compared)->outputs;
    double difference = ours->count == theirs->count ? 0 : INFINITY;
    for (int i = 0; i < ours->count && isfinite(difference); i++) {
        int match = i;
        for (int j = 0; j < theirs->count; j++)
            if (strcmp(ours->items[i]->name, theirs->items[j]->name) == 0)
                match = j;
        if (!same_shape(ours->items[i], theirs->items[match]))
            return INFINITY;
        difference =
            fmax(difference, tl_tensor_error(&variant->outputs.items[i],
                                             &comparer->expected.items[match], ours->items[i]));
    }
    return difference;
}

/* Of the largest value, what two right ways to one result may differ by. */
static double rounding_of(const tl_compared_program *compared)
{
    tl_dtype dtype = graph_of(compared)->dtype;
    if (tl_type_is_narrow(dtype))
        return ldexp(4, -tl_dtype_describe(dtype)->operand_digits);
    return dtype == TL_F64 ? 1e-10 : 1e-4;
}

static tl_status check_agreement(tl_comparer *comparer, tl_variant *variant, tl_diag *diag)
{
    if (!comparer->expected_of) {
        comparer->expected_of = variant;
        TL_TRY(tl_tensors_copy(&comparer->expected, &variant->outputs, diag));
    }
    double difference = difference_of(comparer, variant);
    tl_monitor_lock(comparer->settings.monitor);
    variant->difference = difference;
    variant->agrees = difference <= fmax(rounding_of(variant->compared),
                                         rounding_of(comparer->expected_of->compared));
    tl_monitor_unlock(comparer->settings.monitor);
    return TL_OK;
}

static double error_of(const tl_variant *variant, const tl_tensors *expected)
{
    const tl_node_list *nodes = &graph_of(variant->compared)->outputs;
    double error = 0;
    for (int i = 0; i < nodes->count; i++)
        error = fmax(error, tl_tensor_error(&variant->outputs.items[i], &expected->items[i],
                                            nodes->items[i]));
    return error;
}

static tl_status verify(tl_comparer *comparer, tl_variant *variant, tl_diag *diag)
{
    tl_status status =
        tl_check_outputs(&variant->compared->verifier, &variant->plan->optimized,
                         &variant->executable, &variant->outputs, &variant->verification, diag);
    if (status == TL_OK && comparer->axes->expected)
        variant->difference = error_of(variant, comparer->axes->expected);
    if (status == TL_OK && comparer->axes->source_count > 1)
        return check_agreement(comparer, variant, diag);
    if (status != TL_ERR_VERIFY)
        return status;
    if (!comparer->wrong.text[0])
        tl_diag_set(&comparer->wrong, (tl_span){0}, "the result of the variant '%s' is wrong: %s",
                    variant->name, variant->verification.explanation);
    tl_monitor_lock(comparer->settings.monitor);
    variant->status = TL_VARIANT_WRONG;
    tl_monitor_unlock(comparer->settings.monitor);
    return TL_OK;
}

bool tl_comparer_watch_round(const tl_fixpoint_state *state, const void *context)
{
    const tl_comparer *comparer = context;
    return tl_engine_show_round(state, comparer->settings.monitor) &&
           tl_now() < comparer->first_run_deadline;
}

static double patience_with(const tl_comparer *comparer, const tl_variant *variant)
{
    const tl_variant *baseline = tl_comparer_baseline(comparer);
    double budget = tl_comparer_budget(comparer);
    return variant == baseline
               ? budget
               : fmax(FIRST_RUN_SHARE * budget, FIRST_RUN_RIVALS * baseline->estimate);
}

/* What a fixpoint or a sparse result takes is known only by running it. So a variant may give up,
 * if the others can go on without it. */
static tl_status run_once(tl_comparer *comparer, tl_variant *variant, tl_diag *diag)
{
    bool is_first_run = variant->batch == 0;
    bool may_give_up = is_first_run && tl_comparer_running(comparer) > 1 &&
                       !(comparer->weighs_passes && variant == comparer->variants.items);
    double start = tl_now(), seconds = 0;
    if (may_give_up)
        comparer->first_run_deadline = start + patience_with(comparer, variant);
    tl_status status = tl_executable_call(&variant->executable, &variant->compared->inputs,
                                          &variant->outputs, &seconds, diag);
    bool is_late = status == TL_INTERRUPTED && tl_now() >= comparer->first_run_deadline;
    comparer->first_run_deadline = INFINITY;
    tl_monitor_lock(comparer->settings.monitor);
    variant->is_stopped = is_late || (may_give_up && status == TL_ERR_MEMORY);
    if (is_first_run)
        variant->estimate = status == TL_OK ? seconds : tl_now() - start;
    tl_monitor_unlock(comparer->settings.monitor);
    if (!variant->is_stopped)
        return status;
    tl_variant_rule_out(comparer, variant, is_late ? TL_VARIANT_OVER_TIME : TL_VARIANT_OVER_MEMORY);
    return TL_OK;
}

tl_status tl_variant_prepare(tl_comparer *comparer, tl_variant *variant, tl_diag *diag)
{
    tl_monitor *monitor = comparer->settings.monitor;
    comparer->current_source = variant->compared->source;
    TL_TRY(provide_outputs(comparer, variant, diag));
    tl_monitor_activity(monitor, "codegen", variant->name);
    TL_TRY(tl_executable_create(&variant->executable, variant->engine,
                                variant->plan->optimized.graph, diag));
    TL_TRY(run_once(comparer, variant, diag));
    if (!tl_variant_runs(variant))
        return TL_OK;
    TL_TRY(tl_rounds_record(&variant->rounds, &variant->executable,
                            variant->compared->program.module, monitor, diag));
    if (tl_outputs_are_new(&variant->outputs, &variant->checked))
        TL_TRY(verify(comparer, variant, diag));
    tl_tensors_drop_lists(&variant->outputs);
    return TL_OK;
}
