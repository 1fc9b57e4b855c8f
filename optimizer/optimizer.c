#include "optimizer/optimizer.h"

#include "ir/validate.h"
#include "optimizer/passes.h"

typedef struct {
    const tl_pass *pass;
    tl_graph *graph;
    const tl_optimizer_options *options;
    bool changed;
} pass_run;

static tl_status run_and_sort(void *context, tl_diag *diag)
{
    pass_run *run = context;
    TL_TRY(run->pass->run(run->graph, run->options, &run->changed, diag));
    tl_arena_release(tl_arena_scratch(&run->graph->arena));
    tl_graph_sort(run->graph);
    return TL_OK;
}

static tl_status check_result(const pass_run *run, tl_diag *diag)
{
    tl_status status = tl_graph_validate(run->graph, diag);
    if (status != TL_OK)
        tl_advise(diag, "this arose after the pass '%s'; --passes can leave it out",
                  run->pass->name);
    return status;
}

tl_status tl_optimize(tl_graph *graph, const tl_pipeline *pipeline,
                      const tl_optimizer_options *options, tl_pass_observer *observer,
                      void *context, tl_diag *diag)
{
    tl_optimizer_options settings = *options;
    settings.aggressive |= pipeline->aggressive;
    for (int i = 0; i < pipeline->count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        pass_run run = {.pass = pipeline->passes[i], .graph = graph, .options = &settings};
        double start = tl_now();
        TL_TRY(tl_arena_guard(&graph->arena, run_and_sort, &run, diag));
        double seconds = tl_now() - start;
        TL_TRY(check_result(&run, diag));
        if (observer)
            TL_TRY(observer(run.pass, graph, run.changed, seconds, context, diag));
    }
    return TL_OK;
}
