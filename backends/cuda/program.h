/* What a GPU is to do for a graph, worked out without one. */
#pragma once

#include "backends/backend.h"
#include "backends/cuda/emit/builder.h"
#include "backends/cuda/schedule/products.h"

/* One step of the plan: a call of cuBLAS, or a kernel. Where a region is one kernel, its last step
 * has that, and the others have neither. */
typedef struct {
    const tl_cuda_product *product;
    tl_cuda_kernel *kernel;
} tl_cuda_step;

/* Everything lives in listing.graph. Local tensors have places in the work space. */
typedef struct {
    tl_cuda_model model;
    tl_listing listing;
    tl_plan plan;
    tl_cuda_step *steps; /* beside plan.steps and listing.steps */
    int kernel_count;
    double launch_count; /* in one run */
} tl_cuda_program;

/* A graph too large to run gets a listing and no plan. After a failure too, the caller destroys
 * listing.graph. */
tl_status tl_cuda_program_build(const tl_graph *graph, tl_cuda_model model,
                                const tl_pass_watch *watch, tl_cuda_program *program,
                                tl_diag *diag);

/* The kernel that runs the whole stage, if one does. */
static inline const tl_cuda_kernel *tl_cuda_fused_kernel(const tl_cuda_program *program,
                                                         const tl_stage *stage)
{
    const tl_cuda_kernel *last = program->steps[stage->first_step + stage->step_count - 1].kernel;
    return last && last->fusion ? last : NULL;
}

/* Makes the module of all its kernels. After a failure too, the caller destroys it. */
tl_status tl_cuda_program_emit(const tl_cuda_program *program, tl_ptx_module *module,
                               tl_diag *diag);
