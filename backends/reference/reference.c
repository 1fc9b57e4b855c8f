/* The reference evaluator as a back end. It computes in f64 whatever the program's type. */
#include <stdlib.h>

#include "backends/backend.h"
#include "backends/reference/evaluate.h"
#include "backends/reference/prepare.h"
#include "support/clock.h"
#include "support/host.h"

typedef struct {
    tl_context base;
    const atomic_bool *cancel;
} reference_context;

typedef struct {
    tl_exec base;
    tl_sample everything;
    tl_tensors inputs, outputs;
} reference_exec;

static tl_status probe(const tl_context_options *options, tl_device_info *info, tl_diag *why_not)
{
    if (options->device != 0)
        return tl_fail(why_not, TL_ERR_BACKEND, "the reference back end has only device 0");
    tl_host host;
    tl_host_describe(&host);
    *info = (tl_device_info){
        .details = "f64 evaluator, one thread",
        .memory_bytes = host.memory_bytes,
        .precisions = {[TL_F32] = TL_PRECISION_CONVERTED, [TL_F64] = TL_PRECISION_NATIVE}};
    snprintf(info->name, sizeof info->name, "%s", host.model);
    return TL_OK;
}

/* Plans for the CPU, so that it runs the graphs that the CPU would. */
static tl_machine machine(const tl_context_options *options)
{
    return tl_backend_cpu.machine(options);
}

static tl_status open_context(const tl_context_options *options, tl_context **context,
                              tl_diag *diag)
{
    reference_context *made = malloc(sizeof *made);
    if (!made)
        return tl_fail_memory(diag);
    *made = (reference_context){{.backend = &tl_backend_reference}, options->cancel};
    *context = &made->base;
    return TL_OK;
}

static void close_context(tl_context *context)
{
    free(context);
}

static tl_status list_steps(void *context, tl_diag *diag)
{
    (void)diag;
    tl_listing *listing = context;
    const tl_node_list *nodes = &listing->graph->nodes;
    tl_listed_step *steps = TL_NEW(&listing->graph->arena, tl_listed_step, nodes->count);
    for (int i = 0; i < nodes->count; i++)
        steps[i] = (tl_listed_step){nodes->items[i], "loop", ""};
    listing->steps = steps;
    listing->count = nodes->count;
    return TL_OK;
}

static tl_status explain(const tl_context_options *options, const tl_graph *graph,
                         tl_listing *listing, tl_diag *diag)
{
    (void)options;
    TL_TRY(tl_reference_prepare(graph, &listing->graph, diag));
    tl_status status = tl_arena_guard(&listing->graph->arena, list_steps, listing, diag);
    if (status != TL_OK) {
        tl_graph_destroy(listing->graph);
        listing->graph = NULL;
    }
    return status;
}

static void destroy(tl_exec *exec)
{
    if (exec)
        tl_graph_destroy(exec->listing.graph);
    free(exec);
}

static tl_status compile(tl_context *context, const tl_graph *graph, tl_exec **exec, tl_diag *diag)
{
    reference_exec *made = calloc(1, sizeof *made);
    if (!made)
        return tl_fail_memory(diag);
    made->base.context = context;
    tl_status status = explain(NULL, graph, &made->base.listing, diag);
    if (status == TL_OK)
        status = tl_sample_create(made->base.listing.graph, 0, &made->everything, diag);
    if (status == TL_OK)
        *exec = &made->base;
    else
        destroy(&made->base);
    return status;
}

static tl_status bind(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                      tl_diag *diag)
{
    (void)diag;
    ((reference_exec *)exec)->inputs = *inputs;
    ((reference_exec *)exec)->outputs = *outputs;
    return TL_OK;
}

static tl_status profile(tl_exec *exec, double *step_seconds, tl_diag *diag)
{
    const reference_exec *self = (reference_exec *)exec;
    tl_evaluation evaluation = {.sample = &self->everything,
                                .inputs = &self->inputs,
                                .cancel = ((reference_context *)exec->context)->cancel,
                                .node_seconds = step_seconds};
    tl_status status = tl_evaluate(&evaluation, diag);
    for (int i = 0; status == TL_OK && i < self->outputs.count; i++) {
        const double *values = tl_evaluated_output(&evaluation, i)->data;
        for (int64_t cell = 0; cell < self->outputs.items[i].cells; cell++)
            tl_tensor_set(&self->outputs.items[i], cell, values[cell]);
    }
    tl_evaluation_release(&evaluation);
    return status;
}

static tl_status run(tl_exec *exec, int repeats, double *seconds, tl_diag *diag)
{
    double start = tl_now();
    for (int i = 0; i < repeats; i++)
        TL_TRY(profile(exec, NULL, diag));
    *seconds = tl_now() - start;
    return TL_OK;
}

static tl_status fetch(tl_exec *exec, tl_diag *diag)
{
    (void)exec;
    (void)diag;
    return TL_OK;
}

static tl_status flush(tl_context *context, tl_diag *diag)
{
    (void)context;
    return tl_fail(diag, TL_ERR_BACKEND, "the reference back end cannot run with cold caches");
}

const tl_backend tl_backend_reference = {
    .name = "reference",
    .machine = machine,
    .probe = probe,
    .open = open_context,
    .close = close_context,
    .compile = compile,
    .bind = bind,
    .run = run,
    .profile = profile,
    .fetch = fetch,
    .destroy = destroy,
    .flush = flush,
    .explain = explain,
};
