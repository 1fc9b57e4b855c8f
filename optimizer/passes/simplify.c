/* Folds constants and identities, reads through copies, and drops indices of extent 0 and 1.
 * Nodes are taken in running order, so one sweep sees each operand in its final form. */
#include "optimizer/algebra/identities.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/passes/passes.h"

/* With fewer, a faster division saves nothing and is not worth its last bit. */
enum { MANY_DIVISIONS = 256 };

enum { SHORT_POSITION = 7 }; /* operations and leaves */

/* Marks the tensors whose values decide a comparison or an IF, where the last bit can matter:
 * 41 / 41 is 1, but 41 * (1 / 41) is not. */
static void mark_compared(const tl_node *node, const tl_expr *expr, bool decides, bool *is_compared)
{
    if (!expr)
        return;
    if (decides && (expr->tensor || expr->op == TL_OP_DIV || expr->op == TL_OP_REDUCED))
        is_compared[expr->tensor ? expr->tensor->id : node->id] = true;
    for (int i = 0; i < expr->count && !expr->tensor; i++) {
        bool is_test = tl_op_jumps(expr->op) || (expr->op == TL_OP_IF && i == 0);
        mark_compared(node, expr->args[i], decides || is_test, is_compared);
    }
}

static bool *find_compared(tl_graph *graph)
{
    bool *is_compared = TL_NEW(tl_arena_scratch(&graph->arena), bool, graph->id_count);
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        const tl_node *node = graph->nodes.items[i];
        mark_compared(node, node->epilogue, is_compared[node->id], is_compared);
        mark_compared(node, node->body, is_compared[node->id], is_compared);
    }
    return is_compared;
}

/* A constant, a position, or another tensor's cells in some arrangement. */
static bool is_trivial(const tl_node *node)
{
    if (!tl_node_is_elementwise(node) || node->region)
        return false;
    if (tl_type_is_complex(node->type) != tl_type_is_complex(node->body->type))
        return false;
    if (node->body->op == TL_OP_COMPLEX) /* an input's two parts */
        return node->body->args[0]->tensor && tl_load_is_direct(node->body->args[0]);
    if (node->body->op == TL_OP_LOAD && node->is_opaque && node->body->tensor->body &&
        !node->body->tensor->is_opaque)
        return false;
    return node->body->op == TL_OP_LOAD
               ? tl_load_is_direct(node->body)
               : node->body->count == 0 ||
                     (node->body->is_position && node->body->size <= SHORT_POSITION);
}

/* Such a copy also agrees with its source outside its axes, where both read as 0. */
static bool is_permutation(const tl_node *copy)
{
    const tl_expr *load = copy->body;
    if (load->op != TL_OP_LOAD || load->count != copy->rank || !tl_load_is_plain(load))
        return false;
    for (int axis = 0; axis < load->count; axis++)
        if (copy->indices[load->args[axis]->index].extent != load->tensor->indices[axis].extent)
            return false;
    return true;
}

static const tl_expr *simplify_part(tl_graph *graph, const tl_expr *expr, void *context)
{
    const tl_identity_context *where = context;
    if (expr->op != TL_OP_LOAD)
        return tl_apply_identities(graph, expr, context);
    bool can_forward = is_trivial(expr->tensor) &&
                       (tl_load_is_inside(where->node, expr) || is_permutation(expr->tensor));
    return can_forward ? tl_load_expand(graph, expr) : expr;
}

static bool simplify_formula(tl_graph *graph, tl_node *node, bool is_compared)
{
    tl_identity_context where = {
        .node = node,
        .divides_exactly =
            is_compared || tl_node_volume(node, 0, node->index_count) < MANY_DIVISIONS,
    };
    const tl_expr *body = tl_expr_rewrite(graph, node->body, simplify_part, &where);
    const tl_expr *epilogue = tl_expr_rewrite(graph, node->epilogue, simplify_part, &where);
    if (body == node->body && epilogue == node->epilogue)
        return false;
    if ((body->size > TL_EXPR_SIZE_LIMIT && body->size > node->body->size) ||
        (epilogue && epilogue->size > TL_EXPR_SIZE_LIMIT))
        return false;
    tl_node_define(graph, node, node->reducer, body, epilogue);
    return true;
}

static bool drop_empty_reduction(tl_graph *graph, tl_node *node)
{
    if (tl_type_is_word(node->body->type) ||
        tl_node_volume(node, node->rank, node->index_count) != 0)
        return false;
    node->index_count = node->rank;
    tl_node_define(graph, node, node->reducer, tl_const(graph, tl_reducer_identity(node->reducer)),
                   node->epilogue);
    return true;
}

static bool has_unit_index(const tl_node *node, int end)
{
    for (int i = 0; i < end; i++)
        if (node->indices[i].extent == 1)
            return true;
    return false;
}

/* Copies the node's indices to `kept`, leaving out those of extent 1 from `first` on, and returns
 * what to put for each old one. */
static const tl_expr **renumber(tl_graph *graph, const tl_node *node, int first, tl_index *kept,
                                int *count)
{
    const tl_expr **positions =
        TL_NEW(tl_arena_scratch(&graph->arena), const tl_expr *, node->index_count);
    int next = 0;
    for (int i = 0; i < node->index_count; i++) {
        bool is_unit = node->indices[i].extent == 1;
        positions[i] = is_unit ? tl_const(graph, 0) : tl_index_of(graph, next);
        if (!is_unit || i < first)
            kept[next++] = node->indices[i];
    }
    *count = next;
    return positions;
}

/* Puts 0 for each index of extent 1, and unbinds it. */
static bool fix_unit_indices(tl_graph *graph, tl_node *node)
{
    /* With nothing left bound, the body goes wherever the epilogue uses it. */
    bool may_outgrow =
        node->epilogue && (double)node->epilogue->size * node->body->size > TL_EXPR_SIZE_LIMIT;
    if (may_outgrow || !has_unit_index(node, node->index_count))
        return false;
    int count;
    const tl_expr **positions = renumber(graph, node, node->rank, node->indices, &count);
    const tl_expr *body = tl_expr_substitute(graph, node->body, positions);
    const tl_expr *epilogue = tl_expr_substitute(graph, node->epilogue, positions);
    bool changed = count < node->index_count || body != node->body || epilogue != node->epilogue;
    node->index_count = count;
    tl_node_define(graph, node, node->reducer, body, epilogue);
    return changed;
}

/* Moves the formula to a tensor without the axes of extent 1. The node becomes a copy of that,
 * which its readers then read through. */
static bool drop_unit_axes(tl_graph *graph, tl_node *node)
{
    if (node->is_output || node->readers.count == 0 || !has_unit_index(node, node->rank) ||
        is_trivial(node))
        return false;
    tl_arena *scratch = tl_arena_scratch(&graph->arena);
    tl_int_list axes = {0};
    for (int i = 0; i < node->rank; i++)
        if (node->indices[i].extent != 1)
            TL_PUSH(scratch, axes, i);
    int count;
    tl_index *indices = TL_NEW(scratch, tl_index, node->index_count);
    const tl_expr **positions = renumber(graph, node, 0, indices, &count);
    const tl_expr *body = tl_expr_substitute(graph, node->body, positions);
    if (node->epilogue && count == axes.count)
        return false; /* see may_outgrow */

    tl_node *squeezed = tl_graph_add_node(graph, node->name, indices, axes.count, count);
    squeezed->span = node->span;
    squeezed->is_boolean = node->is_boolean;
    squeezed->type = node->type;
    squeezed->is_opaque = node->is_opaque;
    squeezed->is_truth = node->is_truth;
    tl_node_define(graph, squeezed, node->reducer, body,
                   tl_expr_substitute(graph, node->epilogue, positions));
    tl_node_become(graph, node, tl_load_at(graph, squeezed, axes.items));
    return true;
}

/* A carry's source is stored even if it is a copy. Readers that went past it would have its formula
 * stored a second time, or computed again. */
static bool settle_states(tl_graph *graph)
{
    bool changed = false;
    for (int i = 0; i < graph->carries.count; i++)
        while (tl_node_take_over(graph, graph->carries.items[i]->source))
            changed = true;
    if (changed)
        tl_graph_sort(graph);
    return changed;
}

tl_status tl_pass_simplify(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                           tl_diag *diag)
{
    *changed |= settle_states(graph);
    const bool *is_compared = find_compared(graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        tl_node *node = graph->nodes.items[i];
        if (node->region)
            continue;
        *changed |= drop_empty_reduction(graph, node);
        bool has_one_step = node->recurrence && node->indices[node->steps.axis].extent == 1;
        *changed |= !has_one_step && fix_unit_indices(graph, node);
        *changed |= simplify_formula(graph, node, is_compared[node->id]);
        *changed |= !has_one_step && drop_unit_axes(graph, node);
    }
    if (*changed)
        tl_graph_sort(graph);
    for (int i = 0; i < graph->outputs.count; i++)
        *changed |= tl_node_take_over(graph, graph->outputs.items[i]);
    return TL_OK;
}
