/* What the passes share, and those that leave their work to backends/plan/. */
#include "backends/cuda/passes/passes.h"

#include "backends/cuda/schedule/products.h"
#include "ir/edit.h"

const tl_fusion *tl_fusion_of(const tl_cuda_planning *planning, const tl_region *region)
{
    return tl_map_get(&planning->fusions, (const void *)&region, sizeof region);
}

void tl_fuse_region(tl_cuda_planning *planning, tl_graph *graph, const tl_region *region,
                    tl_fusion fusion)
{
    *tl_map_slot(&graph->arena, &planning->fusions, (const void *)&region, sizeof region) =
        tl_arena_copy(&graph->arena, &fusion, 1, sizeof fusion);
}

tl_region *tl_fused_region(tl_cuda_planning *planning, tl_graph *graph, int loop_count,
                           tl_fusion fusion)
{
    tl_region *region = TL_NEW(&graph->arena, tl_region, 1);
    region->loops = TL_NEW(&graph->arena, tl_loop, loop_count);
    tl_fuse_region(planning, graph, region, fusion);
    return region;
}

void tl_region_dissolve(const tl_region *region)
{
    for (int i = 0; region && i < region->members.count; i++) {
        tl_node *member = region->members.items[i];
        tl_node_leave_region(member);
        member->is_local = false;
    }
}

static bool is_one_block(const tl_region *region)
{
    for (int i = 0; i < region->loop_count; i++)
        if (region->loops[i].block < region->loops[i].extent)
            return false;
    return true;
}

tl_status tl_pass_widen(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                        tl_diag *diag)
{
    (void)diag;
    const tl_cuda_planning *planning = options->backend_state;
    *changed = tl_widen_regions(graph, (double)TL_REGION_CACHES * planning->model.cache_bytes);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_region *region = graph->nodes.items[i]->region;
        if (region && !region->is_ordered && is_one_block(region)) {
            tl_region_dissolve(region);
            *changed = true;
        }
    }
    return TL_OK;
}

tl_status tl_pass_cublas(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    (void)diag;
    const tl_cuda_planning *planning = options->backend_state;
    if (planning->model.cublas == TL_CUBLAS_UNUSED)
        return TL_OK;
    /* The products of a fused region are spoken for, so they are left out of the list meanwhile. */
    tl_node_list all = graph->nodes;
    graph->nodes = (tl_node_list){0};
    for (int i = 0; i < all.count; i++)
        if (!tl_fusion_of(planning, all.items[i]->region))
            TL_PUSH(&graph->arena, graph->nodes, all.items[i]);
    *changed =
        tl_cublas_isolate(graph, tl_type_is_narrow(graph->dtype) &&
                                     tl_cuda_is_native(planning->model.capability, graph->dtype));
    graph->nodes = all;
    return TL_OK;
}

tl_status tl_pass_cuda_split(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                             tl_diag *diag)
{
    (void)diag;
    const tl_cuda_planning *planning = options->backend_state;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        tl_step step;
        tl_cuda_product product;
        if (node->reducer != TL_REDUCE_NONE && !tl_fusion_of(planning, node->region) &&
            tl_step_build(graph, node, &step) &&
            !tl_cublas_match(&planning->model, &step, &product))
            *changed |= tl_split_reduction(graph, node, tl_kernel_wanted_splits(graph, &step));
    }
    return TL_OK;
}
