#include "backends/cpu/program.h"

#include <math.h>

#include "backends/cpu/runtime/sorting.h"
#include "backends/cpu/schedule/skipping.h"
#include "backends/plan/rewrites.h"
#include "ir/cost.h"
#include "support/integer.h"

enum {
    BLOCKS_OF_OWN_IN_CACHES = 8
}; /* a thread takes whole blocks only while they are this small */

static bool is_blas_faster(const tl_cpu_program *p, const tl_gemm *gemm, const tl_kernel *kernel)
{
    double work = (double)gemm->m * (double)gemm->n * (double)gemm->k;
    const tl_core_model *core = p->target.core;
    if (tl_blas_is_narrow(p->blas_kernel, p->target.vector_bytes) || work < core->min_blas_work ||
        (double)tl_min(tl_min(gemm->m, gemm->n), gemm->k) < core->min_blas_side)
        return false;
    for (int i = 0; i < gemm->batch_count; i++)
        work *= (double)gemm->batches[i].extent;
    double lanes = p->target.vector_bytes / (double)tl_real_size(p->plan.graph);
    return !p->target.has_fma ||
           work / (core->vector_operations_per_cycle * lanes * core->blas_efficiency) <
               kernel->arithmetic_cycles;
}

static void apply_method(tl_cpu_program *p, const tl_step *step, int threads, int method,
                         tl_cpu_step *chosen)
{
    tl_graph *graph = p->plan.graph;
    if (step->node->sorting) {
        chosen->sorting = step->node;
        TL_PUSH(&graph->arena, chosen->tensors, (tl_kernel_argument){.tensor = step->node});
        for (int i = 0; i < step->node->operands.count; i++)
            TL_PUSH(&graph->arena, chosen->tensors,
                    (tl_kernel_argument){.tensor = step->node->operands.items[i]});
        p->scratch_bytes = tl_max(p->scratch_bytes, tl_sorting_scratch(step->node));
        return;
    }
    tl_gemm gemm;
    tl_blas_call call;
    bool can_call = tl_gemm_match(step, &gemm) && tl_blas_plan(&gemm, graph->dtype, threads, &call);
    tl_kernel *kernel = NULL;
    if (!can_call || method != TL_METHOD_BLAS)
        kernel = tl_kernel_find(&p->kernels, step, threads, method % TL_TILING_CHOICES,
                                &chosen->tensors);
    if (kernel &&
        !(can_call && method == 0 && !kernel->lasting_bytes && is_blas_faster(p, &gemm, kernel))) {
        tl_kernel_require(&p->kernels, kernel);
        chosen->kernel = kernel;
        p->scratch_bytes = tl_max(p->scratch_bytes, kernel->scratch_bytes);
        return;
    }
    chosen->call = tl_arena_copy(&graph->arena, &call, 1, sizeof call);
    tl_kernel_argument matrices[] = {
        {.tensor = gemm.c.tensor}, {.tensor = gemm.a.tensor}, {.tensor = gemm.b.tensor}};
    chosen->tensors = (tl_kernel_arguments){
        .items = tl_arena_copy(&graph->arena, matrices, 3, sizeof *matrices), .count = 3};
}

static void add_thin_products(tl_cpu_program *p, const tl_step *step, int threads,
                              tl_cpu_step *chosen, tl_listed_step *listed)
{
    chosen->thin_products = tl_plan_thin_products(&p->kernels, step, threads);
    for (const tl_thin_product *t = chosen->thin_products.items; t < TL_END(chosen->thin_products);
         t++)
        p->thin_bytes = tl_max(p->thin_bytes, t->layout.bytes + t->finish->scratch_bytes);
    if (chosen->thin_products.count > 0)
        listed->detail = tl_arena_printf(&p->plan.graph->arena, "%s, may skip %s", listed->detail,
                                         step->reducer == TL_REDUCE_SUM ? "zeros" : "terms");
}

static tl_listed_step list_step(tl_graph *graph, const tl_node *node, const tl_cpu_step *step)
{
    if (step->sorting)
        return (tl_listed_step){node, "sort", "by counting"};
    if (!step->call)
        return (tl_listed_step){node, step->kernel->kind, step->kernel->detail};
    const tl_gemm *gemm = &step->call->gemm;
    return (tl_listed_step){node, gemm->m == 1 || gemm->n == 1 ? "gemv" : "gemm",
                            tl_arena_printf(&graph->arena, "OpenBLAS, %lld x %lld x %lld",
                                            (long long)gemm->m, (long long)gemm->n,
                                            (long long)gemm->k)};
}

static void find_due_steps(const tl_node *node, tl_cpu_step *step)
{
    if (!node->recurrence)
        return;
    tl_due_steps due = tl_due_steps_of(node);
    step->first_due = due.first;
    step->end_due = due.end;
}

static int region_threads(const tl_cpu_program *p, const tl_stage *stage)
{
    if (stage->local_bytes > BLOCKS_OF_OWN_IN_CACHES * p->target.l2_bytes)
        return 1;
    if (stage->region && stage->region->is_ordered)
        return stage->group_count > 1 ? (int)tl_min(p->threads, stage->group_count) : 1;
    return stage->group_count >= p->threads ? p->threads : 1;
}

static tl_expr_list find_idling_bounds(const tl_plan *plan, const tl_stage *stage)
{
    for (int i = 0; stage->region && stage->region->idles && i < stage->step_count; i++) {
        const tl_step *step = &plan->steps.items[stage->first_step + i];
        if (step->reducer == TL_REDUCE_MAX && step->node->carry)
            return tl_block_bounds(plan->graph, step);
    }
    return (tl_expr_list){0};
}

static void schedule_stages(tl_cpu_program *p)
{
    tl_plan *plan = &p->plan;
    tl_graph *graph = plan->graph;
    tl_listed_step *listed = TL_NEW(&graph->arena, tl_listed_step, plan->steps.count);

    p->steps = TL_NEW(&graph->arena, tl_cpu_step, plan->steps.count);
    p->stage_threads = TL_NEW(&graph->arena, int, plan->stages.count);
    p->stage_bounds = TL_NEW(&graph->arena, tl_expr_list, plan->stages.count);
    for (int s = 0; s < plan->stages.count; s++) {
        const tl_stage *stage = &plan->stages.items[s];
        p->stage_threads[s] = region_threads(p, stage);
        p->stage_bounds[s] = find_idling_bounds(plan, stage);
        int64_t used = stage->local_bytes;
        for (int i = stage->first_step; i < stage->first_step + stage->step_count; i++) {
            int method = p->always_blas ? TL_METHOD_BLAS : p->methods ? p->methods[i] : 0;
            int threads = p->stage_threads[s] > 1 ? 1 : p->threads;
            apply_method(p, &plan->steps.items[i], threads, method, &p->steps[i]);
            find_due_steps(plan->steps.items[i].node, &p->steps[i]);
            p->steps[i].lasting_at = used;
            used += p->steps[i].kernel ? p->steps[i].kernel->lasting_bytes : 0;
            if (p->steps[i].call)
                p->blas_callers = (int)tl_max(p->blas_callers, (int64_t)p->stage_threads[s] *
                                                                   p->steps[i].call->threads);
            listed[i] = list_step(graph, plan->steps.items[i].node, &p->steps[i]);
            if (!p->always_blas && tl_stage_is_timed(stage))
                add_thin_products(p, &plan->steps.items[i], threads, &p->steps[i], &listed[i]);
            if (stage->branch.test)
                listed[i].detail =
                    tl_arena_printf(&graph->arena, "%s; if chosen", listed[i].detail);
            if (stage->is_conversion)
                listed[i].detail =
                    tl_arena_printf(&graph->arena, "%s; when inputs are bound", listed[i].detail);
        }
        int64_t *local_bytes = p->stage_threads[s] > 1 ? &p->local_bytes : &p->shared_local_bytes;
        *local_bytes = tl_max(*local_bytes, used);
    }
    p->listing.steps = listed;
    p->listing.count = plan->steps.count;
}

static void list_unplanned(tl_cpu_program *p)
{
    tl_graph *graph = p->listing.graph;
    tl_listed_step *listed = TL_NEW(&graph->arena, tl_listed_step, graph->nodes.count);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        listed[i] = (tl_listed_step){node, node->reducer ? "tile" : "map", ""};
    }
    p->listing.steps = listed;
    p->listing.count = graph->nodes.count;
}

static tl_status set_up_kernels(void *context, tl_diag *diag)
{
    (void)diag;
    tl_cpu_program *p = context;
    tl_graph *graph = p->listing.graph;
    double bytes = tl_graph_peak_bytes(&graph->arena, graph), shared = (double)p->target.l3_bytes,
           own = p->threads * (double)p->target.l2_bytes;
    p->kernels = (tl_kernel_set){.graph = graph,
                                 .target = &p->target,
                                 .threads = p->threads,
                                 .fits_own_caches = bytes <= fmin(own, shared),
                                 .outgrows_caches = bytes > shared};
    return TL_OK;
}

static tl_status plan(void *context, tl_diag *diag)
{
    (void)diag;
    tl_cpu_program *p = context;
    if (!tl_plan_is_possible(p->listing.graph)) {
        list_unplanned(p);
        return TL_OK;
    }
    tl_plan_build(p->listing.graph, &p->plan);
    schedule_stages(p);
    return TL_OK;
}

tl_status tl_cpu_program_build(tl_cpu_program *program, const tl_graph *graph,
                               const tl_pass_watch *watch, tl_diag *diag)
{
    TL_TRY(tl_graph_clone(graph, &program->listing.graph, diag));
    tl_graph *copy = program->listing.graph;
    TL_TRY(tl_arena_guard(&copy->arena, set_up_kernels, program, diag));
    TL_TRY(tl_backend_rewrite(program->always_blas ? &tl_backend_blas : &tl_backend_cpu, copy,
                              program, watch, diag));
    return tl_arena_guard(&copy->arena, plan, program, diag);
}
