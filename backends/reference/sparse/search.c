#include "backends/reference/sparse/search.h"

#include "backends/reference/scalar.h"

/* Nanoseconds. */
#define POINT_TIME 5.0
#define PROBE_TIME 12.0

typedef uint64_t condition_set;

static double value_at(const tl_point_search *s, const tl_expr *expr);

/* The positions on some axes, in their order. False if one is outside its axis. */
static inline bool locate(const tl_point_search *s, const tl_expr *load, uint64_t axes,
                          int32_t *cell)
{
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        if (!(axes >> axis & 1))
            continue;
        int64_t position = subscript->op == TL_OP_INDEX ? s->point[subscript->index]
                                                        : (int64_t)value_at(s, subscript);
        if (position < 0 || position >= load->tensor->indices[axis].extent)
            return false;
        *cell++ = (int32_t)position;
    }
    return true;
}

/* Of a position or a look-up. */
static double value_at(const tl_point_search *s, const tl_expr *expr)
{
    if (expr->op == TL_OP_CONST || expr->op == TL_OP_INDEX)
        return expr->op == TL_OP_CONST ? expr->value : (double)s->point[expr->index];
    int32_t cell[TL_MAX_LISTED_RANK];
    if (expr->tensor)
        return expr->count <= TL_MAX_LISTED_RANK && locate(s, expr, UINT64_MAX, cell)
                   ? tl_store_get(&tl_held(s->state, expr->tensor)->store, cell)
                   : 0;
    double value = value_at(s, expr->args[0]);
    for (int i = 1; i < expr->count; i++)
        value = tl_scalar_apply(expr->op, value, value_at(s, expr->args[i]));
    return expr->op == TL_OP_NEG ? -value : value;
}

static bool is_present(const tl_point_search *s, const tl_condition *condition)
{
    const tl_expr *atom = condition->atom;
    int32_t cell[TL_MAX_LISTED_RANK];
    s->state->allowance->nanoseconds -= PROBE_TIME;
    if (!condition->store)
        return value_at(s, atom->args[0]) == value_at(s, atom->args[1]);
    return locate(s, atom, UINT64_MAX, cell) && tl_store_find(condition->store, cell) != TL_NO_ROW;
}

static inline void keep_point(tl_point_search *s)
{
    for (int index = 0; index < s->node->index_count; index++)
        s->points[index][s->count] = s->point[index];
    if (++s->count == s->capacity)
        s->take_batch(s);
}

/* Gives the open indices of a load the positions of a listed cell. False if they cannot have them.
 */
static inline bool bind(tl_point_search *s, const tl_expr *load, const tl_store *store,
                        uint64_t known_axes, int32_t row)
{
    tl_index_mask given = 0;
    for (int axis = 0; axis < load->count; axis++) {
        if (known_axes >> axis & 1)
            continue;
        int index = load->args[axis]->index;
        int64_t position = store->columns[axis][row];
        if (given >> index & 1 ? position != s->point[index]
                               : position >= s->node->indices[index].extent)
            return false;
        s->point[index] = position;
        given |= (tl_index_mask)1 << index;
    }
    return true;
}

/* The listed cells that an atom could read, given the indices that are bound. */
typedef struct {
    const tl_condition *condition;
    uint64_t known_axes;
    const tl_grouping *grouping; /* NULL for all rows */
    tl_row_group rows;
} offer;

/* It has no condition if a subscript is neither known nor a plain index. */
static offer offer_of(const tl_point_search *s, const tl_condition *condition, tl_index_mask bound)
{
    const tl_expr *load = condition->atom;
    offer o = {condition, .rows = {condition->store->count - 1, condition->store->count}};
    for (int axis = 0; axis < load->count; axis++) {
        if (!(load->args[axis]->indices & ~bound))
            o.known_axes |= (uint64_t)1 << axis;
        else if (load->args[axis]->op != TL_OP_INDEX)
            return (offer){0};
    }
    int32_t key[TL_MAX_LISTED_RANK];
    s->state->allowance->nanoseconds -= PROBE_TIME;
    if (o.known_axes)
        o.rows = locate(s, load, o.known_axes, key)
                     ? tl_store_group(condition->store, o.known_axes, key, &o.grouping)
                     : (tl_row_group){TL_NO_ROW, 0};
    return o;
}

static void extend(tl_point_search *s, condition_set open, tl_index_mask bound);

static condition_set bit_of(const tl_point_search *s, const tl_condition *condition)
{
    return (condition_set)1 << (condition - s->wanted->conditions.items);
}

static void follow_offer(tl_point_search *s, const offer *o, condition_set open,
                         tl_index_mask bound)
{
    const tl_expr *load = o->condition->atom;
    tl_allowance *allowance = s->state->allowance;
    open &= ~bit_of(s, o->condition);
    bound |= load->indices;
    bool is_last = !open && bound == tl_indices_below(s->node->index_count);
    tl_allowance_spend(allowance, o->rows.count * POINT_TIME);
    for (int32_t row = o->rows.last; row != TL_NO_ROW && !allowance->is_spent;
         row = o->grouping ? o->grouping->earlier[row] : row - 1) {
        if (!bind(s, load, o->condition->store, o->known_axes, row))
            continue;
        if (is_last)
            keep_point(s);
        else
            extend(s, open, bound);
    }
}

/* False if it cannot be solved yet. */
static bool follow_equation(tl_point_search *s, const tl_condition *condition, condition_set open,
                            tl_index_mask bound)
{
    const tl_expr *equation = condition->atom;
    int side = equation->args[1]->indices & ~bound ? 1 : 0;
    if (equation->args[!side]->indices & ~bound || !tl_equation_solves(equation, side))
        return false;
    int index = equation->args[side]->index;
    double position = value_at(s, equation->args[!side]);
    s->state->allowance->nanoseconds -= PROBE_TIME;
    if (position >= 0 && position < (double)s->node->indices[index].extent) {
        s->point[index] = (int64_t)position;
        extend(s, open & ~bit_of(s, condition), bound | tl_index_bit(index));
    }
    return true;
}

/* An index that holds up some atom, if there is one; else the first. */
static int index_to_loop(const tl_point_search *s, condition_set open, tl_index_mask bound)
{
    tl_index_mask needed = 0;
    for (; open; open &= open - 1) {
        const tl_condition *condition = &s->wanted->conditions.items[__builtin_ctzll(open)];
        for (int i = 0; condition->is_present && i < condition->atom->count; i++)
            if (condition->atom->args[i]->op != TL_OP_INDEX)
                needed |= condition->atom->args[i]->indices & ~bound;
    }
    return __builtin_ctzll(needed ? needed : ~bound);
}

static void follow_loop(tl_point_search *s, condition_set open, tl_index_mask bound)
{
    int index = index_to_loop(s, open, bound);
    int64_t extent = s->node->indices[index].extent;
    tl_allowance *allowance = s->state->allowance;
    bound |= tl_index_bit(index);
    bool is_last = !open && bound == tl_indices_below(s->node->index_count);
    tl_allowance_spend(allowance, (double)extent * POINT_TIME);
    for (int64_t position = 0; position < extent && !allowance->is_spent; position++) {
        s->point[index] = position;
        if (is_last)
            keep_point(s);
        else
            extend(s, open, bound);
    }
}

static void extend(tl_point_search *s, condition_set open, tl_index_mask bound)
{
    const tl_condition *conditions = s->wanted->conditions.items;
    for (condition_set rest = open; rest; rest &= rest - 1) {
        const tl_condition *condition = &conditions[__builtin_ctzll(rest)];
        if (condition->atom->indices & ~bound)
            continue;
        if (is_present(s, condition) != condition->is_present)
            return;
        open &= ~bit_of(s, condition);
    }
    if (bound == tl_indices_below(s->node->index_count)) {
        keep_point(s);
        return;
    }
    offer best = {0};
    for (condition_set rest = open; rest; rest &= rest - 1) {
        const tl_condition *condition = &conditions[__builtin_ctzll(rest)];
        if (!condition->is_present)
            continue;
        if (!condition->store && follow_equation(s, condition, open, bound))
            return;
        offer o = condition->store ? offer_of(s, condition, bound) : (offer){0};
        if (o.condition && (!best.condition || o.rows.count < best.rows.count))
            best = o;
    }
    if (best.condition)
        follow_offer(s, &best, open, bound);
    else
        follow_loop(s, open, bound);
}

static condition_set all_conditions(const tl_point_search *s)
{
    return ((condition_set)1 << s->wanted->conditions.count) - 1;
}

void tl_search_from(tl_point_search *search, tl_index_mask bound)
{
    extend(search, all_conditions(search), bound);
}

static bool has_constants(const tl_expr *load, const tl_store *store, uint64_t axes, int32_t row)
{
    for (int axis = 0; axes && axis < load->count; axis++)
        if (axes >> axis & 1 && store->columns[axis][row] != load->args[axis]->value)
            return false;
    return true;
}

void tl_search_through(tl_point_search *search, const tl_expr *load, const tl_changed_rows *changed)
{
    const tl_store *store = &tl_held(search->state, load->tensor)->store;
    condition_set open = all_conditions(search);
    for (int i = 0; i < search->wanted->conditions.count; i++) {
        const tl_condition *condition = &search->wanted->conditions.items[i];
        if (condition->atom != load || condition->store != store)
            continue;
        if (!condition->is_present)
            return;
        open &= ~bit_of(search, condition);
    }
    uint64_t constant_axes = 0;
    for (int axis = 0; axis < load->count; axis++)
        constant_axes |= (uint64_t)(load->args[axis]->op == TL_OP_CONST) << axis;
    for (int32_t i = 0;
         i < changed->count && tl_allowance_spend(search->state->allowance, POINT_TIME); i++)
        if (has_constants(load, store, constant_axes, changed->rows[i]) &&
            bind(search, load, store, constant_axes, changed->rows[i]))
            extend(search, open, load->indices);
}
