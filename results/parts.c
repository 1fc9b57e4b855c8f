#include "results/parts.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "support/build_id.h"

enum { MAX_SHOWN_SOURCE_BYTES = 4096, MAX_SHOWN_EQUATION_BYTES = 1200 };

const tl_execution *tl_execution_or_blank(const tl_execution *execution)
{
    static const tl_execution blank = {
        .times = {TL_UNKNOWN, NAN, NAN, NAN, NAN, {0}, NAN, {NAN, NAN}, TL_UNKNOWN},
        .batch = TL_UNKNOWN,
        .setups = TL_UNKNOWN,
        .gflops = NAN,
        .gbytes_per_s = NAN,
        .elements_per_s = NAN,
        .roofline_fraction = NAN};
    return execution ? execution : &blank;
}

tl_fixpoints tl_describe_rounds(tl_arena *arena, const tl_rounds *rounds)
{
    tl_fixpoints fixpoints = {0};
    for (int i = 0; i < rounds->count; i++)
        TL_PUSH(arena, fixpoints,
                (tl_fixpoint_rounds){tl_text_copy(arena, rounds->items[i].name),
                                     rounds->items[i].rounds});
    return fixpoints;
}

tl_check_result tl_describe_verification(tl_arena *arena, const tl_verification *verification)
{
    tl_verdict verdict = verification->verdict;
    if (verdict == TL_VERDICT_SKIPPED)
        return (tl_check_result){TL_UNANSWERED, "skipped", TL_UNKNOWN, TL_UNKNOWN, TL_UNKNOWN,
                                 NAN,           NAN,       "",         ""};
    const char *explanation = tl_text_copy(arena, verification->explanation);
    return (tl_check_result){.ok = verdict == TL_VERDICT_VERIFIED ? TL_YES
                                   : verdict == TL_VERDICT_WRONG  ? TL_NO
                                                                  : TL_UNANSWERED,
                             .method = tl_text_copy(arena, verification->method),
                             .cells = verification->cells,
                             .second_run_cells = verification->second_run_cells,
                             .step_cells = verification->step_cells,
                             .max_error = verification->max_error,
                             .tolerance = verification->tolerance,
                             .mismatch = verdict == TL_VERDICT_WRONG ? explanation : "",
                             .reason = verdict == TL_VERDICT_NOT_VERIFIED ? explanation : ""};
}

bool tl_is_verified(const tl_check_result *check)
{
    return check->ok == TL_YES &&
           (check->cells != 0 || check->second_run_cells > 0 || check->step_cells > 0);
}

const tl_environment *tl_describe_environment(tl_arena *arena, const tl_settings *settings,
                                              const tl_host *host)
{
    tl_library_versions versions;
    tl_backend_versions(&versions);
    struct utsname system = {0};
    uname(&system);
    tl_environment environment = {
        .tlbench = TL_VERSION,
        .build = tl_text_copy(arena, tl_build_id_read().text),
        .llvm = tl_text_copy(arena, versions.llvm),
        .blas = tl_text_copy(arena, versions.blas),
        .blas_kernel = tl_text_copy(arena, versions.blas_kernel),
        .cpu = tl_text_copy(arena, host->model),
        .threads = settings->threads,
        .cpus = host->online_cpus,
        .cpu_target = tl_text_copy(arena, settings->cpu_name),
        .host = tl_text_copy(arena, system.nodename),
        .os = tl_arena_printf(arena, "%s %s %s", system.sysname, system.release, system.machine)};
    return tl_arena_copy(arena, &environment, 1, sizeof environment);
}

static const char *name_of(const tl_program *program)
{
    return program->settings.source.name ? program->settings.source.name : "program";
}

static tl_status write_id(FILE *out, const void *content, tl_diag *diag)
{
    (void)diag;
    const tl_program *program = content;
    fputs(name_of(program), out);
    fputs(program->settings.source.gradients ? "+grad" : "", out);
    for (int i = 0; i < program->module->size_count; i++)
        fprintf(out, "%s%s=%" PRId64, i == 0 ? "/input_id:" : ",", program->module->sizes[i].name,
                program->module->sizes[i].size);
    return TL_OK;
}

tl_status tl_program_id(tl_arena *arena, const tl_program *program, const char **id, tl_diag *diag)
{
    return tl_text_capture(arena, write_id, program, id, diag);
}

static tl_status write_equations(FILE *out, const void *module, tl_diag *diag)
{
    return tl_module_print_equations(module, out, diag);
}

static const char *equations_of(tl_arena *arena, const tl_program *program)
{
    const char *text;
    tl_diag ignored;
    bool is_shown =
        program->settings.source.length <= MAX_SHOWN_SOURCE_BYTES &&
        tl_text_capture(arena, write_equations, program->module, &text, &ignored) == TL_OK &&
        strlen(text) <= MAX_SHOWN_EQUATION_BYTES;
    return is_shown ? text : "";
}

tl_status tl_describe_program(tl_arena *arena, const tl_program *program, tl_heading *heading,
                              tl_diag *diag)
{
    const tl_module *module = program->module;
    *heading = (tl_heading){.name = tl_text_copy(arena, name_of(program)),
                            .dtype = tl_dtype_describe(module->graph->dtype)->name,
                            .strategy = tl_text_copy(arena, module->strategy),
                            .seed = (int64_t)program->settings.source.seed,
                            .equations = equations_of(arena, program),
                            .environment =
                                tl_describe_environment(arena, &program->settings, &program->host)};
    for (int i = 0; i < module->size_count; i++)
        TL_PUSH(arena, heading->sizes,
                (tl_size){tl_text_copy(arena, module->sizes[i].name), module->sizes[i].size});
    for (int i = 0; i < program->inputs.note_count; i++)
        TL_PUSH(arena, heading->notes, tl_text_copy(arena, program->inputs.notes[i].text));
    return tl_program_id(arena, program, &heading->id, diag);
}

const tl_cost_summary *tl_describe_cost(tl_arena *arena, const tl_cost *cost)
{
    tl_cost_summary summary = {cost->work.flops,          cost->work.bytes,
                               cost->peak_bytes,          cost->log2_multiply_adds,
                               cost->log2_largest_tensor, cost->is_estimate};
    return tl_arena_copy(arena, &summary, 1, sizeof summary);
}

tl_plan_summary tl_describe_plan(tl_arena *arena, const tl_optimized *optimized)
{
    tl_plan_summary plan = {.level = tl_text_copy(arena, optimized->pipeline.level),
                            .cost = optimized->graph ? tl_describe_cost(arena, &optimized->cost)
                                                     : NULL};
    for (int i = 0; i < optimized->pipeline.count; i++)
        TL_PUSH(arena, plan.passes, optimized->pipeline.passes[i]->name);
    return plan;
}
