#include "backends/staged/staged.h"

#include <stdlib.h>

#include "backends/fixpoints.h"
#include "backends/staged/program.h"
#include "ir/complex.h"
#include "ir/join.h"
#include "ir/recurrence.h"

typedef struct builder {
    tl_staged_program *program;
    /* Takes the graph while it is narrowed to that dense stage, and may set `listing`. */
    tl_status (*take)(struct builder *b, tl_staged_step *stage, tl_diag *diag);
    tl_staged_step *stage;
    tl_listing listing;
    tl_graph *explained; /* the listing's graph, if it is ours to destroy */
    TL_LIST(tl_listed_step) steps;
    tl_emit_stage emit_stage;
    FILE *out;
} builder;

static void keep_listed_if_multiplied(tl_node *input)
{
    input->stays_listed = input->is_sparse && input->readers.count > 0;
    for (int i = 0; i < input->readers.count; i++)
        input->stays_listed &= tl_is_sparse_product(input->readers.items[i]);
    input->visits = input->stays_listed ? input->spread->count : 0;
}

static void forget_roles(tl_graph *graph)
{
    for (int i = 0; graph->machine.runs_sparse_products && i < graph->inputs.count; i++)
        keep_listed_if_multiplied(graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        const tl_node *join = node->body->tensor;
        if (node->role == TL_UNION && !node->recursion && join) { /* it would be a mere copy */
            node->indices = join->indices;
            node->index_count = join->index_count;
            tl_node_define(graph, node, join->reducer, join->body, NULL);
        }
        node->role = TL_PLAIN;
        node->is_sparse = false;
    }
}

/* A dense stage works out a plain recursive node's formula, and its update only merges that. */
static void separate_updates(tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (!node->recursion || node->role != TL_PLAIN ||
            (node->body->tensor && node->body == tl_load_at(graph, node->body->tensor, NULL) &&
             node->body->tensor->rank == node->rank &&
             tl_node_cells(node->body->tensor) == tl_node_cells(node) &&
             tl_load_is_inside(node, node->body)))
            continue;
        tl_int_list axes = {0};
        for (int axis = 0; axis < node->rank; axis++)
            TL_PUSH(&graph->arena, axes, axis);
        node->body = tl_extract_as(graph, node, node->body, TL_REDUCE_NONE, axes, (tl_int_list){0});
    }
    tl_graph_sort(graph);
}

static tl_status take_stage(void *context, tl_diag *diag)
{
    builder *b = context;
    return b->take(b, b->stage, diag);
}

static bool is_read_by_others(const tl_graph_stage *stage, const tl_node *node)
{
    for (int i = 0; i < node->readers.count; i++)
        if (node->readers.items[i]->position >=
            stage->nodes.items[0]->position + stage->nodes.count)
            return true;
    return false;
}

static tl_staged_step describe_dense(tl_arena *arena, const tl_graph_stage *stage)
{
    tl_staged_step step = {
        .fixpoint = stage->nodes.items[0]->fixpoint,
        .inputs = stage->inputs,
        .outputs = stage->outputs,
        .bound_inputs = {TL_NEW(arena, tl_tensor, stage->inputs.count), stage->inputs.count},
        .bound_outputs = {TL_NEW(arena, tl_tensor, stage->outputs.count), stage->outputs.count}};
    for (int i = 0; i < stage->inputs.count; i++)
        step.reads_stages |= !tl_node_is_input(stage->inputs.items[i]);
    for (int i = 0; i < stage->outputs.count; i++)
        step.feeds_stages |= is_read_by_others(stage, stage->outputs.items[i]);
    return step;
}

static tl_status build_dense(builder *b, const tl_graph_stage *stage, tl_diag *diag)
{
    tl_graph *graph = b->program->graph;
    TL_TRY(tl_graph_narrow_to(graph, stage, take_stage, b, diag));
    if (!b->listing.graph)
        return TL_OK;
    b->stage->listed = tl_graph_graft(graph, b->listing.graph, stage->inputs, stage->outputs);
    for (int i = 0; i < b->listing.count; i++) {
        const tl_listed_step *step = &b->listing.steps[i];
        TL_PUSH(&graph->arena, b->steps,
                (tl_listed_step){b->stage->listed[step->node->id],
                                 tl_arena_strdup(&graph->arena, step->kernel),
                                 tl_arena_strdup(&graph->arena, step->detail)});
    }
    tl_graph_destroy(b->explained);
    b->explained = NULL;
    return TL_OK;
}

static void list_node(builder *b, const tl_node *node)
{
    tl_arena *arena = &b->program->graph->arena;
    const tl_joins *joins = b->program->joins;
    for (int i = 0; node->role == TL_UNION && i < node->operands.count; i++) {
        const tl_node *join = node->operands.items[i];
        TL_PUSH(arena, b->steps, (tl_listed_step){join, "join", tl_joins_describe(joins, join)});
    }
    TL_PUSH(arena, b->steps,
            node->role == TL_UNION ? (tl_listed_step){node, "union", tl_joins_describe(joins, node)}
                                   : (tl_listed_step){node, "update", ""});
}

static void list_fixpoints(tl_staged_program *p)
{
    const tl_fixpoint *last = NULL;
    for (int i = 0; i < p->stages.count; last = p->stages.items[i++].fixpoint) {
        const tl_fixpoint *fixpoint = p->stages.items[i].fixpoint;
        if (fixpoint && fixpoint != last)
            TL_PUSH(&p->graph->arena, p->fixpoints,
                    (tl_fixpoint_state){.node = tl_named_member(fixpoint)});
    }
    p->base.fixpoints = p->fixpoints.items;
    p->base.fixpoint_count = p->fixpoints.count;
}

static bool is_idle(const tl_graph_stage *stage)
{
    tl_node_role role = stage->nodes.items[0]->role;
    return role == TL_JOIN || role == TL_CHANGES;
}

static tl_status build_stages(void *context, tl_diag *diag)
{
    builder *b = context;
    tl_staged_program *p = b->program;
    tl_graph *graph = p->graph;
    tl_graph_split_complex(graph);
    if (!p->backend->runs_joins)
        forget_roles(graph);
    separate_updates(graph);
    tl_isolate_carries(graph);
    p->id_count = graph->id_count;
    p->dense = TL_NEW(&graph->arena, tl_tensor, p->id_count);
    p->owned = TL_NEW(&graph->arena, tl_tensor, p->id_count);
    TL_TRY(tl_joins_plan(graph, &p->options, p->dense, &p->joins, diag));

    tl_graph_stages stages = tl_graph_list_stages(&graph->arena, graph);
    for (const tl_graph_stage *s = stages.items; s < TL_END(stages); s++) {
        tl_node *first = s->nodes.items[0];
        if (!is_idle(s))
            TL_PUSH(&graph->arena, p->stages,
                    tl_node_is_dense_step(first)
                        ? describe_dense(&graph->arena, s)
                        : (tl_staged_step){.node = first, .fixpoint = first->fixpoint});
    }
    b->stage = p->stages.items;
    for (const tl_graph_stage *s = stages.items; s < TL_END(stages); s++) {
        if (is_idle(s))
            continue;
        b->stage->first_step = b->steps.count;
        if (b->stage->node)
            list_node(b, b->stage->node);
        else
            TL_TRY(build_dense(b, s, diag));
        b->stage++;
    }
    tl_graph_sort(graph);
    list_fixpoints(p);
    p->base.listing = (tl_listing){graph, b->steps.items, b->steps.count};
    return TL_OK;
}

/* Destroy b->program afterwards, whatever the status. */
static tl_status build(builder *b, const tl_backend *backend, tl_context *context,
                       const tl_context_options *options, const tl_graph *graph, tl_diag *diag)
{
    tl_staged_program *p = b->program = calloc(1, sizeof *p);
    if (!p)
        return tl_fail_memory(diag);
    *p = (tl_staged_program){.base.context = &p->own_context,
                             .own_context.backend = &tl_staged_calls,
                             .backend = backend,
                             .context = context,
                             .options = *options};
    TL_TRY(tl_graph_clone(graph, &p->graph, diag));
    tl_status status = tl_arena_guard(&p->graph->arena, build_stages, b, diag);
    tl_graph_destroy(b->explained);
    return status;
}

static tl_status compile_stage(builder *b, tl_staged_step *stage, tl_diag *diag)
{
    tl_staged_program *p = b->program;
    TL_TRY(p->backend->compile(p->context, p->graph, &stage->exec, diag));
    b->listing = stage->exec->listing;
    if (stage->exec->timed_candidates > p->base.timed_candidates)
        p->base.timed_candidates = stage->exec->timed_candidates;
    return TL_OK;
}

tl_status tl_staged_compile(tl_context *context, const tl_context_options *options,
                            const tl_graph *graph, tl_exec **exec, tl_diag *diag)
{
    builder b = {.take = compile_stage};
    tl_status status = build(&b, context->backend, context, options, graph, diag);
    if (status == TL_OK && b.program->joins)
        status = tl_joins_compile(b.program->joins, context->pool, diag);
    *exec = status == TL_OK ? &b.program->base : NULL;
    if (status != TL_OK)
        tl_staged_calls.destroy((tl_exec *)b.program);
    return status;
}

static tl_status explain_stage(builder *b, tl_staged_step *stage, tl_diag *diag)
{
    (void)stage;
    const tl_staged_program *p = b->program;
    TL_TRY(p->backend->explain(&p->options, p->graph, &b->listing, diag));
    b->explained = b->listing.graph;
    return TL_OK;
}

tl_status tl_staged_explain(const tl_backend *backend, const tl_context_options *options,
                            const tl_graph *graph, tl_listing *listing, tl_diag *diag)
{
    builder b = {.take = explain_stage};
    tl_status status = build(&b, backend, NULL, options, graph, diag);
    *listing = (tl_listing){0};
    if (status == TL_OK) {
        *listing = b.program->base.listing;
        b.program->graph = NULL;
    }
    tl_staged_calls.destroy((tl_exec *)b.program);
    return status;
}

static tl_status emit_stage(builder *b, tl_staged_step *stage, tl_diag *diag)
{
    (void)stage;
    const tl_staged_program *p = b->program;
    return p->backend->emit(&p->options, p->graph, b->emit_stage, b->out, diag);
}

tl_status tl_staged_emit(const tl_backend *backend, const tl_context_options *options,
                         const tl_graph *graph, tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    builder b = {.take = emit_stage, .emit_stage = stage, .out = out};
    tl_status status = build(&b, backend, NULL, options, graph, diag);
    if (status == TL_OK && b.program->joins)
        status = tl_joins_print(b.program->joins, stage, out, diag);
    tl_staged_calls.destroy((tl_exec *)b.program);
    return status;
}
