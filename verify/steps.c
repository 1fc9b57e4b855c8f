#include "verify/steps.h"

#include <math.h>
#include <stdlib.h>

#include "backends/reference/node.h"
#include "backends/reference/recurrence.h"
#include "backends/reference/sample.h"
#include "ir/recurrence.h"
#include "support/integer.h"
#include "verify/tolerance.h"

/* Nanoseconds of one evaluation. */
#define SHARED_TIME 40e6  /* for the steps together, in equal parts */
#define MIN_STEP_TIME 4e3 /* for one, however many there are */
#define SPARE_TIME 150e6  /* for those that need more than their part for a single cell */

enum {
    MAX_CELLS = 512, /* of one step */
    SHOWN_TURNS = 5, /* of a recurrence, by a back end */
};

typedef struct {
    const tl_graph *graph;
    uint64_t seed;
    const atomic_bool *cancel;
    tl_verification *verification;
    double step_time, spare_time;
    tl_view *views; /* by node id */
    tl_arena arena, node_arena;
    const tl_step_state *step;
    tl_expected expected;
} checker;

/* The block of a tensor that the step works on. */
typedef struct {
    int64_t *counts, *origins;
} box;

static box block_of(checker *c, const tl_node *tensor, bool is_cut)
{
    box b = {TL_NEW(&c->arena, int64_t, tensor->rank), TL_NEW(&c->arena, int64_t, tensor->rank)};
    for (int axis = 0; axis < tensor->rank; axis++) {
        int loop = is_cut ? tensor->indices[axis].loop : 0;
        b.counts[axis] =
            loop ? tensor->region->loops[loop - 1].block : tensor->indices[axis].extent;
        b.origins[axis] = loop ? c->step->origins[loop - 1] : 0;
    }
    return b;
}

static tl_view view_of(checker *c, const tl_node *tensor, const void *cells)
{
    box stored = block_of(c, tensor, tensor->is_local);
    tl_view view = {.cells = {.data = (void *)cells, .type = tensor->type},
                    .numbers = TL_REAL_NUMBERS,
                    .counts = stored.counts,
                    .origins = stored.origins};
    if (!tensor->recurrence)
        return view;
    const tl_steps *steps = &tensor->steps;
    view.steps.exists = true;
    view.steps.axis = steps->axis;
    view.steps.is_ring = tensor->is_local;
    view.steps.origin = view.steps.first = tensor->is_local ? 0 : steps->first_kept;
    view.steps.end = tensor->is_local ? tensor->indices[steps->axis].extent : steps->end_kept;
    stored.counts[steps->axis] = tl_stored_extent(tensor, steps->axis);
    stored.origins[steps->axis] = view.steps.origin;
    return view;
}

static bool fits(const checker *c, const tl_positions *positions)
{
    tl_node_effort effort = tl_effort_of(c->step->node, positions);
    return effort.cells <= MAX_CELLS && effort.nanoseconds <= c->step_time;
}

/* As many cells as the step's time allows, the corners first. NULL if even one costs too much. */
static const tl_positions *choose_positions(checker *c)
{
    const tl_node *node = c->step->node;
    box block = block_of(c, node, true);
    tl_positions *positions = TL_NEW(&c->arena, tl_positions, node->index_count);
    for (int i = 0; i < node->index_count; i++)
        positions[i].count = i < node->rank ? 1 : node->indices[i].extent;
    double excess = fmax(0, tl_effort_of(node, positions).nanoseconds - c->step_time);
    if (excess > c->spare_time)
        return NULL;
    c->spare_time -= excess;
    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = node->rank - 1; axis >= 0; axis--) {
            int64_t count = positions[axis].count;
            positions[axis].count = tl_min(2 * count, block.counts[axis]);
            if (positions[axis].count > count && fits(c, positions))
                grew = true;
            else
                positions[axis].count = count;
        }
    }
    for (int axis = 0; axis < node->rank; axis++) {
        int64_t *items = TL_NEW(&c->arena, int64_t, positions[axis].count);
        for (int64_t slot = 0; slot < positions[axis].count; slot++)
            items[slot] = block.origins[axis] + tl_spread_position(c->seed + (uint64_t)node->id,
                                                                   block.counts[axis],
                                                                   positions[axis].count, slot);
        positions[axis].items = items;
    }
    return positions;
}

static tl_tally tally_cells(const checker *c, const tl_view *result, const tl_positions *positions)
{
    const tl_node *node = c->step->node;
    tl_tally tally = {0};
    for (int64_t at = 0; at < c->expected.count; at++) {
        int64_t stored = 0, stride = 1, rest = at;
        for (int axis = node->rank - 1; axis >= 0; axis--) {
            int64_t place =
                positions[axis].items[rest % positions[axis].count] - result->origins[axis];
            stored += stride * (place % result->counts[axis]); /* it may be a ring */
            rest /= positions[axis].count;
            stride *= result->counts[axis];
        }
        tl_tally_add(&tally, &c->expected, at, at, tl_tensor_get(&result->cells, stored));
    }
    tally.cell = tl_grid_cell(node, positions, tally.cell);
    return tally;
}

/* The exact values if `draw` is negative. A back end's graph spells out its narrow roundings. */
static tl_status evaluate(checker *c, const tl_positions *positions, int draw, tl_diag *diag)
{
    const tl_node *node = c->step->node;
    tl_noise noise = tl_draw_noise(draw, c->graph->dtype, c->seed + (uint64_t)node->id);
    tl_node_scope scope = {.arena = &c->node_arena,
                           .node = node,
                           .dtype = c->graph->dtype,
                           .positions = positions,
                           .views = c->views,
                           .noise = draw < 0 ? NULL : &noise,
                           .cancel = c->cancel};
    tl_view values;
    tl_status status = tl_evaluate_node(&scope, &values, diag);
    if (status == TL_OK && draw < 0)
        status = tl_expected_init(&c->expected, &values.cells, diag);
    else if (status == TL_OK)
        tl_expected_add_draw(&c->expected, &noise, &values.cells);
    free(values.cells.data);
    return status;
}

static tl_status check_step(void *context, tl_diag *diag)
{
    checker *c = context;
    const tl_node *node = c->step->node;
    const tl_positions *positions = choose_positions(c);
    if (!positions)
        return TL_OK;
    for (int i = 0; i < node->operands.count; i++) {
        const tl_node *operand = node->operands.items[i];
        operand = operand->source ? operand->source : operand;
        c->views[operand->id] = view_of(c, operand, c->step->operands[i]);
        tl_view_carry(c->views, operand);
    }
    tl_view result = view_of(c, node, c->step->result);
    TL_TRY(evaluate(c, positions, -1, diag));
    tl_tally tally;
    int draws = 0;
    do {
        TL_TRY(evaluate(c, positions, draws++, diag));
        tally = tally_cells(c, &result, positions);
    } while (tl_tally_wants_draw(&tally, draws, tl_node_may_jump(node)));

    tl_verification *v = c->verification;
    v->step_cells += tally.checked;
    if (tally.wrong) {
        v->verdict = TL_VERDICT_WRONG;
        v->max_error = tally.error;
        v->tolerance = tally.tolerance;
        tl_tally_describe(&tally, node, "the reference, on that step's own operands,",
                          v->explanation, sizeof v->explanation);
    }
    return TL_OK;
}

static tl_status observe(const tl_step_state *step, void *argument, tl_diag *diag)
{
    checker *c = argument;
    if (c->verification->verdict == TL_VERDICT_WRONG)
        return TL_OK;
    c->step = step;
    tl_status status = tl_arena_guard(&c->arena, check_step, c, diag);
    tl_expected_release(&c->expected);
    tl_arena_release(&c->arena);
    return status;
}

tl_status tl_check_steps(tl_exec *exec, uint64_t seed, const atomic_bool *cancel,
                         tl_verification *verification, tl_diag *diag)
{
    const tl_backend *backend = exec->context->backend;
    if (!backend->inspect)
        return TL_OK;
    const tl_listing *listing = &exec->listing;
    double visits = 0;
    for (int i = 0; i < listing->count; i++) {
        const tl_node *node = listing->steps[i].node;
        visits += (node->region ? TL_INSPECTED_BLOCKS : 1) * (node->recurrence ? SHOWN_TURNS : 1);
    }
    checker c = {.graph = listing->graph,
                 .seed = seed,
                 .cancel = cancel,
                 .verification = verification,
                 .step_time = fmax(SHARED_TIME / fmax(visits, 1), MIN_STEP_TIME),
                 .spare_time = SPARE_TIME,
                 .views = calloc((size_t)listing->graph->id_count + 1, sizeof(tl_view))};
    tl_status status = c.views ? backend->inspect(exec, observe, &c, diag) : tl_fail_memory(diag);
    free(c.views);
    return status;
}
