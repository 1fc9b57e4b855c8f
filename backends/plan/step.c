/* From a node to a loop nest over flat buffers. */
#include <string.h>

#include "backends/plan/plan.h"
#include "ir/recurrence.h"

const tl_expr *tl_read(tl_graph *graph, tl_node *tensor, const tl_expr *offset,
                       const tl_expr *guard)
{
    tl_expr model = {.op = TL_OP_READ, .tensor = tensor, .count = 2};
    return tl_expr_like(graph, &model,
                        (const tl_expr *[]){tl_offset_normalize(graph, offset), guard});
}

const tl_expr *tl_origin(tl_graph *graph, int loop, int64_t highest)
{
    tl_expr model = {.op = TL_OP_ORIGIN, .index = loop, .value = (double)highest};
    return highest ? tl_expr_like(graph, &model, NULL) : tl_const(graph, 0);
}

typedef struct {
    tl_graph *graph;
    const tl_node *node;
    const tl_expr **in_block, **in_tensor; /* the position of each of the node's indices */
} flattener;

static int64_t block_extent(const tl_node *node, int index)
{
    const tl_index *walked = &node->indices[index];
    return walked->loop ? node->region->loops[walked->loop - 1].block : walked->extent;
}

static const tl_expr *flatten(const flattener *f, const tl_expr *expr);

/* Along the step axis of a recurrence's member; see tl_stored_extent. */
static const tl_expr *stored_step(const flattener *f, const tl_node *member, const tl_expr *step)
{
    int64_t count = tl_stored_extent(member, member->steps.axis);
    if (member->steps.history > 0)
        return tl_binary(f->graph, TL_OP_MOD, tl_offset_shift(f->graph, step, count),
                         tl_const(f->graph, (double)count));
    return member->is_local ? tl_const(f->graph, 0)
                            : tl_offset_shift(f->graph, step, -member->steps.first_kept);
}

/* In the tensor that holds the cells. */
static const tl_expr *position_of(const flattener *f, const tl_expr *load, int axis)
{
    const tl_expr *position = flatten(f, load->args[axis]);
    return load->tensor->source && axis == load->tensor->steps.axis
               ? tl_offset_shift(f->graph, position, tl_carry_shift(load->tensor))
               : position;
}

static const tl_expr *flat_offset(const flattener *f, const tl_expr *load)
{
    const tl_node *tensor = tl_storage_of(load);
    const tl_expr *offset = tl_const(f->graph, 0);
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        const tl_expr *position = position_of(f, load, axis);
        if (tl_is_step_axis(tensor, axis))
            position = stored_step(f, tensor, position);
        else if (tensor->is_local && tensor->indices[axis].loop)
            position = f->in_block[load->args[axis]->index];
        offset = tl_offset_add(f->graph, offset, position, stride);
        stride *= tl_stored_extent(tensor, axis);
    }
    return tl_offset_normalize(f->graph, offset);
}

static const tl_expr *also(tl_graph *graph, const tl_expr *guard, tl_op op, const tl_expr *position,
                           double bound)
{
    const tl_expr *test = tl_binary(graph, op, position, tl_const(graph, bound));
    return tl_expr_is_const(guard, 1) ? test : tl_binary(graph, TL_OP_MIN, guard, test);
}

/* The positions that need no guard. A ring starts with zeros for the steps before the first. */
static tl_range safe_positions(const tl_node *tensor, int axis)
{
    tl_range safe = {0, (double)tensor->indices[axis].extent - 1};
    if (tl_is_step_axis(tensor, axis) && tensor->steps.is_backward)
        safe.high += (double)tensor->steps.history;
    else if (tl_is_step_axis(tensor, axis))
        safe.low -= (double)tensor->steps.history;
    return safe;
}

static const tl_expr *flat_guard(const flattener *f, const tl_expr *load)
{
    const tl_node *tensor = tl_storage_of(load);
    const tl_expr *guard = tl_const(f->graph, 1);
    for (int axis = 0; axis < load->count; axis++) {
        tl_range range = tl_position_range(load->args[axis], f->node->indices),
                 safe = safe_positions(tensor, axis);
        double shift = tensor != load->tensor && axis == load->tensor->steps.axis
                           ? tl_carry_shift(load->tensor)
                           : 0;
        if (range.low + shift < safe.low)
            guard = also(f->graph, guard, TL_OP_GE, position_of(f, load, axis), 0);
        if (range.high + shift > safe.high)
            guard = also(f->graph, guard, TL_OP_LT, position_of(f, load, axis),
                         (double)tensor->indices[axis].extent);
    }
    return guard;
}

static const tl_expr *flatten(const flattener *f, const tl_expr *expr)
{
    if (!expr)
        return NULL;
    if (expr->op == TL_OP_INDEX)
        return f->in_tensor[expr->index];
    if (expr->op == TL_OP_LOAD && tl_node_cells(tl_storage_of(expr)) == 0) {
        const tl_expr *zero = tl_const(f->graph, 0);
        return tl_type_is_word(expr->type) ? tl_binary(f->graph, TL_OP_BIT, zero, zero) : zero;
    }
    if (expr->op == TL_OP_LOAD)
        return tl_read(f->graph, tl_storage_of(expr), flat_offset(f, expr), flat_guard(f, expr));
    const tl_expr **args = TL_NEW(&f->graph->arena, const tl_expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        args[i] = flatten(f, expr->args[i]);
    return tl_expr_like(f->graph, expr, args);
}

static void place_index(flattener *f, int index, tl_step *step)
{
    const tl_node *node = f->node;
    tl_index own = {.extent = block_extent(node, index), .name = node->indices[index].name};
    const tl_expr *position = tl_const(f->graph, 0);
    if (own.extent > 1) {
        position = tl_index_of(f->graph, step->index_count);
        step->indices[step->index_count++] = own;
        step->rank += index < node->rank;
    }
    f->in_block[index] = f->in_tensor[index] = position;
    int64_t highest = node->indices[index].extent - own.extent;
    if (highest > 0) {
        const tl_expr *origin = tl_origin(f->graph, node->indices[index].loop - 1, highest);
        f->in_tensor[index] =
            own.extent > 1 ? tl_offset_add(f->graph, origin, position, 1) : origin;
    }
}

bool tl_step_build(tl_graph *graph, tl_node *node, tl_step *step)
{
    if (tl_node_cells(node) == 0)
        return false;
    *step = (tl_step){.node = node, .reducer = node->reducer};
    step->indices = TL_NEW(&graph->arena, tl_index, node->index_count);
    flattener f = {graph, node, TL_NEW(&graph->arena, const tl_expr *, node->index_count),
                   TL_NEW(&graph->arena, const tl_expr *, node->index_count)};
    for (int i = 0; i < node->index_count; i++)
        place_index(&f, i, step);
    step->body = flatten(&f, node->body);
    step->epilogue = flatten(&f, node->epilogue);
    step->wanted = flatten(&f, node->wanted);
    if (node->wanted && !(node->wanted->indices & ~tl_first_indices(node->rank)))
        step->unwanted = tl_const(graph, node->background);
    step->offset = flat_offset(&f, tl_load_at(graph, node, NULL));
    if (step->index_count == step->rank) {
        if (tl_reducer_finds_position(step->reducer))
            step->body = tl_unary(graph, TL_OP_POSITION, tl_const(graph, 0));
        if (step->epilogue)
            step->body = tl_expr_replace(graph, step->epilogue, tl_reduced(graph, step->reducer),
                                         step->body);
        step->reducer = TL_REDUCE_NONE;
        step->epilogue = NULL;
    }
    tl_step_merge_indices(graph, step);
    return true;
}

static const tl_expr *put_position(tl_graph *graph, const tl_expr *expr, void *context)
{
    const tl_expr *const *positions = context;
    if (expr->op == TL_OP_READ)
        return tl_read(graph, expr->tensor, expr->args[0], expr->args[1]);
    return expr->op == TL_OP_INDEX && positions[expr->index] ? positions[expr->index] : expr;
}

void tl_step_substitute(tl_graph *graph, tl_step *step, const tl_expr *const *positions)
{
    step->body = tl_expr_rewrite(graph, step->body, put_position, (void *)positions);
    step->epilogue = tl_expr_rewrite(graph, step->epilogue, put_position, (void *)positions);
    step->wanted = tl_expr_rewrite(graph, step->wanted, put_position, (void *)positions);
    step->offset = tl_offset_normalize(
        graph, tl_expr_rewrite(graph, step->offset, put_position, (void *)positions));
}

int64_t tl_step_volume(const tl_step *step, tl_index_mask indices)
{
    int64_t volume = 1;
    for (int i = 0; i < step->index_count; i++)
        if (indices & tl_index_bit(i))
            volume *= step->indices[i].extent;
    return volume;
}

static bool walks_as_one(const tl_step *step, const tl_expr *offset, int outer, int inner)
{
    int64_t outer_stride, inner_stride;
    return tl_offset_stride(offset, outer, &outer_stride) &&
           tl_offset_stride(offset, inner, &inner_stride) &&
           (double)outer_stride == (double)inner_stride * (double)step->indices[inner].extent;
}

static bool can_merge(const tl_step *step, const tl_expr *expr, int outer, int inner)
{
    tl_index_mask both = tl_index_bit(outer) | tl_index_bit(inner);
    if (!expr || !(expr->indices & both))
        return true;
    if (expr->op == TL_OP_READ)
        return !(expr->args[1]->indices & both) && walks_as_one(step, expr->args[0], outer, inner);
    for (int i = 0; i < expr->count; i++)
        if (!can_merge(step, expr->args[i], outer, inner))
            return false;
    return expr->op != TL_OP_INDEX;
}

bool tl_step_can_merge(const tl_step *step, int outer, int inner)
{
    return walks_as_one(step, step->offset, outer, inner) &&
           can_merge(step, step->body, outer, inner) &&
           can_merge(step, step->wanted, outer, inner) &&
           can_merge(step, step->epilogue, outer, inner);
}

/* Hands the outer index's extent to one of the `left` that it walks as one with, if there is any.
 */
static bool merge_into_another(tl_graph *graph, tl_step *step, int outer, tl_index_mask left)
{
    for (int inner = 0; inner < step->index_count; inner++) {
        if (inner == outer || !(left & tl_index_bit(inner)) ||
            (inner < step->rank) != (outer < step->rank) || !tl_step_can_merge(step, outer, inner))
            continue;
        tl_index *merged = &step->indices[inner];
        merged->extent *= step->indices[outer].extent;
        if (merged->name && step->indices[outer].name)
            merged->name =
                tl_arena_printf(&graph->arena, "%s.%s", step->indices[outer].name, merged->name);
        return true;
    }
    return false;
}

void tl_step_merge_indices(tl_graph *graph, tl_step *step)
{
    tl_index_mask left = ~(tl_index_mask)0;
    for (int outer = 0; outer < step->index_count; outer++)
        if (merge_into_another(graph, step, outer, left))
            left &= ~tl_index_bit(outer);
    if (!~left)
        return;
    const tl_expr *positions[TL_MAX_STEP_INDICES];
    int count = 0, rank = 0;
    for (int i = 0; i < step->index_count; i++) {
        positions[i] = left & tl_index_bit(i) ? tl_index_of(graph, count) : tl_const(graph, 0);
        if (left & tl_index_bit(i)) {
            rank += i < step->rank;
            step->indices[count++] = step->indices[i];
        }
    }
    step->rank = rank;
    step->index_count = count;
    tl_step_substitute(graph, step, positions);
}
