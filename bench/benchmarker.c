#include "bench/benchmarker.h"

#include <stdlib.h>

#include "bench/check.h"
#include "bench/describe.h"
#include "bench/execute.h"
#include "bench/optimization.h"
#include "bench/watch.h"
#include "driver/agreement.h"
#include "driver/tensors.h"
#include "support/clock.h"

/* Of the time that `auto` has, what each of the three phases before execution gets. */
#define EARLY_PHASE_SHARE 0.1

#define COPY_BYTES_PER_SECOND 2e9 /* into pages that are touched for the first time */

struct tl_benchmarker {
    tl_settings asked; /* before the defaults were filled in */
    uint64_t inputs_digest;
    tl_program program;
    tl_verifier *verifier;
    tl_timed_pipeline pipeline;
    tl_backend_runs runs;
    tl_series compilation;
};

static bool samples_phase(const tl_benchmarker *b, tl_phase phase)
{
    return b->program.settings.timing.phases & 1U << phase;
}

static bool reaches_backends(const tl_benchmarker *b)
{
    return samples_phase(b, TL_PHASE_CODEGEN) || samples_phase(b, TL_PHASE_EXECUTION);
}

static tl_timing timing_of(const tl_benchmarker *b, tl_phase phase)
{
    tl_timing timing = b->program.settings.timing;
    double share = 0, total = 0;
    for (tl_phase other = 0; other < TL_PHASE_COUNT; other++) {
        double weight = other == TL_PHASE_EXECUTION ? 1 - 3 * EARLY_PHASE_SHARE : EARLY_PHASE_SHARE;
        total += samples_phase(b, other) || other == phase ? weight : 0;
        share = other == phase ? weight : share;
    }
    int sharers = phase >= TL_PHASE_CODEGEN ? b->runs.usable : 1;
    timing.max_seconds =
        (timing.max_seconds > 0 ? timing.max_seconds : TL_AUTO_SECONDS) * share / total / sharers;
    return timing;
}

static tl_sampler sampler_of(const tl_benchmarker *b, tl_phase phase, tl_trial_fn *run,
                             void *subject)
{
    return (tl_sampler){.run = run,
                        .subject = subject,
                        .activity = tl_phase_name(phase),
                        .name = "",
                        .timing = timing_of(b, phase),
                        .monitor = b->program.settings.monitor};
}

static tl_status set_up(tl_benchmarker *b, const tl_settings *settings, tl_diag *diag)
{
    b->asked = *settings;
    TL_TRY(tl_program_open(&b->program, settings, diag));
    TL_TRY(tl_check_same_program(&b->program, diag));
    TL_TRY(tl_backend_runs_plan(&b->runs, &b->program.settings, &b->program.host, diag));
    tl_backend_run *first = b->runs.items;
    tl_optimized_init(&b->pipeline.optimized, &b->program, &b->program.settings,
                      first->group.engines);
    /* A CPU context ends OpenBLAS's idle threads, whose spinning would disturb the first phases. */
    return tl_group_threads(&first->group) > 0 ? tl_group_open(&first->group, diag) : TL_OK;
}

tl_status tl_benchmarker_create(const tl_settings *settings, tl_benchmarker **benchmarker,
                                tl_diag *diag)
{
    *benchmarker = calloc(1, sizeof **benchmarker);
    if (!*benchmarker)
        return tl_fail_memory(diag);
    tl_status status = set_up(*benchmarker, settings, diag);
    if (status != TL_OK) {
        tl_benchmarker_destroy(*benchmarker);
        *benchmarker = NULL;
    }
    return status;
}

void tl_benchmarker_destroy(tl_benchmarker *benchmarker)
{
    if (!benchmarker)
        return;
    tl_backend_runs_free(&benchmarker->runs);
    tl_timed_pipeline_free(&benchmarker->pipeline);
    tl_verifier_destroy(benchmarker->verifier);
    tl_series_free(&benchmarker->compilation);
    tl_program_close(&benchmarker->program);
    free(benchmarker);
}

int tl_benchmarker_backend_count(const tl_benchmarker *benchmarker)
{
    return benchmarker->runs.usable;
}

static tl_status compile_once(void *subject, int batch, double *seconds, tl_diag *diag)
{
    (void)batch;
    const tl_program *program = subject;
    tl_module *module;
    double start = tl_now();
    TL_TRY(tl_module_recompile(&program->settings.source, program->module, &module, diag));
    *seconds = tl_now() - start;
    tl_module_destroy(module);
    return TL_OK;
}

tl_status tl_benchmark_compilation(tl_benchmarker *benchmarker, const tl_samples **samples,
                                   tl_diag *diag)
{
    tl_sampler sampler =
        sampler_of(benchmarker, TL_PHASE_COMPILATION, compile_once, &benchmarker->program);
    *samples = &benchmarker->compilation.whole;
    return tl_sampler_run(&sampler, &benchmarker->compilation, diag);
}

/* A program that will be refused is refused after one search, not after all the samples. */
static tl_status optimize_and_admit(void *subject, int batch, double *seconds, tl_diag *diag)
{
    tl_benchmarker *b = subject;
    bool is_first = !b->pipeline.optimized.graph;
    TL_TRY(tl_timed_pipeline_trial(&b->pipeline, batch, seconds, diag));
    return is_first ? tl_backend_runs_admit(&b->runs, &b->pipeline.optimized, diag) : TL_OK;
}

static tl_status sample_optimization(tl_benchmarker *b, bool will_run, tl_diag *diag)
{
    tl_sampler sampler =
        will_run ? sampler_of(b, TL_PHASE_OPTIMIZATION, optimize_and_admit, b)
                 : sampler_of(b, TL_PHASE_OPTIMIZATION, tl_timed_pipeline_trial, &b->pipeline);
    sampler.part_count = b->pipeline.optimized.pipeline.count;
    return tl_sampler_run(&sampler, &b->pipeline.series, diag);
}

tl_status tl_benchmark_optimization(tl_benchmarker *benchmarker, const tl_samples **samples,
                                    tl_diag *diag)
{
    *samples = &benchmarker->pipeline.series.whole;
    return sample_optimization(benchmarker, false, diag);
}

static tl_status admit(tl_benchmarker *b, int backend, tl_backend_run **run, tl_diag *diag)
{
    if (backend < 0 || backend >= b->runs.usable)
        return tl_fail(diag, TL_ERR_INPUT, "there is no back end number %d; %d can be used",
                       backend, b->runs.usable);
    *run = &b->runs.items[backend];
    TL_TRY(tl_optimized_ensure(&b->pipeline.optimized, diag));
    TL_TRY(tl_backend_runs_admit(&b->runs, &b->pipeline.optimized, diag));
    if ((*run)->status != TL_OK)
        *diag = (*run)->reason;
    return (*run)->status;
}

/* The last two phases on one back end. */
typedef struct {
    tl_benchmarker *benchmarker;
    tl_backend_run *run;
    tl_sampling codegen; /* all zero unless it is being sampled */
} backend_job;

static tl_status generate_once(void *subject, int batch, double *seconds, tl_diag *diag)
{
    (void)batch;
    return tl_backend_run_compile(subject, seconds, diag);
}

static tl_status begin_codegen(backend_job *job, tl_diag *diag)
{
    tl_sampler sampler = sampler_of(job->benchmarker, TL_PHASE_CODEGEN, generate_once, job->run);
    sampler.name = job->run->group.name;
    TL_TRY(tl_sampling_begin(&job->codegen, &sampler, &job->run->codegen, diag));
    return tl_timing_allows_renewal(&sampler.timing) ? tl_sampling_take_stretch(&job->codegen, diag)
                                                     : tl_sampling_take_rest(&job->codegen, diag);
}

/* Codegen's samples make the fresh executables, and draw execution's out over a longer time. The
 * first check would have been made anyway, so it is no more a cost than they are. */
static tl_status renew(void *subject, double *other_seconds, tl_diag *diag)
{
    backend_job *job = subject;
    double start = tl_now();
    TL_TRY(tl_backend_run_collect(job->run, &job->benchmarker->verifier, diag));
    if (job->run->execution.setups > 1)
        start = tl_now();
    if (job->codegen.series)
        TL_TRY(tl_sampling_take_stretch(&job->codegen, diag));
    *other_seconds = tl_now() - start;
    return tl_backend_run_renew(job->run, diag);
}

static tl_status load_inputs(tl_benchmarker *b, tl_diag *diag)
{
    TL_TRY(tl_program_load_inputs(&b->program, diag));
    uint64_t digest = tl_tensors_digest(&b->program.inputs.tensors);
    tl_monitor_lock(b->asked.monitor);
    b->inputs_digest = digest;
    tl_monitor_unlock(b->asked.monitor);
    return tl_check_same_inputs(&b->program, diag);
}

static tl_status sample_execution(backend_job *job, tl_diag *diag)
{
    const tl_settings *settings = &job->benchmarker->program.settings;
    tl_timing timing = timing_of(job->benchmarker, TL_PHASE_EXECUTION);
    tl_backend_run *run = job->run;
    TL_TRY(load_inputs(job->benchmarker, diag));
    double start = tl_now(), bytes = run->optimized->cost.peak_bytes * run->group.count;
    TL_TRY(tl_backend_run_bind(run, diag));
    tl_renewal renewal = {TL_RENEWAL_COPIES * bytes <= settings->memory_limit ? renew : NULL, job,
                          tl_now() - start + bytes / COPY_BYTES_PER_SECOND};
    TL_TRY(tl_backend_run_sample(run, &timing, settings->monitor, tl_backend_run_execute, run,
                                 renewal, diag));
    TL_TRY(tl_backend_run_count(run, settings, tl_backend_run_execute, run, diag));
    TL_TRY(tl_backend_run_collect(job->run, &job->benchmarker->verifier, diag));
    if (settings->profile && tl_ranks_own(run->ranks) == 0)
        TL_TRY(tl_backend_run_profile(run, &timing, settings->monitor, diag));
    return tl_backend_run_place(run, settings, diag);
}

/* `phases` has a bit for each to sample. */
static tl_status sample_backend(tl_benchmarker *b, int backend, unsigned phases, tl_diag *diag)
{
    backend_job job = {b, .run = NULL};
    TL_TRY(admit(b, backend, &job.run, diag));
    bool generates = phases & 1U << TL_PHASE_CODEGEN, executes = phases & 1U << TL_PHASE_EXECUTION;
    tl_status status = generates ? begin_codegen(&job, diag) : TL_OK;
    if (status == TL_OK && executes)
        status = sample_execution(&job, diag);
    if (status == TL_OK && generates)
        status = tl_sampling_take_rest(&job.codegen, diag);
    tl_sampling_end(&job.codegen);
    if (status != TL_OK || !executes)
        return status;
    TL_TRY(tl_ranks_wait(job.run->ranks, diag)); /* so that none fails while another still works */
    return tl_check_required(&b->program.settings, &job.run->verification, job.run->group.name,
                             diag);
}

tl_status tl_benchmark_codegen(tl_benchmarker *benchmarker, int backend, const tl_samples **samples,
                               tl_diag *diag)
{
    TL_TRY(sample_backend(benchmarker, backend, 1U << TL_PHASE_CODEGEN, diag));
    *samples = &benchmarker->runs.items[backend].codegen.whole;
    return TL_OK;
}

tl_status tl_benchmark_execution(tl_benchmarker *benchmarker, int backend,
                                 const tl_samples **samples, tl_diag *diag)
{
    TL_TRY(sample_backend(benchmarker, backend, 1U << TL_PHASE_EXECUTION, diag));
    *samples = &benchmarker->runs.items[backend].execution.whole;
    return TL_OK;
}

static tl_status describe(const void *work, tl_arena *arena, tl_document *document, tl_diag *diag)
{
    const tl_benchmarker *b = work;
    const tl_settings *settings = &b->program.settings;
    tl_result *result = document->result = tl_describe_backend_runs(arena, &b->runs, settings);
    result->plan = tl_describe_plan(arena, &b->pipeline.optimized);
    result->program = tl_text_copy_bytes(arena, settings->source.text, settings->source.length);
    result->settings = tl_record_settings(arena, &b->asked, b->inputs_digest);
    result->compilation = tl_describe_samples(arena, &b->compilation.whole);
    result->optimization = tl_describe_optimization(arena, &b->pipeline);
    return tl_describe_program(arena, &b->program, &result->heading, diag);
}

tl_status tl_benchmarker_result(const tl_benchmarker *benchmarker, tl_arena *arena,
                                tl_result **result, tl_diag *diag)
{
    tl_document document = {0};
    tl_status status =
        tl_watch_describe(&(tl_watch){describe, .work = benchmarker}, arena, &document, diag);
    *result = document.result;
    return status;
}

/* One back end's wrong result does not keep the others from being timed. */
static tl_status sample_backends(tl_benchmarker *b, tl_diag *diag)
{
    tl_status outcome = TL_OK;
    TL_TRY(tl_backend_runs_admit(&b->runs, &b->pipeline.optimized, diag));
    if (samples_phase(b, TL_PHASE_EXECUTION))
        TL_TRY(tl_program_load_inputs(&b->program, diag));
    for (int i = 0; i < b->runs.usable; i++) {
        tl_diag failure;
        unsigned phases = b->program.settings.timing.phases;
        tl_status status =
            b->runs.items[i].status != TL_OK ? TL_OK : sample_backend(b, i, phases, &failure);
        tl_backend_run_release(&b->runs.items[i]);
        if (status != TL_OK) {
            outcome = status;
            *diag = failure;
        }
        if (status != TL_OK && status != TL_ERR_VERIFY)
            break;
    }
    return outcome;
}

static tl_status sample_phases(tl_benchmarker *b, tl_diag *diag)
{
    const tl_samples *samples;
    if (samples_phase(b, TL_PHASE_COMPILATION))
        TL_TRY(tl_benchmark_compilation(b, &samples, diag));
    if (samples_phase(b, TL_PHASE_OPTIMIZATION))
        TL_TRY(sample_optimization(b, reaches_backends(b), diag));
    TL_TRY(tl_optimized_ensure(&b->pipeline.optimized, diag));
    return reaches_backends(b) ? sample_backends(b, diag) : TL_OK;
}

tl_status tl_benchmark(const tl_settings *settings, tl_arena *arena, tl_result **result,
                       tl_diag *diag)
{
    tl_benchmarker *b;
    *result = NULL;
    TL_TRY(tl_benchmarker_create(settings, &b, diag));
    tl_watch watch = {describe, b, .monitor = settings->monitor};
    tl_document document;
    tl_watch_begin(&watch);
    tl_status status = tl_ranks_settle(settings->ranks, sample_phases(b, diag), diag);
    status = tl_watch_conclude(&watch, status, arena, &document, diag);
    *result = document.result;
    tl_benchmarker_destroy(b);
    return status;
}
