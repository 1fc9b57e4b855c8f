#include "backends/cuda/program.h"

#include <inttypes.h>

#include "backends/cuda/passes/passes.h"
#include "backends/cuda/schedule/alignment.h"
#include "backends/cuda/schedule/lists.h"
#include "support/integer.h"

typedef struct {
    tl_cuda_program *program;
    tl_graph *graph;
    tl_cuda_planning planning;
} planner;

static const char *kind_of(const tl_cuda_kernel *kernel)
{
    static const char *const names[] = {
        [TL_KERNEL_FOLD] = "reduce",         [TL_KERNEL_TILE] = "tile",
        [TL_KERNEL_TRANSPOSE] = "transpose", [TL_KERNEL_ROWS] = "rows",
        [TL_KERNEL_CHAIN] = "chain",         [TL_KERNEL_ATTENTION] = "attention"};
    if (kernel->lists)
        return kernel->lists->sparse ? "sparse" : "scatter";
    return kernel->kind == TL_KERNEL_FOLD && !kernel->step.reducer ? "map" : names[kernel->kind];
}

typedef struct {
    tl_arena *arena;
    tl_node_list *tensors;
} parameter_list;

static void add_parameter(const tl_expr *read, void *context)
{
    const parameter_list *list = context;
    for (int i = 0; i < list->tensors->count; i++)
        if (list->tensors->items[i] == read->tensor)
            return;
    TL_PUSH(list->arena, *list->tensors, read->tensor);
}

static void name_kernel(planner *p, const tl_step *steps, int count, tl_cuda_kernel *kernel)
{
    parameter_list list = {&p->graph->arena, &kernel->tensors};
    for (int i = 0; i < count; i++)
        TL_PUSH(list.arena, kernel->tensors, steps[i].node);
    for (int i = 0; i < count; i++) {
        tl_expr_visit_loads(steps[i].body, add_parameter, &list);
        tl_expr_visit_loads(steps[i].epilogue, add_parameter, &list);
    }
    const tl_region *region = steps->node->region;
    kernel->result_count = count;
    kernel->number_count = kernel->fusion ? 1 : region ? region->loop_count : 0;
    kernel->name =
        tl_arena_printf(list.arena, "%s_%d", kind_of(kernel), p->program->kernel_count++);
    if (!kernel->lists)
        return;
    kernel->number_count += TL_LIST_PARAMETERS;
    if (tl_sort_launch_count(kernel) > 0)
        kernel->lists->sort_name = tl_arena_printf(list.arena, "sort_for_%s", kernel->name);
}

static const char *describe_product(tl_arena *arena, const tl_cuda_product *product)
{
    const tl_gemm *gemm = &product->gemm;
    const char *text = tl_arena_printf(arena, "cuBLAS %" PRId64 "x%" PRId64 "x%" PRId64, gemm->m,
                                       gemm->n, gemm->k);
    if (gemm->batch_count > 0)
        text = tl_arena_printf(arena, "%s, batch of %" PRId64, text, tl_gemm_product_count(gemm));
    if (tl_type_is_narrow(gemm->c.tensor->type))
        text = tl_arena_printf(arena, "%s, to %s", text, tl_type_name(gemm->c.tensor->type));
    return text;
}

static const char *describe_kernel(tl_arena *arena, const tl_cuda_kernel *kernel)
{
    const char *text =
        tl_arena_printf(arena, "%" PRId64 "x%d threads", kernel->blocks, kernel->threads);
    if (kernel->kind == TL_KERNEL_TILE)
        text = tl_arena_printf(arena, "%s, %dx%d tiles", text, TL_TILE_SIDE * kernel->row_cells,
                               TL_TILE_SIDE * kernel->column_cells);
    if (kernel->kind == TL_KERNEL_ATTENTION)
        text = tl_arena_printf(
            arena, "%s, %dx%d tiles%s%s", text, kernel->fusion->attention.rows, TL_ATTENTION_KEYS,
            kernel->fusion->attention.uses_tensor_cores ? " on tensor cores" : "",
            kernel->ceiling ? ", skipped if masked" : "");
    if (kernel->team_size > 1)
        text = tl_arena_printf(arena, "%s, %d to a %s", text, kernel->team_size,
                               kernel->kind == TL_KERNEL_CHAIN ? "chain"
                               : kernel->fusion                ? "row"
                                                               : "cell");
    return text;
}

static tl_listed_step plan_step(planner *p, const tl_step *step, tl_cuda_step *work)
{
    tl_arena *arena = &p->graph->arena;
    tl_cuda_product product;
    if (tl_cublas_match(&p->planning.model, step, &product)) {
        work->product = tl_arena_copy(arena, &product, 1, sizeof product);
        return (tl_listed_step){step->node, "gemm", describe_product(arena, &product)};
    }
    work->kernel = TL_NEW(arena, tl_cuda_kernel, 1);
    tl_kernel_schedule(p->graph, step, work->kernel);
    name_kernel(p, step, 1, work->kernel);
    return (tl_listed_step){step->node, kind_of(work->kernel),
                            describe_kernel(arena, work->kernel)};
}

static void plan_each_step(planner *p, const tl_stage *stage, tl_listed_step *listed)
{
    tl_arena *arena = &p->graph->arena;
    for (int i = stage->first_step; i < stage->first_step + stage->step_count; i++) {
        tl_cuda_step *work = &p->program->steps[i];
        listed[i] = plan_step(p, &p->program->plan.steps.items[i], work);
        double launches = (double)stage->block_count * (double)tl_stage_turn_count(stage) *
                          (work->product ? (double)tl_gemm_call_count(&work->product->gemm)
                                         : 1 + tl_sort_launch_count(work->kernel));
        if (tl_stage_is_timed(stage))
            p->program->launch_count += launches;
        if (!tl_stage_is_timed(stage))
            listed[i].detail = tl_arena_printf(arena, "%s, once", listed[i].detail);
        else if (launches > 1)
            listed[i].detail =
                tl_arena_printf(arena, "%s, %.0f launches", listed[i].detail, launches);
    }
}

static void plan_fused_stage(planner *p, const tl_stage *stage, const tl_fusion *fusion,
                             tl_listed_step *listed)
{
    tl_arena *arena = &p->graph->arena;
    const tl_step *steps = &p->program->plan.steps.items[stage->first_step];
    int last = stage->first_step + stage->step_count - 1;
    tl_cuda_kernel *kernel = p->program->steps[last].kernel = TL_NEW(arena, tl_cuda_kernel, 1);
    tl_fused_schedule(p->graph, fusion, stage, steps, kernel);
    name_kernel(p, steps, stage->step_count, kernel);
    p->program->launch_count += tl_stage_is_timed(stage);
    for (int i = 0; i < stage->step_count; i++)
        listed[stage->first_step + i] =
            (tl_listed_step){steps[i].node, kind_of(kernel),
                             i == 0 ? describe_kernel(arena, kernel) : "in the same kernel"};
}

/* Local tensors follow the rest of the work space. Those of a fused stage go there only to be
 * inspected, but then all at once. */
static void place_locals(planner *p)
{
    tl_plan *plan = &p->program->plan;
    int64_t start = plan->work_bytes;
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++) {
        bool is_fused = tl_cuda_fused_kernel(p->program, stage);
        int64_t next = 0;
        for (int i = 0; stage->region && i < stage->region->members.count; i++) {
            tl_buffer *buffer = &plan->buffers[stage->region->members.items[i]->id];
            if (buffer->space != TL_SPACE_LOCAL)
                continue;
            *buffer =
                (tl_buffer){TL_SPACE_WORK, start + (is_fused ? next : buffer->at), buffer->bytes};
            next += tl_round_up(buffer->bytes, TL_BUFFER_ALIGNMENT);
            plan->work_bytes = tl_max(plan->work_bytes, buffer->at + buffer->bytes);
        }
    }
}

static void plan_stages(planner *p)
{
    tl_cuda_program *program = p->program;
    tl_plan *plan = &program->plan;
    tl_listed_step *listed = TL_NEW(&p->graph->arena, tl_listed_step, plan->steps.count);
    program->steps = TL_NEW(&p->graph->arena, tl_cuda_step, plan->steps.count);
    program->listing.steps = listed;
    program->listing.count = plan->steps.count;
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++) {
        const tl_fusion *fusion = tl_fusion_of(&p->planning, stage->region);
        if (fusion)
            plan_fused_stage(p, stage, fusion, listed);
        else
            plan_each_step(p, stage, listed);
    }
}

static void list_without_plan(planner *p)
{
    const tl_node_list *nodes = &p->graph->nodes;
    tl_listed_step *listed = TL_NEW(&p->graph->arena, tl_listed_step, nodes->count);
    for (int i = 0; i < nodes->count; i++)
        listed[i] = (tl_listed_step){nodes->items[i], nodes->items[i]->reducer ? "reduce" : "map",
                                     "the program is too large to run"};
    p->program->listing.steps = listed;
    p->program->listing.count = nodes->count;
}

static tl_status plan_program(void *context, tl_diag *diag)
{
    (void)diag;
    planner *p = context;
    if (!tl_plan_is_possible(p->graph)) {
        list_without_plan(p);
        return TL_OK;
    }
    tl_plan_build(p->graph, &p->program->plan);
    plan_stages(p);
    place_locals(p);
    return TL_OK;
}

tl_status tl_cuda_program_build(const tl_graph *graph, tl_cuda_model model,
                                const tl_pass_watch *watch, tl_cuda_program *program, tl_diag *diag)
{
    *program = (tl_cuda_program){.model = model};
    TL_TRY(tl_graph_clone(graph, &program->listing.graph, diag));
    planner p = {.program = program, .graph = program->listing.graph, .planning.model = model};
    TL_TRY(tl_backend_rewrite(&tl_backend_cuda, p.graph, &p.planning, watch, diag));
    return tl_arena_guard(&p.graph->arena, plan_program, &p, diag);
}

typedef struct {
    const tl_cuda_program *program;
    const tl_ptx_module *module;
} emission;

static tl_status emit_kernels(void *context, tl_diag *diag)
{
    (void)diag;
    const emission *job = context;
    tl_arena *scratch = tl_arena_scratch(&job->program->listing.graph->arena);
    for (int i = 0; i < job->program->plan.steps.count; i++)
        if (job->program->steps[i].kernel) {
            tl_ptx_emit_kernel(job->module, job->program->steps[i].kernel, scratch);
            tl_arena_release(scratch);
        }
    return TL_OK;
}

tl_status tl_cuda_program_emit(const tl_cuda_program *program, tl_ptx_module *module, tl_diag *diag)
{
    tl_graph *graph = program->listing.graph;
    if (!program->plan.graph)
        return tl_fail(diag, TL_ERR_INPUT, "the program is too large to generate code for");
    TL_TRY(tl_ptx_module_create(module, program->model.capability, graph->dtype, diag));
    return tl_arena_guard(&graph->arena, emit_kernels, &(emission){program, module}, diag);
}
