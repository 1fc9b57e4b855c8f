#include "bench/execute.h"

#include "bench/check.h"
#include "driver/limits.h"
#include "driver/tensors.h"
#include "support/clock.h"

static tl_status check_limits(const tl_optimized *optimized, const tl_context_group *group,
                              tl_diag *diag)
{
    if (optimized->program->settings.timing.cold && tl_engine_is_reference(&group->engines[0]))
        return tl_fail(diag, TL_ERR_INPUT, "the reference back end cannot run with --cold");
    for (const tl_engine *engine = group->engines; engine < group->engines + group->count;
         engine++) {
        TL_TRY(tl_check_precision(optimized->graph->dtype, engine, diag));
        TL_TRY(tl_check_memory(optimized, engine, group->count, diag));
        TL_TRY(tl_check_time(optimized, engine, diag));
    }
    return TL_OK;
}

static tl_status choose_graph(tl_backend_run *run, const tl_optimized *shared, tl_diag *diag)
{
    if (run->optimized)
        return TL_OK;
    if (tl_optimized_suits(shared, run->group.engines)) {
        run->optimized = shared;
        return TL_OK;
    }
    run->own = tl_optimized_retarget(shared, run->group.engines);
    TL_TRY(tl_optimized_ensure(&run->own, diag));
    run->optimized = &run->own;
    return TL_OK;
}

tl_status tl_backend_runs_admit(tl_backend_runs *runs, const tl_optimized *optimized, tl_diag *diag)
{
    tl_monitor *monitor = optimized->program->settings.monitor;
    for (int i = 0; i < runs->usable; i++)
        TL_TRY(choose_graph(&runs->items[i], optimized, diag));
    tl_monitor_lock(monitor);
    for (tl_backend_run *run = runs->items; run < runs->items + runs->usable; run++) {
        run->work = tl_workload_of(run->optimized);
        run->status = check_limits(run->optimized, &run->group, &run->reason);
    }
    tl_monitor_unlock(monitor);
    for (tl_backend_run *run = runs->items; run < runs->items + runs->usable && run->ranks; run++) {
        tl_diag reason = run->reason;
        tl_status status = tl_ranks_first_failure(run->ranks, run->status, &reason);
        tl_monitor_lock(monitor);
        run->status = status;
        run->reason = reason;
        tl_monitor_unlock(monitor);
    }
    return tl_backend_runs_check(runs, diag);
}

tl_status tl_backend_run_compile(tl_backend_run *run, double *seconds, tl_diag *diag)
{
    TL_TRY(tl_group_open(&run->group, diag));
    tl_executable executable;
    double start = tl_now();
    TL_TRY(tl_executable_create(&executable, &run->group.engines[0], run->optimized->graph, diag));
    *seconds = tl_now() - start;
    tl_executable_destroy(&run->spare);
    run->spare = executable;
    return TL_OK;
}

typedef struct {
    tl_backend_run *run;
    bool copies_inputs; /* even for the first engine */
} binding;

/* On the engine's own thread, so that its pages lie near its cores. */
static tl_status bind_instance(tl_engine *engine, int number, void *argument, tl_diag *diag)
{
    const binding *b = argument;
    const tl_backend_run *run = b->run;
    const tl_tensors *inputs = &run->optimized->program->inputs.tensors;
    tl_instance *instance = &run->instances[number];
    if ((number > 0 || b->copies_inputs) && !tl_engine_is_gpu(engine)) {
        tl_tensors_free(&instance->inputs);
        TL_TRY(tl_tensors_copy(&instance->inputs, inputs, diag));
        inputs = &instance->inputs;
    }
    if (!instance->outputs.items)
        TL_TRY(tl_tensors_alloc(&instance->outputs, &run->optimized->graph->outputs, diag));
    tl_tensors_poison(&instance->outputs);
    return tl_executable_bind(&instance->executable, inputs, &instance->outputs, diag);
}

static tl_status bind_instances(binding *b, tl_diag *diag)
{
    tl_backend_run *run = b->run;
    if (!run->instances[0].executable.exec) {
        run->instances[0].executable = run->spare;
        run->spare = (tl_executable){0};
    }
    for (int i = 0; i < run->group.count; i++)
        if (!run->instances[i].executable.exec)
            TL_TRY(tl_executable_create(&run->instances[i].executable, &run->group.engines[i],
                                        run->optimized->graph, diag));
    return tl_group_run(&run->group, bind_instance, b, diag);
}

tl_status tl_backend_run_bind(tl_backend_run *run, tl_diag *diag)
{
    const tl_optimized *optimized = run->optimized;
    TL_TRY(tl_program_load_inputs(optimized->program, diag));
    TL_TRY(tl_group_open(&run->group, diag));
    tl_monitor_activity(optimized->program->settings.monitor, "codegen", run->group.name);
    tl_monitor_lock(optimized->program->settings.monitor);
    run->verification = (tl_verification){0};
    tl_monitor_unlock(optimized->program->settings.monitor);
    for (int i = 0; i < run->group.count; i++)
        run->instances[i].checked = 0;
    return bind_instances(&(binding){run, false}, diag);
}

/* The old ones go last, or the allocator would hand out the same addresses again. */
tl_status tl_backend_run_renew(tl_backend_run *run, tl_diag *diag)
{
    tl_instance old[TL_MAX_TARGETS];
    int count = run->group.count;
    for (int i = 0; i < count; i++) {
        old[i] = run->instances[i];
        run->instances[i] = (tl_instance){.checked = old[i].checked};
        if (tl_engine_is_gpu(&run->group.engines[i]))
            tl_executable_destroy(&old[i].executable); /* the device may have no room for two */
    }
    tl_status status = bind_instances(&(binding){run, true}, diag);
    for (int i = 0; i < count; i++)
        tl_instance_free(&old[i]);
    return status;
}

tl_status tl_backend_run_execute(tl_engine *engine, int number, int batch, void *argument,
                                 double *seconds, tl_diag *diag)
{
    (void)engine;
    const tl_backend_run *run = argument;
    return tl_executable_run(&run->instances[number].executable, batch, seconds, diag);
}

/* Binds again, now that the device's memory is allocated, to time the upload alone. */
static tl_status time_transfers(tl_backend_run *run, const tl_program *program,
                                const tl_instance *instance, double download_seconds, tl_diag *diag)
{
    double start = tl_now();
    TL_TRY(tl_executable_bind(&instance->executable, &program->inputs.tensors, &instance->outputs,
                              diag));
    double upload_seconds = tl_now() - start;
    tl_monitor_lock(program->settings.monitor);
    run->upload_seconds = fmax(run->upload_seconds, upload_seconds);
    run->download_seconds = fmax(run->download_seconds, download_seconds);
    tl_monitor_unlock(program->settings.monitor);
    return TL_OK;
}

/* The group's verdict is its worst. */
static tl_status check_instance(tl_backend_run *run, const tl_instance *instance,
                                tl_verifier **verifier, tl_diag *diag)
{
    tl_monitor *monitor = run->optimized->program->settings.monitor;
    tl_verification verification = {0};
    tl_status status = tl_check_outputs(verifier, run->optimized, &instance->executable,
                                        &instance->outputs, &verification, diag);
    tl_monitor_lock(monitor);
    if (status != TL_OK || run->verification.verdict != TL_VERDICT_NOT_VERIFIED)
        run->verification = verification;
    tl_monitor_unlock(monitor);
    return status;
}

static tl_status collect_instances(tl_backend_run *run, tl_verifier **verifier, tl_diag *diag)
{
    const tl_program *program = run->optimized->program;
    for (int i = 0; i < run->group.count; i++) {
        tl_instance *instance = &run->instances[i];
        double start = tl_now();
        TL_TRY(tl_executable_fetch(&instance->executable, diag));
        double seconds = tl_now() - start;
        TL_TRY(tl_rounds_record(&run->rounds, &instance->executable, program->module,
                                program->settings.monitor, diag));
        bool is_new = tl_outputs_are_new(&instance->outputs, &instance->checked);
        if (is_new)
            TL_TRY(check_instance(run, instance, verifier, diag));
        if (is_new && tl_engine_is_gpu(&run->group.engines[i]))
            TL_TRY(time_transfers(run, program, instance, seconds, diag));
        tl_tensors_drop_lists(&instance->outputs);
    }
    return TL_OK;
}

/* Every rank takes the worst verdict, with the rank that it is from. */
static void pool_verdicts(tl_backend_run *run)
{
    static const tl_verdict worst_first[] = {TL_VERDICT_WRONG, TL_VERDICT_NOT_VERIFIED};
    tl_monitor *monitor = run->optimized->program->settings.monitor;
    for (int i = 0; i < TL_COUNT(worst_first); i++) {
        tl_verification worst = run->verification;
        tl_diag why = {0};
        tl_status status = worst.verdict == worst_first[i]
                               ? tl_fail(&why, TL_ERR_VERIFY, "%s", worst.explanation)
                               : TL_OK;
        if (tl_ranks_first_failure(run->ranks, status, &why) != TL_ERR_VERIFY)
            continue;
        worst.verdict = worst_first[i];
        snprintf(worst.explanation, sizeof worst.explanation, "%s", why.text);
        tl_monitor_lock(monitor);
        run->verification = worst;
        tl_monitor_unlock(monitor);
        break;
    }
}

tl_status tl_backend_run_collect(tl_backend_run *run, tl_verifier **verifier, tl_diag *diag)
{
    tl_status status = collect_instances(run, verifier, diag);
    if (!run->ranks || (status != TL_OK && status != TL_ERR_VERIFY))
        return status;
    pool_verdicts(run);
    return tl_ranks_first_failure(run->ranks, status, diag);
}

static tl_status profile_once(void *subject, int batch, double *seconds, tl_diag *diag)
{
    (void)batch;
    const tl_executable *executable = subject;
    TL_TRY(tl_executable_profile(executable, seconds + 1, diag));
    seconds[0] = 0;
    for (int i = 0; i < executable->exec->listing.count; i++)
        seconds[0] += seconds[1 + i];
    return TL_OK;
}

typedef struct {
    const tl_module *module;
    const tl_listing *listing;
    tl_series series; /* its parts are the steps */
    tl_arena arena;
    tl_profile profile;
} profiling;

static tl_status list_profile(void *context, tl_diag *diag)
{
    (void)diag;
    profiling *p = context;
    double total = 0;
    for (int i = 0; i < p->listing->count; i++)
        total += tl_samples_median(&p->series.parts[i]);
    for (int i = 0; i < p->listing->count; i++) {
        const tl_listed_step *step = &p->listing->steps[i];
        double seconds = tl_samples_median(&p->series.parts[i]);
        bool is_counted = step->node->role == TL_PLAIN && !step->node->fixpoint;
        double flops = is_counted ? tl_node_work(p->listing->graph, step->node).flops : NAN;
        tl_equation equation = tl_module_equation(p->module, step->node);
        TL_PUSH(&p->arena, p->profile,
                (tl_profile_step){.name = tl_text_copy(&p->arena, step->node->name),
                                  .equation = tl_text_copy(&p->arena, equation.name),
                                  .line = equation.line,
                                  .kernel = tl_text_copy(&p->arena, step->kernel),
                                  .detail = tl_text_copy(&p->arena, step->detail),
                                  .median_ms = 1e3 * seconds,
                                  .share = seconds / total,
                                  .gflops = 1e-9 * flops / seconds});
    }
    return TL_OK;
}

tl_status tl_backend_run_profile(tl_backend_run *run, const tl_timing *timing, tl_monitor *monitor,
                                 tl_diag *diag)
{
    tl_executable *executable = &run->instances[0].executable;
    profiling p = {run->optimized->program->module, .listing = &executable->exec->listing};
    tl_sampler sampler = {.run = profile_once,
                          .subject = executable,
                          .part_count = p.listing->count,
                          .activity = "profile",
                          .name = run->group.name,
                          .timing = *timing,
                          .monitor = monitor};
    tl_status status = tl_sampler_run(&sampler, &p.series, diag);
    if (status == TL_OK)
        status = tl_arena_guard(&p.arena, list_profile, &p, diag);
    tl_series_free(&p.series);
    tl_monitor_lock(monitor);
    tl_arena_release(&run->profile_arena);
    run->profile_arena = p.arena;
    run->profile = status == TL_OK ? p.profile : (tl_profile){0};
    tl_monitor_unlock(monitor);
    return status;
}
