#include "optimizer/passes/sweeps.h"

#include <math.h>

#include "ir/edit.h"
#include "support/integer.h"

enum {
    VAST_GROWTH = 4, /* over the largest tensor that it is made from */
    UNSEEN = -1,
};

typedef struct {
    tl_arena *arena;
    tl_graph *graph;
    int threads;
    tl_block_sweeps plan;
    tl_block_sweep **sweep_of; /* by id, for what is not vast */
} planner;

static bool can_be_member(const tl_node *node)
{
    return !tl_node_is_input(node) && !tl_node_companions(node) && !node->carry &&
           !node->is_constant && !tl_node_is_unordered(node) && tl_node_cells(node) > 0;
}

bool *tl_find_vast(tl_arena *arena, const tl_graph *graph)
{
    bool *is_vast = TL_NEW(arena, bool, graph->id_count);
    double *made_from = TL_NEW(arena, double, graph->id_count);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        for (int k = 0; k < node->operands.count; k++) {
            const tl_node *operand = node->operands.items[k];
            double bytes = is_vast[operand->id]   ? made_from[operand->id]
                           : operand->is_constant ? 0
                                                  : tl_node_bytes(operand);
            made_from[node->id] = fmax(made_from[node->id], bytes);
        }
        is_vast[node->id] = can_be_member(node) && !node->is_output &&
                            tl_node_bytes(node) > TL_VAST_IN_CACHES * graph->machine.cache_bytes &&
                            tl_node_bytes(node) >= VAST_GROWTH * made_from[node->id];
    }
    return is_vast;
}

/* Members */

typedef struct {
    tl_arena *arena;
    tl_node_list nodes;
    bool *has; /* by id */
} node_set;

static void add_to(node_set *set, tl_node *node)
{
    if (node && !set->has[node->id])
        TL_PUSH(set->arena, set->nodes, node);
    if (node)
        set->has[node->id] = true;
}

static void add_all_to(node_set *set, const tl_node_list *nodes)
{
    for (int i = 0; nodes && i < nodes->count; i++)
        add_to(set, nodes->items[i]);
}

static void add_sinks_to(const planner *p, node_set *set, const tl_block_sweep *sweep)
{
    for (int i = 0; sweep && i < sweep->group.count; i++)
        if (!p->plan.is_vast[sweep->group.members[i].node->id])
            add_to(set, sweep->group.members[i].node);
}

/* All that must run after the sweep and the sink, or before them; and those themselves. */
static node_set reach(const planner *p, tl_arena *arena, const tl_block_sweep *sweep, tl_node *sink,
                      bool after)
{
    node_set set = {arena, .has = TL_NEW(arena, bool, p->graph->id_count)};
    add_to(&set, sink);
    add_sinks_to(p, &set, sweep);
    for (int i = 0; i < set.nodes.count; i++) {
        const tl_node *node = set.nodes.items[i];
        add_all_to(&set, after ? &node->readers : &node->operands);
        add_to(&set, after ? node->carry : node->source);
        add_all_to(&set, tl_node_companions(node));
        add_sinks_to(p, &set, p->sweep_of[node->id]);
    }
    return set;
}

static bool enlist(tl_group *g, tl_node *node)
{
    if (tl_group_find(g, node))
        return true;
    if (g->count == TL_MAX_GROUP || !can_be_member(node))
        return false;
    g->members[g->count++] = (tl_member){.node = node};
    return true;
}

/* The sink, the sweep's sinks, whatever runs between those, and the vast tensors behind them. */
static bool gather_members(const planner *p, const tl_block_sweep *sweep, tl_node *sink,
                           tl_group *g)
{
    tl_arena *arena = tl_arena_scratch(p->arena);
    node_set after = reach(p, arena, sweep, sink, true),
             before = reach(p, arena, sweep, sink, false);
    bool is_possible = true;
    for (int i = 0; is_possible && i < after.nodes.count; i++) {
        tl_node *node = after.nodes.items[i];
        const tl_block_sweep *owner = p->sweep_of[node->id];
        if (before.has[node->id] && !p->plan.is_vast[node->id])
            is_possible = (!owner || owner == sweep) && enlist(g, node);
    }
    tl_arena_release(arena);
    for (int i = 0; is_possible && i < g->count; i++) {
        const tl_node_list *operands = &g->members[i].node->operands;
        for (int k = 0; is_possible && k < operands->count; k++)
            is_possible = !p->plan.is_vast[operands->items[k]->id] || enlist(g, operands->items[k]);
    }
    for (int i = 0; i < g->count; i++)
        g->members[i].is_local = p->plan.is_vast[g->members[i].node->id];
    return is_possible;
}

/* Loops */

typedef struct {
    tl_group *g;
    tl_member *reader;
    int loop;
    bool has_spread, has_failed;
} alignment;

/* Carries a loop across a load of one member by another, in whichever direction is new. */
static void align_load(const tl_expr *load, void *context)
{
    alignment *a = context;
    const tl_member *found = tl_group_find(a->g, load->tensor);
    if (!found)
        return;
    int *index = &a->reader->axis[a->loop],
        *axis = &a->g->members[found - a->g->members].axis[a->loop];
    if (*index == UNSEEN && *axis == UNSEEN)
        return;
    int64_t extent = tl_group_extent(a->g, a->loop);
    for (int i = 0; i < load->count; i++) {
        int own = load->args[i]->op == TL_OP_INDEX ? load->args[i]->index : UNSEEN;
        if (own == UNSEEN || own >= a->reader->node->rank || (*index != UNSEEN && *index != own) ||
            (*axis != UNSEEN && *axis != i) || load->tensor->indices[i].extent != extent ||
            a->reader->node->indices[own].extent != extent)
            continue;
        a->has_spread |= *index == UNSEEN || *axis == UNSEEN;
        *index = own;
        *axis = i;
        return;
    }
    a->has_failed = true;
}

static bool runs_through_all(tl_group *g, int loop)
{
    for (int i = 0; i < g->count; i++)
        g->members[i].axis[loop] = i == 0 ? loop : UNSEEN;
    alignment a = {g, .loop = loop, .has_spread = true};
    while (a.has_spread && !a.has_failed) {
        a.has_spread = false;
        for (a.reader = g->members; a.reader < g->members + g->count; a.reader++) {
            tl_expr_visit_loads(a.reader->node->body, align_load, &a);
            tl_expr_visit_loads(a.reader->node->epilogue, align_load, &a);
        }
    }
    for (int i = 0; i < g->count; i++)
        a.has_failed |= g->members[i].axis[loop] == UNSEEN;
    return !a.has_failed;
}

/* The sweep, which may be NULL, as it would be with one more sink. */
static tl_block_sweep extend(const planner *p, const tl_block_sweep *sweep, tl_node *sink)
{
    tl_block_sweep longer = {.group = {p->graph, p->threads, .puts_loops_first = true}};
    tl_group *g = &longer.group;
    if (!gather_members(p, sweep, sink, g))
        return longer;
    g->loop_count = (int)tl_min(sink->rank, TL_MAX_BLOCK_LOOPS);
    for (int loop = 0; loop < g->loop_count; loop++)
        g->loops |= (uint32_t)runs_through_all(g, loop) << loop;
    longer.blocks = tl_group_size_blocks(g);
    /* A block may spill if it is a small share, since smaller ones reread their operands more. */
    double largest = 0;
    for (int i = 0; i < g->count; i++)
        if (g->members[i].is_local)
            largest = fmax(largest, tl_node_bytes(g->members[i].node));
    bool is_whole_along_a_loop = false;
    for (int loop = 0; loop < g->loop_count; loop++)
        is_whole_along_a_loop |= tl_has_loop(g->loops, loop) && longer.blocks.size[loop] > 1;
    longer.is_cut = longer.blocks.count > 1 &&
                    (largest / longer.blocks.count <= p->graph->machine.cache_bytes ||
                     is_whole_along_a_loop || !sweep);
    return longer;
}

static bool shares_vast_tensor(const planner *p, const tl_block_sweep *a, const tl_block_sweep *b)
{
    for (int i = 0; i < a->group.count; i++) {
        const tl_node *node = a->group.members[i].node;
        if (p->plan.is_vast[node->id] && tl_group_find(&b->group, node))
            return true;
    }
    return false;
}

static void place_sink(planner *p, tl_node *sink)
{
    tl_block_sweep alone = extend(p, NULL, sink), *home = NULL;
    for (int i = p->plan.sweeps.count - 1; !home && i >= 0; i--) {
        tl_block_sweep *sweep = p->plan.sweeps.items[i];
        if (!sweep->is_cut || !shares_vast_tensor(p, sweep, &alone))
            continue;
        tl_block_sweep longer = extend(p, sweep, sink);
        if (longer.is_cut)
            *(home = sweep) = longer;
    }
    if (!home) {
        home = tl_arena_copy(p->arena, &alone, 1, sizeof alone);
        TL_PUSH(p->arena, p->plan.sweeps, home);
    }
    for (int i = 0; i < home->group.count; i++)
        if (!home->group.members[i].is_local)
            p->sweep_of[home->group.members[i].node->id] = home;
}

tl_block_sweeps tl_plan_sweeps(tl_arena *arena, tl_graph *graph, int threads)
{
    planner p = {arena, graph, threads, .plan.is_vast = tl_find_vast(arena, graph),
                 .sweep_of = TL_NEW(arena, tl_block_sweep *, graph->id_count)};
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        bool reads_vast = false;
        for (int k = 0; k < node->operands.count; k++)
            reads_vast |= p.plan.is_vast[node->operands.items[k]->id];
        if (reads_vast && !p.plan.is_vast[node->id] && !p.sweep_of[node->id])
            place_sink(&p, node);
    }
    return p.plan;
}
