#include "verify/expectation.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "backends/reference/evaluate.h"
#include "backends/reference/node.h"
#include "backends/reference/prepare.h"
#include "support/integer.h"

/* For one evaluation, of which two run side by side. */
#define TIME_BUDGET 0.8e9  /* nanoseconds */
#define CELL_BUDGET 8e6    /* alive at once */
#define MAX_CELLS 2e8      /* whatever the number of budgets */
#define SAMPLE_BUDGETS 0.5 /* a sample is backed by a second run, which takes time too */
#define THREAD_TIME 1e6    /* nanoseconds that are worth starting one */

enum {
    SAMPLED_AXES = 64,     /* no more of an output's axes can have two positions */
    ENOUGH_CELLS = 256,    /* of an output with too many corners to take them all */
    AMPLE_CELLS = 1 << 16, /* past which a sample grows no further */
};

tl_status tl_expectation_plan(tl_expectation *expected, const tl_graph *graph,
                              const tl_tensors *inputs, uint64_t seed, const atomic_bool *cancel,
                              tl_diag *diag)
{
    *expected = (tl_expectation){.inputs = inputs, .cancel = cancel};
    for (int i = 0; i < graph->nodes.count; i++)
        expected->may_jump |= tl_node_may_jump(graph->nodes.items[i]);
    TL_TRY(tl_reference_prepare(graph, &expected->graph, diag));
    return tl_sample_create(expected->graph, seed, &expected->sample, diag);
}

bool tl_expectation_fits(const tl_expectation *expected, double budgets)
{
    return expected->sample.nanoseconds <= budgets * TIME_BUDGET &&
           expected->sample.peak_cells <= fmin(fmax(budgets, 1) * CELL_BUDGET, MAX_CELLS);
}

static int64_t longest_on_axis(const tl_node_list *outputs, int axis)
{
    int64_t longest = 0;
    for (int i = 0; i < outputs->count; i++)
        if (axis < outputs->items[i]->rank)
            longest = tl_max(longest, outputs->items[i]->indices[axis].extent);
    return longest;
}

static bool try_limit(tl_expectation *expected, int64_t *limits, int axis, int64_t limit)
{
    int64_t before = limits[axis];
    limits[axis] = limit;
    tl_sample_limit(&expected->sample, limits, SAMPLED_AXES);
    if (!tl_expectation_fits(expected, limit <= 2 ? 1 : SAMPLE_BUDGETS) ||
        (limit > 2 && expected->sample.output_cells > AMPLE_CELLS))
        limits[axis] = before;
    return limits[axis] == limit;
}

/* The axes grow in turn. Those whose cells share most work go on growing after the others. */
bool tl_expectation_narrow(tl_expectation *expected)
{
    int64_t limits[SAMPLED_AXES], longest[SAMPLED_AXES];
    for (int axis = 0; axis < SAMPLED_AXES; axis++) {
        limits[axis] = 1;
        longest[axis] = longest_on_axis(&expected->graph->outputs, axis);
    }
    bool has_corners = true;
    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = 0; axis < SAMPLED_AXES; axis++) {
            int64_t more = tl_min(longest[axis], limits[axis] + 1 + limits[axis] / 3);
            if (more > limits[axis] && try_limit(expected, limits, axis, more))
                grew = true;
            has_corners &= limits[axis] >= tl_min(2, longest[axis]);
        }
    }
    tl_sample_limit(&expected->sample, limits, SAMPLED_AXES);
    return tl_expectation_fits(expected, 1) &&
           (has_corners || expected->sample.output_cells >= ENOUGH_CELLS);
}

void tl_expectation_release(tl_expectation *expected)
{
    for (int i = 0; expected->outputs && i < expected->graph->outputs.count; i++)
        tl_expected_release(&expected->outputs[i]);
    free(expected->outputs);
    free(expected->shares);
    tl_graph_destroy(expected->graph);
    *expected = (tl_expectation){0};
}

/* Evaluations */

typedef struct {
    tl_evaluation evaluation;
    tl_noise noise;
    tl_status status;
    tl_diag diag;
} trial;

static void *run_trial(void *argument)
{
    trial *t = argument;
    t->status = tl_evaluate(&t->evaluation, &t->diag);
    return NULL;
}

static tl_status keep_exact(tl_expectation *expected, const tl_evaluation *evaluation,
                            tl_diag *diag)
{
    int count = expected->graph->outputs.count;
    expected->outputs = calloc((size_t)count, sizeof *expected->outputs);
    expected->shares = calloc((size_t)count, sizeof *expected->shares);
    if (!expected->outputs || !expected->shares)
        return tl_fail_memory(diag);
    for (int i = 0; i < count; i++) {
        tl_expected *output = &expected->outputs[i];
        TL_TRY(tl_expected_init(output, tl_evaluated_output(evaluation, i), diag));
        output->max_tolerance =
            tl_useful_tolerance(expected->graph->dtype, fmax(output->largest, expected->largest));
    }
    return TL_OK;
}

static tl_status keep_trial(tl_expectation *expected, const trial *t, tl_diag *diag)
{
    if (t->status != TL_OK) {
        *diag = t->diag;
        return t->status;
    }
    if (!t->evaluation.noise)
        return keep_exact(expected, &t->evaluation, diag);
    for (int i = 0; i < expected->graph->outputs.count; i++)
        tl_expected_add_draw(&expected->outputs[i], &t->noise,
                             tl_evaluated_output(&t->evaluation, i));
    expected->draws++;
    return TL_OK;
}

/* The exact values and a draw at first, and from then on two more draws. */
static tl_status evaluate_twice(tl_expectation *expected, tl_diag *diag)
{
    trial trials[2];
    for (int i = 0; i < 2; i++) {
        int draw = expected->draws + i - (expected->draws == 0);
        trials[i] =
            (trial){.evaluation = {.sample = &expected->sample,
                                   .inputs = expected->inputs,
                                   .noise = draw < 0 ? NULL : &trials[i].noise,
                                   .cancel = expected->cancel},
                    .noise = tl_draw_noise(draw, expected->graph->dtype, expected->sample.seed)};
    }
    pthread_t thread;
    bool has_thread = expected->sample.nanoseconds > THREAD_TIME &&
                      pthread_create(&thread, NULL, run_trial, &trials[1]) == 0;
    run_trial(&trials[0]);
    if (has_thread)
        pthread_join(thread, NULL);
    else
        run_trial(&trials[1]);
    tl_status status = TL_OK;
    for (int i = 0; i < 2; i++) {
        if (status == TL_OK)
            status = keep_trial(expected, &trials[i], diag);
        tl_evaluation_release(&trials[i].evaluation);
    }
    return status;
}

/* Checking */

typedef struct {
    tl_expectation *expected;
    const tl_tensors *outputs;
    tl_verification *verification;
    tl_arena arena;
} check;

static tl_tally tally_output(check *c, int output)
{
    const tl_sample *sample = &c->expected->sample;
    const tl_node *node = sample->graph->outputs.items[output];
    const tl_expected *cells = &c->expected->outputs[output];
    const tl_tensor *result = &c->outputs->items[output];
    tl_positions *positions = TL_NEW(&c->arena, tl_positions, node->rank);
    for (int axis = 0; axis < node->rank; axis++)
        positions[axis] = tl_sample_positions(&c->arena, sample, node->indices[axis].extent,
                                              sample->grids[node->id].counts[axis]);
    bool is_whole = cells->count == result->cells;
    tl_tally tally = {0};
    for (int64_t at = 0; at < cells->count; at++) {
        int64_t cell = is_whole ? at : tl_grid_cell(node, positions, at);
        tl_tally_add(&tally, cells, at, cell, tl_tensor_get(result, cell));
    }
    return tally;
}

static tl_status check_outputs(void *context, tl_diag *diag)
{
    check *c = context;
    tl_expectation *expected = c->expected;
    if (expected->draws == 0)
        TL_TRY(evaluate_twice(expected, diag));
    c->verification->verdict = TL_VERDICT_VERIFIED;
    for (int i = 0; i < c->outputs->count && c->verification->verdict != TL_VERDICT_WRONG; i++) {
        tl_tally tally = tally_output(c, i);
        while (tl_tally_wants_draw(&tally, expected->draws, expected->may_jump)) {
            TL_TRY(evaluate_twice(expected, diag));
            tally = tally_output(c, i);
        }
        double largest = expected->outputs[i].largest;
        expected->shares[i] = largest > 0 ? tally.widest / largest : 0;
        tl_record_tally(c->verification, &tally, expected->graph->outputs.items[i],
                        expected->graph->dtype);
    }
    tl_require_cells(c->verification);
    return TL_OK;
}

tl_status tl_expectation_check(tl_expectation *expected, const tl_tensors *outputs,
                               tl_verification *verification, tl_diag *diag)
{
    check c = {.expected = expected, .outputs = outputs, .verification = verification};
    tl_status status = tl_arena_guard(&c.arena, check_outputs, &c, diag);
    tl_arena_release(&c.arena);
    return status;
}
