/* Binds a staged program's tensors, and runs its stages and the rounds of its fixpoints. */
#include <stdlib.h>
#include <string.h>

#include "backends/fixpoints.h"
#include "backends/staged/program.h"
#include "ir/join.h"
#include "support/clock.h"

#define PROGRESS_SECONDS 0.25

static tl_status own_dense(tl_staged_program *p, const tl_node *node, tl_diag *diag)
{
    if (!p->owned[node->id].data)
        TL_TRY(tl_tensor_alloc(&p->owned[node->id], node, diag));
    p->dense[node->id] = p->owned[node->id];
    return TL_OK;
}

static tl_status bind_input(tl_staged_program *p, const tl_node *node, const tl_tensor *given,
                            tl_diag *diag)
{
    if (node->stays_listed && !given->is_sparse) {
        p->owned[node->id].background = node->background;
        TL_TRY(tl_tensor_list(&p->owned[node->id], given, node, diag));
        p->dense[node->id] = p->owned[node->id];
    } else if (node->stays_listed || !given->is_sparse) {
        p->dense[node->id] = *given;
    } else if (tl_node_is_held_dense(node)) {
        TL_TRY(own_dense(p, node, diag));
        tl_tensor_fill(&p->dense[node->id], given, node);
    }
    return p->joins && node->is_sparse ? tl_joins_bind(p->joins, node, given, diag) : TL_OK;
}

static tl_status bind_result(tl_staged_program *p, const tl_node *node, tl_diag *diag)
{
    for (int i = 0; node->is_output && i < p->graph->outputs.count; i++)
        if (p->graph->outputs.items[i] == node && !p->outputs[i].is_sparse) {
            p->dense[node->id] = p->outputs[i];
            return TL_OK;
        }
    return tl_node_is_held_dense(node) ? own_dense(p, node, diag) : TL_OK;
}

static tl_status bind_stage(const tl_staged_program *p, tl_staged_step *stage, tl_diag *diag)
{
    for (int i = 0; i < stage->inputs.count; i++)
        stage->bound_inputs.items[i] = p->dense[stage->inputs.items[i]->id];
    for (int i = 0; i < stage->outputs.count; i++)
        stage->bound_outputs.items[i] = p->dense[stage->outputs.items[i]->id];
    return p->backend->bind(stage->exec, &stage->bound_inputs, &stage->bound_outputs, diag);
}

static tl_status bind(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                      tl_diag *diag)
{
    tl_staged_program *p = (tl_staged_program *)exec;
    p->outputs = outputs->items;
    for (int i = 0; i < inputs->count; i++)
        TL_TRY(bind_input(p, p->graph->inputs.items[i], &inputs->items[i], diag));
    for (tl_staged_step *stage = p->stages.items; stage < TL_END(p->stages); stage++) {
        if (stage->node)
            TL_TRY(bind_result(p, stage->node, diag));
        for (int i = 0; i < stage->outputs.count; i++)
            TL_TRY(bind_result(p, stage->outputs.items[i], diag));
        if (!stage->node && !stage->reads_stages)
            TL_TRY(bind_stage(p, stage, diag));
    }
    return TL_OK;
}

static tl_status run_dense(const tl_staged_program *p, tl_staged_step *stage, double *step_seconds,
                           tl_diag *diag)
{
    for (int i = 0; p->joins && i < stage->inputs.count; i++)
        TL_TRY(tl_joins_make_dense(p->joins, stage->inputs.items[i], diag));
    if (stage->reads_stages)
        TL_TRY(bind_stage(p, stage, diag));
    if (step_seconds) {
        int count = stage->exec->listing.count;
        double *once = calloc((size_t)count + 1, sizeof *once);
        tl_status status =
            once ? p->backend->profile(stage->exec, once, diag) : tl_fail_memory(diag);
        for (int i = 0; once && i < count; i++)
            step_seconds[i] += once[i];
        free(once);
        TL_TRY(status);
    } else {
        TL_TRY(p->backend->run(stage->exec, 1, &(double){0}, diag));
    }
    for (int i = 0; p->joins && i < stage->outputs.count; i++)
        tl_joins_note_change(p->joins, stage->outputs.items[i]);
    return stage->feeds_stages ? p->backend->fetch(stage->exec, diag) : TL_OK;
}

static void merge_plainly(const tl_staged_program *p, tl_staged_step *stage)
{
    const tl_node *node = stage->node;
    const tl_tensor *own = &p->dense[node->id], *offered = &p->dense[node->body->tensor->id];
    stage->update.changed = 0;
    for (int64_t cell = 0; cell < own->cells; cell++) {
        double old = tl_tensor_get(own, cell), value = tl_tensor_get(offered, cell);
        if (node->recursion == TL_REDUCE_MAX ? value > old : value < old) {
            tl_tensor_set(own, cell, value);
            stage->update.changed++;
            stage->update.cells += old == node->background;
            stage->changed_cell = cell;
        }
    }
}

static tl_status run_stage(const tl_staged_program *p, tl_staged_step *stage, int64_t round,
                           double *step_seconds, tl_diag *diag)
{
    double *seconds = step_seconds ? step_seconds + stage->first_step : NULL;
    if (!stage->node)
        return run_dense(p, stage, seconds, diag);
    if (stage->node->role == TL_UNION)
        return tl_joins_update(p->joins, stage->node, round, seconds, &stage->update, diag);
    double start = tl_now();
    if (p->joins)
        TL_TRY(tl_joins_make_dense(p->joins, stage->node->body->tensor, diag));
    merge_plainly(p, stage);
    if (p->joins)
        tl_joins_note_change(p->joins, stage->node);
    if (seconds)
        *seconds += tl_now() - start;
    return TL_OK;
}

static tl_status start_recursion(const tl_staged_program *p, tl_staged_step *stage, tl_diag *diag)
{
    const tl_tensor *own = &p->dense[stage->node->id];
    stage->update = (tl_update){0};
    if (stage->node->role == TL_UNION)
        return tl_joins_start(p->joins, stage->node, diag);
    tl_tensor_set_all(own, stage->node->background);
    if (p->joins)
        tl_joins_note_change(p->joins, stage->node);
    return TL_OK;
}

static tl_status fail_unsettled(const tl_staged_program *p, const tl_staged_step *stage,
                                int64_t rounds, tl_diag *diag)
{
    const tl_node *node = stage->node;
    int64_t cell[TL_NAMED_AXES];
    for (int axis = 0; axis < node->rank && axis < TL_NAMED_AXES; axis++)
        cell[axis] = node->role == TL_UNION
                         ? tl_joins_changed_position(p->joins, node, axis)
                         : stage->changed_cell /
                               (int64_t)tl_node_volume(node, axis + 1, node->rank) %
                               node->indices[axis].extent;
    return tl_fail_unsettled(diag, node, cell, rounds);
}

/* Sets `changing` to a stage whose node changed, a named one if possible. */
static tl_status run_round(const tl_staged_program *p, tl_staged_step *first,
                           const tl_staged_step *end, tl_fixpoint_state *state,
                           double *step_seconds, const tl_staged_step **changing, tl_diag *diag)
{
    *changing = NULL;
    for (tl_staged_step *stage = first; stage < end; stage++) {
        TL_TRY(run_stage(p, stage, state->rounds, step_seconds, diag));
        if (!stage->node || !stage->node->recursion || stage->update.changed == 0)
            continue;
        if (!*changing || (*changing)->node->name[0] == '%')
            *changing = stage;
        if (stage->node == state->node)
            state->cells = stage->update.cells;
    }
    return tl_cancelled(p->options.cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

static tl_status run_fixpoint(const tl_staged_program *p, tl_staged_step *first,
                              const tl_staged_step *end, tl_fixpoint_state *state,
                              double *step_seconds, tl_diag *diag)
{
    for (tl_staged_step *stage = first; stage < end; stage++)
        if (stage->node && stage->node->recursion)
            TL_TRY(start_recursion(p, stage, diag));
    const tl_round_watch *watch = &p->options.rounds;
    double last_told = tl_now();
    state->cells = 0;
    for (state->rounds = 1;; state->rounds++) {
        const tl_staged_step *changing;
        TL_TRY(run_round(p, first, end, state, step_seconds, &changing, diag));
        if (!changing)
            return TL_OK;
        if (state->rounds == first->fixpoint->max_rounds)
            return fail_unsettled(p, changing, state->rounds, diag);
        if (watch->observer && tl_now() > last_told + PROGRESS_SECONDS) {
            if (!watch->observer(state, watch->context))
                return tl_fail(diag, TL_INTERRUPTED, "interrupted");
            last_told = tl_now();
        }
    }
}

static tl_status run_once(const tl_staged_program *p, double *step_seconds, tl_diag *diag)
{
    for (int i = 0; p->joins && i < p->graph->inputs.count; i++)
        tl_joins_note_change(p->joins, p->graph->inputs.items[i]);
    tl_fixpoint_state *state = p->fixpoints.items;
    tl_staged_step *end = TL_END(p->stages);
    for (tl_staged_step *stage = p->stages.items, *next; stage < end; stage = next) {
        for (next = stage + 1; stage->fixpoint && next < end && next->fixpoint == stage->fixpoint;)
            next++;
        TL_TRY(stage->fixpoint ? run_fixpoint(p, stage, next, state++, step_seconds, diag)
                               : run_stage(p, stage, 0, step_seconds, diag));
    }
    return TL_OK;
}

static tl_status run(tl_exec *exec, int repeats, double *seconds, tl_diag *diag)
{
    const tl_staged_program *p = (tl_staged_program *)exec;
    if (p->stages.count == 1 && !p->stages.items->node) /* then the device's own clock serves */
        return p->backend->run(p->stages.items->exec, repeats, seconds, diag);
    double start = tl_now();
    for (int i = 0; i < repeats; i++)
        TL_TRY(run_once(p, NULL, diag));
    *seconds = tl_now() - start;
    return TL_OK;
}

static tl_status profile(tl_exec *exec, double *step_seconds, tl_diag *diag)
{
    memset(step_seconds, 0, (size_t)exec->listing.count * sizeof *step_seconds);
    return run_once((tl_staged_program *)exec, step_seconds, diag);
}

typedef struct {
    const tl_staged_step *stage;
    tl_step_observer *observer;
    void *argument;
} relay;

static tl_status relay_step(const tl_step_state *step, void *argument, tl_diag *diag)
{
    const relay *r = argument;
    tl_step_state ours = *step;
    ours.node = r->stage->listed[step->node->id];
    return r->observer(&ours, r->argument, diag);
}

/* Shows the dense steps, on what the last run has left in their operands. */
static tl_status inspect(tl_exec *exec, tl_step_observer *observer, void *argument, tl_diag *diag)
{
    const tl_staged_program *p = (tl_staged_program *)exec;
    for (int i = 0; p->backend->inspect && i < p->stages.count; i++) {
        relay r = {&p->stages.items[i], observer, argument};
        if (r.stage->exec)
            TL_TRY(p->backend->inspect(r.stage->exec, relay_step, &r, diag));
    }
    return TL_OK;
}

static tl_status fetch_output(const tl_staged_program *p, const tl_node *node, tl_tensor *output,
                              tl_diag *diag)
{
    if (node->is_sparse && output->is_sparse)
        return tl_joins_fetch(p->joins, node, output, diag);
    if (node->is_sparse)
        TL_TRY(tl_joins_make_dense(p->joins, node, diag));
    return output->is_sparse ? tl_tensor_list(output, &p->dense[node->id], node, diag) : TL_OK;
}

static tl_status fetch(tl_exec *exec, tl_diag *diag)
{
    const tl_staged_program *p = (tl_staged_program *)exec;
    for (int i = 0; i < p->stages.count; i++)
        if (p->stages.items[i].exec && !p->stages.items[i].feeds_stages)
            TL_TRY(p->backend->fetch(p->stages.items[i].exec, diag));
    for (int i = 0; i < p->graph->outputs.count; i++)
        TL_TRY(fetch_output(p, p->graph->outputs.items[i], &p->outputs[i], diag));
    return TL_OK;
}

static void destroy(tl_exec *exec)
{
    tl_staged_program *p = (tl_staged_program *)exec;
    if (!p)
        return;
    for (int i = 0; i < p->stages.count; i++)
        if (p->stages.items[i].exec)
            p->backend->destroy(p->stages.items[i].exec);
    for (int id = 0; p->owned && id < p->id_count; id++)
        tl_tensor_free(&p->owned[id]);
    tl_joins_destroy(p->joins);
    tl_graph_destroy(p->graph);
    free(p);
}

const tl_backend tl_staged_calls = {.name = "staged",
                                    .bind = bind,
                                    .run = run,
                                    .profile = profile,
                                    .inspect = inspect,
                                    .fetch = fetch,
                                    .destroy = destroy};
