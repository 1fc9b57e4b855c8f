#include <string.h>

#include "backends/cpu/schedule/core_model.h"
#include "ir/stages.h"
#include "tests/harness/programs.h"

subject subject_of(tl_module *module)
{
    tl_diag diag;
    subject program = {.module = module};
    REQUIRE_OK(tl_module_load_inputs(module, &program.inputs, &diag), &diag);
    REQUIRE_OK(
        tl_verifier_create(module->graph, &program.inputs, 0, NULL, &program.verifier, &diag),
        &diag);
    return program;
}

void subject_free(subject *program)
{
    tl_verifier_destroy(program->verifier);
    tl_tensors_free(&program->inputs);
    tl_module_destroy(program->module);
}

tl_context_options fixed_host(tl_context_options options)
{
    options.threads = options.threads ? options.threads : 2;
    options.l1_bytes = options.l1_bytes ? options.l1_bytes : 32 << 10;
    options.l2_bytes = options.l2_bytes ? options.l2_bytes : 1 << 20;
    options.l3_bytes = options.l3_bytes ? options.l3_bytes : 32 << 20;
    options.blas_kernel = options.blas_kernel ? options.blas_kernel : "SkylakeX";
    return options;
}

run_settings with_joins(run_settings way)
{
    way.optimizer.machine = tl_nominal_core;
    way.optimizer.machine.operations_per_second = way.optimizer.machine.bytes_per_second = 1e3;
    return way;
}

run_settings on_tiny_machine(run_settings way, tl_core_model *core, uint64_t seed)
{
    *core = tl_x86_core;
    core->thread_cycles = 20;
    core->min_sorted_keys = core->min_sorted_work = 1;
    core->batch_rows = 2;
    core->min_block_tiles = (double)(1 + seed % 7);
    core->min_unrolled_cycles = core->min_masked_terms = core->min_transposed_cycles = 0;
    core->min_spared_share = core->min_spared_cycles = core->min_apart_row_bytes = 0;
    core->run_keys = (double)(1 + seed % 3);
    core->min_window_reuse = (double)(seed % 4);
    core->min_symmetric_side = 2;
    core->min_symmetric_operations = 0;
    core->lookahead_share = core->min_lookahead_cycles = 0;
    if (seed % 5 == 0)
        core->min_thin_work = core->thin_slowdown = 0;
    if (seed % 4 == 3)
        core->winograd_share = 1e9;
    if (seed % 4 == 2)
        core->transposed_share = core->sure_transposed_share = 1000;
    if (seed % 3 == 0)
        core->min_part_terms = core->min_part_work = 3;
    if (seed % 2) {
        core->min_blas_work = core->min_blas_side = 2;
        core->blas_efficiency = 100;
    } else {
        core->min_regrouped_work = core->min_regrouped_side = 1;
        core->awkward_slowdown = 1000;
    }
    way.context = (tl_context_options){
        .threads = 3, .l1_bytes = 256, .l2_bytes = 2048, .l3_bytes = 64, .core = core};
    way.optimizer.threads = 3;
    way.optimizer.machine = tl_nominal_core;
    way.optimizer.machine.cache_bytes = 64;
    way.optimizer.machine.cache_speedup = 100;
    way.optimizer.machine.min_row_cells = 1;
    way.optimizer.machine.step_seconds = 1e-12;
    return way;
}

static bool has_region(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->region)
            return true;
    return false;
}

static tl_status note_pass(const tl_pass *pass, const tl_graph *graph, bool changed, double seconds,
                           void *context, tl_diag *diag)
{
    (void)seconds, (void)diag;
    coverage *seen = context;
    seen->slices += changed && strcmp(pass->name, "order") == 0 && has_region(graph);
    seen->blocks += changed && strcmp(pass->name, "block") == 0 && has_region(graph);
    for (int i = 0; changed && strcmp(pass->name, "block") == 0 && i < graph->nodes.count; i++) {
        const tl_region *region = graph->nodes.items[i]->region;
        seen->chains += region && region->is_ordered && region->loop_count > 1;
    }
    seen->narrow_stores += changed && strcmp(pass->name, "store-narrow") == 0;
    seen->regroupings += changed && strcmp(pass->name, "regroup") == 0;
    seen->scatters += changed && strcmp(pass->name, "scatters") == 0;
    seen->experts += changed && strcmp(pass->name, "experts") == 0;
    seen->windows += changed && strcmp(pass->name, "windows") == 0;
    seen->winograds += changed && strcmp(pass->name, "winograd") == 0;
    seen->paddings += changed && strcmp(pass->name, "padding") == 0;
    seen->transpositions += changed && strcmp(pass->name, "transpose") == 0;
    seen->triangles += changed && strcmp(pass->name, "symmetric") == 0;
    seen->splits += changed && strcmp(pass->name, "split") == 0;
    seen->sweeps += changed && strcmp(pass->name, "recompute") == 0 && has_region(graph);
    seen->online += changed && strcmp(pass->name, "online") == 0;
    seen->masks += changed && strcmp(pass->name, "masks") == 0;
    return TL_OK;
}

static tl_status note_plan(const run_settings *way, const tl_graph *graph, tl_diag *diag)
{
    for (int i = 0; i < graph->nodes.count; i++)
        way->seen->joins += graph->nodes.items[i]->role == TL_JOIN;
    if (!tl_graph_is_dense(graph))
        return TL_OK;
    tl_context_options options = way->context;
    options.watch = (tl_pass_watch){note_pass, way->seen};
    tl_listing listing;
    TL_TRY(way->backend->explain(&options, graph, &listing, diag));
    for (int i = 0; i < listing.count; i++) {
        way->seen->blas_calls += strstr(listing.steps[i].detail, "OpenBLAS") != NULL;
        way->seen->lookaheads += strstr(listing.steps[i].detail, "fetched ahead") != NULL;
        way->seen->last_tiles += strstr(listing.steps[i].detail, "narrower last") != NULL;
        way->seen->rows_apart += strstr(listing.steps[i].detail, "rows apart") != NULL;
        way->seen->thin_products += strstr(listing.steps[i].detail, "may skip") != NULL;
    }
    tl_graph_destroy(listing.graph);
    return TL_OK;
}

typedef struct {
    tl_graph *graph;
    tl_engine engine;
    tl_executable executable;
    tl_tensors outputs;
} resources;

static tl_status run_with(resources *r, const subject *program, const run_settings *way,
                          tl_verification *verification, tl_diag *diag)
{
    tl_pipeline pipeline;
    TL_TRY(tl_pipeline_parse(way->pipeline, &pipeline, diag));
    if (way->last_pass)
        pipeline.passes[pipeline.count++] = way->last_pass;
    TL_TRY(tl_graph_clone(program->module->graph, &r->graph, diag));
    TL_TRY(tl_optimize(r->graph, &pipeline, &way->optimizer, way->seen ? note_pass : NULL,
                       way->seen, diag));
    if (way->seen)
        TL_TRY(note_plan(way, r->graph, diag));
    TL_TRY(tl_executable_create(&r->executable, &r->engine, r->graph, diag));
    TL_TRY(tl_tensors_alloc(&r->outputs, &r->graph->outputs, diag));
    TL_TRY(tl_executable_call(&r->executable, &program->inputs, &r->outputs, NULL, diag));
    if (way->tamper)
        way->tamper(r->executable.exec, &r->outputs, way->tamper_argument);
    tl_finished_run run = {&r->executable, &r->outputs, r->graph, &pipeline, &way->optimizer};
    return tl_verify(program->verifier, &run, verification, diag);
}

static run_settings with_defaults(run_settings way)
{
    way.pipeline = way.pipeline ? way.pipeline : "none";
    way.backend = way.backend ? way.backend : &tl_backend_reference;
    way.context = fixed_host(way.context);
    return way;
}

tl_status run_and_verify(const subject *program, run_settings settings,
                         tl_verification *verification, tl_diag *diag)
{
    run_settings way = with_defaults(settings);
    resources r = {.engine = {.target.backend = way.backend, .options = way.context}};
    tl_status status = run_with(&r, program, &way, verification, diag);
    tl_executable_destroy(&r.executable);
    tl_engine_close(&r.engine);
    tl_tensors_free(&r.outputs);
    tl_graph_destroy(r.graph);
    return status;
}

static bool agrees(const subject *program, run_settings way, tl_diag *diag)
{
    tl_verification verification;
    if (run_and_verify(program, way, &verification, diag) != TL_OK)
        return false;
    tl_diag_set(diag, (tl_span){0}, "%s", verification.explanation);
    if (way.seen && verification.verdict == TL_VERDICT_NOT_VERIFIED) {
        way.seen->not_verified++;
        return true;
    }
    if (way.seen)
        way.seen->verified++;
    return verification.verdict == TL_VERDICT_VERIFIED;
}

bool check_agrees_each(const char *text, const run_settings *settings, int count)
{
    tl_diag diag;
    subject program = subject_of(compile_program(text));
    bool all_agree = true;
    for (int i = 0; i < count && all_agree; i++) {
        run_settings way = with_defaults(settings[i]);
        all_agree = agrees(&program, way, &diag);
        if (all_agree)
            CHECK(all_agree);
        else
            FAIL("--passes %s -b %s --threads %d --cpu %s: %s\n%s", way.pipeline, way.backend->name,
                 way.context.threads, way.context.cpu_name ? way.context.cpu_name : "native",
                 diag.text, text);
    }
    subject_free(&program);
    return all_agree;
}

bool check_agrees(const char *text, run_settings settings)
{
    return check_agrees_each(text, &settings, 1);
}

void check_coverage(const coverage *seen)
{
    printf("[%d verified, %d not; %d blocked, %d sliced, %d regrouped, %d split, %d BLAS calls, %d "
           "joins] ",
           seen->verified, seen->not_verified, seen->blocks, seen->slices, seen->regroupings,
           seen->splits, seen->blas_calls, seen->joins);
    CHECK(seen->verified >= 3 * seen->not_verified && seen->verified > 0);
}
