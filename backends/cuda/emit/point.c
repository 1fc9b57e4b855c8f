/* A step's expressions at one position of its indices. */
#include <math.h>

#include "backends/cuda/emit/builder.h"
#include "backends/cuda/schedule/alignment.h"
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
        count = tl_counter_at_most(k, count, group->volume - group->lanes);
    }
    for (int i = group->count - 1; i >= 0; i--) {
        int64_t extent = k->kernel->step.indices[group->items[i]].extent;
        point.indices[group->items[i]] = i ? tl_counter_remainder(k, count, extent) : count;
        if (i)
            count = tl_counter_quotient(k, count, extent);
    }
    return point;
}

tl_thread_point tl_point_in_lane(const tl_kernel_builder *k, const tl_thread_point *first,
                                 const tl_index_group *group, int lane)
{
    tl_thread_point point = *first;
    point.known = (tl_map){0};
    if (group->lanes == 1)
        return point;
    int index = tl_group_last(group);
    point.lanes[point.lane_count++] = (tl_lane){index, lane, group->lanes, first->indices[index]};
    point.indices[index] = tl_counter_plus(k, first->indices[index], lane);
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

static tl_gpu_array cells_of(const tl_kernel_builder *k, const tl_node *tensor)
{
    int parameter = 0;
    while (k->launched->tensors.items[parameter] != tensor)
        parameter++;
    return k->tensors[parameter];
}

static LLVMValueRef zero_unless(const tl_kernel_builder *k, LLVMValueRef guard, LLVMValueRef value)
{
    if (!guard)
        return value;
    return LLVMBuildSelect(k->e->builder, guard, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

/* The lane along which the read is part of a wide load; one of a single cell if there is none. */
static tl_lane lane_of_read(const tl_kernel_builder *k, const tl_thread_point *point,
                            const tl_expr *read)
{
    for (const tl_lane *lane = point->lanes; lane < point->lanes + point->lane_count; lane++)
        if (tl_read_is_vector(read, k->kernel->step.node->region, lane->index, lane->count))
            return *lane;
    return (tl_lane){.count = 1};
}

LLVMValueRef tl_point_stored(const tl_kernel_builder *k, tl_thread_point *point,
                             const tl_expr *read)
{
    tl_lane lane = lane_of_read(k, point, read);
    tl_thread_point first, *at = point;
    if (lane.lane > 0) {
        first = *point;
        first.known = (tl_map){0};
        first.indices[lane.index] = lane.first;
        at = &first;
    }
    LLVMValueRef guard =
        tl_expr_is_const(read->args[1], 1) ? NULL : emit_at(k, at, read->args[1], TL_AS_TRUTH);
    LLVMValueRef offset = zero_unless(k, guard, emit_at(k, at, read->args[0], TL_AS_WHOLE));
    LLVMValueRef cells = tl_gpu_array_load(k, cells_of(k, read->tensor), offset, lane.count);
    return zero_unless(k, guard, tl_lane_of(k, cells, lane.lane));
}

static LLVMValueRef read_value(const tl_kernel_builder *k, tl_thread_point *point,
                               const tl_expr *read)
{
    LLVMValueRef stored = tl_point_stored(k, point, read);
    return tl_type_is_narrow(read->tensor->type) ? tl_emit_widen(k->e, stored) : stored;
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
        (leaf->op == TL_OP_INDEX ? at->point->indices : k->origins)[leaf->index];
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

LLVMValueRef tl_point_whole(const tl_kernel_builder *k, tl_thread_point *point, const tl_expr *expr)
{
    return emit_at(k, point, expr, TL_AS_WHOLE);
}

LLVMValueRef tl_point_finish(const tl_kernel_builder *k, tl_thread_point *point,
                             LLVMValueRef reduced)
{
    const tl_expr *epilogue = k->kernel->step.epilogue;
    point->reduced = reduced;
    return epilogue ? tl_point_value(k, point, epilogue) : reduced;
}

static LLVMValueRef as_stored(const tl_kernel_builder *k, LLVMValueRef value, tl_type type)
{
    if (type == TL_I64)
        return LLVMBuildSExtOrBitCast(k->e->builder, value, tl_emit_type(k->e, type), "");
    return tl_type_is_narrow(type) ? tl_emit_narrow(k->e, value) : value;
}

void tl_points_write(const tl_kernel_builder *k, tl_thread_point *points,
                     const LLVMValueRef *values, int count)
{
    const tl_step *step = &k->kernel->step;
    bool is_vector =
        count > 1 && tl_offset_is_vector(step->offset, step->node->region,
                                         points->lanes[points->lane_count - 1].index, count);
    int lanes = is_vector ? count : 1;
    LLVMValueRef stored[TL_MAX_LANES], offsets[TL_MAX_LANES];
    for (int i = 0; i < count; i++) {
        stored[i] = as_stored(k, values[i], step->node->type);
        offsets[i] = emit_at(k, &points[i], step->offset, TL_AS_WHOLE);
    }
    tl_gpu_branch inside = tl_when_begin(k, points->is_inside, NULL, 0);
    for (int i = 0; i < count; i += lanes)
        tl_gpu_array_store(k, cells_of(k, step->node), offsets[i],
                           tl_vector_of(k, &stored[i], lanes));
    tl_when_end(k, &inside);
}

void tl_point_store(const tl_kernel_builder *k, tl_thread_point *point, LLVMValueRef value)
{
    value = tl_point_finish(k, point, value);
    tl_points_write(k, point, &value, 1);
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
