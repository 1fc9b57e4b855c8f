#include "driver/optimized.h"

#include <math.h>

#include "support/clock.h"
#include "support/integer.h"

void tl_optimized_init(tl_optimized *optimized, tl_program *program, const tl_settings *settings,
                       const tl_engine *engine)
{
    int contexts = (int)tl_max(1, tl_max(settings->context_count, settings->contexts.count));
    *optimized = (tl_optimized){.program = program, .pipeline = settings->pipeline};
    optimized->options = (tl_optimizer_options){
        .aggressive = settings->pipeline.aggressive,
        .search_seconds = settings->search_seconds,
        .objective = settings->objective,
        .memory_limit = isinf(settings->memory_limit) ? 0 : settings->memory_limit / contexts,
        .threads = (int)tl_max(1, settings->threads / contexts),
        .machine = tl_engine_machine(engine),
        .cancel = tl_monitor_cancel(settings->monitor)};
}

bool tl_optimized_suits(const tl_optimized *optimized, const tl_engine *engine)
{
    tl_machine machine = tl_engine_machine(engine);
    return tl_machine_equal(&machine, &optimized->options.machine);
}

tl_optimized tl_optimized_retarget(const tl_optimized *optimized, const tl_engine *engine)
{
    tl_optimized other = {.program = optimized->program,
                          .pipeline = optimized->pipeline,
                          .options = optimized->options};
    other.options.machine = tl_engine_machine(engine);
    return other;
}

void tl_optimized_free(tl_optimized *optimized)
{
    tl_graph_destroy(optimized->graph);
    optimized->graph = NULL;
}

tl_status tl_optimized_run(tl_optimized *optimized, tl_pass_observer *observer, void *context,
                           double *seconds, tl_diag *diag)
{
    tl_monitor *monitor = optimized->program->settings.monitor;
    tl_graph *graph;
    TL_TRY(tl_graph_clone(optimized->program->module->graph, &graph, diag));
    double start = tl_now();
    tl_status status =
        tl_optimize(graph, &optimized->pipeline, &optimized->options, observer, context, diag);
    *seconds = tl_now() - start;
    if (status == TL_OK && !optimized->graph)
        status = tl_graph_cost(graph, &optimized->cost, diag);
    if (status != TL_OK || optimized->graph) {
        tl_graph_destroy(graph);
        return status;
    }
    tl_monitor_lock(monitor);
    optimized->graph = graph;
    tl_monitor_unlock(monitor);
    return TL_OK;
}

tl_status tl_optimized_ensure(tl_optimized *optimized, tl_diag *diag)
{
    double seconds;
    if (optimized->graph)
        return TL_OK;
    tl_monitor_activity(optimized->program->settings.monitor, "optimization", "");
    return tl_optimized_run(optimized, NULL, NULL, &seconds, diag);
}
