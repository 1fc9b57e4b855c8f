/* The back end `cuda`. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "backends/cuda/execute.h"
#include "backends/cuda/passes/passes.h"
#include "backends/cuda/runtime/device.h"
#include "backends/cuda/traffic.h"

/* What is assumed where no device is at hand: an H100. */
static const tl_cuda_model nominal = {
    .capability = 90, .cache_bytes = 50 << 20, .shared_bytes = 227 << 10};

static tl_status explain(const tl_context_options *options, const tl_graph *graph,
                         tl_listing *listing, tl_diag *diag)
{
    tl_cuda_program program;
    tl_status status = tl_cuda_program_build(graph, nominal, &options->watch, &program, diag);
    if (status == TL_OK)
        *listing = program.listing;
    else
        tl_graph_destroy(program.listing.graph);
    return status;
}

typedef struct {
    tl_cuda_program program;
    double *bytes, *step_bytes;
} traffic_count;

static tl_status add_up_traffic(void *context, tl_diag *diag)
{
    (void)diag;
    const traffic_count *count = context;
    const double *step_bytes = tl_cuda_count_traffic(&count->program);
    *count->bytes = 0;
    for (int i = 0; i < count->program.listing.count; i++) {
        *count->bytes = fmin(*count->bytes + step_bytes[i], DBL_MAX);
        if (count->step_bytes)
            count->step_bytes[i] = step_bytes[i];
    }
    return TL_OK;
}

static tl_status traffic(const tl_context_options *options, const tl_graph *graph, double *bytes,
                         double *step_bytes, tl_diag *diag)
{
    (void)options;
    traffic_count count = {.bytes = bytes, .step_bytes = step_bytes};
    tl_status status =
        tl_cuda_program_build(graph, nominal, &(tl_pass_watch){0}, &count.program, diag);
    if (status == TL_OK)
        status = tl_arena_guard(&count.program.listing.graph->arena, add_up_traffic, &count, diag);
    tl_graph_destroy(count.program.listing.graph);
    return status;
}

/* A GPU's assembly is its PTX. */
static tl_status print(const tl_ptx_module *module, tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    if (stage == TL_EMIT_LLVM) {
        tl_llvm_print_ir(module->emitter.module, out);
        return TL_OK;
    }
    char *ptx = NULL;
    TL_TRY(tl_ptx_module_text(module, &ptx, diag));
    fputs(ptx, out);
    free(ptx);
    return TL_OK;
}

static tl_status emit(const tl_context_options *options, const tl_graph *graph, tl_emit_stage stage,
                      FILE *out, tl_diag *diag)
{
    tl_cuda_program program;
    tl_ptx_module module = {0};
    tl_status status = tl_cuda_program_build(graph, nominal, &options->watch, &program, diag);
    if (status == TL_OK)
        status = tl_cuda_program_emit(&program, &module, diag);
    if (status == TL_OK)
        status = print(&module, stage, out, diag);
    tl_ptx_module_destroy(&module);
    tl_graph_destroy(program.listing.graph);
    return status;
}

/* NVIDIA's figures for an H100, with the device's own cache if there is a device. */
static tl_machine machine(const tl_context_options *options)
{
    tl_device_info info;
    tl_diag why_not;
    bool is_there = tl_cuda_probe(options, &info, &why_not) == TL_OK && info.cache_bytes > 0;
    return (tl_machine){.operations_per_second = 50e12,
                        .bytes_per_second = 2e12,
                        .cache_bytes = is_there ? info.cache_bytes : nominal.cache_bytes,
                        .cache_speedup = 2,
                        .step_seconds = 2e-6, /* a launch; an estimate */
                        .min_row_cells = tl_nominal_core.min_row_cells,
                        .runs_sparse_products = true,
                        .sorts_scatters = true};
}

static const tl_pass passes[] = {
    TL_COMMON_BACKEND_PASSES,
    {"widen", "enlarges the blocks of regions until each is worth its launches",
     .run = tl_pass_widen},
    {"chains", "makes one kernel of a recurrence whose steps are small", .run = tl_pass_chains},
    {"attention", "makes one kernel of a product, a softmax and a product",
     .run = tl_pass_attention},
    {"matrices", "makes sums of two factors into products for the BLAS", .run = tl_pass_cublas},
    {"pad", "pads products in fp8 to the sizes that cuBLAS takes", .run = tl_pass_pad},
    {"epilogues", "hands cuBLAS the bias, activation or rounding that follows a product",
     .run = tl_pass_epilogues},
    {"rows", "makes one kernel of steps that work on the same rows", .run = tl_pass_rows},
    {"split", "cuts long reductions in parts for the threads to share", .run = tl_pass_cuda_split},
};

const tl_backend tl_backend_cuda = {
    .name = "cuda",
    .is_gpu = true,
    .passes = passes,
    .pass_count = TL_COUNT(passes),
    .machine = machine,
    .probe = tl_cuda_probe,
    .open = tl_cuda_open,
    .close = tl_cuda_close,
    .compile = tl_cuda_compile,
    .bind = tl_cuda_bind,
    .run = tl_cuda_run,
    .profile = tl_cuda_profile,
    .inspect = tl_cuda_inspect,
    .fetch = tl_cuda_fetch,
    .destroy = tl_cuda_destroy,
    .flush = tl_cuda_flush,
    .time = tl_cuda_time,
    .explain = explain,
    .emit = emit,
    .traffic = traffic,
};
