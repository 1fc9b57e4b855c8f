#include "backends/cuda/traffic.h"

#include <math.h>

#include "ir/cost.h"

typedef struct {
    const tl_plan *plan;
    const tl_step *step;
    const tl_region *fused;
    double blocks;   /* that one launch covers */
    double *counted; /* by id: the bytes of that tensor which this launch has read */
    double bytes;
} launch;

static void count_read(const tl_expr *read, void *context)
{
    launch *l = context;
    const tl_node *tensor = read->tensor;
    if (l->fused && tensor->region == l->fused)
        return;
    double wanted =
        l->blocks * (double)tl_step_volume(l->step, read->indices) * tl_type_size(tensor->type);
    double bytes =
        fmin(wanted, (double)l->plan->buffers[tensor->id].bytes - l->counted[tensor->id]);
    l->counted[tensor->id] += bytes;
    l->bytes += bytes;
}

static void forget_reads(launch *l, const tl_node *node)
{
    for (int i = 0; i < node->operands.count; i++) {
        const tl_node *operand = node->operands.items[i];
        l->counted[(operand->source ? operand->source : operand)->id] = 0;
    }
}

static double rounds_of(const tl_stage *stage)
{
    return (double)stage->block_count * (double)tl_stage_turn_count(stage);
}

static void count_stage(launch *l, const tl_stage *stage, double *step_bytes)
{
    const tl_step *steps = &l->plan->steps.items[stage->first_step];
    for (int i = 0; i < stage->step_count; i++) {
        const tl_node *node = steps[i].node;
        double cells = (double)tl_step_volume(&steps[i], tl_index_bit(steps[i].rank) - 1);
        l->step = &steps[i];
        l->bytes = !l->fused        ? cells * tl_type_size(node->type)
                   : node->is_local ? 0
                                    : tl_node_bytes(node);
        tl_expr_visit_loads(steps[i].body, count_read, l);
        tl_expr_visit_loads(steps[i].epilogue, count_read, l);
        step_bytes[i] = l->bytes * rounds_of(stage) / l->blocks;
        if (!l->fused)
            forget_reads(l, node);
    }
    for (int i = 0; l->fused && i < stage->step_count; i++)
        forget_reads(l, steps[i].node);
}

double *tl_cuda_count_traffic(const tl_cuda_program *program)
{
    tl_graph *graph = program->listing.graph;
    const tl_plan *plan = &program->plan;
    double *step_bytes = TL_NEW(&graph->arena, double, program->listing.count);
    for (int i = 0; !plan->graph && i < program->listing.count; i++)
        step_bytes[i] = tl_node_work(graph, program->listing.steps[i].node).bytes;
    launch l = {plan, .counted = TL_NEW(&graph->arena, double, graph->id_count)};
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++) {
        l.fused = tl_cuda_fused_kernel(program, stage) ? stage->region : NULL;
        l.blocks = l.fused ? rounds_of(stage) : 1;
        if (tl_stage_is_timed(stage))
            count_stage(&l, stage, &step_bytes[stage->first_step]);
    }
    return step_bytes;
}
