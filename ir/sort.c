/* Running order, and who reads whom. Chains may be very long, so nothing here recurses on them. */
#include <stdlib.h>

#include "ir/recurrence.h"

typedef struct {
    tl_graph *graph;
    tl_node *reader;
    tl_node_list reached;
    bool *is_reached, *is_entered; /* by id */
    bool has_fixpoints, has_recurrences;
    bool by_region, by_fixpoint; /* what the walk keeps together; a recurrence counts as a region */
    bool follows_carries;        /* to their sources */
    const int *depths;           /* by id, once known: the longest way from an input */
    tl_node_list recursive;      /* if there are any, the walk starts at them and enters none */
} sorter;

static void reach(sorter *s, tl_node *node)
{
    if (s->is_reached[node->id])
        return;
    s->is_reached[node->id] = true;
    node->operands.count = node->readers.count = node->load_count = 0;
    node->is_constant = false;
    node->carry = NULL;
    node->recurrence = NULL;
    if (node->region)
        node->region->members.count = 0;
    if (node->fixpoint)
        node->fixpoint->members.count = 0;
    s->has_fixpoints |= node->fixpoint != NULL;
    s->has_recurrences |= node->source || (node->region && node->region->is_ordered);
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

static void link_carry(sorter *s, tl_node *carry)
{
    reach(s, carry->source);
    carry->source->carry = carry;
    carry->source->load_count++;
    carry->position = s->graph->carries.count;
    TL_PUSH(&s->graph->arena, s->graph->carries, carry);
}

static void link_nodes(sorter *s)
{
    s->is_reached = TL_NEW(&s->graph->workspace, bool, s->graph->id_count);
    s->graph->carries.count = 0;
    const tl_node_list *roots[] = {&s->graph->inputs, &s->graph->outputs, &s->graph->unused};
    for (int list = 0; list < TL_COUNT(roots); list++)
        for (int i = 0; i < roots[list]->count; i++)
            reach(s, roots[list]->items[i]);
    for (int i = 0; i < s->reached.count; i++) {
        s->reader = s->reached.items[i];
        if (s->reader->source)
            link_carry(s, s->reader);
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
    return s->by_region ? tl_node_companions(node) : NULL;
}

static bool is_long_sum(const tl_node *node)
{
    const tl_expr *formula = node->epilogue ? node->epilogue : node->body;
    return formula->op == TL_OP_ADD && node->operands.count > 2;
}

typedef struct {
    int depth, number;
} ranking;

static int by_depth(const void *a, const void *b)
{
    const ranking *x = a, *y = b;
    return x->depth != y->depth ? x->depth - y->depth : x->number - y->number;
}

static tl_node_list shallow_first(const sorter *s, tl_node_list nodes)
{
    if (!s->depths || nodes.count < 2)
        return nodes;
    ranking *ranks = TL_NEW(&s->graph->workspace, ranking, nodes.count);
    for (int i = 0; i < nodes.count; i++)
        ranks[i] = (ranking){s->depths[nodes.items[i]->id], i};
    qsort(ranks, (size_t)nodes.count, sizeof *ranks, by_depth);
    tl_node_list sorted = {0};
    for (int i = 0; i < nodes.count; i++)
        TL_PUSH(&s->graph->workspace, sorted, nodes.items[ranks[i].number]);
    return sorted;
}

static visit enter(sorter *s, tl_node *node)
{
    const tl_node_list *group = group_of(s, node);
    s->is_entered[node->id] = true;
    if (!group)
        return (visit){.node = node,
                       .needs =
                           is_long_sum(node) ? shallow_first(s, node->operands) : node->operands};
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
            need = s->follows_carries && need->source ? need->source : need;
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
    tl_node_list outputs = shallow_first(s, s->graph->outputs);
    walk(s, &outputs);
    walk(s, &s->graph->unused);
    for (int i = 0; i < s->graph->carries.count; i++)
        walk(s, &(tl_node_list){&s->graph->carries.items[i]->source, 1, 1});
}

static void push_readers(sorter *s, const tl_node *node, tl_node_list *found)
{
    for (int i = 0; node && i < node->readers.count; i++) {
        tl_node *reader = node->readers.items[i];
        if (!s->is_entered[reader->id])
            TL_PUSH(&s->graph->workspace, *found, reader);
        s->is_entered[reader->id] = true;
    }
}

static bool reads(const tl_node *reader, const tl_node *node)
{
    for (int i = 0; i < reader->operands.count; i++)
        if (reader->operands.items[i] == node || reader->operands.items[i]->source == node)
            return true;
    return false;
}

/* Kosaraju's method. Gives each node, by id, the number of its cycle from 1, or 0. */
static int *number_cycles(sorter *s, int *count)
{
    tl_graph *graph = s->graph;
    s->follows_carries = true;
    list_nodes(s);
    s->follows_carries = false;
    int *numbers = TL_NEW(&graph->workspace, int, graph->id_count);
    s->is_entered = TL_NEW(&graph->workspace, bool, graph->id_count);
    tl_node_list found = {0};
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        tl_node *first = graph->nodes.items[i];
        if (s->is_entered[first->id])
            continue;
        s->is_entered[first->id] = true;
        found.count = 0;
        TL_PUSH(&graph->workspace, found, first);
        for (int k = 0; k < found.count; k++) {
            push_readers(s, found.items[k], &found);
            push_readers(s, found.items[k]->carry, &found);
        }
        if (first->fixpoint || (found.count == 1 && !reads(first, first)))
            continue;
        ++*count;
        for (int k = 0; k < found.count; k++)
            numbers[found.items[k]->id] = *count;
    }
    return numbers;
}

/* Each has its members in the order of graph->nodes. */
static tl_node_lists gather_cycles(const tl_graph *graph, tl_arena *arena, const int *numbers,
                                   int count)
{
    tl_node_lists cycles = {TL_NEW(arena, tl_node_list, count), count, count};
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (numbers[node->id])
            TL_PUSH(arena, cycles.items[numbers[node->id] - 1], node);
    }
    return cycles;
}

tl_node_lists tl_graph_list_cycles(tl_graph *graph, tl_arena *arena)
{
    sorter s = {.graph = graph};
    link_nodes(&s);
    int count = 0;
    const int *numbers = number_cycles(&s, &count);
    tl_node_lists cycles = gather_cycles(graph, arena, numbers, count);
    tl_arena_release(&graph->workspace);
    return cycles;
}

static void classify(tl_node *node)
{
    node->is_constant = !node->fixpoint;
    for (int i = 0; i < node->operands.count; i++)
        node->is_constant &= node->operands.items[i]->is_constant;
    node->is_local = tl_node_stays_in_region(node);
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

/* A backward pass then finishes each layer's gradient, and frees its tensors, as it gets there. */
static void list_shallow_first(sorter *s)
{
    tl_graph *graph = s->graph;
    int *depths = TL_NEW(&graph->workspace, int, graph->id_count);
    bool has_choice = graph->outputs.count > 1;
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        has_choice |= is_long_sum(node);
        for (int k = 0; k < node->operands.count; k++)
            if (depths[node->operands.items[k]->id] >= depths[node->id])
                depths[node->id] = depths[node->operands.items[k]->id] + 1;
    }
    s->depths = depths;
    if (has_choice)
        list_nodes(s);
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
    link_nodes(&s);
    int cycle_count = 0;
    const int *numbers = s.has_recurrences ? number_cycles(&s, &cycle_count) : NULL;
    if (s.has_fixpoints)
        cut_cycles(&s);
    list_nodes(&s);
    if (!s.has_fixpoints)
        list_shallow_first(&s);
    gather_regions(&s);
    if (numbers) {
        tl_node_lists cycles = gather_cycles(graph, &graph->workspace, numbers, cycle_count);
        tl_describe_recurrences(graph, &cycles);
        s.by_region = s.follows_carries = true;
    }
    if (s.by_region)
        list_nodes(&s);
    if (s.has_fixpoints)
        gather_fixpoints(&s);
    tl_arena_release(&graph->workspace);
}
