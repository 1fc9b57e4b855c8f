/* Running order, and who reads whom. Chains may be very long, so nothing here recurses on them. */
#include "ir/graph.h"

typedef struct {
    tl_graph *graph;
    tl_node *reader;
    tl_node_list reached;
    bool *is_reached, *is_entered; /* by id */
    bool has_fixpoints;
    bool by_region, by_fixpoint; /* what the walk keeps together */
    tl_node_list recursive;      /* if there are any, the walk starts at them and enters none */
} sorter;

static void reach(sorter *s, tl_node *node)
{
    if (s->is_reached[node->id])
        return;
    s->is_reached[node->id] = true;
    node->operands.count = node->readers.count = node->load_count = 0;
    node->is_constant = false;
    if (node->region)
        node->region->members.count = 0;
    if (node->fixpoint)
        node->fixpoint->members.count = 0;
    s->has_fixpoints |= node->fixpoint != NULL;
    TL_PUSH(&s->graph->workspace, s->reached, node);
}

static void link_load(const tl_expr *load, void *context)
{
    sorter *s = context;
    tl_node *operand = load->tensor;
    reach(s, operand);
    operand->load_count++;
    if (operand->readers.count && operand->readers.items[operand->readers.count - 1] == s->reader)
        return;
    TL_PUSH(&s->graph->arena, operand->readers, s->reader);
    TL_PUSH(&s->graph->arena, s->reader->operands, operand);
}

static void link_nodes(sorter *s)
{
    const tl_node_list *roots[] = {&s->graph->inputs, &s->graph->outputs, &s->graph->unused};
    for (int list = 0; list < TL_COUNT(roots); list++)
        for (int i = 0; i < roots[list]->count; i++)
            reach(s, roots[list]->items[i]);
    for (int i = 0; i < s->reached.count; i++) {
        s->reader = s->reached.items[i];
        tl_expr_visit_loads(s->reader->body, link_load, s);
        tl_expr_visit_loads(s->reader->epilogue, link_load, s);
    }
}

/* A step of the walk: a node or a whole group, and what must run before it. */
typedef struct {
    tl_node *node;
    tl_node_list needs;
    int next;
} visit;

static const tl_node_list *group_of(const sorter *s, const tl_node *node)
{
    if (s->by_fixpoint && node->fixpoint)
        return &node->fixpoint->members;
    return s->by_region && node->region ? &node->region->members : NULL;
}

static visit enter(sorter *s, tl_node *node)
{
    const tl_node_list *group = group_of(s, node);
    s->is_entered[node->id] = true;
    if (!group)
        return (visit){.node = node, .needs = node->operands};
    visit whole = {.node = node};
    for (int i = 0; i < group->count; i++) {
        const tl_node *member = group->items[i];
        s->is_entered[member->id] = true;
        for (int j = 0; j < member->operands.count; j++)
            TL_PUSH(&s->graph->workspace, whole.needs, member->operands.items[j]);
    }
    return whole;
}

static void append(tl_graph *graph, tl_node *node)
{
    node->position = graph->nodes.count;
    TL_PUSH(&graph->arena, graph->nodes, node);
}

static void walk(sorter *s, const tl_node_list *roots)
{
    TL_LIST(visit) path = {0};
    TL_PUSH(&s->graph->workspace, path, (visit){.needs = *roots});
    while (path.count > 0) {
        visit *top = &path.items[path.count - 1];
        if (top->next < top->needs.count) {
            tl_node *need = top->needs.items[top->next++];
            bool is_cut = top->node && need->recursion && s->recursive.count > 0;
            if (!tl_node_is_input(need) && !s->is_entered[need->id] && !is_cut)
                TL_PUSH(&s->graph->workspace, path, enter(s, need));
            continue;
        }
        path.count--;
        const tl_node_list *group = top->node ? group_of(s, top->node) : NULL;
        for (int i = 0; group && i < group->count; i++)
            append(s->graph, group->items[i]);
        if (top->node && !group)
            append(s->graph, top->node);
    }
}

static void list_nodes(sorter *s)
{
    s->graph->nodes.count = 0;
    s->is_entered = TL_NEW(&s->graph->workspace, bool, s->graph->id_count);
    walk(s, &s->recursive);
    walk(s, &s->graph->outputs);
    walk(s, &s->graph->unused);
}

static void classify(tl_node *node)
{
    node->is_constant = !node->fixpoint;
    for (int i = 0; i < node->operands.count; i++)
        node->is_constant &= node->operands.items[i]->is_constant;
    node->is_local = node->region && !node->is_output && node->readers.count > 0;
    for (int i = 0; i < node->readers.count; i++)
        node->is_local &= node->readers.items[i]->region == node->region;
}

/* Where it can, a recursive node runs after those that it reads, which saves rounds. */
static void cut_cycles(sorter *s)
{
    const tl_node_list *nodes = &s->graph->nodes;
    list_nodes(s);
    for (int i = 0; i < nodes->count; i++)
        if (nodes->items[i]->recursion)
            TL_PUSH(&s->graph->workspace, s->recursive, nodes->items[i]);
}

static void gather_regions(sorter *s)
{
    tl_graph *graph = s->graph;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        classify(node);
        if (node->region)
            TL_PUSH(&graph->arena, node->region->members, node);
        s->by_region |= node->region != NULL;
    }
    if (s->by_region)
        list_nodes(s);
}

static void gather_fixpoints(sorter *s)
{
    tl_graph *graph = s->graph;
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->fixpoint)
            TL_PUSH(&graph->arena, graph->nodes.items[i]->fixpoint->members, graph->nodes.items[i]);
    s->by_fixpoint = true;
    s->recursive.count = 0;
    list_nodes(s);
}

void tl_graph_sort(tl_graph *graph)
{
    sorter s = {.graph = graph};
    s.is_reached = TL_NEW(&graph->workspace, bool, graph->id_count);
    link_nodes(&s);
    if (s.has_fixpoints)
        cut_cycles(&s);
    list_nodes(&s);
    gather_regions(&s);
    if (s.has_fixpoints)
        gather_fixpoints(&s);
    tl_arena_release(&graph->workspace);
}
