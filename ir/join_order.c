#include "ir/join_order.h"

#include <math.h>
#include <stdlib.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "support/sorting.h"

/* In visits; from profiles of the examples. */
#define LOOP_START 4.0
#define PROBE 0.5
#define REORDER_CELL 3.0 /* for each axis but the first, to give a tensor another order of axes */
#define SCAN_CELL 0.3    /* to list a dense tensor, or to fill one */
#define ROW_STORE 8.0
#define GATHERED_KEY 0.5 /* stored with all the others of its row */
#define MERGED_KEY 3.0   /* added to a row that exists */
#define LONE_KEY 12.0    /* stored by itself */
#define LANE 0.125
#define OPERATION 0.3

#define SHARED_LOOP 1.3     /* threads that cannot divide the first loop take this much longer */
#define LEAST_SHARE 0.01    /* of a loop's points pass its guards: real data is not independent */
#define DENSEST_SPARSE 0.25 /* the share of its cells that a sparse result is expected to list */

enum { FEWEST_LANES = 4, SEARCH_STEPS = 3000 };

typedef struct {
    const tl_expr *load;
    bool is_required, can_drive;
    double count; /* of its cells, at the subscripts that are constant */
} listed_load;

typedef struct {
    tl_index_mask bound;
    uint64_t reordered; /* a bit for each of the first listed loads */
    double points, visits;
    double rows; /* the points when all free indices but the last were bound */
    bool rows_repeat, shares_first_loop;
} prefix;

typedef struct {
    tl_arena *arena;
    const tl_node *join, *target;
    tl_join parts;
    TL_LIST(listed_load) loads;
    tl_index_mask wanted, first_choices;
    double lane_visits; /* of one point */
    int steps_left;
    tl_join_order trial, best;
} orderer;

bool tl_atom_can_drive(const tl_node *join, const tl_expr *load)
{
    return load->tensor->is_sparse || __builtin_popcountll(load->indices) < join->index_count;
}

static void add_load(orderer *o, const tl_expr *load, bool is_required)
{
    for (int i = 0; i < o->loads.count; i++)
        if (o->loads.items[i].load == load)
            return;
    const tl_spread *spread = load->tensor->spread;
    double count = spread->count;
    for (int axis = 0; axis < load->count; axis++)
        count /= load->args[axis]->indices ? 1 : fmax(1, spread->distinct[axis]);
    TL_PUSH(o->arena, o->loads,
            (listed_load){load, is_required, is_required && tl_atom_can_drive(o->join, load),
                          fmax(1, count)});
}

static void add_probed_load(const tl_expr *load, void *context)
{
    if (load->tensor->is_sparse)
        add_load(context, load, false);
}

static bool suits_lanes(const tl_node *join, const tl_expr *expr, int index)
{
    if (!tl_expr_uses_index(expr, index))
        return true;
    if (expr->op == TL_OP_INDEX)
        return false;
    int count = expr->tensor ? expr->count - 1 : expr->count;
    if (expr->tensor &&
        (expr->tensor->is_sparse || expr->type == TL_I64 || expr->args[count]->op != TL_OP_INDEX ||
         expr->args[count]->index != index ||
         join->indices[index].extent > expr->tensor->indices[count].extent))
        return false;
    for (int i = 0; i < count; i++)
        if (expr->tensor ? tl_expr_uses_index(expr->args[i], index)
                         : !suits_lanes(join, expr->args[i], index))
            return false;
    return true;
}

/* The longest index that no guard has, and along which dense tensors alone lie, cell after cell. */
static int find_lanes(const orderer *o)
{
    const tl_node *join = o->join;
    bool has_dense_rows = !o->target->is_sparse && !o->target->recursion;
    int best = -1;
    for (int i = 0; i < join->index_count; i++) {
        bool fits = i >= join->rank ? tl_expr_uses_index(o->parts.value, i)
                                    : i == join->rank - 1 && has_dense_rows;
        if (fits && join->indices[i].extent >= FEWEST_LANES &&
            !tl_expr_uses_index(join->body->args[0], i) && suits_lanes(join, o->parts.value, i) &&
            (best < 0 || join->indices[i].extent > join->indices[best].extent))
            best = i;
    }
    return best;
}

/* How many different values the load's cells have for those indices. */
static double projection(const listed_load *listed, tl_index_mask bound)
{
    const tl_expr *load = listed->load;
    if (!(load->indices & ~bound))
        return listed->count;
    double count = 1;
    for (int axis = 0; axis < load->count && count < listed->count; axis++)
        if (load->args[axis]->indices && !(load->args[axis]->indices & ~bound))
            count *= fmax(1, load->tensor->spread->distinct[axis]);
    return fmin(count, listed->count);
}

/* Those of the axis whose subscript is just that index; 0 if there is none. */
static double distinct_at(const tl_expr *load, int index)
{
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op == TL_OP_INDEX && load->args[axis]->index == index)
            return fmax(1, load->tensor->spread->distinct[axis]);
    return 0;
}

static bool is_out_of_order(const tl_expr *load, tl_index_mask bound)
{
    for (int axis = 1; axis < load->count; axis++)
        if ((load->args[axis - 1]->indices & ~bound) && !(load->args[axis]->indices & ~bound))
            return true;
    return false;
}

static bool is_given(const orderer *o, int index, tl_index_mask bound)
{
    for (int i = 0; i < o->parts.guards.count; i++) {
        const tl_expr *other = tl_equation_for(o->parts.guards.items[i], index);
        if (other && !(other->indices & ~bound))
            return true;
    }
    return false;
}

static double fanout(const listed_load *listed, tl_index_mask bound, int index)
{
    return projection(listed, bound | tl_index_bit(index)) / projection(listed, bound);
}

static const listed_load *shortest_rows(const orderer *o, tl_index_mask bound, int index)
{
    const listed_load *best = NULL;
    for (const listed_load *l = o->loads.items; l < TL_END(o->loads); l++)
        if (l->can_drive && distinct_at(l->load, index) > 0 &&
            (!best || fanout(l, bound, index) < fanout(best, bound, index)))
            best = l;
    return best;
}

static void charge_reordering(const orderer *o, prefix *p, int number)
{
    const tl_expr *load = o->loads.items[number].load;
    if (number >= 64 || p->reordered >> number & 1 || !is_out_of_order(load, p->bound))
        return;
    p->reordered |= (uint64_t)1 << number;
    p->visits += load->tensor->spread->count * REORDER_CELL * (load->count - 1);
}

static void charge_stores(const orderer *o, prefix *p, int index)
{
    int rank = o->join->rank;
    tl_index_mask free = (tl_index_bit(rank) - 1) & o->wanted;
    tl_index_mask leading = free & ~tl_index_bit(rank - 1);
    if (index >= rank)
        return;
    if (index < rank - 1 && !(leading & ~p->bound)) {
        p->rows = p->points;
        p->rows_repeat = (p->bound & ~free) != 0;
    }
    if (free & ~p->bound)
        return;
    if (!o->target->is_sparse)
        p->visits += p->bound & ~free ? p->points * o->lane_visits : 0;
    else if (index == rank - 1)
        p->visits += p->rows * ROW_STORE + p->points * (p->rows_repeat ? MERGED_KEY : GATHERED_KEY);
    else
        p->visits += p->points * LONE_KEY;
}

static prefix add_loop(const orderer *o, prefix before, int index)
{
    prefix p = before;
    p.bound |= tl_index_bit(index);
    bool has_equation = is_given(o, index, before.bound);
    const listed_load *driver = has_equation ? NULL : shortest_rows(o, before.bound, index);
    double extent = (double)o->join->indices[index].extent;
    double values = driver ? distinct_at(driver->load, index) : extent;
    double turns = before.points * (has_equation ? 1
                                    : driver     ? fanout(driver, before.bound, index)
                                                 : extent);
    double share = 1;
    p.visits += turns + (has_equation ? 0 : before.points * LOOP_START);
    if (driver && !driver->load->tensor->is_sparse && !(driver->load->indices & before.bound))
        p.visits += tl_node_cells(driver->load->tensor) * SCAN_CELL;
    for (int i = 0; i < o->loads.count; i++) {
        const listed_load *listed = &o->loads.items[i];
        if (!tl_expr_uses_index(listed->load, index))
            continue;
        charge_reordering(o, &p, i);
        p.visits += listed == driver ? 0 : turns * PROBE;
        if (listed != driver && listed->is_required)
            share *= fmin(1, fanout(listed, before.bound, index) /
                                 fmax(values, distinct_at(listed->load, index)));
    }
    bool is_last = !(o->wanted & ~p.bound);
    p.points = fmin(turns * fmax(share, is_last ? 0 : LEAST_SHARE), 1e100);
    if (!before.bound && o->join->rank > 0)
        p.shares_first_loop = o->target->is_sparse ? index != 0 : index >= o->join->rank;
    charge_stores(o, &p, index);
    return p;
}

static double total_visits(prefix p)
{
    return p.visits * (p.shares_first_loop ? SHARED_LOOP : 1);
}

typedef struct {
    double rank; /* first, for sorting */
    int index;
    prefix after;
} choice;

/* Depth first and cheapest first, so a long join gets at least the greedy order. */
static void search(orderer *o, prefix p, int depth)
{
    if (!(o->wanted & ~p.bound)) {
        p.visits += p.points * (o->lane_visits - 1 +
                                o->lane_visits * OPERATION * tl_expr_latency(o->parts.value));
        o->trial.points = p.points;
        o->trial.visits = total_visits(p);
        if (o->trial.visits < o->best.visits)
            o->best = o->trial;
        return;
    }
    choice choices[TL_MAX_JOIN_INDICES];
    int count = 0;
    tl_index_mask open = depth == 0 ? o->first_choices : o->wanted & ~p.bound;
    for (int index = 0; index < o->join->index_count; index++)
        if (open >> index & 1) {
            prefix after = add_loop(o, p, index);
            double rank = total_visits(after) + after.points * LOOP_START;
            choices[count++] = (choice){rank * (1 + 1e-9 * index), index, after};
        }
    o->steps_left -= count;
    qsort(choices, (size_t)count, sizeof *choices, tl_ascending);
    for (int i = 0; i < count && (i == 0 || o->steps_left > 0); i++) {
        o->trial.indices[depth] = choices[i].index;
        if (total_visits(choices[i].after) < o->best.visits)
            search(o, choices[i].after, depth + 1);
    }
}

/* Free lanes go right after the other free indices, so that their sums stay in registers. */
static void place_lanes(tl_join_order *order, const tl_node *join)
{
    int place = join->index_count - 1;
    for (; order->lanes < join->rank && place > 0 && order->indices[place - 1] >= join->rank;
         place--)
        order->indices[place] = order->indices[place - 1];
    order->indices[place] = order->lanes;
}

tl_join_order tl_order_join(tl_arena *arena, const tl_node *join, const tl_node *target)
{
    orderer o = {.arena = arena,
                 .join = join,
                 .target = target,
                 .parts = tl_join_of(arena, join),
                 .steps_left = SEARCH_STEPS,
                 .best.visits = INFINITY};
    for (int i = 0; i < o.parts.guards.count; i++) {
        const tl_expr *load = tl_atom_load(o.parts.guards.items[i]);
        if (load)
            add_load(&o, load, true);
        if (load && load->tensor->role == TL_CHANGES) /* so that a round costs what changed */
            o.first_choices = load->indices;
    }
    tl_expr_visit_loads(join->body, add_probed_load, &o);
    int lanes = o.trial.lanes = find_lanes(&o);
    double lane_count = lanes < 0 ? 1 : (double)join->indices[lanes].extent;
    o.lane_visits = fmax(1, lane_count * LANE);
    o.wanted = (tl_index_bit(join->index_count) - 1) & ~tl_index_bit(lanes);
    o.first_choices = o.first_choices ? o.first_choices : o.wanted;
    search(&o, (prefix){.points = 1, .rows = 1}, 0);
    o.best.points *= lane_count;
    if (lanes >= 0)
        place_lanes(&o.best, join);
    return o.best;
}

bool tl_union_should_be_sparse(const tl_node *node)
{
    if (!tl_node_can_be_listed(node))
        return false;
    if (node->rank == 1)
        return node->indices[0].extent > TL_WIDEST_DENSE_AXIS;
    return node->recursion || tl_node_is_pattern(node) ||
           node->spread->count < DENSEST_SPARSE * tl_node_cells(node);
}

/* Adds the join's cells to the spread. Points are taken to fall on cells at random. */
static void add_spread(tl_arena *arena, const tl_node *join, double points, tl_spread *spread)
{
    tl_expr_list guards = tl_join_of(arena, join).guards;
    double cells = 1;
    for (int axis = 0; axis < join->rank; axis++) {
        double extent = (double)join->indices[axis].extent, distinct = fmin(extent, points);
        for (int i = 0; i < guards.count; i++) {
            const tl_expr *load = tl_atom_load(guards.items[i]);
            const tl_expr *other = tl_equation_for(guards.items[i], axis);
            if (load && distinct_at(load, axis) > 0)
                distinct = fmin(distinct, distinct_at(load, axis));
            if (other)
                distinct = fmin(distinct, tl_mask_volume(join, other->indices));
        }
        spread->distinct[axis] = fmin(extent, spread->distinct[axis] + distinct);
        cells = fmin(cells * fmax(1, distinct), 1e200);
    }
    for (int i = 0; i < guards.count; i++) {
        const tl_expr *load = tl_atom_load(guards.items[i]);
        if (load && load->indices == tl_index_bit(join->rank) - 1) /* a mask */
            cells = fmin(cells, fmax(1, load->tensor->spread->count));
    }
    spread->count += join->index_count == join->rank ? points : -cells * expm1(-points / cells);
}

double tl_union_estimate(tl_graph *graph, tl_node *node, tl_node_list joins)
{
    tl_arena *work = &graph->workspace;
    tl_spread spread = {.distinct = TL_NEW(work, double, node->rank)};
    double visits = 0;
    for (int i = 0; i < joins.count; i++) {
        tl_join_order order = tl_order_join(work, joins.items[i], node);
        visits += joins.items[i]->visits = order.visits;
        add_spread(work, joins.items[i], order.points, &spread);
    }
    if (!node->recursion)
        tl_node_set_spread(graph, node, fmin(spread.count, tl_node_cells(node)), spread.distinct);
    tl_arena_release(work);
    if (!node->recursion && !node->is_sparse && tl_union_should_be_sparse(node)) {
        node->is_sparse = true;
        return tl_union_estimate(graph, node, joins);
    }
    return TL_VISIT_SECONDS * (visits + (node->is_sparse ? 0 : tl_node_cells(node) * LANE));
}
