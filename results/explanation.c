#include "results/explanation.h"

#include "ir/print.h"

static tl_wholes extents_of(tl_arena *arena, const tl_node *node, int count)
{
    tl_wholes extents = {0};
    for (int i = 0; i < count; i++)
        TL_PUSH(arena, extents, node->indices[i].extent);
    return extents;
}

static tl_tensor_summaries describe_tensors(tl_arena *arena, const tl_node_list *nodes)
{
    tl_tensor_summaries tensors = {0};
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        TL_PUSH(arena, tensors,
                (tl_tensor_summary){tl_text_copy(arena, node->name),
                                    extents_of(arena, node, node->rank)});
    }
    return tensors;
}

static tl_status write_formula(FILE *out, const void *node, tl_diag *diag)
{
    (void)diag;
    tl_print_formula(out, node);
    return TL_OK;
}

static tl_status describe_step(tl_arena *arena, const tl_listed_step *listed,
                               const tl_runner *runner, tl_explained_step *step, tl_diag *diag)
{
    const tl_node *node = listed->node;
    tl_work work = tl_node_work(runner->optimized.graph, node);
    tl_equation equation = tl_module_equation(runner->program.module, node);
    *step = (tl_explained_step){.name = tl_text_copy(arena, node->name),
                                .equation = tl_text_copy(arena, equation.name),
                                .line = equation.line,
                                .kernel = tl_text_copy(arena, listed->kernel),
                                .detail = tl_text_copy(arena, listed->detail),
                                .shape = extents_of(arena, node, node->rank),
                                .extents = extents_of(arena, node, node->index_count),
                                .flops = work.flops,
                                .bytes = work.bytes,
                                .blocked = node->region != NULL};
    for (int i = 0; i < node->operands.count; i++)
        TL_PUSH(arena, step->operands, tl_text_copy(arena, node->operands.items[i]->name));
    for (int i = 0; i < node->index_count; i++)
        TL_PUSH(arena, step->indices, tl_text_copy(arena, node->indices[i].name));
    return tl_text_capture(arena, write_formula, node, &step->formula, diag);
}

static tl_fixpoints list_fixpoints(tl_arena *arena, const tl_module *module, const tl_graph *graph)
{
    tl_fixpoints fixpoints = {0};
    const tl_fixpoint *last = NULL;
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        if (!node->recursion || node->fixpoint == last)
            continue;
        last = node->fixpoint;
        const char *name = tl_text_copy(arena, tl_module_equation(module, node).name);
        TL_PUSH(arena, fixpoints, (tl_fixpoint_rounds){name, TL_UNKNOWN});
    }
    return fixpoints;
}

tl_status tl_describe_explained(tl_arena *arena, const tl_explained *explained,
                                tl_explanation *explanation, tl_diag *diag)
{
    const tl_runner *runner = &explained->runner;
    const tl_graph *graph = runner->optimized.graph;
    *explanation =
        (tl_explanation){.plan = tl_describe_plan(arena, &runner->optimized),
                         .backend = runner->engine.target.backend->name,
                         .cost_before = tl_describe_cost(arena, &explained->cost_before),
                         .inputs = describe_tensors(arena, &graph->inputs),
                         .outputs = describe_tensors(arena, &graph->outputs),
                         .fixpoints = list_fixpoints(arena, runner->program.module, graph)};
    for (int i = 0; i < explained->listing.count; i++) {
        tl_explained_step step;
        TL_TRY(describe_step(arena, &explained->listing.steps[i], runner, &step, diag));
        if (explained->step_bytes)
            step.bytes = explained->step_bytes[i];
        TL_PUSH(arena, explanation->steps, step);
    }
    return tl_describe_program(arena, &runner->program, &explanation->heading, diag);
}
