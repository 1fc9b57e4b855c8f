#include "backends/cuda/program.h"

#include <inttypes.h>

#include "backends/cuda/schedule/products.h"
#include "backends/plan/rewrites.h"
#include "support/integer.h"

enum { BUFFER_ALIGNMENT = 256 };

typedef struct {
    tl_cuda_program *program;
    tl_graph *graph;
} planner;

static const char *kind_of(const tl_cuda_kernel *kernel)
{
    if (kernel->kind == TL_KERNEL_FOLD)
        return kernel->step.reducer == TL_REDUCE_NONE ? "map" : "reduce";
    return kernel->kind == TL_KERNEL_TILE ? "tile" : "transpose";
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

static void name_kernel(planner *p, const tl_stage *stage, tl_cuda_kernel *kernel)
{
    parameter_list list = {&p->graph->arena, &kernel->tensors};
    TL_PUSH(list.arena, kernel->tensors, kernel->step.node);
    tl_expr_visit_loads(kernel->step.body, add_parameter, &list);
    tl_expr_visit_loads(kernel->step.epilogue, add_parameter, &list);
    kernel->origin_count = stage->region ? stage->region->loop_count : 0;
    kernel->name =
        tl_arena_printf(list.arena, "%s_%d", kind_of(kernel), p->program->kernel_count++);
}

static const char *describe_gemm(tl_arena *arena, const tl_gemm *gemm)
{
    const char *shape = tl_arena_printf(arena, "cuBLAS %" PRId64 "x%" PRId64 "x%" PRId64, gemm->m,
                                        gemm->n, gemm->k);
    if (gemm->batch_count == 0)
        return shape;
    return tl_arena_printf(arena, "%s, batch of %" PRId64, shape, tl_gemm_product_count(gemm));
}

static const char *describe_kernel(tl_arena *arena, const tl_cuda_kernel *kernel)
{
    const char *text =
        tl_arena_printf(arena, "%" PRId64 "x%d threads", kernel->blocks, kernel->threads);
    if (kernel->kind == TL_KERNEL_TILE)
        text = tl_arena_printf(arena, "%s, %dx%d tiles", text, TL_TILE_SIDE * kernel->row_cells,
                               TL_TILE_SIDE * kernel->column_cells);
    if (kernel->team_size > 1)
        text = tl_arena_printf(arena, "%s, %d to a cell", text, kernel->team_size);
    return text;
}

static tl_listed_step plan_step(planner *p, const tl_stage *stage, const tl_step *step,
                                tl_cuda_step *work)
{
    tl_arena *arena = &p->graph->arena;
    tl_gemm gemm;
    if (tl_gemm_match(step, &gemm) && tl_cublas_takes(&gemm)) {
        work->gemm = tl_arena_copy(arena, &gemm, 1, sizeof gemm);
        return (tl_listed_step){step->node, "gemm", describe_gemm(arena, &gemm)};
    }
    work->kernel = TL_NEW(arena, tl_cuda_kernel, 1);
    tl_kernel_schedule(p->graph, step, work->kernel);
    name_kernel(p, stage, work->kernel);
    const char *detail = describe_kernel(arena, work->kernel);
    if (!tl_stage_is_timed(stage))
        detail = tl_arena_printf(arena, "%s, once", detail);
    return (tl_listed_step){step->node, kind_of(work->kernel), detail};
}

/* Local tensors follow the rest of the work space. */
static void extend_work_space(planner *p)
{
    tl_plan *plan = &p->program->plan;
    int64_t local_bytes = 0;
    for (int i = 0; i < plan->stages.count; i++)
        local_bytes = tl_max(local_bytes, plan->stages.items[i].local_bytes);
    for (int id = 0; id < p->graph->id_count; id++)
        if (plan->buffers[id].space == TL_SPACE_LOCAL) {
            plan->buffers[id].space = TL_SPACE_WORK;
            plan->buffers[id].at += plan->work_bytes;
        }
    plan->work_bytes += local_bytes;
}

static void plan_stages(planner *p)
{
    tl_cuda_program *program = p->program;
    tl_plan *plan = &program->plan;
    tl_listed_step *listed = TL_NEW(&p->graph->arena, tl_listed_step, plan->steps.count);
    program->steps = TL_NEW(&p->graph->arena, tl_cuda_step, plan->steps.count);
    program->listing.steps = listed;
    program->listing.count = plan->steps.count;
    for (int i = 0; i < plan->stages.count; i++) {
        const tl_stage *stage = &plan->stages.items[i];
        for (int j = stage->first_step; j < stage->first_step + stage->step_count; j++) {
            tl_cuda_step *work = &program->steps[j];
            listed[j] = plan_step(p, stage, &plan->steps.items[j], work);
            int64_t launches = work->gemm ? tl_gemm_call_count(work->gemm) : 1;
            if (tl_stage_is_timed(stage))
                program->launch_count += (double)stage->block_count * (double)launches;
        }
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
    extend_work_space(p);
    return TL_OK;
}

tl_status tl_cuda_program_build(const tl_graph *graph, tl_cuda_model model,
                                const tl_pass_watch *watch, tl_cuda_program *program, tl_diag *diag)
{
    *program = (tl_cuda_program){.model = model};
    TL_TRY(tl_graph_clone(graph, &program->listing.graph, diag));
    planner p = {.program = program, .graph = program->listing.graph};
    TL_TRY(tl_backend_rewrite(&tl_backend_cuda, p.graph, &program->model, watch, diag));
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
