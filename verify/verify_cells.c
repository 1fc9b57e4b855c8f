#include "verify/verify_cells.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "support/integer.h"

#define WORK_BUDGET 1.2e8 /* simple operations */
#define CELL_BUDGET 1.6e6 /* alive at once, at 24 bytes each */

enum {
    SAMPLED_AXES = 64,  /* no more of an output's axes can have two positions */
    ENOUGH_CELLS = 256, /* of an output with too many corners to take them all */
};

tl_status tl_expectation_plan(tl_expectation *expected, const tl_graph *graph, uint64_t seed,
                              tl_diag *diag)
{
    TL_TRY(tl_reference_prepare(graph, &expected->graph, diag));
    return tl_sample_create(expected->graph, seed, &expected->sample, diag);
}

bool tl_expectation_is_affordable(const tl_expectation *expected)
{
    return expected->sample.work <= WORK_BUDGET && expected->sample.peak_cells <= CELL_BUDGET;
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
    if (!tl_expectation_is_affordable(expected))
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
    return tl_expectation_is_affordable(expected) &&
           (has_corners || expected->sample.output_cells >= ENOUGH_CELLS);
}

tl_status tl_expectation_evaluate(tl_expectation *expected, const tl_tensors *inputs,
                                  const atomic_bool *cancel, tl_diag *diag)
{
    expected->evaluation = (tl_evaluation){
        .sample = &expected->sample, .inputs = inputs, .estimates_errors = true, .cancel = cancel};
    return tl_evaluate(&expected->evaluation, diag);
}

void tl_expectation_release(tl_expectation *expected)
{
    tl_evaluation_release(&expected->evaluation);
    tl_graph_destroy(expected->graph);
    *expected = (tl_expectation){0};
}

/* Regrouping can turn an infinity into a NaN and back: inf (2 - 1) is not inf 2 - inf 1. */
bool tl_cell_agrees(const tl_cell_check *check)
{
    if (isfinite(check->expected))
        return fabs(check->got - check->expected) <= check->tolerance;
    return check->got == check->expected || isnan(check->got) ||
           (isnan(check->expected) && isinf(check->got));
}

static void describe_mismatch(const tl_cell_check *check, char *text, size_t size)
{
    const tl_node *output = check->output;
    char place[200] = "";
    for (int axis = 0; axis < output->rank; axis++) {
        int64_t stride = (int64_t)tl_node_volume(output, axis + 1, output->rank);
        size_t used = strlen(place);
        snprintf(place + used, sizeof place - used, "%s%" PRId64 "%s", axis ? ", " : "[",
                 check->cell / stride % output->indices[axis].extent,
                 axis == output->rank - 1 ? "]" : "");
    }
    snprintf(text, size, "%.100s%s is %.9g, but %s gives %.9g (tolerance %.3g)", output->name,
             place, check->got, check->witness, check->expected, check->tolerance);
}

static double share_of_tolerance(double error, double tolerance)
{
    return error == 0 ? 0 : error / tolerance;
}

void tl_verification_record(tl_verification *verification, const tl_cell_check *check)
{
    verification->cells++;
    bool agrees = tl_cell_agrees(check);
    double error = fabs(check->got - check->expected);
    if (!isfinite(error))
        error = agrees ? 0 : DBL_MAX;
    double worst = share_of_tolerance(verification->max_error, verification->tolerance);
    bool is_first_failure = verification->verdict != TL_VERDICT_WRONG && !agrees;
    if (!is_first_failure && verification->cells > 1 &&
        share_of_tolerance(error, check->tolerance) <= worst)
        return;
    verification->max_error = error;
    verification->tolerance = check->tolerance;
    verification->verdict = agrees ? verification->verdict : TL_VERDICT_WRONG;
    if (!agrees)
        describe_mismatch(check, verification->explanation, sizeof verification->explanation);
}

typedef struct {
    const tl_expectation *expected;
    const tl_node *output;
    const tl_tensor *result;
    tl_verification *verification;
    int64_t next; /* cell of the grid */
} comparison;

static void compare_cell(comparison *c, int64_t cell)
{
    const tl_cells *cells = &c->expected->evaluation.cells[c->output->id];
    tl_estimate estimate = {cells->values[c->next], cells->doubts[c->next]};
    c->next++;
    tl_cell_check check = {c->output,
                           cell,
                           tl_tensor_get(c->result, cell),
                           estimate.value,
                           tl_estimate_tolerance(estimate),
                           "the reference"};
    if (isfinite(check.tolerance))
        tl_verification_record(c->verification, &check);
}

static void compare_from_axis(comparison *c, int axis, int64_t cell)
{
    if (axis == c->output->rank) {
        compare_cell(c, cell);
        return;
    }
    const tl_sample *sample = &c->expected->sample;
    int64_t extent = c->output->indices[axis].extent;
    int64_t count = sample->grids[c->output->id].counts[axis];
    for (int64_t slot = 0; slot < count; slot++)
        compare_from_axis(c, axis + 1,
                          cell * extent + tl_sample_position(sample, extent, count, slot));
}

void tl_expectation_compare(const tl_expectation *expected, const tl_tensors *outputs,
                            tl_verification *verification)
{
    for (int i = 0; i < outputs->count; i++) {
        comparison c = {expected, expected->graph->outputs.items[i], &outputs->items[i],
                        verification, 0};
        if (c.result->cells > 0)
            compare_from_axis(&c, 0, 0);
    }
}
