#include "verify/sparse_expectation.h"

#include <stdlib.h>

#include "backends/reference/node.h"
#include "driver/cell_walk.h"
#include "verify/verdict.h"

#define DRAW_ALLOWANCES 2.0 /* of the exact values'; noise takes time, and may list more cells */

enum { MAX_SUSPECTS = 1 << 24 }; /* positions of one output; any further cells are not compared */

static tl_status evaluate(tl_sparse_evaluation *evaluation, const tl_graph *graph, tl_diag *diag)
{
    tl_status status = tl_sparse_evaluate(evaluation, graph, diag);
    evaluation->allowance = (tl_allowance){INFINITY, INFINITY, NULL, false}; /* to find its cells */
    if (status == TL_OK)
        return TL_OK;
    tl_sparse_evaluation_release(evaluation);
    return status;
}

tl_status tl_sparse_expect(tl_sparse_expectation *expected, const tl_graph *graph,
                           tl_sparse_evaluation request, tl_diag *diag)
{
    tl_sparse_expectation_release(expected);
    expected->exact = request;
    TL_TRY(evaluate(&expected->exact, graph, diag));
    expected->graph = graph;
    expected->request = request;
    return TL_OK;
}

void tl_sparse_expectation_release(tl_sparse_expectation *expected)
{
    tl_sparse_evaluation_release(&expected->exact);
    *expected = (tl_sparse_expectation){0};
}

/* Most cells are just what the reference gives, and need no tolerance. The others are *suspects*.
 */
typedef struct {
    const tl_node *node;
    const tl_tensor *result;
    tl_held_tensor *exact;
    tl_arena *arena;
    bool is_doubtful;
    int64_t equal, excused;
    TL_LIST(int32_t) positions; /* of the suspects, one after another */
    TL_LIST(double) values;
    tl_expected expected;
} comparison;

static bool is_sampled(const comparison *c, const int32_t *cell)
{
    return c->exact->sampled_axis == TL_WHOLE ||
           tl_store_find(&c->exact->sample, &cell[c->exact->sampled_axis]) != TL_NO_ROW;
}

static double result_at(const comparison *c, const int32_t *cell)
{
    int64_t positions[TL_MAX_RANK];
    for (int axis = 0; axis < c->node->rank; axis++)
        positions[axis] = cell[axis];
    return tl_cell_at(c->result, c->node, positions);
}

static void compare_cell(comparison *c, const int32_t *cell, double got)
{
    double exact = tl_store_get(&c->exact->store, cell);
    if (got == exact || (isnan(got) && isnan(exact))) {
        c->equal++;
    } else if (c->is_doubtful && (isnan(got) || isnan(exact))) {
        c->excused++;
    } else if (c->positions.count < MAX_SUSPECTS) {
        for (int axis = 0; axis < c->node->rank; axis++)
            TL_PUSH(c->arena, c->positions, cell[axis]);
        TL_PUSH(c->arena, c->values, got);
    }
}

/* Every cell of the sample; or only the first that neither side lists. */
static void compare_grid(comparison *c, bool wants_background)
{
    int axis = c->exact->sampled_axis, rank = c->node->rank;
    tl_index *grid = tl_arena_copy(c->arena, c->node->indices, (size_t)rank, sizeof *grid);
    if (axis != TL_WHOLE)
        grid[axis].extent = c->exact->sample.count;
    int32_t slots[TL_MAX_RANK] = {0}, cell[TL_MAX_RANK] = {0};
    for (bool has_more = tl_node_cells(c->node) > 0; has_more;
         has_more = tl_advance_cell(grid, rank, slots)) {
        for (int i = 0; i < rank; i++)
            cell[i] = i == axis ? c->exact->sample.columns[0][slots[i]] : slots[i];
        double got = result_at(c, cell);
        if (wants_background &&
            (got != c->result->background || tl_store_find(&c->exact->store, cell) != TL_NO_ROW))
            continue;
        compare_cell(c, cell, got);
        if (wants_background)
            return;
    }
}

static void compare_lists(comparison *c)
{
    tl_store *store = &c->exact->store;
    int32_t cell[TL_MAX_LISTED_RANK] = {0};
    int64_t shared = 0;
    for (int64_t at = 0; at < c->result->cells; at++) {
        for (int axis = 0; axis < c->node->rank; axis++)
            cell[axis] = tl_tensor_axis(c->result, axis)[at];
        if (!is_sampled(c, cell))
            continue;
        shared += tl_store_find(store, cell) != TL_NO_ROW;
        compare_cell(c, cell, tl_tensor_listed(c->result, at));
    }
    for (int32_t row = 0; shared < store->count && row < store->count; row++) {
        tl_store_cell(store, row, cell);
        if (is_sampled(c, cell) && result_at(c, cell) == c->result->background)
            compare_cell(c, cell, c->result->background);
    }
    compare_grid(c, true);
}

static bool is_well_formed(const tl_tensor *tensor, const tl_node *node)
{
    for (int64_t at = 0; tensor->is_sparse && at < tensor->cells; at++) {
        int order = at == 0;
        for (int axis = 0; axis < node->rank; axis++) {
            const int32_t *position = tl_tensor_axis(tensor, axis) + at;
            if (*position < 0 || *position >= node->indices[axis].extent)
                return false;
            order = order ? order : *position - position[-1];
        }
        if (order <= 0)
            return false;
    }
    return true;
}

/* The caller frees its data, which is NULL if there is no memory. */
static tl_tensor values_at_suspects(const comparison *c, tl_store *store)
{
    tl_tensor values = {.data = calloc((size_t)c->values.count + 1, sizeof(double)),
                        .cells = c->values.count,
                        .type = TL_F64};
    for (int64_t at = 0; values.data && at < values.cells; at++)
        tl_tensor_set(
            &values, at,
            tl_store_get(store, c->node->rank ? &c->positions.items[at * c->node->rank] : NULL));
    return values;
}

static double largest_of(const tl_store *store)
{
    tl_tensor values = tl_store_values(store);
    double background = isfinite(store->background) ? fabs(store->background) : 0;
    return fmax(tl_largest_finite(&values), store->is_pattern ? 1 : background);
}

static tl_status find_suspects(comparison *c, tl_dtype dtype, tl_diag *diag)
{
    tl_store *store = &c->exact->store;
    if (c->result->is_sparse && store->is_listed)
        compare_lists(c);
    else
        compare_grid(c, false);
    tl_tensor exact = values_at_suspects(c, store);
    if (!exact.data)
        return tl_fail_memory(diag);
    TL_TRY(tl_expected_init(&c->expected, &exact, diag));
    c->expected.max_tolerance = tl_useful_tolerance(dtype, largest_of(store));
    return store->allowance->is_spent ? tl_fail_memory(diag) : TL_OK;
}

typedef struct {
    const tl_sparse_expectation *expected;
    const tl_tensors *outputs;
    tl_verification *verification;
    tl_arena arena;
    comparison *comparisons;
    int draws;
} check;

static tl_status add_draw(check *c, tl_diag *diag)
{
    const tl_sparse_expectation *expected = c->expected;
    tl_noise noise = tl_draw_noise(c->draws++, expected->graph->dtype, expected->request.seed);
    tl_sparse_evaluation draw = expected->request;
    draw.noise = &noise;
    draw.allowance.nanoseconds *= DRAW_ALLOWANCES;
    draw.allowance.bytes *= DRAW_ALLOWANCES;
    draw.last_round = expected->exact.rounds; /* a cycle that gains nothing may gain by noise */
    TL_TRY(evaluate(&draw, expected->graph, diag));
    bool has_memory = true;
    for (int i = 0; has_memory && i < c->outputs->count; i++) {
        tl_tensor moved =
            values_at_suspects(&c->comparisons[i], &tl_sparse_output(&draw, i)->store);
        has_memory = moved.data && !draw.allowance.is_spent;
        if (has_memory)
            tl_expected_add_draw(&c->comparisons[i].expected, &noise, &moved);
        free(moved.data);
    }
    tl_sparse_evaluation_release(&draw);
    return has_memory ? TL_OK : tl_fail_memory(diag);
}

static tl_tally tally_of(const comparison *c)
{
    tl_tally tally = {0};
    for (int at = 0; at < c->values.count; at++)
        tl_tally_add(&tally, &c->expected, at, at, c->values.items[at]);
    if (c->positions.count > 0)
        tally.positions = &c->positions.items[tally.cell * c->node->rank];
    tally.checked += c->equal;
    tally.not_finite += c->excused;
    return tally;
}

static bool may_jump(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (tl_node_may_jump(graph->nodes.items[i]))
            return true;
    return false;
}

static tl_status judge(check *c, const comparison *output, tl_diag *diag)
{
    const tl_graph *graph = c->expected->graph;
    tl_tally tally = tally_of(output);
    while (c->expected->exact.may_round &&
           (c->draws ? tl_tally_wants_draw(&tally, c->draws, may_jump(graph))
                     : output->values.count > 0)) {
        TL_TRY(add_draw(c, diag));
        tally = tally_of(output);
    }
    tl_record_tally(c->verification, &tally, output->node, graph->dtype);
    if (tally.wrong && output->is_doubtful) {
        tl_verification wrong = *c->verification;
        tl_conclude(c->verification, TL_VERDICT_NOT_VERIFIED,
                    "%.400s; that may hang on an absent cell that meets an infinity or a NaN",
                    wrong.explanation);
    }
    return TL_OK;
}

static tl_status check_outputs(void *context, tl_diag *diag)
{
    check *c = context;
    const tl_sparse_expectation *expected = c->expected;
    c->comparisons = TL_NEW(&c->arena, comparison, c->outputs->count);
    for (int i = 0; i < c->outputs->count; i++) {
        const tl_node *node = expected->graph->outputs.items[i];
        if (!is_well_formed(&c->outputs->items[i], node)) {
            tl_conclude(c->verification, TL_VERDICT_WRONG,
                        "%.100s lists a cell twice, out of order or outside its axes", node->name);
            return TL_OK;
        }
        c->comparisons[i] =
            (comparison){node, &c->outputs->items[i], tl_sparse_output(&expected->exact, i),
                         &c->arena, .is_doubtful = expected->exact.state.is_doubtful};
        TL_TRY(find_suspects(&c->comparisons[i], expected->graph->dtype, diag));
    }
    c->verification->verdict = TL_VERDICT_VERIFIED;
    for (int i = 0; i < c->outputs->count && c->verification->verdict != TL_VERDICT_WRONG; i++)
        TL_TRY(judge(c, &c->comparisons[i], diag));
    tl_require_cells(c->verification);
    return TL_OK;
}

tl_status tl_sparse_expectation_check(const tl_sparse_expectation *expected,
                                      const tl_tensors *outputs, tl_verification *verification,
                                      tl_diag *diag)
{
    check c = {.expected = expected, .outputs = outputs, .verification = verification};
    tl_status status = tl_arena_guard(&c.arena, check_outputs, &c, diag);
    for (int i = 0; c.comparisons && i < outputs->count; i++)
        tl_expected_release(&c.comparisons[i].expected);
    tl_arena_release(&c.arena);
    return status;
}
