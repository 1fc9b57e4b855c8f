/* Running order, and who reads whom. Chains may be very long, so nothing here recurses on them. */
#include "ir/graph.h"

typedef struct {
    tl_graph *graph;
    tl_node *reader;
    tl_node_list reached;
    bool *is_reached, *is_entered; /* by id */
} sorter;

static void reach(sorter *s, tl_node *node)
{
    if (s->is_reached[node->id])
        return;
    s->is_reached[node->id] = true;
    node->operands.count = node->readers.count = node->load_count = 0;
    if (node->region)
        node->region->members.count = 0;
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

/* A step of the walk: a node, or a whole region, and what must run before it. */
typedef struct {
    tl_node *node;
    tl_node_list needs;
    int next;
} visit;

static visit enter(sorter *s, tl_node *node, bool by_region)
{
    s->is_entered[node->id] = true;
    if (!by_region || !node->region)
        return (visit){.node = node, .needs = node->operands};
    visit whole = {.node = node};
    for (int i = 0; i < node->region->members.count; i++) {
        const tl_node *member = node->region->members.items[i];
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

static void walk(sorter *s, const tl_node_list *roots, bool by_region)
{
    TL_LIST(visit) path = {0};
    TL_PUSH(&s->graph->workspace, path, (visit){.needs = *roots});
    while (path.count > 0) {
        visit *top = &path.items[path.count - 1];
        if (top->next < top->needs.count) {
            tl_node *need = top->needs.items[top->next++];
            if (!tl_node_is_input(need) && !s->is_entered[need->id])
                TL_PUSH(&s->graph->workspace, path, enter(s, need, by_region));
            continue;
        }
        path.count--;
        if (top->node && by_region && top->node->region)
            for (int i = 0; i < top->node->region->members.count; i++)
                append(s->graph, top->node->region->members.items[i]);
        else if (top->node)
            append(s->graph, top->node);
    }
}

static void list_nodes(sorter *s, bool by_region)
{
    s->graph->nodes.count = 0;
    s->is_entered = TL_NEW(&s->graph->workspace, bool, s->graph->id_count);
    walk(s, &s->graph->outputs, by_region);
    walk(s, &s->graph->unused, by_region);
}

static void classify(tl_node *node)
{
    node->is_constant = true;
    for (int i = 0; i < node->operands.count; i++)
        node->is_constant &= node->operands.items[i]->is_constant;
    node->is_local = node->region && !node->is_output && node->readers.count > 0;
    for (int i = 0; i < node->readers.count; i++)
        node->is_local &= node->readers.items[i]->region == node->region;
}

void tl_graph_sort(tl_graph *graph)
{
    sorter s = {.graph = graph};
    s.is_reached = TL_NEW(&graph->workspace, bool, graph->id_count);
    link_nodes(&s);
    list_nodes(&s, false);
    bool has_regions = false;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        classify(node);
        if (node->region) {
            TL_PUSH(&graph->arena, node->region->members, node);
            has_regions = true;
        }
    }
    if (has_regions)
        list_nodes(&s, true);
    tl_arena_release(&graph->workspace);
}
