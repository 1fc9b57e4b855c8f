#include "bench/explain.h"

#include <string.h>

#include "bench/json.h"
#include "bench/optimized.h"
#include "ir/print.h"
#include "support/spelling.h"

typedef struct {
    tl_program program;
    tl_optimized optimized;
    const tl_dumps *dumps;
    const tl_backend *backend;
    tl_context_options options;
    tl_listing listing;
    tl_cost cost_before;
} explainer;

static tl_status dump(const tl_pass *pass, const tl_graph *graph, bool changed, double seconds,
                      void *context, tl_diag *diag)
{
    (void)seconds, (void)diag;
    const tl_dumps *dumps = ((const explainer *)context)->dumps;
    for (int i = 0; i < dumps->count; i++)
        if (strcmp(dumps->passes[i], pass->name) == 0 || strcmp(dumps->passes[i], "all") == 0) {
            fprintf(dumps->out, "# after %s%s\n", pass->name, changed ? "" : " (no change)");
            tl_print_graph(dumps->out, graph);
            fputc('\n', dumps->out);
            break;
        }
    return TL_OK;
}

static tl_status check_dump(const char *name, const tl_pipeline *pipeline, tl_diag *diag)
{
    tl_suggestion suggestion = {.typed = name};
    for (int i = 0; i < pipeline->count; i++) {
        if (strcmp(name, pipeline->passes[i]->name) == 0 || strcmp(name, "all") == 0)
            return TL_OK;
        tl_suggestion_offer(&suggestion, pipeline->passes[i]->name);
    }
    tl_diag_set(diag, (tl_span){0}, "the pipeline has no pass '%s' to dump after", name);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    else
        tl_advise(diag, "`tlbench passes` lists the passes and their levels");
    return TL_ERR_INPUT;
}

static tl_status compile(explainer *e, const tl_settings *given, tl_diag *diag)
{
    tl_settings settings = *given;
    TL_TRY(tl_settings_default_to_cpu(&settings, diag));
    TL_TRY(tl_program_open(&e->program, &settings, diag));
    TL_TRY(tl_optimized_init(&e->optimized, &e->program, diag));
    for (int i = 0; i < e->dumps->count; i++)
        TL_TRY(check_dump(e->dumps->passes[i], &e->optimized.pipeline, diag));
    e->optimized.observer = dump;
    e->optimized.observer_context = e;
    e->backend = settings.backends.items[0].backend;
    e->options = (tl_context_options){.device = settings.backends.items[0].device,
                                      .threads = e->program.settings.threads,
                                      .cpu_name = settings.cpu_name,
                                      .cancel = tl_monitor_cancel(settings.monitor)};
    return TL_OK;
}

static tl_status optimize(explainer *e, tl_diag *diag)
{
    tl_status status = tl_optimized_ensure(&e->optimized, diag);
    tl_monitor_progress(e->program.settings.monitor, NULL);
    return status;
}

static tl_status list_steps(explainer *e, tl_diag *diag)
{
    tl_listing listing;
    TL_TRY(e->backend->explain(&e->options, e->optimized.graph, &listing, diag));
    e->listing = listing;
    return TL_OK;
}

static void release(explainer *e)
{
    tl_graph_destroy(e->listing.graph);
    tl_optimized_free(&e->optimized);
    tl_program_close(&e->program);
}

static json_t *extents_json(const tl_node *node, int count)
{
    json_t *extents = json_array();
    for (int i = 0; i < count; i++)
        extents = tl_json_append(extents, json_integer(node->indices[i].extent));
    return extents;
}

json_t *tl_shape_json(const tl_node *node)
{
    return extents_json(node, node->rank);
}

static json_t *tensors_json(const tl_node_list *nodes)
{
    json_t *tensors = json_array();
    for (int i = 0; i < nodes->count; i++)
        tensors = tl_json_append(tensors,
                                 json_pack("{so so}", "name", tl_json_text(nodes->items[i]->name),
                                           "shape", tl_shape_json(nodes->items[i])));
    return tensors;
}

static json_t *formula_json(const tl_node *node)
{
    tl_json_writer writer;
    if (!tl_json_writer_open(&writer))
        return NULL;
    tl_print_formula(writer.out, node);
    return tl_json_writer_close(&writer);
}

static json_t *step_json(const tl_listed_step *step, tl_dtype dtype)
{
    const tl_node *node = step->node;
    json_t *operands = json_array(), *indices = json_array();
    for (int i = 0; i < node->operands.count; i++)
        operands = tl_json_append(operands, tl_json_text(node->operands.items[i]->name));
    for (int i = 0; i < node->index_count; i++)
        indices = tl_json_append(indices, tl_json_text(node->indices[i].name));
    tl_work work = tl_node_work(node, dtype);
    return json_pack("{so so so ss so so so so so so sb}", "name", tl_json_text(node->name),
                     "operands", operands, "indices", indices, "kernel", step->kernel, "detail",
                     tl_json_text(step->detail ? step->detail : ""), "shape", tl_shape_json(node),
                     "extents", extents_json(node, node->index_count), "formula",
                     formula_json(node), "flops", tl_json_number(work.flops), "bytes",
                     tl_json_number(work.bytes), "blocked", node->region != NULL);
}

static json_t *full_cost_json(const tl_cost *cost)
{
    return tl_json_merge(tl_cost_json(cost),
                         json_pack("{so so}", "log2_multiply_adds",
                                   tl_json_number(cost->log2_multiply_adds), "log2_largest_tensor",
                                   tl_json_number(cost->log2_largest_tensor)));
}

static json_t *explanation_json(const explainer *e)
{
    const tl_graph *graph = e->optimized.graph;
    json_t *steps = json_array();
    for (int i = 0; i < e->listing.count; i++)
        steps = tl_json_append(steps, step_json(&e->listing.steps[i], graph->dtype));
    json_t *heading =
        tl_json_merge(json_deep_copy(e->program.heading), tl_optimized_json(&e->optimized));
    return tl_json_merge(heading, json_pack("{ss so so so so so}", "backend", e->backend->name,
                                            "cost", full_cost_json(&e->optimized.cost),
                                            "cost_before", full_cost_json(&e->cost_before),
                                            "inputs", tensors_json(&graph->inputs), "outputs",
                                            tensors_json(&graph->outputs), "steps", steps));
}

static tl_status explain(explainer *e, const tl_settings *settings, json_t **explanation,
                         tl_diag *diag)
{
    TL_TRY(compile(e, settings, diag));
    TL_TRY(optimize(e, diag));
    TL_TRY(list_steps(e, diag));
    TL_TRY(tl_graph_cost(e->program.module->graph, &e->cost_before, diag));
    *explanation = explanation_json(e);
    return *explanation ? TL_OK : tl_fail_memory(diag);
}

tl_status tl_explain(const tl_settings *settings, const tl_dumps *dumps, json_t **explanation,
                     tl_diag *diag)
{
    explainer e = {.dumps = dumps};
    *explanation = NULL;
    tl_status status = explain(&e, settings, explanation, diag);
    release(&e);
    return status;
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

static tl_status emit_code(const explainer *e, tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    if (e->backend->emit)
        return e->backend->emit(&e->options, e->optimized.graph, stage, out, diag);
    return tl_fail(diag, TL_ERR_INPUT, "the back end %s generates no code", e->backend->name);
}

static tl_status emit(explainer *e, const tl_settings *given, tl_explain_stage stage, FILE *out,
                      tl_diag *diag)
{
    tl_settings settings = *given;
    if (stage == TL_STAGE_PTX && settings.backends.count == 0)
        TL_TRY(tl_targets_parse("cuda", &settings.backends, diag));
    TL_TRY(compile(e, &settings, diag));
    if (stage == TL_STAGE_TL)
        return tl_module_print(e->program.module, out, diag);
    TL_TRY(optimize(e, diag));
    switch (stage) {
    case TL_STAGE_GRAPH:
        tl_print_graph(out, e->optimized.graph);
        return TL_OK;
    case TL_STAGE_DOT:
        return tl_print_dot(out, e->optimized.graph) ? TL_OK : tl_fail_memory(diag);
    case TL_STAGE_PLAN:
        TL_TRY(list_steps(e, diag));
        print_plan(out, &e->listing);
        return TL_OK;
    case TL_STAGE_LLVM:
        return emit_code(e, TL_EMIT_LLVM, out, diag);
    default:
        return emit_code(e, stage == TL_STAGE_ASM ? TL_EMIT_ASM : TL_EMIT_PTX, out, diag);
    }
}

tl_status tl_explain_emit(const tl_settings *settings, const tl_dumps *dumps,
                          tl_explain_stage stage, FILE *out, tl_diag *diag)
{
    explainer e = {.dumps = dumps};
    tl_status status = emit(&e, settings, stage, out, diag);
    release(&e);
    return status;
}
