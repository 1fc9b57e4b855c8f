#include "driver/explain.h"

#include <stdlib.h>
#include <string.h>

#include "backends/staged/staged.h"
#include "ir/print.h"
#include "ir/stages.h"
#include "support/spelling.h"

static tl_status dump(const tl_pass *pass, const tl_graph *graph, bool changed, double seconds,
                      void *context, tl_diag *diag)
{
    (void)seconds, (void)diag;
    const tl_dumps *dumps = context;
    for (int i = 0; i < dumps->count; i++)
        if (strcmp(dumps->passes[i], pass->name) == 0 || strcmp(dumps->passes[i], "all") == 0) {
            fprintf(dumps->out, "# after %s%s\n", pass->name, changed ? "" : " (no change)");
            tl_print_graph(dumps->out, graph);
            fputc('\n', dumps->out);
            break;
        }
    return TL_OK;
}

static tl_status check_dump(const char *name, const tl_runner *runner, tl_diag *diag)
{
    const tl_pipeline *pipeline = &runner->optimized.pipeline;
    const tl_backend *backend = runner->engine.target.backend;
    tl_suggestion suggestion = {.typed = name};
    for (int i = 0; i < pipeline->count + backend->pass_count; i++) {
        const tl_pass *pass =
            i < pipeline->count ? pipeline->passes[i] : &backend->passes[i - pipeline->count];
        if (strcmp(name, pass->name) == 0 || strcmp(name, "all") == 0)
            return TL_OK;
        tl_suggestion_offer(&suggestion, pass->name);
    }
    tl_diag_set(diag, (tl_span){0}, "the pipeline has no pass '%s' to dump after", name);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    else
        tl_advise(diag, "`tlbench passes` lists the passes and their levels");
    return TL_ERR_INPUT;
}

static tl_status open_program(tl_explained *e, const tl_settings *settings, const tl_dumps *dumps,
                              tl_diag *diag)
{
    TL_TRY(tl_runner_open(&e->runner, settings, diag));
    TL_TRY(tl_runner_configure(&e->runner, diag));
    for (int i = 0; i < dumps->count; i++)
        TL_TRY(check_dump(dumps->passes[i], &e->runner, diag));
    return TL_OK;
}

static tl_status list_steps(tl_explained *e, tl_dumps *dumps, tl_diag *diag)
{
    const tl_engine *engine = &e->runner.engine;
    tl_context_options options = engine->options;
    options.watch = (tl_pass_watch){dump, dumps};
    tl_listing listing;
    const tl_backend *backend = engine->target.backend;
    const tl_graph *graph = e->runner.optimized.graph;
    TL_TRY(tl_graph_is_dense(graph) ? backend->explain(&options, graph, &listing, diag)
                                    : tl_staged_explain(backend, &options, graph, &listing, diag));
    e->listing = listing;
    return TL_OK;
}

/* Runs the pipeline, and the back end's passes too if their graphs or steps are wanted. */
static tl_status optimize(tl_explained *e, tl_dumps dumps, bool wants_steps, tl_diag *diag)
{
    const tl_monitor *monitor = e->runner.program.settings.monitor;
    double seconds;
    tl_monitor_activity(monitor, "optimization", "");
    tl_status status = tl_optimized_run(&e->runner.optimized, dump, &dumps, &seconds, diag);
    tl_monitor_progress(monitor, NULL);
    return status == TL_OK && (wants_steps || dumps.count > 0) ? list_steps(e, &dumps, diag)
                                                               : status;
}

static tl_status count_traffic(tl_explained *e, tl_diag *diag)
{
    const tl_engine *engine = &e->runner.engine;
    tl_optimized *optimized = &e->runner.optimized;
    if (!engine->target.backend->traffic || !tl_graph_is_dense(optimized->graph))
        return TL_OK;
    e->step_bytes = calloc((size_t)e->listing.count + 1, sizeof *e->step_bytes);
    if (!e->step_bytes)
        return tl_fail_memory(diag);
    return engine->target.backend->traffic(&engine->options, optimized->graph,
                                           &optimized->cost.work.bytes, e->step_bytes, diag);
}

tl_status tl_explain(const tl_settings *settings, const tl_dumps *dumps, tl_explained *explained,
                     tl_diag *diag)
{
    *explained = (tl_explained){0};
    TL_TRY(open_program(explained, settings, dumps, diag));
    TL_TRY(optimize(explained, *dumps, true, diag));
    TL_TRY(count_traffic(explained, diag));
    TL_TRY(tl_module_name_nodes(explained->runner.program.module, explained->listing.graph, diag));
    return tl_graph_cost(explained->runner.program.module->graph, &explained->cost_before, diag);
}

void tl_explained_free(tl_explained *explained)
{
    free(explained->step_bytes);
    tl_graph_destroy(explained->listing.graph);
    tl_runner_close(&explained->runner);
}

static void print_plan(FILE *out, const tl_listing *listing)
{
    for (const tl_listed_step *step = listing->steps; step < listing->steps + listing->count;
         step++) {
        bool has_detail = step->detail && step->detail[0];
        fprintf(out, "%s%s%s%s: ", step->node->region ? "  " : "", step->kernel,
                has_detail ? " " : "", has_detail ? step->detail : "");
        tl_print_formula(out, step->node);
        fputc('\n', out);
    }
}

static tl_status emit_code(const tl_runner *runner, tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    const tl_backend *backend = runner->engine.target.backend;
    const tl_context_options *options = &runner->engine.options;
    const tl_graph *graph = runner->optimized.graph;
    if (!backend->emit)
        return tl_fail(diag, TL_ERR_INPUT, "the back end %s generates no code", backend->name);
    return tl_graph_is_dense(graph) ? backend->emit(options, graph, stage, out, diag)
                                    : tl_staged_emit(backend, options, graph, stage, out, diag);
}

static tl_status emit(tl_explained *e, tl_settings settings, const tl_dumps *dumps,
                      tl_explain_stage stage, FILE *out, tl_diag *diag)
{
    if (stage == TL_STAGE_PTX && settings.backends.count == 0)
        TL_TRY(tl_targets_add(&settings.backends, "cuda", diag));
    TL_TRY(open_program(e, &settings, dumps, diag));
    if (stage == TL_STAGE_TL)
        return tl_module_print(e->runner.program.module, out, diag);
    TL_TRY(optimize(e, *dumps, stage == TL_STAGE_PLAN, diag));
    switch (stage) {
    case TL_STAGE_GRAPH:
        tl_print_graph(out, e->runner.optimized.graph);
        return TL_OK;
    case TL_STAGE_DOT:
        return tl_print_dot(out, e->runner.optimized.graph) ? TL_OK : tl_fail_memory(diag);
    case TL_STAGE_PLAN:
        print_plan(out, &e->listing);
        return TL_OK;
    case TL_STAGE_LLVM:
        return emit_code(&e->runner, TL_EMIT_LLVM, out, diag);
    default:
        return emit_code(&e->runner, stage == TL_STAGE_ASM ? TL_EMIT_ASM : TL_EMIT_PTX, out, diag);
    }
}

tl_status tl_explain_emit(const tl_settings *settings, const tl_dumps *dumps,
                          tl_explain_stage stage, FILE *out, tl_diag *diag)
{
    tl_explained e = {0};
    tl_status status = emit(&e, *settings, dumps, stage, out, diag);
    tl_explained_free(&e);
    return status;
}
