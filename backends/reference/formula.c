#include "backends/reference/formula.h"

#include <math.h>

#include "backends/reference/scalar.h"

#define FUNCTION_ROUNDINGS 3.0 /* a polynomial for exp, log or tanh is as good as this many */
#define BLEND_ROUNDINGS 1.0    /* of ca + (1 - c)b, besides those that go with a and b */

enum { OUTSIDE = -1 };

struct tl_formula {
    const tl_expr *expr;
    tl_formula **args; /* NULL for a subscript that is an index */
    bool varies;       /* along the row; if not, one value is worked out */
    bool fills_row;    /* its parent wants a value in each lane */
    tl_rounding rounding;
    double *values;

    /* Of a load that varies: what the indices of the row add to each lane's cell. */
    int64_t *offsets, *moved_offsets;
    bool is_contiguous;

    const double **subscripts; /* of a load whose view has a way to read */
};

static bool varies(const tl_row *row, const tl_expr *expr)
{
    if (expr->op == TL_OP_INDEX)
        return row->lane_slots[expr->index] != NULL;
    for (int i = 0; i < expr->count; i++)
        if (varies(row, expr->args[i]))
            return true;
    return expr->op == TL_OP_REDUCED;
}

static double roundings_of(const tl_expr *expr)
{
    switch (expr->op) {
    case TL_OP_CONST:
        return (float)expr->value != expr->value;
    case TL_OP_CAST:
        return !tl_expr_is_rounding(expr);
    case TL_OP_INDEX:
    case TL_OP_ADD:
    case TL_OP_SUB:
    case TL_OP_MUL:
    case TL_OP_EITHER:
    case TL_OP_SQRT:
    case TL_OP_DOT2:
    case TL_OP_REMAINDER:
        return 1;
    case TL_OP_RSQRT:
    case TL_OP_DIV: /* perhaps by the reciprocal */
        return 2;
    case TL_OP_POW:
    case TL_OP_EXP:
    case TL_OP_LOG:
    case TL_OP_TANH:
    case TL_OP_SIGMOID:
    case TL_OP_HYPOT:
    case TL_OP_ANGLE:
    case TL_OP_SOFTPLUS:
    case TL_OP_ERF:
    case TL_OP_LOG1P:
    case TL_OP_EXPM1:
    case TL_OP_GELU:
    case TL_OP_SILU:
    case TL_OP_SIN:
    case TL_OP_COS:
        return FUNCTION_ROUNDINGS;
    default:
        return 0;
    }
}

/* Whether the operation is made of several, whose errors count by the size of its arguments. */
static bool is_compound(const tl_node_scope *scope, const tl_expr *expr)
{
    if (expr->op == TL_OP_IF)
        return tl_numbers_of(scope, expr->args[0]) == TL_REAL_NUMBERS;
    return expr->op == TL_OP_EITHER || expr->op == TL_OP_GELU;
}

static bool is_narrow_factor(const tl_node_scope *scope, const tl_expr *product, int arg)
{
    if (!scope->has_narrow_products || !product->args[arg]->uses_tensors)
        return false;
    return product->op == TL_OP_POW ||
           (product->op == TL_OP_MUL && product->args[!arg]->uses_tensors);
}

static tl_rounding rounding_of_argument(const tl_node_scope *scope, const tl_expr *expr, int arg)
{
    tl_rounding rounding = {0};
    if (is_compound(scope, expr) && !expr->args[arg]->is_boolean &&
        (expr->op != TL_OP_IF || arg > 0))
        tl_rounding_add(scope->noise, &rounding, 1, tl_numbers_of(scope, expr) != TL_REAL_NUMBERS);
    if (is_narrow_factor(scope, expr, arg))
        tl_rounding_add_narrow(scope->noise, &rounding);
    return rounding;
}

/* Positions are exact in any type, until they are taken for reals. */
static bool is_compared_exactly(const tl_expr *expr, int argument)
{
    const tl_expr *own = expr->args[argument];
    if (tl_expr_is_whole(expr) || expr->op == TL_OP_FLIP)
        return own->is_position;
    bool is_whole = tl_op_is_comparison(expr->op);
    for (int i = 0; is_whole && i < expr->count; i++)
        is_whole = expr->args[i]->is_position ||
                   (expr->args[i]->op == TL_OP_CAST && !tl_expr_is_rounding(expr->args[i]));
    return is_whole && own->size <= 2;
}

static tl_formula *create(const tl_row *row, const tl_expr *expr, tl_rounding rounding,
                          bool is_exact, bool fills_row)
{
    const tl_node_scope *scope = row->scope;
    tl_formula *f = TL_NEW(scope->arena, tl_formula, 1);
    *f = (tl_formula){.expr = expr,
                      .args = TL_NEW(scope->arena, tl_formula *, expr->count),
                      .varies = varies(row, expr),
                      .fills_row = fills_row,
                      .rounding = rounding};
    f->values = TL_NEW(scope->arena, double, f->varies || fills_row ? row->capacity : 1);
    double roundings =
        expr->op == TL_OP_IF && is_compound(scope, expr) ? BLEND_ROUNDINGS : roundings_of(expr);
    if (!is_exact && !expr->is_boolean && !tl_expr_is_whole(expr) && roundings > 0)
        tl_rounding_add(scope->noise, &f->rounding, roundings,
                        tl_numbers_of(scope, expr) != TL_REAL_NUMBERS);
    if (expr->tensor && scope->views[expr->tensor->id].read) {
        f->subscripts = TL_NEW(scope->arena, const double *, expr->count);
    } else if (expr->tensor && f->varies) {
        f->offsets = TL_NEW(scope->arena, int64_t, row->capacity);
        f->moved_offsets = TL_NEW(scope->arena, int64_t, row->capacity);
    }
    for (int i = 0; i < expr->count; i++) {
        const tl_expr *arg = expr->args[i];
        if (!expr->tensor)
            f->args[i] =
                create(row, arg, is_exact ? (tl_rounding){0} : rounding_of_argument(scope, expr, i),
                       is_exact || is_compared_exactly(expr, i), f->varies);
        else if (arg->op != TL_OP_INDEX || f->subscripts)
            f->args[i] = create(row, arg, (tl_rounding){0}, true, f->subscripts && f->varies);
    }
    return f;
}

tl_formula *tl_formula_create(const tl_row *row, const tl_expr *expr, tl_rounding last)
{
    return create(row, expr, last, !row->scope->noise, true);
}

/* Loads */

/* One axis of a tensor as it is stored. */
typedef struct {
    int64_t count, origin, stride;
    bool is_sampled;
    bool is_ring;
    int64_t first, end; /* the places that hold cells */
} stored_axis;

/* Call it for the axes from last to first, starting from a count and stride of 1. */
static stored_axis next_axis(const tl_view *view, const tl_node *tensor, int axis,
                             stored_axis after)
{
    stored_axis own = {.count = view->counts[axis],
                       .origin = view->origins ? view->origins[axis] : 0,
                       .stride = after.stride * after.count,
                       .is_sampled =
                           !view->origins && view->counts[axis] < tensor->indices[axis].extent,
                       .end = view->counts[axis]};
    if (!view->steps.exists || view->steps.axis != axis)
        return own;
    own.is_sampled = false;
    own.is_ring = view->steps.is_ring;
    own.origin = view->steps.origin;
    own.first = view->steps.first - own.origin;
    own.end = view->steps.end - own.origin;
    return own;
}

static int64_t add_place(int64_t offset, stored_axis axis, int64_t place)
{
    if (offset == OUTSIDE || place < axis.first || place >= axis.end)
        return OUTSIDE;
    return offset + (axis.is_ring ? place % axis.count : place) * axis.stride;
}

static int64_t add_slot(int64_t offset, stored_axis axis, const tl_positions *positions,
                        int64_t slot)
{
    return add_place(offset, axis,
                     axis.is_sampled ? slot : tl_position_at(positions, slot) - axis.origin);
}

static int64_t add_position(int64_t offset, stored_axis axis, double position)
{
    bool is_countable = position >= 0 && position < 0x1p62 && position == floor(position);
    return add_place(offset, axis, is_countable ? (int64_t)position - axis.origin : OUTSIDE);
}

static void place_load(const tl_row *row, tl_formula *f)
{
    const tl_expr *load = f->expr;
    for (int lane = 0; lane < row->lanes; lane++)
        f->offsets[lane] = 0;
    stored_axis axis = {.count = 1, .stride = 1};
    for (int a = load->count - 1; a >= 0; a--) {
        axis = next_axis(&row->scope->views[load->tensor->id], load->tensor, a, axis);
        int index = load->args[a]->index;
        for (int lane = 0; !f->args[a] && row->lane_slots[index] && lane < row->lanes; lane++)
            f->offsets[lane] = add_slot(f->offsets[lane], axis, &row->scope->positions[index],
                                        row->lane_slots[index][lane]);
    }
    f->is_contiguous = f->offsets[0] != OUTSIDE;
    for (int lane = 0; lane < row->lanes; lane++)
        f->is_contiguous &= f->offsets[lane] == f->offsets[0] + lane;
}

void tl_formula_place(const tl_row *row, tl_formula *formula)
{
    if (formula->offsets)
        place_load(row, formula);
    for (int i = 0; i < formula->expr->count; i++)
        if (formula->args[i])
            tl_formula_place(row, formula->args[i]);
}

static const double *read_contiguous(const tl_view *view, int64_t first, int lanes, double *out)
{
    if (view->cells.type == TL_F64)
        return (const double *)view->cells.data + first;
    const float *cells = (const float *)view->cells.data + first;
    for (int lane = 0; lane < lanes; lane++)
        out[lane] = cells[lane];
    return out;
}

static const double *evaluate_load(const tl_row *row, tl_formula *f, int lanes)
{
    const tl_expr *load = f->expr;
    const tl_view *view = &row->scope->views[load->tensor->id];
    const int64_t *offsets = f->varies ? f->offsets : &(int64_t){0};
    int64_t base = 0;
    stored_axis axis = {.count = 1, .stride = 1};
    for (int a = load->count - 1; a >= 0; a--) {
        axis = next_axis(view, load->tensor, a, axis);
        int index = load->args[a]->index;
        const double *positions = f->args[a] ? tl_formula_evaluate(row, f->args[a]) : NULL;
        if (positions && f->args[a]->varies) {
            for (int lane = 0; lane < lanes; lane++)
                f->moved_offsets[lane] = add_position(offsets[lane], axis, positions[lane]);
            offsets = f->moved_offsets;
        } else if (positions) {
            base = add_position(base, axis, positions[0]);
        } else if (!row->lane_slots[index]) {
            base = add_slot(base, axis, &row->scope->positions[index], row->slots[index]);
        }
    }
    bool is_real = view->cells.type == TL_F32 || view->cells.type == TL_F64;
    if (base != OUTSIDE && f->is_contiguous && offsets == f->offsets && is_real)
        return read_contiguous(view, base + offsets[0], lanes, f->values);
    for (int lane = 0; lane < lanes; lane++)
        f->values[lane] = base == OUTSIDE || offsets[lane] == OUTSIDE
                              ? 0
                              : tl_tensor_get(&view->cells, base + offsets[lane]);
    return f->values;
}

static const double *evaluate_read(const tl_row *row, tl_formula *f, int lanes)
{
    const tl_view *view = &row->scope->views[f->expr->tensor->id];
    for (int axis = 0; axis < f->expr->count; axis++)
        f->subscripts[axis] = tl_formula_evaluate(row, f->args[axis]);
    view->read(view->source, f->subscripts, lanes, f->values);
    return f->values;
}

/* Operations */

static const double *evaluate_index(const tl_row *row, tl_formula *f, int lanes)
{
    int index = f->expr->index;
    const int64_t *slots = f->varies ? row->lane_slots[index] : &row->slots[index];
    for (int lane = 0; lane < lanes; lane++)
        f->values[lane] = (double)tl_position_at(&row->scope->positions[index], slots[lane]);
    return f->values;
}

static const double *evaluate_operation(const tl_row *row, tl_formula *f, int lanes)
{
    tl_op op = f->expr->op;
    bool keeps_nan = row->scope->noise != NULL;
    const double *a = tl_formula_evaluate(row, f->args[0]);
    if (op == TL_OP_IF) {
        const double *b = tl_formula_evaluate(row, f->args[1]),
                     *c = tl_formula_evaluate(row, f->args[2]);
        for (int lane = 0; lane < lanes; lane++)
            f->values[lane] = tl_scalar_if(a[lane], b[lane], c[lane]);
    } else if (op == TL_OP_CAST) {
        for (int lane = 0; lane < lanes; lane++)
            f->values[lane] =
                tl_expr_is_rounding(f->expr) ? tl_dtype_round(row->scope->dtype, a[lane]) : a[lane];
    } else if (f->expr->count == 1) {
        tl_row_apply(op, keeps_nan, a, a, f->values, lanes);
    } else {
        for (int i = 1; i < f->expr->count; i++, a = f->values)
            tl_row_apply(op, keeps_nan, a, tl_formula_evaluate(row, f->args[i]), f->values, lanes);
    }
    return f->values;
}

static const double *evaluate_exactly(const tl_row *row, tl_formula *f, int lanes)
{
    switch (f->expr->op) {
    case TL_OP_CONST:
        return &f->expr->value;
    case TL_OP_INDEX:
        return evaluate_index(row, f, lanes);
    case TL_OP_REDUCED:
        return row->reduced;
    case TL_OP_LOAD:
        return f->subscripts ? evaluate_read(row, f, lanes) : evaluate_load(row, f, lanes);
    default:
        return evaluate_operation(row, f, lanes);
    }
}

const double *tl_formula_evaluate(const tl_row *row, tl_formula *formula)
{
    int lanes = formula->varies ? row->lanes : 1;
    const double *values = evaluate_exactly(row, formula, lanes);
    if (formula->rounding.spread > 0) {
        tl_perturb(row->scope->noise, &formula->rounding, values, formula->values, lanes);
        values = formula->values;
    }
    if (formula->varies || !formula->fills_row)
        return values;
    double value = values[0];
    for (int lane = 0; lane < row->lanes; lane++)
        formula->values[lane] = value;
    return formula->values;
}
