/* The passes that only a GPU wants. */
#pragma once

#include "backends/cuda/schedule/fused.h"
#include "backends/plan/rewrites.h"

/* Their state. */
typedef struct {
    tl_cuda_model model;
    tl_map fusions; /* by region, in the graph's arena */
} tl_cuda_planning;

/* How the region runs as one kernel; NULL if it does not, or is NULL itself. */
const tl_fusion *tl_fusion_of(const tl_cuda_planning *planning, const tl_region *region);

void tl_fuse_region(tl_cuda_planning *planning, tl_graph *graph, const tl_region *region,
                    tl_fusion fusion);

/* An empty region with room for that many loops, which is to run as one kernel. */
tl_region *tl_fused_region(tl_cuda_planning *planning, tl_graph *graph, int loop_count,
                           tl_fusion fusion);

/* Its members then run whole, one after another. */
void tl_region_dissolve(const tl_region *region);

enum { TL_REGION_CACHES = 5 }; /* a launch needs so much work that a block may be this large */

tl_pass_fn tl_pass_widen, tl_pass_chains, tl_pass_attention, tl_pass_cublas, tl_pass_pad,
    tl_pass_epilogues, tl_pass_rows, tl_pass_cuda_split;
