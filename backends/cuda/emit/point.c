/* A step's expressions at one position of its indices. */
#include <math.h>

#include "backends/codegen/expression.h"
#include "backends/cuda/emit/builder.h"
#include "ir/edit.h"

tl_thread_point tl_point_at(const tl_kernel_builder *k, const tl_thread_point *from,
                            const tl_index_group *group, LLVMValueRef count, int64_t stride)
{
    tl_thread_point point = *from;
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

static LLVMValueRef emit_at(const tl_kernel_builder *k, tl_thread_point *point, const tl_expr *expr,
                            tl_reading reading);

static LLVMValueRef address_of(const tl_kernel_builder *k, const tl_node *tensor,
                               LLVMValueRef offset)
{
    unsigned parameter = 0;
    while (k->kernel->tensors.items[parameter] != tensor)
        parameter++;
    return LLVMBuildInBoundsGEP2(k->e->builder, tl_emit_type(k->e, tensor->type),
                                 LLVMGetParam(k->function, parameter), &offset, 1, "");
}

static LLVMValueRef zero_unless(const tl_kernel_builder *k, LLVMValueRef guard, LLVMValueRef value)
{
    if (!guard)
        return value;
    return LLVMBuildSelect(k->e->builder, guard, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

static LLVMValueRef read_value(const tl_kernel_builder *k, tl_thread_point *point,
                               const tl_expr *read)
{
    LLVMValueRef guard =
        tl_expr_is_const(read->args[1], 1) ? NULL : emit_at(k, point, read->args[1], TL_AS_TRUTH);
    LLVMValueRef offset = zero_unless(k, guard, emit_at(k, point, read->args[0], TL_AS_WHOLE));
    LLVMValueRef value = LLVMBuildLoad2(k->e->builder, tl_emit_type(k->e, read->tensor->type),
                                        address_of(k, read->tensor, offset), "");
    if (tl_type_is_narrow(read->tensor->type))
        value = tl_emit_widen(k->e, value);
    return zero_unless(k, guard, value);
}

typedef struct {
    tl_expr_emitter base;
    const tl_kernel_builder *k;
    tl_thread_point *point;
} place;

static LLVMValueRef emit_argument(const tl_expr_emitter *x, const tl_expr *argument,
                                  tl_reading reading)
{
    const place *at = (const place *)x;
    return emit_at(at->k, at->point, argument, reading);
}

static LLVMValueRef emit_leaf(const tl_expr_emitter *x, const tl_expr *leaf)
{
    const place *at = (const place *)x;
    const tl_kernel_builder *k = at->k;
    if (leaf->op == TL_OP_READ)
        return read_value(k, at->point, leaf);
    if (leaf->op == TL_OP_REDUCED)
        return at->point->reduced;
    LLVMValueRef position =
        leaf->op == TL_OP_INDEX
            ? at->point->indices[leaf->index]
            : LLVMGetParam(k->function, (unsigned)(k->kernel->tensors.count + leaf->index));
    return LLVMBuildIntCast2(k->e->builder, position, x->integer, true, "");
}

static LLVMValueRef *known_value(const tl_kernel_builder *k, tl_thread_point *point,
                                 const tl_expr *expr, tl_reading reading)
{
    intptr_t key[] = {(intptr_t)expr, reading};
    return (LLVMValueRef *)tl_map_slot(k->scratch, &point->known, key, sizeof key);
}

static LLVMValueRef emit_at(const tl_kernel_builder *k, tl_thread_point *point, const tl_expr *expr,
                            tl_reading reading)
{
    LLVMValueRef value = *known_value(k, point, expr, reading);
    if (value)
        return value;
    value = reading == TL_AS_TRUTH ? *known_value(k, point, expr, TL_AS_VALUE) : NULL;
    if (value) /* it may be staged, and dear to work out again */
        return tl_emit_compare(k->e, TL_OP_NE, value, LLVMConstNull(LLVMTypeOf(value)));
    place at = {{.e = k->e,
                 .indices = k->kernel->step.indices,
                 .real = k->real,
                 .integer = integer_for(k, reach_of(k, expr)),
                 .argument = emit_argument,
                 .leaf = emit_leaf},
                k,
                point};
    value = tl_emit_expr(&at.base, expr, reading);
    return *known_value(k, point, expr, reading) = value;
}

void tl_point_assume(const tl_kernel_builder *k, tl_thread_point *point, const tl_expr *expr,
                     LLVMValueRef value)
{
    *known_value(k, point, expr, TL_AS_VALUE) = value;
}

LLVMValueRef tl_point_value(const tl_kernel_builder *k, tl_thread_point *point, const tl_expr *expr)
{
    return emit_at(k, point, expr, TL_AS_VALUE);
}

void tl_point_store(const tl_kernel_builder *k, tl_thread_point *point, LLVMValueRef value)
{
    const tl_step *step = &k->kernel->step;
    point->reduced = value;
    if (step->epilogue)
        value = tl_point_value(k, point, step->epilogue);
    if (tl_type_is_narrow(step->node->type))
        value = tl_emit_narrow(k->e, value);
    LLVMValueRef offset = emit_at(k, point, step->offset, TL_AS_WHOLE);
    LLVMBasicBlockRef after = tl_when_begin(k, point->is_inside);
    LLVMBuildStore(k->e->builder, value, address_of(k, step->node, offset));
    tl_when_end(k, after);
}

LLVMTypeRef tl_value_type(const tl_kernel_builder *k, const tl_expr *expr)
{
    return tl_type_is_word(expr->type) ? k->word : k->real;
}

LLVMValueRef tl_emit_identity(const tl_kernel_builder *k, LLVMTypeRef type)
{
    if (type == k->word)
        return LLVMConstNull(type);
    return tl_emit_real(type, tl_reducer_identity(k->kernel->step.reducer));
}
