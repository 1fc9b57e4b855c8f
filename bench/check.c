#include "bench/check.h"

#include "driver/tensors.h"

static tl_status verify(tl_verifier **verifier, const tl_optimized *optimized,
                        const tl_executable *executable, const tl_tensors *outputs,
                        tl_verification *verification, tl_diag *diag)
{
    const tl_program *program = optimized->program;
    const tl_engine *engine = executable->engine;
    tl_monitor *monitor = program->settings.monitor;
    tl_monitor_activity(monitor, "verification", engine->target.backend->name);
    if (!*verifier)
        TL_TRY(tl_verifier_create(program->module->graph, &program->inputs.tensors,
                                  program->settings.source.seed, tl_monitor_cancel(monitor),
                                  verifier, diag));
    tl_finished_run run = {.executable = executable,
                           .outputs = outputs,
                           .graph = optimized->graph,
                           .pipeline = &optimized->pipeline,
                           .optimizer = &optimized->options};
    return tl_verify(*verifier, &run, verification, diag);
}

tl_status tl_check_outputs(tl_verifier **verifier, const tl_optimized *optimized,
                           const tl_executable *executable, const tl_tensors *outputs,
                           tl_verification *verification, tl_diag *diag)
{
    const tl_settings *settings = &optimized->program->settings;
    tl_verification fresh = {0};
    TL_TRY(tl_module_name_nodes(optimized->program->module, executable->exec->listing.graph, diag));
    if (!settings->no_verify)
        TL_TRY(verify(verifier, optimized, executable, outputs, &fresh, diag));
    tl_monitor_lock(settings->monitor);
    *verification = fresh;
    tl_monitor_unlock(settings->monitor);
    if (fresh.verdict != TL_VERDICT_WRONG)
        return tl_program_review_outputs(optimized->program, outputs, diag);
    tl_diag_set(diag, (tl_span){0}, "the result of %s is wrong: %s",
                tl_target_show(&executable->engine->target).text, fresh.explanation);
    tl_advise(diag, "its time is not reported; `tlbench compare` shows whether a pass is at fault");
    return TL_ERR_VERIFY;
}

bool tl_outputs_are_new(const tl_tensors *outputs, uint64_t *digest)
{
    uint64_t last = *digest;
    *digest = tl_tensors_digest(outputs);
    return *digest != last;
}

tl_status tl_check_required(const tl_settings *settings, const tl_verification *verification,
                            const char *subject, tl_diag *diag)
{
    if (!settings->require_verified || verification->verdict != TL_VERDICT_NOT_VERIFIED)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "the result of %s is not verified: %s", subject,
                verification->explanation);
    tl_advise(diag, "nothing was found wrong; without --require-verified this is no error");
    return TL_ERR_VERIFY;
}
