#include "bench/benchmarker.h"

#include <math.h>
#include <stdlib.h>

#include "bench/execute.h"
#include "bench/json.h"
#include "support/clock.h"

/* Of the time that `auto` has, what each of the three phases before execution gets. */
#define EARLY_PHASE_SHARE 0.1

struct tl_benchmarker {
    tl_program program;
    tl_optimized optimized;
    tl_lanes lanes;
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
    int sharers = phase >= TL_PHASE_CODEGEN ? b->lanes.usable : 1;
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
    TL_TRY(tl_program_open(&b->program, settings, diag));
    TL_TRY(tl_optimized_init(&b->optimized, &b->program, diag));
    TL_TRY(tl_lanes_plan(&b->lanes, &b->program.settings, &b->program.host, diag));
    /* A CPU context ends OpenBLAS's idle threads, whose spinning would disturb the first phases. */
    tl_lane *first = b->lanes.items;
    return tl_crew_threads(&first->crew) > 0 ? tl_lane_open(first, &b->optimized, diag) : TL_OK;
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
    tl_lanes_free(&benchmarker->lanes);
    tl_optimized_free(&benchmarker->optimized);
    tl_series_free(&benchmarker->compilation);
    tl_program_close(&benchmarker->program);
    free(benchmarker);
}

int tl_benchmarker_backend_count(const tl_benchmarker *benchmarker)
{
    return benchmarker->lanes.usable;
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
    return tl_sample(&sampler, &benchmarker->compilation, diag);
}

/* A program that will be refused is refused after one search, not after all the samples. */
static tl_status optimize_and_admit(void *subject, int batch, double *seconds, tl_diag *diag)
{
    tl_benchmarker *b = subject;
    bool is_first = !b->optimized.graph;
    TL_TRY(tl_optimized_trial(&b->optimized, batch, seconds, diag));
    return is_first ? tl_lanes_admit(&b->lanes, &b->optimized, diag) : TL_OK;
}

static tl_status sample_optimization(tl_benchmarker *b, bool will_run, tl_diag *diag)
{
    tl_sampler sampler =
        will_run ? sampler_of(b, TL_PHASE_OPTIMIZATION, optimize_and_admit, b)
                 : sampler_of(b, TL_PHASE_OPTIMIZATION, tl_optimized_trial, &b->optimized);
    sampler.part_count = b->optimized.pipeline.count;
    return tl_sample(&sampler, &b->optimized.series, diag);
}

tl_status tl_benchmark_optimization(tl_benchmarker *benchmarker, const tl_samples **samples,
                                    tl_diag *diag)
{
    *samples = &benchmarker->optimized.series.whole;
    return sample_optimization(benchmarker, false, diag);
}

static tl_status admit(tl_benchmarker *b, int backend, tl_lane **lane, tl_diag *diag)
{
    if (backend < 0 || backend >= b->lanes.usable)
        return tl_fail(diag, TL_ERR_INPUT, "there is no back end number %d; %d can be used",
                       backend, b->lanes.usable);
    *lane = &b->lanes.items[backend];
    TL_TRY(tl_optimized_ensure(&b->optimized, diag));
    TL_TRY(tl_lanes_admit(&b->lanes, &b->optimized, diag));
    if ((*lane)->refusal != TL_OK)
        *diag = (*lane)->reason;
    return (*lane)->refusal;
}

typedef struct {
    tl_lane *lane;
    const tl_optimized *optimized;
} codegen_job;

static tl_status generate_once(void *subject, int batch, double *seconds, tl_diag *diag)
{
    (void)batch;
    const codegen_job *job = subject;
    return tl_lane_compile(job->lane, job->optimized, seconds, diag);
}

tl_status tl_benchmark_codegen(tl_benchmarker *benchmarker, int backend, const tl_samples **samples,
                               tl_diag *diag)
{
    codegen_job job = {.optimized = &benchmarker->optimized};
    TL_TRY(admit(benchmarker, backend, &job.lane, diag));
    tl_sampler sampler = sampler_of(benchmarker, TL_PHASE_CODEGEN, generate_once, &job);
    sampler.name = job.lane->crew.name;
    *samples = &job.lane->codegen.whole;
    return tl_sample(&sampler, &job.lane->codegen, diag);
}

tl_status tl_benchmark_execution(tl_benchmarker *benchmarker, int backend,
                                 const tl_samples **samples, tl_diag *diag)
{
    const tl_settings *settings = &benchmarker->program.settings;
    tl_timing timing = timing_of(benchmarker, TL_PHASE_EXECUTION);
    tl_lane *lane;
    TL_TRY(admit(benchmarker, backend, &lane, diag));
    *samples = &lane->execution.whole;
    TL_TRY(tl_lane_bind(lane, &benchmarker->optimized, diag));
    TL_TRY(tl_lane_sample(lane, &timing, settings->monitor, tl_lane_run, lane, diag));
    TL_TRY(tl_lane_collect(lane, &benchmarker->optimized, diag));
    if (settings->profile)
        TL_TRY(tl_lane_profile(lane, &timing, settings->monitor, diag));
    return tl_lane_place(lane, settings, diag);
}

const tl_tensors *tl_benchmarker_outputs(const tl_benchmarker *benchmarker, int backend)
{
    return &benchmarker->lanes.items[backend].instances[0].outputs;
}

json_t *tl_benchmarker_result(const tl_benchmarker *benchmarker)
{
    const tl_program *program = &benchmarker->program;
    const tl_source *source = &program->settings.source;
    json_t *result =
        tl_json_merge(json_deep_copy(program->heading), tl_optimized_json(&benchmarker->optimized));
    result = tl_json_merge(
        result, json_pack("{so so so}", "program", tl_json_textn(source->text, source->length),
                          "compilation", tl_stats_json(&benchmarker->compilation.whole),
                          "optimization", tl_optimization_json(&benchmarker->optimized)));
    return tl_json_merge(result, tl_lanes_json(&benchmarker->lanes, &program->settings));
}

static tl_status sample_backend(tl_benchmarker *b, int backend, tl_diag *diag)
{
    const tl_samples *samples;
    if (samples_phase(b, TL_PHASE_CODEGEN))
        TL_TRY(tl_benchmark_codegen(b, backend, &samples, diag));
    if (samples_phase(b, TL_PHASE_EXECUTION))
        TL_TRY(tl_benchmark_execution(b, backend, &samples, diag));
    return TL_OK;
}

/* One back end's wrong result does not keep the others from being timed. */
static tl_status sample_backends(tl_benchmarker *b, tl_diag *diag)
{
    tl_status outcome = TL_OK;
    TL_TRY(tl_lanes_admit(&b->lanes, &b->optimized, diag));
    if (samples_phase(b, TL_PHASE_EXECUTION))
        TL_TRY(tl_program_load_inputs(&b->program, diag));
    for (int i = 0; i < b->lanes.usable; i++) {
        tl_diag failure;
        tl_status status = b->lanes.items[i].refusal ? TL_OK : sample_backend(b, i, &failure);
        tl_lane_release(&b->lanes.items[i]);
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
    TL_TRY(tl_optimized_ensure(&b->optimized, diag));
    return reaches_backends(b) ? sample_backends(b, diag) : TL_OK;
}

static json_t *describe(const void *benchmarker)
{
    return tl_benchmarker_result(benchmarker);
}

tl_status tl_benchmark(const tl_settings *settings, json_t **result, tl_diag *diag)
{
    tl_benchmarker *b;
    *result = NULL;
    TL_TRY(tl_benchmarker_create(settings, &b, diag));
    tl_monitor_watch(settings->monitor, describe, b);
    tl_status status =
        tl_monitor_conclude(settings->monitor, describe, b, sample_phases(b, diag), result, diag);
    tl_benchmarker_destroy(b);
    return status;
}
