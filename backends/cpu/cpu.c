/* The back ends `cpu` and `blas`, which differ only in which steps go to OpenBLAS. */
#include <cblas.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backends/codegen/machine.h"
#include "backends/cpu/emit/routines.h"
#include "backends/cpu/execute.h"
#include "backends/cpu/rewrite/passes.h"
#include "backends/cpu/tune.h"
#include "support/clock.h"
#include "support/host.h"

typedef struct {
    tl_context base;
    tl_cpu_program settings; /* only its first fields */
    bool tunes, caches_code;
    const atomic_bool *cancel;
    tl_pool *pool;
    int64_t cache_bytes; /* of all levels and threads */
    char *sweepings;     /* what flushing fills the caches with */
} cpu_context;

typedef struct {
    tl_exec base;
    tl_cpu_program program;
    tl_code *code;
    tl_cpu_run run;
} cpu_exec;

static tl_host first_host;

static void describe_first_host(void)
{
    tl_host_describe(&first_host);
}

/* Describing it takes longer than loading cached code does. Its caches do not change, but the CPUs
 * that the process may use can. */
static void describe_host(const tl_context_options *options, tl_host *host)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (options->threads <= 0) {
        tl_host_describe(host);
        return;
    }
    pthread_once(&once, describe_first_host);
    *host = first_host;
}

static tl_status settle(const tl_context_options *options, bool always_blas,
                        tl_cpu_program *settings, tl_host *host, tl_diag *diag)
{
    *settings = (tl_cpu_program){.always_blas = always_blas, .memory_limit = options->memory_limit};
    describe_host(options, host);
    TL_TRY(tl_cpu_target_find(options->cpu_name, &settings->target, diag));
    settings->target.l1_bytes = options->l1_bytes > 0 ? options->l1_bytes : host->l1_bytes;
    settings->target.l2_bytes = options->l2_bytes > 0 ? options->l2_bytes : host->l2_bytes;
    settings->target.core = options->core ? options->core : settings->target.core;
    settings->target.l3_bytes = options->l3_bytes > 0 ? options->l3_bytes : host->l3_bytes;
    settings->blas_kernel = options->blas_kernel ? options->blas_kernel : openblas_get_corename();
    settings->threads = options->threads > 0 ? options->threads : host->threads;
    return TL_OK;
}

static tl_status settle_to_run(const tl_context_options *options, bool always_blas,
                               tl_cpu_program *settings, tl_host *host, tl_diag *diag)
{
    TL_TRY(settle(options, always_blas, settings, host, diag));
    if (options->device != 0)
        return tl_fail(diag, TL_ERR_BACKEND, "there is no CPU device %d", options->device);
    if (settings->target.runs_here)
        return TL_OK;
    tl_status status =
        tl_fail(diag, TL_ERR_BACKEND, "this machine cannot run code for '%s'", options->cpu_name);
    tl_advise(diag, "`tlbench explain --emit asm` shows that code without running it");
    return status;
}

static tl_status probe(const tl_context_options *options, bool always_blas, tl_device_info *info,
                       tl_diag *diag)
{
    tl_cpu_program settings;
    tl_host host;
    TL_TRY(settle_to_run(options, always_blas, &settings, &host, diag));
    bool has_bf16 = settings.target.has_bf16_dot && !always_blas;
    *info = (tl_device_info){
        .memory_bytes = host.memory_bytes,
        .precisions = {[TL_F32] = TL_PRECISION_NATIVE,
                       [TL_F64] = TL_PRECISION_NATIVE,
                       [TL_F16] = TL_PRECISION_CONVERTED,
                       [TL_BF16] = has_bf16 ? TL_PRECISION_NATIVE : TL_PRECISION_CONVERTED}};
    snprintf(info->name, sizeof info->name, "%s", host.model);
    snprintf(info->details, sizeof info->details, "%d-bit vectors for %s, OpenBLAS kernels for %s",
             8 * settings.target.vector_bytes, settings.target.tuning, settings.blas_kernel);
    if (always_blas && tl_blas_is_narrow(settings.blas_kernel, settings.target.vector_bytes))
        snprintf(info->warning, sizeof info->warning,
                 "OpenBLAS runs its %s kernels, which are narrower than this CPU's %d-bit vectors; "
                 "set OPENBLAS_CORETYPE=%s, or upgrade it",
                 settings.blas_kernel, 8 * settings.target.vector_bytes,
                 settings.target.has_avx512 ? "SkylakeX" : "Haswell");
    return TL_OK;
}

static void close_context(tl_context *context)
{
    cpu_context *c = (cpu_context *)context;
    if (c) {
        tl_pool_close(c->pool);
        free(c->sweepings);
    }
    free(c);
}

static tl_status open_context(const tl_backend *backend, const tl_context_options *options,
                              tl_context **context, tl_diag *diag)
{
    cpu_context opened = {.base.backend = backend,
                          .tunes = options->tune && backend == &tl_backend_cpu,
                          .caches_code = options->caches_code,
                          .cancel = options->cancel};
    tl_host host;
    *context = NULL;
    TL_TRY(settle_to_run(options, backend == &tl_backend_blas, &opened.settings, &host, diag));
    opened.cache_bytes = host.l3_bytes + opened.settings.threads * host.l2_bytes;
    tl_llvm_initialize();
    tl_blas_initialize();
    TL_TRY(tl_pool_open(opened.settings.threads, options->cpus, &opened.pool, diag));
    cpu_context *c = malloc(sizeof *c);
    if (!c) {
        tl_pool_close(opened.pool);
        return tl_fail_memory(diag);
    }
    *c = opened;
    c->base.pool = c->pool;
    *context = &c->base;
    return TL_OK;
}

static tl_status build_runnable(tl_cpu_program *program, const tl_graph *graph,
                                const tl_pass_watch *watch, tl_diag *diag)
{
    if (graph->dtype == TL_TF32 || graph->dtype == TL_FP8) {
        tl_status status =
            tl_fail(diag, TL_ERR_BACKEND, "%s needs a GPU", tl_dtype_describe(graph->dtype)->name);
        tl_advise(diag, "the CPU runs f64, f32, f16 and bf16");
        return status;
    }
    TL_TRY(tl_cpu_program_build(program, graph, watch, diag));
    return program->plan.graph
               ? TL_OK
               : tl_fail(diag, TL_ERR_INPUT, "the program is too large to generate code for");
}

static void destroy(tl_exec *exec)
{
    cpu_exec *e = (cpu_exec *)exec;
    if (e) {
        tl_cpu_run_release(&e->run);
        tl_code_destroy(e->code);
        tl_graph_destroy(e->program.listing.graph);
    }
    free(e);
}

static tl_status compile_into(const cpu_context *c, const tl_graph *graph, const int *methods,
                              cpu_exec *e, tl_diag *diag)
{
    e->program = c->settings;
    e->program.methods = methods;
    e->run = (tl_cpu_run){.program = &e->program, .pool = c->pool, .cancel = c->cancel};
    TL_TRY(build_runnable(&e->program, graph, &(tl_pass_watch){0}, diag));
    e->base.listing = e->program.listing;
    tl_jit_functions functions;
    TL_TRY(tl_list_routines(&e->program.kernels, &functions, diag));
    functions.is_cached = c->caches_code;
    TL_TRY(tl_code_compile(&functions, c->pool, e->program.threads, c->cancel, &e->code, diag));
    return tl_cpu_run_constants(&e->run, diag);
}

static tl_status compile_with(tl_context *context, const tl_graph *graph, const int *methods,
                              tl_exec **exec, tl_diag *diag)
{
    cpu_exec *e = calloc(1, sizeof *e);
    *exec = NULL;
    if (!e)
        return tl_fail_memory(diag);
    e->base.context = context;
    tl_status status = compile_into((cpu_context *)context, graph, methods, e, diag);
    if (status == TL_OK)
        *exec = &e->base;
    else
        destroy(&e->base);
    return status;
}

static tl_status compile(tl_context *context, const tl_graph *graph, tl_exec **exec, tl_diag *diag)
{
    if (((cpu_context *)context)->tunes)
        return tl_cpu_tune(context, graph, compile_with, exec, diag);
    return compile_with(context, graph, NULL, exec, diag);
}

static tl_status bind(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                      tl_diag *diag)
{
    return tl_cpu_run_bind(&((cpu_exec *)exec)->run, inputs, outputs, diag);
}

static tl_status check_cancel(const tl_cpu_run *run, tl_diag *diag)
{
    return tl_cancelled(run->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

static tl_status run(tl_exec *exec, int repeats, double *seconds, tl_diag *diag)
{
    const tl_cpu_run *bound = &((cpu_exec *)exec)->run;
    double start = tl_now();
    for (int i = 0; i < repeats; i++)
        tl_cpu_run_once(bound, NULL);
    *seconds = tl_now() - start;
    return check_cancel(bound, diag);
}

static tl_status profile(tl_exec *exec, double *step_seconds, tl_diag *diag)
{
    const tl_cpu_run *bound = &((cpu_exec *)exec)->run;
    memset(step_seconds, 0, (size_t)exec->listing.count * sizeof *step_seconds);
    tl_cpu_run_once(bound, step_seconds);
    return check_cancel(bound, diag);
}

static tl_status inspect(tl_exec *exec, tl_step_observer *observer, void *argument, tl_diag *diag)
{
    return tl_cpu_run_inspect(&((cpu_exec *)exec)->run, observer, argument, diag);
}

/* Kernels write the outputs themselves. */
static tl_status fetch(tl_exec *exec, tl_diag *diag)
{
    (void)exec, (void)diag;
    return TL_OK;
}

enum { SWEEP_BYTES = 1 << 18 };

static void sweep(const void *job, tl_tasks *tasks)
{
    const cpu_context *c = job;
    for (int64_t task; tl_tasks_take(tasks, &task);)
        for (int64_t at = 0; at < SWEEP_BYTES; at += TL_CACHE_LINE)
            c->sweepings[task * SWEEP_BYTES + at]++;
}

/* The context's threads write twice as much as their caches hold. */
static tl_status flush(tl_context *context, tl_diag *diag)
{
    cpu_context *c = (cpu_context *)context;
    int64_t tasks = 2 * c->cache_bytes / SWEEP_BYTES;
    if (!c->sweepings)
        c->sweepings = calloc((size_t)tasks, SWEEP_BYTES);
    if (!c->sweepings)
        return tl_fail_memory(diag);
    tl_pool_run(c->pool, c->settings.threads, tasks, sweep, c);
    return TL_OK;
}

static tl_status explain(const tl_context_options *options, bool always_blas, const tl_graph *graph,
                         tl_listing *listing, tl_diag *diag)
{
    tl_cpu_program program;
    tl_host host;
    *listing = (tl_listing){0};
    TL_TRY(settle(options, always_blas, &program, &host, diag));
    tl_status status = tl_cpu_program_build(&program, graph, &options->watch, diag);
    if (status == TL_OK)
        *listing = program.listing;
    else
        tl_graph_destroy(program.listing.graph);
    return status;
}

static tl_status emit(const tl_context_options *options, bool always_blas, const tl_graph *graph,
                      tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    tl_cpu_program program;
    tl_host host;
    tl_jit_functions functions;
    if (stage == TL_EMIT_PTX)
        return tl_fail(diag, TL_ERR_INPUT, "only the cuda back end emits PTX");
    TL_TRY(settle(options, always_blas, &program, &host, diag));
    tl_status status = build_runnable(&program, graph, &options->watch, diag);
    if (status == TL_OK)
        status = tl_list_routines(&program.kernels, &functions, diag);
    if (status == TL_OK)
        status = tl_code_print(&functions, stage, out, diag);
    tl_graph_destroy(program.listing.graph);
    return status;
}

static tl_machine machine(const tl_context_options *options)
{
    tl_host host;
    describe_host(options, &host);
    tl_machine core = tl_nominal_core;
    core.cache_bytes = (double)(options->l2_bytes > 0 ? options->l2_bytes : host.l2_bytes);
    core.sorts_scatters = true;
    return core;
}

#define CONVERT_PASS                                                                               \
    {"convert", "rounds the inputs that only products read when they are bound",                   \
     .run = tl_pass_convert}
#define SORTING_PASSES                                                                             \
    {"scatters", "sorts a scatter's terms by where they go", .run = tl_pass_scatters},             \
    {                                                                                              \
        "experts", "sorts the rows of a product by the weights that they look up",                 \
            .run = tl_pass_experts                                                                 \
    }
#define SPLIT_PASS                                                                                 \
    {"split", "cuts long reductions in parts for the threads to share", .run = tl_pass_cpu_split}

static const tl_pass passes_of_cpu[] = {
    TL_COMMON_BACKEND_PASSES,
    SORTING_PASSES,
    {"whole-groups", "fills up the last group of an axis that is read in groups",
     .run = tl_pass_whole_groups},
    {"winograd", "gives a convolution with three taps a way to run with fewer multiplications",
     .run = tl_pass_winograd},
    {"windows", "copies what a convolution reads, with its padding written out",
     .run = tl_pass_windows},
    {"bf16-pairs", "stores bf16 factors two to a word, where the CPU multiplies those",
     .run = tl_pass_bf16_pairs},
    CONVERT_PASS,
    {"store-narrow", "keeps a large rounded tensor in two bytes a cell",
     .run = tl_pass_store_narrow},
    {"symmetric", "computes one triangle of a symmetric result", .run = tl_pass_symmetric},
    {"regroup", "copies the factors of an awkward contraction into matrices",
     .run = tl_pass_regroup},
    SPLIT_PASS,
    {"masks", "finds the cells and terms that a mask on positions makes needless",
     .run = tl_pass_masks},
    {"padding", "skips the terms of a convolution that fall in its padding",
     .run = tl_pass_padding},
    {"online", "takes a softmax over many keys in one pass, with a running maximum",
     .run = tl_pass_online},
    {"transpose", "transposes a result afterwards, rather than a larger operand first",
     .run = tl_pass_transpose},
};

static const tl_pass passes_of_blas[] = {
    TL_COMMON_BACKEND_PASSES,
    SORTING_PASSES,
    CONVERT_PASS,
    SPLIT_PASS,
    {"matrices", "makes sums of two factors into products for the BLAS", .run = tl_pass_openblas},
};

/* The calls that take no context have to be told which of the two they serve. */
#define DEFINE_BACKEND(id, always_blas)                                                            \
    static tl_status probe_##id(const tl_context_options *options, tl_device_info *info,           \
                                tl_diag *diag)                                                     \
    {                                                                                              \
        return probe(options, always_blas, info, diag);                                            \
    }                                                                                              \
    static tl_status open_##id(const tl_context_options *options, tl_context **context,            \
                               tl_diag *diag)                                                      \
    {                                                                                              \
        return open_context(&tl_backend_##id, options, context, diag);                             \
    }                                                                                              \
    static tl_status explain_##id(const tl_context_options *options, const tl_graph *graph,        \
                                  tl_listing *listing, tl_diag *diag)                              \
    {                                                                                              \
        return explain(options, always_blas, graph, listing, diag);                                \
    }                                                                                              \
    static tl_status emit_##id(const tl_context_options *options, const tl_graph *graph,           \
                               tl_emit_stage stage, FILE *out, tl_diag *diag)                      \
    {                                                                                              \
        return emit(options, always_blas, graph, stage, out, diag);                                \
    }                                                                                              \
    const tl_backend tl_backend_##id = {.name = #id,                                               \
                                        .runs_joins = true,                                        \
                                        .passes = passes_of_##id,                                  \
                                        .pass_count = TL_COUNT(passes_of_##id),                    \
                                        .machine = machine,                                        \
                                        .probe = probe_##id,                                       \
                                        .open = open_##id,                                         \
                                        .close = close_context,                                    \
                                        .compile = compile,                                        \
                                        .bind = bind,                                              \
                                        .run = run,                                                \
                                        .profile = profile,                                        \
                                        .inspect = inspect,                                        \
                                        .fetch = fetch,                                            \
                                        .destroy = destroy,                                        \
                                        .flush = flush,                                            \
                                        .explain = explain_##id,                                   \
                                        .emit = emit_##id}

DEFINE_BACKEND(cpu, false);
DEFINE_BACKEND(blas, true);
