/* A graph made ready for the CPU: each step with its kernel or its OpenBLAS call. */
#pragma once

#include "backends/backend.h"
#include "backends/cpu/runtime/openblas.h"
#include "backends/cpu/thin/plan.h"

typedef struct {
    const tl_kernel *kernel; /* it has one of these three */
    const tl_blas_call *call;
    const tl_node *sorting;
    tl_thin_products thin_products; /* which each run tries first */
    tl_kernel_arguments tensors;    /* that the pointers stand for, the result first */
    int64_t lasting_at;         /* where its lasting packs are, among its stage's local tensors */
    int64_t first_due, end_due; /* the steps of its recurrence in which it runs */
} tl_cpu_step;

/* A step's method is a choice of tile, of which 0 leaves even OpenBLAS to the model; or this. */
enum { TL_METHOD_BLAS = TL_TILING_CHOICES, TL_METHOD_COUNT };

typedef struct {
    tl_cpu_target target;
    int threads;
    const char *blas_kernel;
    bool always_blas;
    double memory_limit; /* bytes; 0 for none */
    const int *methods;  /* for each step; NULL leaves all to the model */

    tl_plan plan;
    tl_kernel_set kernels;
    tl_cpu_step *steps;         /* as in the plan */
    int *stage_threads;         /* more than 1 where each thread takes whole blocks of a region */
    tl_expr_list *stage_bounds; /* of a region that idles; see tl_block_bounds */
    int blas_callers;           /* the most threads that are in OpenBLAS at once */
    int64_t local_bytes, scratch_bytes; /* for one thread */
    int64_t thin_bytes;                 /* for one thread, in a thin product */
    int64_t shared_local_bytes;         /* of regions whose blocks all threads work on */
    tl_listing listing;
} tl_cpu_program;

/* Fills in the fields from `plan` on. The caller destroys listing.graph, even on failure.
 * A graph that is too large to plan gets only a listing. */
tl_status tl_cpu_program_build(tl_cpu_program *program, const tl_graph *graph,
                               const tl_pass_watch *watch, tl_diag *diag);
