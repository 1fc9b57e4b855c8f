#include "backends/reference/sparse/cases.h"

#include <float.h>

#include "support/integer.h"

enum {
    MAX_ATOMS = 62,     /* which leaves a search room for one more condition */
    MAX_BRANCHES = 256, /* after which a case may hold points that do not matter */
};

#define MANY_POINTS 0x1p24
#define CELLS_PER_POSITION 16.0 /* a guess, for a tensor that is yet to grow */

typedef uint64_t atom_set;

typedef struct {
    const tl_sparse_state *state;
    const tl_node *node;
    tl_expr_list atoms;
    atom_set present, absent;
    bool are_all_absent;
    bool ignores_rounding; /* by which 1 + b - b may not be 1 */
    bool has_met_fraction;
    tl_leniency leniency;
} assumption;

static bool is_look_up(const tl_expr *expr)
{
    expr = expr->op == TL_OP_CAST && !tl_expr_is_rounding(expr) ? expr->args[0] : expr;
    return expr->tensor && expr->type == TL_I64;
}

bool tl_equation_solves(const tl_expr *equation, int side)
{
    const tl_expr *own = equation->args[side], *other = equation->args[!side];
    return own->op == TL_OP_INDEX && !(own->indices & other->indices) &&
           (other->is_position || is_look_up(other));
}

bool tl_is_equation(const tl_expr *expr)
{
    return (expr->op == TL_OP_EQ || expr->op == TL_OP_NE) &&
           (tl_equation_solves(expr, 0) || tl_equation_solves(expr, 1));
}

/* Ranges */

static tl_value_range range_of(assumption *a, const tl_expr *expr);

static bool stays_inside(const assumption *a, const tl_expr *load)
{
    assumption none = {.state = a->state, .node = a->node};
    for (int axis = 0; axis < load->count; axis++) {
        tl_value_range range = range_of(&none, load->args[axis]);
        if (range.low < 0 || range.high >= (double)load->tensor->indices[axis].extent)
            return false;
    }
    return true;
}

/* Outside its axes a tensor reads as 0, which is like being absent only if that is its background.
 */
static bool is_atom(const assumption *a, const tl_expr *expr)
{
    if (a->node->index_count > TL_MAX_SEARCHED_INDICES)
        return false;
    if (!expr->tensor)
        return tl_is_equation(expr);
    const tl_store *store = &tl_held(a->state, expr->tensor)->store;
    return store->is_listed && (store->background == 0 || stays_inside(a, expr));
}

static atom_set bit_of(const assumption *a, const tl_expr *expr)
{
    for (int i = 0; i < a->atoms.count; i++)
        if (a->atoms.items[i] == expr)
            return (atom_set)1 << i;
    return 0;
}

static tl_value_range range_of_atom(const assumption *a, const tl_expr *atom, bool is_present)
{
    if (!atom->tensor)
        return tl_range_at(is_present == (atom->op == TL_OP_EQ));
    const tl_held_tensor *held = tl_held(a->state, atom->tensor);
    return is_present ? held->range : tl_range_at(held->store.background);
}

static tl_value_range range_of_load(const assumption *a, const tl_expr *load)
{
    const tl_held_tensor *held = tl_held(a->state, load->tensor);
    tl_value_range range = held->store.is_listed
                               ? tl_range_join(held->range, tl_range_at(held->store.background))
                               : held->range;
    return stays_inside(a, load) ? range : tl_range_join(range, tl_range_at(0));
}

static tl_value_range range_of_either(assumption *a, const tl_expr *expr, tl_value_range left,
                                      tl_value_range right)
{
    tl_value_range range = tl_range_apply(TL_OP_EITHER, left, right, &a->leniency);
    bool is_exact = (tl_range_is_point(left) || tl_is_zero_or_one(a->state, expr->args[0])) &&
                    (tl_range_is_point(right) || tl_is_zero_or_one(a->state, expr->args[1]));
    bool has_one =
        (tl_range_is_point(left) && left.low == 1) || (tl_range_is_point(right) && right.low == 1);
    if (is_exact || !has_one || range.may_be_nan)
        return range;
    return a->ignores_rounding ? tl_range_at(1)
                               : (tl_value_range){1 - FLT_EPSILON, 1 + FLT_EPSILON, false};
}

static tl_value_range range_of_operation(assumption *a, const tl_expr *expr)
{
    bool is_tropical = a->leniency.is_tropical;
    a->leniency.is_tropical |= expr->op == TL_OP_EXP;
    tl_value_range range = range_of(a, expr->args[0]);
    a->leniency.is_tropical = is_tropical;
    if (expr->op == TL_OP_IF)
        return tl_range_of_if(range, tl_is_zero_or_one(a->state, expr->args[0]),
                              range_of(a, expr->args[1]), range_of(a, expr->args[2]));
    if (tl_expr_is_rounding(expr) && range.low <= range.high)
        return (tl_value_range){tl_dtype_round(a->state->graph->dtype, range.low),
                                tl_dtype_round(a->state->graph->dtype, range.high),
                                range.may_be_nan};
    if (expr->op == TL_OP_CAST)
        return range;
    if (expr->op == TL_OP_EITHER)
        return range_of_either(a, expr, range, range_of(a, expr->args[1]));
    if (expr->count == 1)
        return tl_range_apply(expr->op, range, range, &a->leniency);
    for (int i = 1; i < expr->count; i++)
        range = tl_range_apply(expr->op, range, range_of(a, expr->args[i]), &a->leniency);
    return range;
}

static tl_value_range range_by_form(assumption *a, const tl_expr *expr)
{
    if (expr->op == TL_OP_CONST)
        return tl_range_at(expr->value);
    if (expr->op == TL_OP_INDEX)
        return (tl_value_range){0, (double)a->node->indices[expr->index].extent - 1, false};
    atom_set bit = bit_of(a, expr);
    if (bit & (a->present | a->absent) || (a->are_all_absent && is_atom(a, expr)))
        return range_of_atom(a, expr, bit & a->present);
    if (expr->tensor)
        return range_of_load(a, expr);
    tl_value_range range = range_of_operation(a, expr);
    return expr->is_boolean && !tl_range_is_point(range) ? (tl_value_range){0, 1, false} : range;
}

static tl_value_range range_of(assumption *a, const tl_expr *expr)
{
    tl_value_range range = range_by_form(a, expr);
    a->has_met_fraction |= tl_range_is_point(range) && range.low != floor(range.low);
    return range;
}

static assumption nothing_assumed(const tl_sparse_state *state, const tl_node *node)
{
    return (assumption){.state = state,
                        .node = node,
                        .leniency.is_tropical = node->reducer == TL_REDUCE_MAX ||
                                                node->reducer == TL_REDUCE_MIN || node->recursion};
}

/* Rounding is heeded unless that would mean visiting very many points. */
static assumption assumed_for(const tl_sparse_state *state, const tl_node *node,
                              const tl_expr *formula)
{
    assumption a = nothing_assumed(state, node), absent = a;
    absent.are_all_absent = true;
    a.ignores_rounding = tl_node_volume(node, 0, node->index_count) > MANY_POINTS &&
                         !tl_range_is_point(range_of(&absent, formula));
    return a;
}

tl_value_range tl_formula_range(tl_sparse_state *state, const tl_node *node, const tl_expr *formula)
{
    assumption a = nothing_assumed(state, node);
    tl_value_range range = range_of(&a, formula);
    state->is_doubtful |= a.leniency.is_doubtful || (a.leniency.is_tropical && range.may_be_nan);
    return range;
}

tl_value_range tl_formula_background(const tl_sparse_state *state, const tl_node *node,
                                     const tl_expr *formula)
{
    assumption a = assumed_for(state, node, formula);
    a.are_all_absent = true;
    return range_of(&a, formula);
}

bool tl_background_is_rounded(const tl_sparse_state *state, const tl_node *node)
{
    assumption a = assumed_for(state, node, node->body);
    a.are_all_absent = true;
    range_of(&a, node->body);
    return a.has_met_fraction;
}

static double density_of_atom(const assumption *a, const tl_expr *atom)
{
    if (!atom->tensor)
        return 1 /
               (1 +
                (double)a->node->indices[atom->args[!tl_equation_solves(atom, 0)]->index].extent);
    const tl_held_tensor *held = tl_held(a->state, atom->tensor);
    int64_t longest = 0; /* GCC 12 for AArch64 crashes on this loop with fmax */
    for (int axis = 0; held->varies && axis < held->store.rank; axis++)
        longest = tl_max(longest, held->store.axes[axis].extent);
    double count = fmax(held->store.count, CELLS_PER_POSITION * (double)longest);
    return (count + 1) / (held->store.cells + 1);
}

double tl_formula_density(const tl_sparse_state *state, const tl_node *node, const tl_expr *formula)
{
    assumption a = nothing_assumed(state, node);
    if (is_atom(&a, formula))
        return fmin(density_of_atom(&a, formula), 1);
    double density = 0;
    for (int i = 0; !formula->tensor && i < formula->count; i++)
        density += tl_formula_density(state, node, formula->args[i]);
    return fmin(density, 1);
}

/* Cases */

typedef struct {
    assumption assumed;
    tl_sparse_state *state;
    const tl_node_scope *scope;
    const tl_expr *formula;
    tl_value_range idle;
    int branches;
    tl_case_list *cases;
} search;

static void list_atoms(search *s, const tl_expr *expr)
{
    assumption *a = &s->assumed;
    if (!is_atom(a, expr))
        for (int i = 0; !expr->tensor && i < expr->count; i++)
            list_atoms(s, expr->args[i]);
    else if (!bit_of(a, expr) && a->atoms.count < MAX_ATOMS)
        TL_PUSH(s->state->arena, a->atoms, expr);
}

static tl_value_range range_if(search *s, const tl_expr *expr, atom_set present, atom_set absent)
{
    s->assumed.present = present;
    s->assumed.absent = absent;
    return range_of(&s->assumed, expr);
}

static bool is_idle(search *s, atom_set present, atom_set absent)
{
    for (int i = 0; i < s->assumed.atoms.count; i++) {
        tl_value_range listed = range_of_atom(&s->assumed, s->assumed.atoms.items[i], true);
        if (present >> i & 1 && listed.low > listed.high && !listed.may_be_nan)
            return true; /* there is no such cell */
    }
    tl_value_range range = range_if(s, s->formula, present, absent);
    return range.low >= s->idle.low && range.high <= s->idle.high &&
           (s->idle.may_be_nan || !range.may_be_nan);
}

/* Noise tells a product's factors by their loads, and finds no fault with a whole number. */
static const tl_expr *put_constant(const search *s, const tl_expr *formula, const tl_expr *part,
                                   tl_value_range range)
{
    bool is_whole = part->tensor ? range.low == floor(range.low)
                                 : tl_numbers_of(s->scope, part) != TL_REAL_NUMBERS;
    if (!tl_range_is_point(range) || !is_whole || s->scope->has_narrow_products)
        return formula;
    return tl_expr_replace(s->state->graph, formula, part, tl_const(s->state->graph, range.low));
}

static void add_case(search *s, atom_set present, atom_set absent)
{
    tl_case made = {.origin = s->formula,
                    .formula = put_constant(s, s->formula, s->formula,
                                            range_if(s, s->formula, present, absent))};
    for (int i = 0; i < s->assumed.atoms.count; i++) {
        const tl_expr *atom = s->assumed.atoms.items[i];
        if (!((present | absent) >> i & 1))
            continue;
        TL_PUSH(s->state->arena, made.conditions,
                (tl_condition){atom, atom->tensor ? &tl_held(s->state, atom->tensor)->store : NULL,
                               present >> i & 1});
        made.formula = put_constant(s, made.formula, atom, range_if(s, atom, present, absent));
    }
    TL_PUSH(s->state->arena, *s->cases, made);
}

static void divide(search *s, atom_set present, atom_set absent)
{
    if (is_idle(s, present, absent))
        return;
    atom_set open = (((atom_set)1 << s->assumed.atoms.count) - 1) & ~(present | absent);
    for (atom_set bit = 1; bit <= open; bit <<= 1) {
        if (open & bit && is_idle(s, present, absent | bit))
            present |= bit;
        else if (open & bit && is_idle(s, present | bit, absent))
            absent |= bit;
    }
    open &= ~(present | absent);
    if (is_idle(s, present, absent))
        return;
    if (!is_idle(s, present, absent | open) || s->branches++ >= MAX_BRANCHES) {
        add_case(s, present, absent);
        return;
    }
    divide(s, present | (open & -open), absent);
    divide(s, present, absent | (open & -open));
}

void tl_find_cases(tl_sparse_state *state, const tl_node_scope *scope, const tl_expr *formula,
                   tl_value_range idle, tl_case_list *cases)
{
    search s = {assumed_for(state, scope->node, formula), state, scope, formula, idle, 0, cases};
    list_atoms(&s, formula);
    divide(&s, 0, 0);
}
