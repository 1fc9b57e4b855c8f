#include "backends/run_once.h"
#include "tests/harness/programs.h"

typedef struct {
    tl_module *module;
    tl_tensors inputs;
    tl_verifier *verifier;
} subject;

static tl_status run_and_verify(const subject *program, tl_context *context, tl_finished_run run,
                                tl_diag *diag)
{
    tl_tensors outputs;
    tl_verification verification;
    run.outputs = &outputs;
    TL_TRY(tl_tensors_alloc(&outputs, &run.graph->outputs, run.graph->dtype, diag));
    tl_status status = context->backend->compile(context, run.graph, &run.exec, diag);
    if (status == TL_OK)
        status = tl_exec_once(run.exec, &program->inputs, &outputs, diag);
    if (status == TL_OK)
        status = tl_verify(program->verifier, &run, &verification, diag);
    context->backend->destroy(run.exec);
    tl_tensors_free(&outputs);
    if (status == TL_OK && verification.verdict == TL_VERDICT_WRONG)
        return tl_fail(diag, TL_ERR_VERIFY, "%s", verification.explanation);
    return status;
}

static tl_status try_settings(const subject *program, const run_settings *settings, tl_diag *diag)
{
    tl_pipeline pipeline;
    TL_TRY(tl_pipeline_parse(settings->pipeline, &pipeline, diag));
    tl_graph *graph;
    TL_TRY(tl_graph_clone(program->module->graph, &graph, diag));
    tl_finished_run run = {NULL, NULL, graph, &pipeline, &settings->optimizer, &settings->context};
    tl_context *context;
    tl_status status = tl_optimize(graph, &pipeline, &settings->optimizer, NULL, NULL, diag);
    if (status == TL_OK)
        status = settings->backend->open(&settings->context, &context, diag);
    if (status == TL_OK) {
        status = run_and_verify(program, context, run, diag);
        settings->backend->close(context);
    }
    tl_graph_destroy(graph);
    return status;
}

bool check_agrees_each(const char *text, const run_settings *settings, int count)
{
    tl_diag diag;
    subject program = {.module = compile_program(text)};
    REQUIRE_OK(tl_module_load_inputs(program.module, &program.inputs, &diag), &diag);
    REQUIRE_OK(tl_verifier_create(program.module->graph, &program.inputs, 0, NULL,
                                  &program.verifier, &diag),
               &diag);
    bool agrees = true;
    for (int i = 0; i < count && agrees; i++) {
        run_settings way = settings[i];
        way.pipeline = way.pipeline ? way.pipeline : "none";
        way.backend = way.backend ? way.backend : &tl_backend_reference;
        agrees = try_settings(&program, &way, &diag) == TL_OK;
        if (agrees)
            CHECK(agrees);
        else
            FAIL("--passes %s -b %s --threads %d --cpu %s: %s\n%s", way.pipeline, way.backend->name,
                 way.context.threads, way.context.cpu_name ? way.context.cpu_name : "native",
                 diag.text, text);
    }
    tl_verifier_destroy(program.verifier);
    tl_tensors_free(&program.inputs);
    tl_module_destroy(program.module);
    return agrees;
}

bool check_agrees(const char *text, run_settings settings)
{
    return check_agrees_each(text, &settings, 1);
}
