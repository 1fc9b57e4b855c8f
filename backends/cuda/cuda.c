/* The back end `cuda`. */
#include <stdlib.h>

#include "backends/cuda/device.h"
#include "backends/cuda/exec.h"
#include "backends/cuda/program.h"

/* What is assumed where no device is at hand: an H100. */
static const tl_cuda_model nominal = {.capability = 90, .cache_bytes = 50 << 20};

static tl_status explain(const tl_context_options *options, const tl_graph *graph,
                         tl_listing *listing, tl_diag *diag)
{
    (void)options;
    tl_cuda_program program;
    tl_status status = tl_cuda_program_build(graph, nominal, &program, diag);
    if (status == TL_OK)
        *listing = program.listing;
    else
        tl_graph_destroy(program.listing.graph);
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
    (void)options;
    tl_cuda_program program;
    tl_ptx_module module = {0};
    tl_status status = tl_cuda_program_build(graph, nominal, &program, diag);
    if (status == TL_OK)
        status = tl_cuda_program_emit(&program, &module, diag);
    if (status == TL_OK)
        status = print(&module, stage, out, diag);
    tl_ptx_module_destroy(&module);
    tl_graph_destroy(program.listing.graph);
    return status;
}

const tl_backend tl_backend_cuda = {
    .name = "cuda",
    .is_gpu = true,
    .probe = tl_cuda_probe,
    .open = tl_cuda_open,
    .close = tl_cuda_close,
    .compile = tl_cuda_compile,
    .bind = tl_cuda_bind,
    .run = tl_cuda_run,
    .profile = tl_cuda_profile,
    .fetch = tl_cuda_fetch,
    .destroy = tl_cuda_destroy,
    .flush = tl_cuda_flush,
    .time = tl_cuda_time,
    .explain = explain,
    .emit = emit,
};
