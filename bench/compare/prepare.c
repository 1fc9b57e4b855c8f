/* From a variant's plan to an executable that is known to be right. */
#include <math.h>
#include <string.h>

#include "bench/check.h"
#include "bench/compare/comparer.h"
#include "driver/tensors.h"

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

/* Points each view at the earlier program's tensor in the same place, if that will do as well. */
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

static tl_status allocate(tl_comparer *comparer, tl_compared_program *compared, bool copies_inputs,
                          tl_diag *diag)
{
    const tl_tensors *inputs = &compared->program.inputs.tensors;
    TL_TRY(tl_program_load_inputs(&compared->program, diag));
    TL_TRY(tl_tensors_alloc(&compared->own_outputs, &graph_of(compared)->outputs, diag));
    if (copies_inputs)
        TL_TRY(tl_tensors_copy(&compared->own_inputs, inputs, diag));
    compared->inputs = view_of(comparer, copies_inputs ? &compared->own_inputs : inputs);
    compared->outputs = view_of(comparer, &compared->own_outputs);
    for (int i = 0; comparer->programs.items[i] != compared; i++) {
        share(&compared->inputs, &comparer->programs.items[i]->inputs, true);
        share(&compared->outputs, &comparer->programs.items[i]->outputs, false);
    }
    return TL_OK;
}

/* The old ones go last, or the allocator would hand out the same addresses again. */
static tl_status move_buffers(tl_comparer *comparer, tl_compared_program *compared, tl_diag *diag)
{
    tl_tensors inputs = compared->own_inputs, outputs = compared->own_outputs;
    compared->own_inputs = compared->own_outputs = (tl_tensors){0};
    tl_status status = allocate(comparer, compared, true, diag);
    tl_tensors_free(&inputs);
    tl_tensors_free(&outputs);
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
static double difference_of(const tl_comparer *comparer, const tl_compared_program *compared)
{
    const tl_node_list *ours = &graph_of(compared)->outputs;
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
            fmax(difference, tl_tensors_error(&(tl_tensors){&compared->outputs.items[i], 1},
                                              &(tl_tensors){&comparer->expected.items[match], 1}));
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
        TL_TRY(tl_tensors_copy(&comparer->expected, &variant->compared->outputs, diag));
    }
    double difference = difference_of(comparer, variant->compared);
    tl_monitor_lock(comparer->settings.monitor);
    variant->difference = difference;
    variant->agrees = difference <= fmax(rounding_of(variant->compared),
                                         rounding_of(comparer->expected_of->compared));
    tl_monitor_unlock(comparer->settings.monitor);
    return TL_OK;
}

static tl_status verify(tl_comparer *comparer, tl_variant *variant, tl_diag *diag)
{
    tl_status status = tl_check_outputs(&variant->compared->verifier, &variant->plan->optimized,
                                        &variant->executable, &variant->compared->outputs,
                                        &variant->verification, diag);
    if (status == TL_OK && comparer->axes->expected)
        variant->difference =
            tl_tensors_error(&variant->compared->outputs, comparer->axes->expected);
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

tl_status tl_variant_prepare(tl_comparer *comparer, tl_variant *variant, tl_diag *diag)
{
    tl_compared_program *compared = variant->compared;
    comparer->current_source = compared->source;
    if (!compared->outputs.items)
        TL_TRY(allocate(comparer, compared, false, diag));
    tl_monitor_activity(comparer->settings.monitor, "codegen", variant->name);
    TL_TRY(tl_executable_create(&variant->executable, variant->engine,
                                variant->plan->optimized.graph, diag));
    tl_tensors_poison(&compared->outputs);
    double seconds;
    TL_TRY(tl_executable_call(&variant->executable, &compared->inputs, &compared->outputs, &seconds,
                              diag));
    tl_monitor_lock(comparer->settings.monitor);
    if (variant->batch == 0)
        variant->estimate = seconds;
    tl_monitor_unlock(comparer->settings.monitor);
    return tl_outputs_are_new(&compared->outputs, &variant->checked)
               ? verify(comparer, variant, diag)
               : TL_OK;
}
