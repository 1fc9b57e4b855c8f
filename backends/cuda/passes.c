#include "backends/cuda/passes.h"

#include "backends/cuda/runtime/device.h"
#include "backends/cuda/schedule/kernel.h"
#include "backends/cuda/schedule/products.h"

/* A launch needs so much work that a block may grow to several times the cache. */
enum { REGION_CACHES = 5 };

tl_status tl_pass_widen(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                        tl_diag *diag)
{
    (void)diag;
    const tl_cuda_model *model = options->backend_state;
    *changed = tl_widen_regions(graph, (double)REGION_CACHES * model->cache_bytes);
    return TL_OK;
}

tl_status tl_pass_cublas(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    (void)diag;
    const tl_cuda_model *model = options->backend_state;
    *changed = tl_cublas_isolate(graph, tl_type_is_narrow(graph->dtype) &&
                                            tl_cuda_is_native(model->capability, graph->dtype));
    return TL_OK;
}

tl_status tl_pass_cuda_split(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                             tl_diag *diag)
{
    (void)options, (void)diag;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        tl_step step;
        tl_gemm gemm;
        if (node->reducer != TL_REDUCE_NONE && tl_step_build(graph, node, &step) &&
            !(tl_gemm_match(&step, &gemm) && tl_cublas_takes(&gemm)))
            *changed |= tl_split_reduction(graph, node, tl_kernel_wanted_splits(graph, &step));
    }
    return TL_OK;
}
