#include "backends/reference/sparse/evaluate.h"

#include <stdlib.h>

#include "backends/fixpoints.h"
#include "backends/reference/sample.h"
#include "backends/reference/sparse/derive.h"
#include "backends/reference/sparse/hold.h"
#include "backends/reference/sparse/monotone.h"
#include "backends/reference/sparse/regroup.h"
#include "backends/reference/sparse/rows.h"
#include "ir/complex.h"
#include "support/integer.h"

#define UPDATE_TIME 100.0 /* nanoseconds, for a member to which a round brings nothing */
#define EXACT_UP_TO 0x1p24

typedef struct {
    const tl_node *node;
    tl_derivation *derivation;
} member;

typedef struct {
    tl_sparse_evaluation *evaluation;
    tl_sparse_state *state;
    tl_node_list parts;      /* that were split off the nodes at hand */
    TL_LIST(member) members; /* of the fixpoint at hand */
    bool is_interrupted;
} job;

static void release(tl_held_tensor *held)
{
    tl_store_release(&held->store);
    tl_store_release(&held->wanted);
    tl_store_release(&held->sample);
    free(held->changed.rows);
    free(held->coming.rows);
    held->changed = held->coming = (tl_changed_rows){0};
}

static void draw_sample(const job *j, const tl_node *node)
{
    tl_held_tensor *held = tl_held(j->state, node);
    if (held->sampled_axis == TL_WHOLE)
        return;
    const tl_index *axis = &node->indices[held->sampled_axis];
    int64_t count = j->evaluation->sampled_count;
    tl_store_init(&held->sample, j->state->allowance, axis, 1, 0, true);
    for (int64_t slot = 0; slot < count; slot++) {
        int32_t position =
            (int32_t)tl_spread_position(j->evaluation->seed, axis->extent, count, slot);
        if (tl_store_find(&held->sample, &position) == TL_NO_ROW)
            tl_store_add(&held->sample, &position, 1);
    }
}

static bool has_reals(const tl_node_scope *scope, const tl_expr *expr)
{
    for (int i = 0; i < expr->count; i++)
        if (has_reals(scope, expr->args[i]))
            return true;
    return tl_numbers_of(scope, expr) == TL_REAL_NUMBERS;
}

static void note_rounding(const job *j, const tl_node *node)
{
    tl_node_scope scope = {.node = node, .views = j->state->views};
    const tl_held_tensor *held = tl_held(j->state, node);
    double largest = fmax(fmax(held->range.high, -held->range.low), fabs(held->store.background));
    j->evaluation->may_round |= has_reals(&scope, node->body) || largest >= EXACT_UP_TO ||
                                (node->reducer == TL_REDUCE_SUM && !node->body->is_boolean) ||
                                j->state->views[node->id].numbers == TL_REAL_NUMBERS;
}

static void take_node(job *j, const tl_node *node)
{
    tl_sparse_state *state = j->state;
    if (node->recursion || tl_formula_varies(state, node->body))
        TL_PUSH(state->arena, j->members, (member){node, tl_derivation_plan(state, node)});
    else
        tl_derive(state, node);
    note_rounding(j, node);
}

static void take_node_in_parts(job *j, tl_node *node)
{
    const bool *is_spent = &j->state->allowance->is_spent;
    draw_sample(j, node);
    for (tl_node *part; !*is_spent && (part = tl_split_off_factors(j->state, node));) {
        TL_PUSH(j->state->arena, j->parts, part);
        draw_sample(j, part);
        take_node(j, part);
    }
    if (!*is_spent)
        take_node(j, node);
}

/* Gives a recursive member that has changed, a named one if possible; else NULL. */
static const tl_node *run_round(job *j, int64_t round)
{
    const tl_sparse_evaluation *evaluation = j->evaluation;
    const tl_node *changing = NULL;
    for (const member *m = j->members.items; m < TL_END(j->members); m++) {
        if (!tl_allowance_spend(j->state->allowance, UPDATE_TIME))
            return NULL;
        tl_derivation_update(m->derivation, round);
        const tl_held_tensor *held = tl_held(j->state, m->node);
        if (m->node->recursion && held->changed.count && (!changing || changing->name[0] == '%'))
            changing = m->node;
        if (m->node->recursion && evaluation->on_round &&
            !evaluation->on_round(m->node, round, held->store.count, evaluation->context))
            j->is_interrupted = j->state->allowance->is_spent = true;
    }
    return changing;
}

static tl_status fail_unsettled(const job *j, const tl_node *node, int64_t rounds, tl_diag *diag)
{
    const tl_held_tensor *held = tl_held(j->state, node);
    int64_t cell[TL_MAX_LISTED_RANK];
    for (int axis = 0; axis < node->rank; axis++)
        cell[axis] = held->store.columns[axis][held->changed.rows[0]];
    return tl_fail_unsettled(diag, node, cell, rounds);
}

static tl_status run_fixpoint(job *j, const tl_fixpoint *fixpoint, tl_diag *diag)
{
    tl_sparse_evaluation *evaluation = j->evaluation;
    int64_t round = 1;
    for (const tl_node *changing; (changing = run_round(j, round)); round++) {
        if (round == evaluation->last_round || j->state->allowance->is_spent)
            break;
        if (round == fixpoint->max_rounds && !evaluation->last_round)
            return fail_unsettled(j, changing, round, diag);
    }
    evaluation->rounds = tl_max(evaluation->rounds, round);
    for (int i = 0; i < j->members.count; i++)
        tl_hold_settled(j->state, j->members.items[i].node);
    j->members.count = 0;
    return TL_OK;
}

static void release_if_done(const job *j, const tl_node *node, int end)
{
    tl_held_tensor *held = tl_held(j->state, node);
    if (held->last_reader < end && !held->is_kept && !node->is_output)
        release(held);
}

/* One node, or the members of one fixpoint. */
static tl_status evaluate_group(job *j, tl_node_list group, tl_diag *diag)
{
    const tl_fixpoint *fixpoint = group.items[0]->fixpoint;
    for (int i = 0; i < group.count; i++)
        if (group.items[i]->recursion)
            tl_hold_recursive(j->state, group.items[i]);
    for (int i = 0; i < group.count && !j->state->allowance->is_spent; i++)
        take_node_in_parts(j, group.items[i]);
    if (fixpoint)
        TL_TRY(run_fixpoint(j, fixpoint, diag));
    if (j->is_interrupted || tl_cancelled(j->state->allowance->cancel))
        return tl_fail(diag, TL_INTERRUPTED, "interrupted");
    if (j->state->allowance->is_spent)
        return tl_fail_at(diag, TL_ERR_MEMORY, group.items[group.count - 1]->span,
                          "out of memory: the reference cannot hold %s",
                          group.items[group.count - 1]->name);
    int end = group.items[0]->position + group.count;
    for (int i = 0; i < group.count; i++)
        for (int k = 0; k < group.items[i]->operands.count; k++)
            release_if_done(j, group.items[i]->operands.items[k], end);
    for (; j->parts.count > 0; j->parts.count--)
        release_if_done(j, j->parts.items[j->parts.count - 1], end);
    return TL_OK;
}

static void describe_tensors(tl_sparse_state *state)
{
    const tl_node_list *nodes = &state->graph->nodes;
    int capacity = state->graph->id_count;
    for (int i = 0; i < nodes->count; i++) /* each part that is split off takes a bound index */
        capacity += nodes->items[i]->index_count - nodes->items[i]->rank;
    state->views = TL_NEW(state->arena, tl_view, capacity);
    state->held = TL_NEW(state->arena, tl_held_tensor, capacity);
    for (int i = nodes->count - 1; i >= 0; i--) {
        const tl_node *node = nodes->items[i];
        tl_held_tensor *held = tl_held(state, node);
        held->sampled_axis = TL_WHOLE;
        held->feeds_sum |= node->reducer == TL_REDUCE_SUM || node->fixpoint;
        for (int k = 0; k < node->operands.count; k++) {
            tl_held_tensor *operand = tl_held(state, node->operands.items[k]);
            operand->feeds_sum |= held->feeds_sum;
            operand->last_reader = (int)tl_max(operand->last_reader, i);
        }
    }
}

bool tl_sparse_can_evaluate(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->fixpoint && graph->nodes.items[i]->type == TL_I64)
            return false;
    return graph->carries.count == 0;
}

static tl_status evaluate(void *context, tl_diag *diag)
{
    job *j = context;
    const tl_sparse_evaluation *evaluation = j->evaluation;
    tl_graph *graph = j->state->graph;
    int given_ids = graph->id_count;
    if (!tl_sparse_can_evaluate(graph))
        return tl_fail_memory(diag);
    tl_graph_split_complex(graph);
    tl_merge_nodes(graph);
    describe_tensors(j->state);
    if (evaluation->sampled_count &&
        !tl_choose_sampled_axes(j->state, evaluation->sampled_axis, evaluation->sampled_count))
        return tl_fail_memory(diag);
    for (int i = 0; i < graph->inputs.count; i++)
        if (graph->inputs.items[i]->readers.count > 0)
            tl_hold_input(j->state, graph->inputs.items[i], &evaluation->inputs->items[i]);
    for (int i = 0, count; i < graph->nodes.count; i += count) {
        const tl_fixpoint *fixpoint = graph->nodes.items[i]->fixpoint;
        count = fixpoint ? fixpoint->members.count : 1;
        int last = graph->nodes.items[i + count - 1]->id;
        double start = tl_now();
        TL_TRY(evaluate_group(j, (tl_node_list){graph->nodes.items + i, count, count}, diag));
        if (evaluation->seconds && last < given_ids)
            evaluation->seconds[last] = tl_now() - start;
    }
    return TL_OK;
}

tl_status tl_sparse_evaluate(tl_sparse_evaluation *evaluation, const tl_graph *graph, tl_diag *diag)
{
    tl_sparse_state *state = &evaluation->state;
    *state = (tl_sparse_state){.noise = evaluation->noise, .allowance = &evaluation->allowance};
    TL_TRY(tl_graph_clone(graph, &state->graph, diag));
    state->arena = &state->graph->arena;
    return tl_arena_guard(state->arena, evaluate, &(job){.evaluation = evaluation, .state = state},
                          diag);
}

void tl_sparse_evaluation_release(tl_sparse_evaluation *evaluation)
{
    const tl_sparse_state *state = &evaluation->state;
    for (int id = 0; state->held && id < state->graph->id_count; id++)
        release(&state->held[id]);
    tl_graph_destroy(state->graph);
    *evaluation = (tl_sparse_evaluation){0};
}
