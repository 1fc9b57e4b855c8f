#include "ir/join.h"

#include "ir/edit.h"

tl_join tl_join_of(tl_arena *arena, const tl_node *join)
{
    const tl_expr *condition = join->body->args[0];
    tl_join parts = {.value = join->body->args[1]};
    for (int i = 0; condition->op == TL_OP_MUL && i < condition->count; i++)
        TL_PUSH(arena, parts.guards, condition->args[i]);
    if (condition->op != TL_OP_MUL && !tl_expr_is_const(condition, 1))
        TL_PUSH(arena, parts.guards, condition);
    return parts;
}

tl_node *tl_join_add(tl_graph *graph, const tl_node *target, tl_reducer reducer,
                     const tl_index *indices, int index_count, tl_join join)
{
    tl_node *node = tl_graph_add_node(graph, NULL, indices, target->rank, index_count);
    node->span = target->span;
    node->fixpoint = target->fixpoint;
    node->role = TL_JOIN;
    const tl_expr *condition =
        join.guards.count ? tl_apply(graph, TL_OP_MUL, join.guards.items, join.guards.count)
                          : tl_const(graph, 1);
    tl_node_define(graph, node, reducer,
                   tl_if(graph, condition, join.value, tl_const(graph, target->background)), NULL);
    return node;
}

void tl_union_define(tl_graph *graph, tl_node *node, tl_reducer reducer, tl_node_list joins)
{
    for (int i = 0; i < joins.count; i++)
        tl_push_argument(graph, tl_load_at(graph, joins.items[i], NULL));
    const tl_expr *const *loads = tl_pop_arguments(graph, joins.count);
    node->role = TL_UNION;
    node->index_count = node->rank;
    tl_node_define(graph, node, TL_REDUCE_NONE,
                   joins.count == 0   ? tl_const(graph, node->background)
                   : joins.count == 1 ? loads[0]
                                      : tl_apply(graph, tl_reducer_op(reducer), loads, joins.count),
                   NULL);
}

tl_reducer tl_union_reducer(const tl_node *node)
{
    if (node->recursion)
        return node->recursion;
    switch (node->body->op) {
    case TL_OP_ADD:
        return TL_REDUCE_SUM;
    case TL_OP_MUL:
        return TL_REDUCE_PROD;
    case TL_OP_MAX:
        return TL_REDUCE_MAX;
    case TL_OP_MIN:
        return TL_REDUCE_MIN;
    default:
        return node->body->tensor ? node->body->tensor->reducer : TL_REDUCE_NONE;
    }
}

const tl_expr *tl_atom(tl_graph *graph, const tl_expr *load)
{
    return tl_binary(graph, TL_OP_NE, load, tl_const(graph, load->tensor->background));
}

bool tl_node_can_be_listed(const tl_node *node)
{
    for (int axis = 0; axis < node->rank; axis++)
        if (node->indices[axis].extent > INT32_MAX / 2)
            return false;
    return node->rank > 0 && node->type != TL_I64 && (node->spread || node->recursion) &&
           node->background == node->background;
}

const tl_expr *tl_atom_load(const tl_expr *guard)
{
    const tl_expr *load = guard->op == TL_OP_NE ? guard->args[0] : NULL;
    return load && load->op == TL_OP_LOAD && tl_node_can_be_listed(load->tensor) &&
                   tl_expr_is_const(guard->args[1], load->tensor->background)
               ? load
               : NULL;
}

typedef struct {
    const tl_expr *load;
    bool has_others;
} sparse_loads;

static void note_sparse_load(const tl_expr *load, void *context)
{
    sparse_loads *found = context;
    if (!load->tensor->is_sparse)
        return;
    found->has_others |= found->load && found->load != load;
    found->load = load;
}

static bool is_guarded_by(const tl_node *join, const tl_expr *load)
{
    const tl_expr *guards = join->body->args[0];
    for (int i = 0; guards->op == TL_OP_MUL && i < guards->count; i++)
        if (tl_atom_load(guards->args[i]) == load)
            return true;
    return tl_atom_load(guards) == load;
}

bool tl_is_sparse_product(const tl_node *join)
{
    sparse_loads found = {0};
    tl_expr_visit_loads(join->body, note_sparse_load, &found);
    const tl_expr *load = found.load;
    if (join->role != TL_JOIN || !load || found.has_others || !tl_node_is_input(load->tensor) ||
        !tl_load_is_plain(load) || !is_guarded_by(join, load))
        return false;
    bool reduces = false;
    for (int axis = 0; axis < load->count; axis++) {
        int index = load->args[axis]->index;
        if (join->indices[index].extent != load->tensor->indices[axis].extent)
            return false;
        reduces |= index >= join->rank && join->indices[index].extent > 1;
    }
    return reduces;
}

const tl_expr *tl_equation_for(const tl_expr *guard, int index)
{
    for (int side = 0; guard->op == TL_OP_EQ && side < 2; side++) {
        const tl_expr *own = guard->args[side], *other = guard->args[!side];
        if (other->op == TL_OP_CAST)
            other = other->args[0];
        if (own->op == TL_OP_INDEX && own->index == index && other->type == TL_I64 &&
            !tl_expr_uses_index(other, index))
            return other;
    }
    return NULL;
}

bool tl_node_is_held_dense(const tl_node *node)
{
    if (node->role == TL_JOIN || node->role == TL_CHANGES)
        return false;
    for (int i = 0; node->is_sparse && i < node->readers.count; i++)
        if (node->readers.items[i]->role == TL_PLAIN)
            return true;
    return !node->is_sparse;
}

double tl_listed_bytes(const tl_node *node)
{
    int value_size = tl_node_is_pattern(node) ? 0 : tl_type_size(node->type);
    return node->spread->count * (value_size + node->rank * (double)sizeof(int32_t));
}
