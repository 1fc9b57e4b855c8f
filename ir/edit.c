#include "ir/edit.h"

#include <assert.h>
#include <math.h>

const tl_expr *tl_extract_as(tl_graph *graph, const tl_node *host, const tl_expr *expr,
                             tl_reducer reducer, tl_int_list free, tl_int_list bound)
{
    tl_arena *work = &graph->workspace;
    int count = free.count + bound.count;
    tl_index *indices = TL_NEW(work, tl_index, count);
    const tl_expr **renamed = TL_NEW(work, const tl_expr *, host->index_count);
    for (int i = 0; i < count; i++) {
        int index = i < free.count ? free.items[i] : bound.items[i - free.count];
        indices[i] = host->indices[index];
        renamed[index] = tl_index_of(graph, i);
    }
    tl_node *node = tl_graph_add_node(graph, NULL, indices, free.count, count);
    node->span = host->span;
    node->region = host->region;
    node->fixpoint = host->fixpoint;
    tl_node_define(graph, node, reducer, tl_expr_substitute(graph, expr, renamed), NULL);
    tl_arena_release(work);
    return tl_load_at(graph, node, free.items);
}

const tl_expr *tl_extract(tl_graph *graph, const tl_node *host, const tl_expr *expr,
                          tl_reducer reducer, tl_int_list bound)
{
    tl_arena *work = &graph->workspace;
    bool *seen = TL_NEW(work, bool, host->index_count);
    for (int i = 0; i < bound.count; i++)
        seen[bound.items[i]] = true;
    tl_int_list free = {0};
    tl_expr_list_indices(&graph->arena, expr, seen, &free);
    return tl_extract_as(graph, host, expr, reducer, free, bound);
}

void tl_node_become(tl_graph *graph, tl_node *node, const tl_expr *formula)
{
    node->index_count = node->rank;
    tl_node_define(graph, node, TL_REDUCE_NONE, formula, NULL);
}

void tl_node_define_trimmed(tl_graph *graph, tl_node *node, tl_reducer reducer, const tl_expr *body,
                            const tl_expr *epilogue)
{
    tl_arena *work = &graph->workspace;
    bool *is_used = TL_NEW(work, bool, node->index_count);
    tl_expr_list_indices(work, body, is_used, &(tl_int_list){0});
    const tl_expr **renamed = TL_NEW(work, const tl_expr *, node->index_count);
    int kept = node->rank;
    for (int i = node->rank; i < node->index_count; i++)
        if (is_used[i]) {
            renamed[i] = tl_index_of(graph, kept);
            node->indices[kept++] = node->indices[i];
        }
    node->index_count = kept;
    tl_node_define(graph, node, reducer, tl_expr_substitute(graph, body, renamed), epilogue);
    tl_arena_release(work);
}

int tl_node_add_index(tl_graph *graph, tl_node *node, tl_index index)
{
    tl_index *indices = TL_NEW(&graph->arena, tl_index, node->index_count + 1);
    for (int i = 0; i < node->index_count; i++)
        indices[i] = node->indices[i];
    indices[node->index_count] = index;
    node->indices = indices;
    return node->index_count++;
}

bool tl_node_is_unordered(const tl_node *node)
{
    const tl_expr *body = node->body;
    return body && node->role == TL_PLAIN && node->type != TL_I64 && !node->recursion &&
           tl_op_describe(body->op)->associative && body->count > 2 &&
           (node->reducer == TL_REDUCE_NONE || tl_distributes(body->op, node->reducer));
}

/* For each factor, the bound indices that no later one uses. */
static tl_int_list *find_last_uses(tl_graph *graph, const tl_node *node)
{
    const tl_expr *product = node->body;
    tl_int_list *last_uses = TL_NEW(&graph->arena, tl_int_list, product->count);
    bool *seen = TL_NEW(&graph->arena, bool, node->index_count);
    for (int i = 0; i < node->rank; i++)
        seen[i] = true;
    for (int i = product->count - 1; i >= 0; i--)
        tl_expr_list_indices(&graph->arena, product->args[i], seen, &last_uses[i > 0 ? i : 1]);
    for (int i = node->rank; i < node->index_count; i++)
        if (!seen[i]) /* one that no factor uses still counts */
            TL_PUSH(&graph->arena, last_uses[1], i);
    return last_uses;
}

void tl_node_pair_factors(tl_graph *graph, tl_node *node)
{
    const tl_expr *product = node->body, *so_far = product->args[0];
    const tl_int_list *last_uses = find_last_uses(graph, node);
    for (int i = 1; i < product->count; i++) {
        so_far = tl_binary(graph, product->op, so_far, product->args[i]);
        if (i < product->count - 1)
            so_far = tl_extract(graph, node, so_far, node->reducer, last_uses[i]);
    }
    tl_node_define_trimmed(graph, node, node->reducer, so_far, node->epilogue);
}

void tl_graph_pair_factors(tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (tl_node_is_unordered(graph->nodes.items[i]))
            tl_node_pair_factors(graph, graph->nodes.items[i]);
    tl_graph_sort(graph);
}

static tl_range combine_ranges(tl_op op, tl_range a, tl_range b)
{
    switch (op) {
    case TL_OP_ADD:
        return (tl_range){a.low + b.low, a.high + b.high};
    case TL_OP_SUB:
        return (tl_range){a.low - b.high, a.high - b.low};
    case TL_OP_FLOOR_DIV:
        return (tl_range){floor(a.low / b.low), floor(a.high / b.low)};
    case TL_OP_MOD:
        return (tl_range){0, a.low >= 0 ? fmin(a.high, b.low - 1) : b.low - 1};
    default: {
        double p = a.low * b.low, q = a.low * b.high, r = a.high * b.low, s = a.high * b.high;
        return (tl_range){fmin(fmin(p, q), fmin(r, s)), fmax(fmax(p, q), fmax(r, s))};
    }
    }
}

tl_range tl_position_range_from(const tl_expr *position, const tl_index *indices, int index)
{
    if (position->op == TL_OP_LOAD && position->tensor->position_count)
        return (tl_range){0, (double)position->tensor->position_count - 1};
    if (!position->is_position)
        return (tl_range){-INFINITY, INFINITY};
    if (position->op == TL_OP_INDEX && position->index != index)
        return (tl_range){0, fmax(0, (double)indices[position->index].extent - 1)};
    if (position->count == 0)
        return (tl_range){position->op == TL_OP_ORIGIN ? 0 : position->value, position->value};
    tl_range range = tl_position_range_from(position->args[0], indices, index);
    if (position->op == TL_OP_NEG)
        return (tl_range){-range.high, -range.low};
    for (int i = 1; i < position->count; i++)
        range = combine_ranges(position->op, range,
                               tl_position_range_from(position->args[i], indices, index));
    return range;
}

tl_range tl_position_range(const tl_expr *position, const tl_index *indices)
{
    return tl_position_range_from(position, indices, TL_NO_INDEX);
}

bool tl_subscript_is_inside(const tl_node *reader, const tl_expr *load, int axis)
{
    assert(!(load->indices & ~tl_first_indices(reader->index_count)));
    tl_range range = tl_position_range(load->args[axis], reader->indices);
    return range.low >= 0 && range.high < (double)load->tensor->indices[axis].extent;
}

bool tl_load_is_inside(const tl_node *reader, const tl_expr *load)
{
    for (int axis = 0; axis < load->count; axis++)
        if (!tl_subscript_is_inside(reader, load, axis))
            return false;
    return true;
}

bool tl_uses_index_as_value(const tl_expr *expr, int index)
{
    for (int i = 0; i < expr->count; i++)
        if (!(expr->tensor && expr->args[i]->op == TL_OP_INDEX) &&
            tl_uses_index_as_value(expr->args[i], index))
            return true;
    return expr->op == TL_OP_INDEX && expr->index == index;
}

const tl_expr *tl_look_up_is_below(tl_graph *graph, const tl_expr *look_up, int64_t extent)
{
    const tl_expr *real = tl_cast(graph, look_up, tl_real_type(graph));
    return tl_binary(graph, TL_OP_MIN, tl_binary(graph, TL_OP_GE, real, tl_const(graph, 0)),
                     tl_binary(graph, TL_OP_LT, real, tl_const(graph, (double)extent)));
}

bool tl_load_is_plain(const tl_expr *load)
{
    tl_index_mask seen = 0;
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        if (subscript->op != TL_OP_INDEX)
            return false;
        for (int earlier = 0; (seen & subscript->indices) && earlier < axis; earlier++)
            if (load->args[earlier] == subscript)
                return false;
        seen |= subscript->indices;
    }
    return true;
}

const tl_expr *tl_load_expand(tl_graph *graph, const tl_expr *load)
{
    return tl_expr_substitute(graph, load->tensor->body, load->args);
}

bool tl_node_rewrite(tl_graph *graph, tl_node *node, tl_rewrite_fn *rule, void *context)
{
    const tl_expr *body = tl_expr_rewrite(graph, node->body, rule, context);
    const tl_expr *epilogue = tl_expr_rewrite(graph, node->epilogue, rule, context);
    bool changed = body != node->body || epilogue != node->epilogue;
    tl_node_define(graph, node, node->reducer, body, epilogue);
    return changed;
}

tl_node *tl_node_duplicate(tl_graph *graph, const tl_node *node)
{
    tl_node *copy = tl_graph_add_node(graph, NULL, node->indices, node->rank, node->index_count);
    for (int axis = 0; axis < node->rank; axis++)
        copy->indices[axis].loop = 0;
    copy->span = node->span;
    copy->type = node->type;
    copy->is_truth = node->is_truth;
    tl_node_define(graph, copy, node->reducer, node->body, node->epilogue);
    copy->is_boolean = node->is_boolean;
    return copy;
}

void tl_node_leave_region(tl_node *node)
{
    node->region = NULL;
    for (int axis = 0; axis < node->rank; axis++)
        node->indices[axis].loop = 0;
}

typedef struct {
    tl_node *const *stand_ins;
    int id_count;
} redirection;

static const tl_expr *redirect_load(tl_graph *graph, const tl_expr *expr, void *context)
{
    const redirection *r = context;
    tl_node *stand_in =
        expr->tensor && expr->tensor->id < r->id_count ? r->stand_ins[expr->tensor->id] : NULL;
    return stand_in ? tl_load(graph, stand_in, expr->args) : expr;
}

void tl_node_redirect(tl_graph *graph, tl_node *node, tl_node *const *stand_ins, int id_count)
{
    tl_node_rewrite(graph, node, redirect_load, &(redirection){stand_ins, id_count});
}

bool tl_expr_reads_region(const tl_expr *expr, const tl_region *region)
{
    for (int i = 0; i < expr->count; i++)
        if (tl_expr_reads_region(expr->args[i], region))
            return true;
    const tl_node *read = expr->tensor;
    return region && read && (read->source ? read->source : read)->region == region;
}
