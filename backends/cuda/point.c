/* A step's expressions at one position of its indices. */
#include <math.h>

#include "backends/cuda/builder.h"
#include "ir/edit.h"

tl_point tl_point_at(const tl_kernel_builder *k, const tl_point *from, const tl_index_group *group,
                     LLVMValueRef count, int64_t stride)
{
    tl_point point = *from;
    point.known = (tl_map){0};
    if (group->volume % stride != 0) {
        LLVMValueRef fits = tl_emit_compare(k->e, TL_OP_LT, count, tl_counter(k, group->volume));
        point.is_inside =
            from->is_inside ? LLVMBuildAnd(k->e->builder, from->is_inside, fits, "") : fits;
        count = tl_counter_at_most(k, count, group->volume - 1);
    }
    for (int i = group->count - 1; i >= 0; i--) {
        int64_t extent = k->kernel->step.indices[group->items[i]].extent;
        point.indices[group->items[i]] = i ? tl_counter_remainder(k, count, extent) : count;
        if (i)
            count = tl_counter_quotient(k, count, extent);
    }
    return point;
}

/* The largest magnitude of any part of a position; infinite for anything else. */
static double reach_of(const tl_kernel_builder *k, const tl_expr *expr)
{
    tl_range range = tl_position_range(expr, k->kernel->step.indices);
    double reach = fmax(-range.low, range.high), sum = 0;
    for (int i = 0; isfinite(reach) && i < expr->count; i++)
        sum += reach_of(k, expr->args[i]);
    return fmax(reach, sum);
}

static LLVMTypeRef integer_for(const tl_kernel_builder *k, double reach)
{
    return LLVMIntTypeInContext(k->e->context, reach <= INT32_MAX ? 32 : 64);
}

static LLVMValueRef whole_value(const tl_kernel_builder *k, tl_point *point, const tl_expr *expr,
                                LLVMTypeRef type);

static LLVMValueRef whole_operation(const tl_kernel_builder *k, tl_point *point,
                                    const tl_expr *expr, LLVMTypeRef type)
{
    LLVMValueRef value = whole_value(k, point, expr->args[0], type);
    if (expr->op == TL_OP_NEG)
        return tl_emit_position_op(k->e, TL_OP_NEG, value, NULL);
    for (int i = 1; i < expr->count; i++) {
        LLVMValueRef next = whole_value(k, point, expr->args[i], type);
        /* Knowing that nothing wraps, LLVM folds constants into addresses. */
        if (expr->is_position && expr->op == TL_OP_ADD)
            value = LLVMBuildNSWAdd(k->e->builder, value, next, "");
        else if (expr->is_position && expr->op == TL_OP_MUL)
            value = LLVMBuildNSWMul(k->e->builder, value, next, "");
        else
            value = tl_emit_position_op(k->e, expr->op, value, next);
    }
    return value;
}

static LLVMValueRef whole_value(const tl_kernel_builder *k, tl_point *point, const tl_expr *expr,
                                LLVMTypeRef type)
{
    LLVMBuilderRef b = k->e->builder;
    switch (expr->op) {
    case TL_OP_CONST:
        return tl_emit_integer(type, (int64_t)fmax(-0x1p62, fmin(expr->value, 0x1p62)));
    case TL_OP_INDEX:
        return LLVMBuildIntCast2(b, point->indices[expr->index], type, true, "");
    case TL_OP_ORIGIN:
        return LLVMBuildIntCast2(
            b, LLVMGetParam(k->function, (unsigned)(k->kernel->tensors.count + expr->index)), type,
            true, "");
    case TL_OP_ADD:
    case TL_OP_SUB:
    case TL_OP_MUL:
    case TL_OP_NEG:
    case TL_OP_FLOOR_DIV:
    case TL_OP_MOD:
        return whole_operation(k, point, expr, type);
    default:
        return LLVMBuildFPToSI(b, tl_point_value(k, point, expr), type, "");
    }
}

static LLVMValueRef offset_value(const tl_kernel_builder *k, tl_point *point, const tl_expr *offset)
{
    return whole_value(k, point, offset, integer_for(k, reach_of(k, offset)));
}

static LLVMTypeRef stored_type(const tl_kernel_builder *k, const tl_node *tensor)
{
    if (tensor->element == TL_NARROW)
        return tl_emit_narrow_type(k->e);
    return tensor->element == TL_WORD ? k->word : k->real;
}

static LLVMValueRef address_of(const tl_kernel_builder *k, const tl_node *tensor,
                               LLVMValueRef offset)
{
    unsigned parameter = 0;
    while (k->kernel->tensors.items[parameter] != tensor)
        parameter++;
    return LLVMBuildInBoundsGEP2(k->e->builder, stored_type(k, tensor),
                                 LLVMGetParam(k->function, parameter), &offset, 1, "");
}

static LLVMValueRef comparison(const tl_kernel_builder *k, tl_point *point, const tl_expr *expr)
{
    double reach = fmax(reach_of(k, expr->args[0]), reach_of(k, expr->args[1]));
    LLVMValueRef sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = reach < 0x1p62 ? whole_value(k, point, expr->args[i], integer_for(k, reach))
                                  : tl_point_value(k, point, expr->args[i]);
    return tl_emit_compare(k->e, expr->op, sides[0], sides[1]);
}

/* Of an expression that is 0 or 1, as an i1. */
static LLVMValueRef truth_value(const tl_kernel_builder *k, tl_point *point, const tl_expr *expr)
{
    if (tl_op_is_comparison(expr->op))
        return comparison(k, point, expr);
    if (expr->op == TL_OP_MIN && expr->count == 2) {
        LLVMValueRef first = truth_value(k, point, expr->args[0]);
        return LLVMBuildAnd(k->e->builder, first, truth_value(k, point, expr->args[1]), "");
    }
    return tl_emit_compare(k->e, TL_OP_NE, tl_point_value(k, point, expr),
                           tl_emit_real(k->real, 0));
}

static LLVMValueRef zero_unless(const tl_kernel_builder *k, LLVMValueRef guard, LLVMValueRef value)
{
    if (!guard)
        return value;
    return LLVMBuildSelect(k->e->builder, guard, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

static LLVMValueRef read_value(const tl_kernel_builder *k, tl_point *point, const tl_expr *read)
{
    LLVMValueRef guard =
        tl_expr_is_const(read->args[1], 1) ? NULL : truth_value(k, point, read->args[1]);
    LLVMValueRef offset = zero_unless(k, guard, offset_value(k, point, read->args[0]));
    LLVMValueRef value = LLVMBuildLoad2(k->e->builder, stored_type(k, read->tensor),
                                        address_of(k, read->tensor, offset), "");
    if (read->tensor->element == TL_NARROW)
        value = tl_emit_widen(k->e, value);
    return zero_unless(k, guard, value);
}

static LLVMValueRef operation_value(const tl_kernel_builder *k, tl_point *point,
                                    const tl_expr *expr)
{
    LLVMValueRef args[3] = {0};
    const tl_op_info *op = tl_op_describe(expr->op);
    for (int i = 0; i < op->arity; i++)
        args[i] = expr->op == TL_OP_BIT && i == 1 ? whole_value(k, point, expr->args[i], k->word)
                                                  : tl_point_value(k, point, expr->args[i]);
    args[0] = tl_emit_op(k->e, expr->op, args);
    for (int i = op->arity; i < expr->count; i++) {
        args[1] = tl_point_value(k, point, expr->args[i]);
        args[0] = tl_emit_op(k->e, expr->op, args);
    }
    return args[0];
}

static LLVMValueRef work_out(const tl_kernel_builder *k, tl_point *point, const tl_expr *expr)
{
    LLVMBuilderRef b = k->e->builder;
    if (expr->op == TL_OP_CONST)
        return tl_emit_real(k->real, expr->value);
    if (expr->op == TL_OP_REDUCED)
        return point->reduced;
    if (expr->op == TL_OP_READ)
        return read_value(k, point, expr);
    if (expr->is_position && reach_of(k, expr) < 0x1p62)
        return LLVMBuildSIToFP(b, offset_value(k, point, expr), k->real, "");
    if (tl_op_is_comparison(expr->op))
        return LLVMBuildSelect(b, comparison(k, point, expr), tl_emit_real(k->real, 1),
                               tl_emit_real(k->real, 0), "");
    if (expr->op == TL_OP_IF && expr->args[0]->is_boolean) {
        LLVMValueRef condition = truth_value(k, point, expr->args[0]);
        LLVMValueRef chosen = tl_point_value(k, point, expr->args[1]);
        return LLVMBuildSelect(b, condition, chosen, tl_point_value(k, point, expr->args[2]), "");
    }
    return operation_value(k, point, expr);
}

void tl_point_assume(const tl_kernel_builder *k, tl_point *point, const tl_expr *expr,
                     LLVMValueRef value)
{
    *tl_map_slot(k->scratch, &point->known, (const void *)&expr, sizeof expr) = value;
}

LLVMValueRef tl_point_value(const tl_kernel_builder *k, tl_point *point, const tl_expr *expr)
{
    LLVMValueRef value = tl_map_get(&point->known, (const void *)&expr, sizeof expr);
    if (!value) {
        value = work_out(k, point, expr);
        tl_point_assume(k, point, expr, value);
    }
    return value;
}

void tl_point_store(const tl_kernel_builder *k, tl_point *point, LLVMValueRef value)
{
    const tl_step *step = &k->kernel->step;
    point->reduced = value;
    if (step->epilogue)
        value = tl_point_value(k, point, step->epilogue);
    if (step->node->element == TL_NARROW)
        value = tl_emit_narrow(k->e, value);
    LLVMValueRef offset = offset_value(k, point, step->offset);
    LLVMBasicBlockRef after = tl_when_begin(k, point->is_inside);
    LLVMBuildStore(k->e->builder, value, address_of(k, step->node, offset));
    tl_when_end(k, after);
}

LLVMTypeRef tl_value_type(const tl_kernel_builder *k, const tl_expr *expr)
{
    return expr->is_word ? k->word : k->real;
}

LLVMValueRef tl_emit_identity(const tl_kernel_builder *k, LLVMTypeRef type)
{
    if (type == k->word)
        return LLVMConstNull(type);
    return tl_emit_real(type, tl_reducer_identity(k->kernel->step.reducer));
}
