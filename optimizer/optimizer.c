#include "optimizer/optimizer.h"

#include "ir/complex.h"
#include "ir/recurrence.h"
#include "ir/stages.h"
#include "ir/validate.h"
#include "optimizer/passes/passes.h"

typedef struct {
    const tl_pass *pass;
    tl_graph *graph;
    const tl_optimizer_options *options;
    bool changed;
} pass_run;

/* A back end runs its passes for every executable, so it skips what follows a pass that changed
 * nothing. */
static tl_status run_and_sort(pass_run *run, tl_pass_fn *function, tl_diag *diag)
{
    bool changed = false;
    TL_TRY(function(run->graph, run->options, &changed, diag));
    tl_arena_release(tl_arena_scratch(&run->graph->arena));
    if (changed || !run->options->backend_state)
        tl_graph_sort(run->graph);
    run->changed |= changed;
    return TL_OK;
}

static tl_status run_on_dense(void *context, tl_diag *diag)
{
    pass_run *run = context;
    return run_and_sort(run, run->pass->run, diag);
}

static tl_status run_on_stages(void *context, tl_diag *diag)
{
    pass_run *run = context;
    tl_graph *graph = run->graph;
    if (!run->pass->keeps_complex && tl_graph_split_complex(graph))
        TL_TRY(tl_graph_validate(graph, diag));
    if (run->pass->run_whole)
        TL_TRY(run_and_sort(run, run->pass->run_whole, diag));
    if (!run->pass->run)
        return TL_OK;
    if (tl_graph_is_dense(graph))
        return run_on_dense(run, diag);
    tl_graph_split_complex(graph); /* since stages pass only reals to each other */
    run->changed |= tl_isolate_carries(graph);
    tl_graph_stages stages = tl_graph_list_stages(&graph->arena, graph);
    for (int i = 0; i < stages.count; i++)
        if (tl_node_is_dense_step(stages.items[i].nodes.items[0]))
            TL_TRY(tl_graph_narrow_to(graph, &stages.items[i], run_on_dense, run, diag));
    tl_graph_sort(graph);
    return TL_OK;
}

static tl_status check_result(const pass_run *run, tl_diag *diag)
{
    bool is_backend = run->options->backend_state != NULL;
    tl_status status = run->changed || !is_backend ? tl_graph_validate(run->graph, diag) : TL_OK;
    if (status != TL_OK)
        tl_advise(diag, "this arose after the pass '%s'%s", run->pass->name,
                  is_backend ? " of the back end" : "; --passes can leave it out");
    return status;
}

tl_status tl_run_pass(tl_graph *graph, const tl_pass *pass, const tl_optimizer_options *options,
                      const tl_pass_watch *watch, tl_diag *diag)
{
    TL_TRY(tl_pass_poll(options, diag));
    pass_run run = {.pass = pass, .graph = graph, .options = options};
    double start = tl_now();
    TL_TRY(tl_arena_guard(&graph->arena, run_on_stages, &run, diag));
    double seconds = tl_now() - start;
    TL_TRY(check_result(&run, diag));
    return watch->observer
               ? watch->observer(pass, graph, run.changed, seconds, watch->context, diag)
               : TL_OK;
}

static tl_status split_complex(void *graph, tl_diag *diag)
{
    return tl_graph_split_complex(graph) ? tl_graph_validate(graph, diag) : TL_OK;
}

tl_status tl_optimize(tl_graph *graph, const tl_pipeline *pipeline,
                      const tl_optimizer_options *options, tl_pass_observer *observer,
                      void *context, tl_diag *diag)
{
    tl_optimizer_options settings = *options;
    settings.aggressive |= pipeline->aggressive;
    if (options->machine.cache_bytes > 0)
        graph->machine = options->machine;
    for (int i = 0; i < pipeline->count; i++)
        TL_TRY(tl_run_pass(graph, pipeline->passes[i], &settings,
                           &(tl_pass_watch){observer, context}, diag));
    return tl_arena_guard(&graph->arena, split_complex, graph, diag);
}
