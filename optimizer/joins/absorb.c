/* Puts the joins of a union in the place of a load of it, where the reader only filters or reduces
 * it further. The union is then never stored, and the reader's guards apply before its work:
 *
 *     T[x, z] = MAX y. E[x, y] E[y, z];  S = T[x, z] (x != z)    becomes
 *     S = MAX y. E[x, y] E[y, z] (x != z) */
#include "ir/edit.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/joins/unions.h"

enum { MAX_GUARDS = 48 };

static bool is_absorbed_by(const tl_node *source, const tl_node *target, tl_reducer reducer,
                           const tl_clause *clause, const tl_expr *load)
{
    if (tl_node_is_pattern(source))
        return reducer == TL_REDUCE_MAX || reducer == TL_REDUCE_MIN;
    tl_reducer own = tl_union_reducer(source);
    return reducer && clause->join.value == load && (!own || own == reducer) &&
           source->background == target->background;
}

static bool contains(const tl_expr *expr, const tl_expr *part)
{
    for (int i = 0; expr != part && i < expr->count; i++)
        if (contains(expr->args[i], part))
            return true;
    return expr == part;
}

static tl_node_list joins_of(tl_arena *arena, const tl_node *node)
{
    tl_node_list joins = {0};
    for (int i = 0; i < (node->body->tensor ? 1 : node->body->count); i++)
        TL_PUSH(arena, joins, (node->body->tensor ? node->body : node->body->args[i])->tensor);
    return joins;
}

/* `atom` is the guard that asks for the load. */
static bool can_absorb(const tl_join_maker *j, const tl_node *target, tl_reducer reducer,
                       const tl_clause *clause, const tl_expr *load, int atom)
{
    const tl_node *source = load->tensor;
    bool shares_cycle = source->fixpoint && source->fixpoint == target->fixpoint;
    if (source->role != TL_UNION || source->recursion ||
        !(shares_cycle || tl_node_is_exclusive(source)) || (source->fixpoint && !shares_cycle) ||
        !tl_load_is_direct(load) || !tl_load_is_inside(&clause->scope, load) ||
        !is_absorbed_by(source, target, reducer, clause, load) ||
        (clause->join.value->indices & ~load->indices))
        return false;
    tl_expr_list guards = clause->join.guards;
    for (int i = 0; i < guards.count; i++)
        if (i != atom &&
            ((guards.items[i]->indices & ~load->indices) || contains(guards.items[i], load)))
            return false;
    tl_node_list joins = joins_of(j->arena, source);
    for (int i = 0; i < joins.count; i++)
        if (clause->scope.index_count + joins.items[i]->index_count - source->rank >
                TL_MAX_JOIN_INDICES ||
            (guards.count > 1 && guards.count + joins.items[i]->body->args[0]->count > MAX_GUARDS))
            return false;
    return guards.count <= 1 || joins.count <= TL_MAX_CASES;
}

static tl_clause merge(const tl_join_maker *j, const tl_clause *outer, const tl_expr *load,
                       int atom, const tl_node *join)
{
    tl_graph *graph = j->graph;
    tl_clause merged = {.scope = outer->scope};
    const tl_expr **positions = TL_NEW(j->arena, const tl_expr *, join->index_count);
    for (int i = 0; i < join->index_count; i++)
        positions[i] =
            i < join->rank
                ? load->args[i]
                : tl_index_of(graph, tl_node_add_index(graph, &merged.scope, join->indices[i]));
    tl_analysis a = tl_analysis_of(j, &merged.scope);
    tl_join inner = tl_join_of(j->arena, join);
    for (int i = 0; i < inner.guards.count; i++)
        tl_add_guard(&a, &merged.join.guards,
                     tl_expr_substitute(graph, inner.guards.items[i], positions));
    for (int i = 0; i < outer->join.guards.count; i++)
        if (i != atom)
            tl_add_guard(&a, &merged.join.guards, outer->join.guards.items[i]);
    merged.join.value = tl_expr_replace(graph, outer->join.value, load,
                                        tl_expr_substitute(graph, inner.value, positions));
    return merged;
}

tl_clauses tl_absorb_unions(const tl_join_maker *j, const tl_node *target, tl_reducer reducer,
                            tl_clause clause)
{
    tl_clauses clauses = {0};
    for (int atom = 0; atom < clause.join.guards.count; atom++) {
        const tl_expr *load = tl_atom_load(clause.join.guards.items[atom]);
        if (!load || !can_absorb(j, target, reducer, &clause, load, atom))
            continue;
        tl_node_list joins = joins_of(j->arena, load->tensor);
        for (int i = 0; i < joins.count; i++)
            TL_PUSH(j->arena, clauses, merge(j, &clause, load, atom, joins.items[i]));
        return clauses;
    }
    TL_PUSH(j->arena, clauses, clause);
    return clauses;
}
