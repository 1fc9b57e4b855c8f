/* Makes a round of a fixpoint cost what changed in the last one. A join can have a new value only
 * where a recursive tensor that it reads has one, so it becomes one join for each such load:
 *
 *     P[x, z] max= MAX y. P[x, y] P[y, z]    becomes
 *     P[x, z] max= max(MAX y. changes of P[x, y] P[y, z], MAX y. P[x, y] changes of P[y, z]) */
#include "ir/edit.h"
#include "ir/join_order.h"
#include "optimizer/passes/passes.h"

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    tl_node **changes; /* by id */
    const tl_node *join;
    tl_expr_list loads; /* of the members of its fixpoint */
    bool are_all_listed;
} rewriter;

static void note_load(const tl_expr *load, void *context)
{
    rewriter *r = context;
    const tl_node *tensor = load->tensor;
    if (tensor->fixpoint != r->join->fixpoint)
        return;
    r->are_all_listed &= tensor->recursion && tensor->role == TL_UNION &&
                         tl_node_can_be_listed(tensor) &&
                         (tensor->background == 0 || tl_load_is_inside(r->join, load));
    for (int i = 0; i < r->loads.count; i++)
        if (r->loads.items[i] == load)
            return;
    TL_PUSH(r->arena, r->loads, load);
}

static tl_node *changes_of(rewriter *r, tl_node *tensor)
{
    tl_node **changes = &r->changes[tensor->id];
    if (*changes)
        return *changes;
    const char *name =
        tl_arena_printf(r->arena, "%s%s.new", tensor->name[0] == '%' ? "" : "%", tensor->name);
    tl_node *node = tl_graph_add_node(r->graph, name, tensor->indices, tensor->rank, tensor->rank);
    node->span = tensor->span;
    node->fixpoint = tensor->fixpoint;
    node->role = TL_CHANGES;
    node->is_sparse = true;
    node->background = tensor->background;
    tl_node_set_spread(r->graph, node, tensor->spread->count, tensor->spread->distinct);
    tl_node_define(r->graph, node, TL_REDUCE_NONE, tl_load_at(r->graph, tensor, NULL), NULL);
    return *changes = node;
}

static tl_join replace_in(const rewriter *r, tl_join join, const tl_expr *part,
                          const tl_expr *replacement)
{
    tl_join replaced = {.value = tl_expr_replace(r->graph, join.value, part, replacement)};
    for (int i = 0; i < join.guards.count; i++)
        TL_PUSH(r->arena, replaced.guards,
                tl_expr_replace(r->graph, join.guards.items[i], part, replacement));
    return replaced;
}

static int find_guard(tl_join join, const tl_expr *guard)
{
    for (int i = 0; i < join.guards.count; i++)
        if (join.guards.items[i] == guard)
            return i;
    return -1;
}

/* The changes of a dense tensor are only positions: its own cells have the latest values. */
static tl_join where_changed(rewriter *r, tl_join join, const tl_expr *load)
{
    const tl_expr *changed = tl_load(r->graph, changes_of(r, load->tensor), load->args);
    const tl_expr *atom = tl_atom(r->graph, changed);
    join = load->tensor->is_sparse ? replace_in(r, join, load, changed)
                                   : replace_in(r, join, tl_atom(r->graph, load), atom);
    if (find_guard(join, atom) < 0)
        TL_PUSH(r->arena, join.guards, atom);
    return join;
}

static void add_join(rewriter *r, const tl_node *target, tl_join parts, tl_node_list *joins)
{
    TL_PUSH(r->arena, *joins,
            tl_join_add(r->graph, target, target->recursion, r->join->indices, r->join->index_count,
                        parts));
}

/* False if it must stay as it is. */
static bool add_variants(rewriter *r, const tl_node *target, const tl_node *join,
                         tl_node_list *joins)
{
    r->join = join;
    r->loads.count = 0;
    r->are_all_listed = true;
    tl_expr_visit_loads(join->body, note_load, r);
    if (r->loads.count == 0 || !r->are_all_listed)
        return false;
    tl_join parts = tl_join_of(r->arena, join), at_start = parts;
    bool needs_cells = false;
    for (int i = 0; i < r->loads.count; i++) {
        const tl_expr *load = r->loads.items[i];
        add_join(r, target, where_changed(r, parts, load), joins);
        needs_cells |= find_guard(parts, tl_atom(r->graph, load)) >= 0;
        at_start = replace_in(r, at_start, load, tl_const(r->graph, load->tensor->background));
    }
    if (!needs_cells)
        add_join(r, target, at_start, joins);
    return true;
}

tl_status tl_pass_seminaive(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    rewriter r = {graph, arena, .changes = TL_NEW(arena, tl_node *, graph->id_count)};
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->role == TL_CHANGES)
            r.changes[node->body->tensor->id] = node;
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->role != TL_UNION || !node->recursion)
            continue;
        TL_TRY(tl_pass_poll(options, diag));
        tl_node_list joins = {0};
        for (int k = 0; k < node->operands.count; k++)
            if (add_variants(&r, node, node->operands.items[k], &joins))
                *changed = true;
            else
                TL_PUSH(arena, joins, node->operands.items[k]);
        tl_union_estimate(graph, node, joins);
        tl_union_define(graph, node, node->recursion, joins);
    }
    return TL_OK;
}
