#include "backends/reference/sparse/derive.h"

#include "backends/reference/formula.h"
#include "backends/reference/node.h"
#include "backends/reference/scalar.h"
#include "backends/reference/sparse/hold.h"
#include "backends/reference/sparse/monotone.h"
#include "backends/reference/sparse/search.h"

enum { BATCH = 256 };

#define HUGE_CELLS 0x1p24        /* of a dense tensor that is not worth storing */
#define BACKGROUND_ROUNDINGS 4.0 /* of a whole formula, where every atom is absent */
#define MAX_PLAIN_TERMS 16384.0  /* that a cell's sum is taken to have, before they are counted */

/* Nanoseconds, for each point. */
#define OPERATION_TIME 2.5
#define WRITE_TIME 5.0

/* A node either *merges*: each cell starts at the background, and any point may move it further in
 * one direction. Or it *counts*: the points that no case lists have the `usual` value, and each
 * cell's mark says how many others it has had. */
struct tl_derivation {
    tl_point_search search; /* first, so that a batch leads back here */
    tl_sparse_state *state;
    tl_held_tensor *held;
    tl_store *target;
    tl_node_scope scope;
    tl_reducer direction; /* NONE if it counts */
    double usual, terms;  /* of each cell */
    double visits;
    int64_t round;
    tl_case_list cases;
    tl_expr_list *varying_loads; /* by case */
    tl_formula **formulas;       /* by case; each is made when it is first needed */
    tl_row row;
};

/* Writing */

static void note_change(const tl_derivation *d, int32_t row)
{
    tl_store *store = d->target;
    tl_changed_rows *coming = &d->held->coming;
    if (store->marks && store->marks[row] == (double)d->round)
        return;
    if (store->marks)
        store->marks[row] = (double)d->round;
    if (coming->count == coming->capacity) {
        int64_t capacity = 2 * (int64_t)coming->capacity + BATCH;
        if (!tl_store_resize(store, (void *)&coming->rows, sizeof row, coming->capacity, capacity))
            return;
        coming->capacity = (int32_t)capacity;
    }
    coming->rows[coming->count++] = row;
}

static inline bool is_beyond(tl_reducer direction, double value, double old)
{
    return direction == TL_REDUCE_MAX ? value > old : value < old;
}

static inline void merge(const tl_derivation *d, const int32_t *cell, double value)
{
    tl_store *store = d->target;
    if (!is_beyond(d->direction, value, store->background))
        return;
    int32_t row = tl_store_find(store, cell);
    if (row == TL_NO_ROW)
        row = tl_store_add(store, cell, value);
    else if (!store->is_pattern && is_beyond(d->direction, value, store->values[row]))
        store->values[row] = value;
    else
        return;
    d->state->is_doubtful |= isinf(value) && d->scope.node->recursion; /* its range denies that */
    if (d->held->varies && row != TL_NO_ROW)
        note_change(d, row);
}

static inline void combine(const tl_derivation *d, double *cell, double value)
{
    tl_reducer reducer = d->scope.node->reducer;
    if (reducer == TL_REDUCE_NONE || reducer == TL_REDUCE_SUM)
        *cell = reducer == TL_REDUCE_SUM ? *cell + value : value;
    else
        tl_row_combine(reducer, d->scope.noise != NULL, cell, &value, cell, 1);
}

static double first_value(const tl_derivation *d)
{
    tl_reducer reducer = d->scope.node->reducer;
    return reducer == TL_REDUCE_NONE ? d->usual : tl_reducer_identity(reducer);
}

static inline void count(const tl_derivation *d, const int32_t *cell, double value)
{
    tl_store *store = d->target;
    if (value == d->usual)
        return;
    int32_t row = tl_store_find(store, cell);
    row = row == TL_NO_ROW ? tl_store_add(store, cell, first_value(d)) : row;
    if (row == TL_NO_ROW)
        return;
    combine(d, &store->values[row], value);
    if (store->marks)
        store->marks[row]++;
}

static const double *evaluate_batch(tl_derivation *d)
{
    const tl_case *wanted = d->search.wanted;
    tl_formula **formula = &d->formulas[wanted - d->cases.items];
    if (!*formula)
        *formula = tl_formula_create(&d->row, wanted->formula,
                                     tl_term_rounding(&d->scope, fmin(d->terms, MAX_PLAIN_TERMS)));
    d->row.lanes = d->search.count;
    tl_formula_place(&d->row, *formula);
    return tl_formula_evaluate(&d->row, *formula);
}

static void take_batch(tl_point_search *search)
{
    tl_derivation *d = (tl_derivation *)search;
    double time = WRITE_TIME + (search->wanted->formula->size - 1) * OPERATION_TIME;
    if (search->count > 0 && tl_allowance_spend(d->state->allowance, search->count * time)) {
        const double *values = evaluate_batch(d);
        int32_t cell[TL_MAX_LISTED_RANK];
        for (int lane = 0, rank = search->node->rank; lane < search->count; lane++) {
            for (int axis = 0; axis < rank; axis++)
                cell[axis] = (int32_t)search->points[axis][lane];
            if (d->direction)
                merge(d, cell, values[lane]);
            else
                count(d, cell, values[lane]);
        }
    }
    d->visits += search->count;
    search->count = 0;
}

/* The reduction of that many usual terms. */
static double repeat_usual(const tl_derivation *d, double times)
{
    tl_reducer reducer = d->scope.node->reducer;
    if (times <= 0)
        return first_value(d);
    return reducer == TL_REDUCE_SUM         ? times * d->usual
           : reducer == TL_REDUCE_PROD      ? pow(d->usual, times)
           : reducer == TL_REDUCE_LOGSUMEXP ? d->usual + log(times)
                                            : d->usual;
}

static void add_usual_terms(tl_derivation *d)
{
    tl_store *store = d->target;
    if (d->direction || d->scope.node->reducer == TL_REDUCE_NONE || d->state->allowance->is_spent)
        return;
    for (int32_t row = 0; store->marks && row < store->count; row++) {
        double *cell = &store->values[row], rest = repeat_usual(d, d->terms - store->marks[row]);
        bool is_wiped = d->scope.node->reducer == TL_REDUCE_PROD && rest == 0;
        d->state->is_doubtful |= is_wiped && !isfinite(*cell);
        if (is_wiped)
            *cell = 0;
        else
            combine(d, cell, rest);
    }
    tl_perturb_totals(&d->scope, fmin(d->terms, fmax(d->visits, MAX_PLAIN_TERMS)), store->values,
                      store->count);
    d->visits = 0;
}

/* Planning */

static bool is_logic(const tl_derivation *d, tl_value_range range)
{
    return range.low >= 0 && range.high <= 1 && !range.may_be_nan &&
           tl_numbers_of(&d->scope, d->scope.node->body) != TL_REAL_NUMBERS;
}

/* The direction in which points can only move a cell from the value that it has without them. */
static tl_reducer direction_of(const tl_derivation *d, tl_value_range range,
                               tl_value_range background)
{
    tl_reducer reducer = d->scope.node->reducer;
    if (!tl_range_is_point(background) || d->terms == 0)
        return TL_REDUCE_NONE;
    if (background.low == range.low && (reducer == TL_REDUCE_MAX || !reducer))
        return TL_REDUCE_MAX;
    if (background.low == range.high && (reducer == TL_REDUCE_MIN || !reducer))
        return TL_REDUCE_MIN;
    return TL_REDUCE_NONE;
}

static void find_merging_cases(tl_derivation *d, double background)
{
    const tl_expr *body = d->scope.node->body;
    tl_value_range idle = d->direction == TL_REDUCE_MAX
                              ? (tl_value_range){-INFINITY, background, true}
                              : (tl_value_range){background, INFINITY, true};
    bool has_parts = body->op == tl_reducer_op(d->direction);
    for (int i = 0; i < (has_parts ? body->count : 1); i++) {
        const tl_expr *part = has_parts ? body->args[i] : body;
        tl_find_cases(d->state, &d->scope, part, idle, &d->cases);
    }
}

static double disturbed(const tl_derivation *d, double value)
{
    tl_rounding rounding = {0};
    if (!d->scope.noise || !tl_background_is_rounded(d->state, d->scope.node))
        return value;
    tl_rounding_add(d->scope.noise, &rounding, BACKGROUND_ROUNDINGS, false);
    if (d->scope.has_narrow_products)
        tl_rounding_add_narrow(d->scope.noise, &rounding);
    tl_perturb(d->scope.noise, &rounding, &value, &value, 1);
    return value;
}

static void find_counting_cases(tl_derivation *d, tl_value_range background)
{
    const tl_node *node = d->scope.node;
    d->usual = tl_range_is_point(background) ? background.low : tl_reducer_identity(node->reducer);
    tl_find_cases(d->state, &d->scope, node->body, tl_range_at(d->usual), &d->cases);
    d->usual = tl_range_is_point(background) ? disturbed(d, d->usual) : d->usual;
}

/* Gives the range of its cells. */
static tl_value_range find_cases(tl_derivation *d, bool varies)
{
    const tl_node *node = d->scope.node;
    tl_value_range range = tl_formula_range(d->state, node, node->body),
                   background = tl_formula_background(d->state, node, node->body);
    d->direction = node->recursion ? node->recursion : direction_of(d, range, background);
    if (!node->recursion && d->direction &&
        !(varies ? tl_formula_moves(d->state, node->body, d->direction) : is_logic(d, range)))
        d->direction = TL_REDUCE_NONE;
    d->usual = node->recursion ? node->background : background.low;
    if (d->direction)
        find_merging_cases(d, d->usual);
    else
        find_counting_cases(d, background);
    return tl_range_reduce(node->reducer, range, d->terms);
}

static tl_derivation *create(tl_sparse_state *state, const tl_node *node)
{
    tl_derivation *d = TL_NEW(state->arena, tl_derivation, 1);
    tl_positions *positions = TL_NEW(state->arena, tl_positions, node->index_count);
    for (int index = 0; index < node->index_count; index++)
        positions[index].count = node->indices[index].extent;
    d->state = state;
    d->held = tl_held(state, node);
    d->target = &d->held->store;
    d->terms = tl_node_volume(node, node->rank, node->index_count);
    d->scope = (tl_node_scope){.arena = state->arena,
                               .node = node,
                               .dtype = state->graph->dtype,
                               .positions = positions,
                               .views = state->views,
                               .noise = state->noise,
                               .has_narrow_products = state->noise && d->held->feeds_sum &&
                                                      tl_type_is_narrow(state->graph->dtype),
                               .cancel = state->allowance->cancel};
    return d;
}

static void keep_to_sample(tl_derivation *d)
{
    tl_graph *graph = d->state->graph;
    tl_node *sample = TL_NEW(d->state->arena, tl_node, 1);
    *sample = (tl_node){.rank = 1, .indices = d->scope.node->indices + d->held->sampled_axis};
    tl_condition sampled = {tl_load_at(graph, sample, &d->held->sampled_axis), &d->held->sample,
                            true};
    for (int i = 0; i < d->cases.count; i++)
        TL_PUSH(d->state->arena, d->cases.items[i].conditions, sampled);
}

static void prepare_search(tl_derivation *d, tl_value_range range)
{
    const tl_node *node = d->scope.node;
    tl_arena *arena = d->state->arena;
    int64_t **points = TL_NEW(arena, int64_t *, node->index_count);
    for (int index = 0; index < node->index_count; index++)
        points[index] = TL_NEW(arena, int64_t, BATCH);
    d->search = (tl_point_search){d->state, node, .points = points, .capacity = BATCH, take_batch};
    d->row = (tl_row){.scope = &d->scope, .capacity = BATCH, .lane_slots = points};
    d->formulas = TL_NEW(arena, tl_formula *, d->cases.count);
    d->state->allowance->is_spent |= node->index_count > TL_MAX_SEARCHED_INDICES;
    if (d->held->sampled_axis != TL_WHOLE)
        keep_to_sample(d);
    if (node->recursion)
        return;
    double background = d->direction ? d->usual : repeat_usual(d, d->terms);
    if (!d->direction && d->usual != first_value(d))
        tl_perturb_totals(&d->scope, fmin(d->terms, MAX_PLAIN_TERMS), &background, 1);
    tl_store_init(d->target, d->state->allowance, node->indices, node->rank, background,
                  d->direction && is_logic(d, range));
    d->target->has_marks = !d->direction && d->usual != first_value(d);
}

static void search_cases(tl_derivation *d, tl_index_mask bound)
{
    for (int i = 0; i < d->cases.count && !d->state->allowance->is_spent; i++) {
        d->search.wanted = &d->cases.items[i];
        tl_search_from(&d->search, bound);
        take_batch(&d->search);
    }
}

/* Nodes outside fixpoints */

static bool is_led_by_atoms(const tl_derivation *d)
{
    for (int i = 0; i < d->cases.count; i++) {
        bool is_led = false;
        for (int j = 0; j < d->cases.items[i].conditions.count; j++)
            is_led |= d->cases.items[i].conditions.items[j].is_present;
        if (!is_led)
            return false;
    }
    return true;
}

static void derive_every_cell(tl_derivation *d)
{
    tl_allowance *allowance = d->state->allowance;
    tl_node_effort effort = tl_effort_of(d->scope.node, d->scope.positions);
    if (!tl_allowance_spend(allowance, effort.nanoseconds) ||
        !tl_allowance_take(allowance, (effort.cells + effort.extra_cells) * sizeof(double)))
        return;
    tl_node_scope scope = d->scope;
    scope.arena = tl_arena_scratch(d->state->arena);
    tl_view result;
    allowance->is_spent |= tl_evaluate_node(&scope, &result, &(tl_diag){0}) != TL_OK;
    tl_store_adopt(&d->held->store, allowance, scope.node, result.cells);
    tl_allowance_take(allowance, -effort.extra_cells * sizeof(double));
}

static void derive_and_read(void *source, const double *const *subscripts, int lanes, double *out)
{
    tl_derivation *d = source;
    tl_store *store = d->target;
    tl_store_clear(store);
    int32_t cell[TL_MAX_LISTED_RANK];
    for (int lane = 0; lane < lanes; lane++)
        if (tl_locate_lane(store, subscripts, lane, cell) &&
            tl_store_find(store, cell) == TL_NO_ROW)
            tl_store_add(store, cell, d->direction ? store->background : first_value(d));
    for (int i = 0; i < d->cases.count; i++) {
        d->search.wanted = &d->cases.items[i];
        for (int32_t row = 0; row < store->count; row++) {
            for (int axis = 0; axis < store->rank; axis++)
                d->search.point[axis] = store->columns[axis][row];
            tl_search_from(&d->search, tl_indices_below(store->rank));
        }
        take_batch(&d->search);
    }
    add_usual_terms(d);
    tl_read_listed(store, subscripts, lanes, out);
}

static void keep_operand(const tl_expr *load, void *state)
{
    tl_held(state, load->tensor)->is_kept = true;
}

static void derive_on_demand(tl_derivation *d, tl_value_range range)
{
    const tl_node *node = d->scope.node;
    d->target = &d->held->wanted;
    prepare_search(d, (tl_value_range){-INFINITY, INFINITY, true}); /* so that it is no pattern */
    d->held->range = range;
    d->held->is_kept = true;
    tl_expr_visit_loads(node->body, keep_operand, d->state);
    tl_view *view = tl_hold_view(d->state, node, tl_numbers_reduced(&d->scope));
    view->read = derive_and_read;
    view->source = d;
}

void tl_derive(tl_sparse_state *state, const tl_node *node)
{
    tl_derivation *d = create(state, node);
    if (node->type == TL_I64) {
        derive_every_cell(d);
        tl_hold_final(state, node, tl_numbers_reduced(&d->scope));
        return;
    }
    tl_value_range range = find_cases(d, false);
    bool can_search = node->index_count <= TL_MAX_SEARCHED_INDICES, is_led = is_led_by_atoms(d);
    if (can_search && !is_led && tl_node_cells(node) >= HUGE_CELLS && !node->is_output) {
        derive_on_demand(d, range);
        return;
    }
    if (can_search && (is_led || d->held->sampled_axis != TL_WHOLE)) {
        prepare_search(d, range);
        search_cases(d, 0);
        add_usual_terms(d);
    } else {
        derive_every_cell(d);
    }
    tl_hold_final(state, node, tl_numbers_reduced(&d->scope));
}

/* Members of fixpoints */

typedef struct {
    const tl_sparse_state *state;
    tl_expr_list *loads;
} load_search;

static void list_varying(const tl_expr *load, void *context)
{
    const load_search *found = context;
    for (int i = 0; i < found->loads->count; i++)
        if (found->loads->items[i] == load)
            return;
    if (tl_held(found->state, load->tensor)->varies)
        TL_PUSH(found->state->arena, *found->loads, load);
}

tl_derivation *tl_derivation_plan(tl_sparse_state *state, const tl_node *node)
{
    tl_derivation *d = create(state, node);
    tl_value_range range = find_cases(d, true);
    prepare_search(d, range);
    d->varying_loads = TL_NEW(state->arena, tl_expr_list, d->cases.count);
    for (int i = 0; i < d->cases.count; i++)
        tl_expr_visit_loads(d->cases.items[i].origin, list_varying,
                            &(load_search){state, &d->varying_loads[i]});
    if (!node->recursion) {
        d->held->direction = d->direction;
        tl_hold_member(state, node, range, tl_numbers_reduced(&d->scope));
    }
    return d;
}

static bool can_follow_changes(const tl_derivation *d, const tl_expr_list *loads)
{
    for (int i = 0; i < loads->count; i++) {
        const tl_expr *load = loads->items[i];
        if (!tl_held(d->state, load->tensor)->direction)
            return false;
        for (int axis = 0; axis < load->count; axis++)
            if (load->args[axis]->op != TL_OP_INDEX && load->args[axis]->op != TL_OP_CONST)
                return false;
    }
    return true;
}

static void follow_changes(tl_derivation *d)
{
    for (int i = 0; i < d->cases.count; i++) {
        const tl_expr_list *loads = &d->varying_loads[i];
        d->search.wanted = &d->cases.items[i];
        if (can_follow_changes(d, loads))
            for (int j = 0; j < loads->count; j++)
                tl_search_through(&d->search, loads->items[j],
                                  &tl_held(d->state, loads->items[j]->tensor)->changed);
        else
            tl_search_from(&d->search, 0);
        take_batch(&d->search);
    }
}

void tl_derivation_update(tl_derivation *derivation, int64_t round)
{
    tl_held_tensor *held = derivation->held;
    derivation->round = round;
    if (!derivation->direction)
        tl_store_clear(&held->store);
    if (derivation->direction && round > 1)
        follow_changes(derivation);
    else
        search_cases(derivation, 0);
    add_usual_terms(derivation);
    tl_changed_rows older = held->changed;
    held->changed = held->coming;
    held->coming = (tl_changed_rows){older.rows, 0, older.capacity};
}
