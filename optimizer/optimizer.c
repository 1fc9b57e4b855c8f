#include "optimizer/optimizer.h"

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
static tl_status run_and_sort(void *context, tl_diag *diag)
{
    pass_run *run = context;
    TL_TRY(run->pass->run(run->graph, run->options, &run->changed, diag));
    tl_arena_release(tl_arena_scratch(&run->graph->arena));
    if (run->changed || !run->options->backend_state)
        tl_graph_sort(run->graph);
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
    TL_TRY(tl_arena_guard(&graph->arena, run_and_sort, &run, diag));
    double seconds = tl_now() - start;
    TL_TRY(check_result(&run, diag));
    return watch->observer
               ? watch->observer(pass, graph, run.changed, seconds, watch->context, diag)
               : TL_OK;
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
    return TL_OK;
}
