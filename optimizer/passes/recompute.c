/* Gives each sweep (sweeps.h) its own copy of the vast tensors that it needs, so that none is ever
 * held whole. Attention's gradient is one sweep over the queries, and one over the keys. */
#include <math.h>

#include "ir/edit.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/sweeps.h"
#include "support/integer.h"

#define TIME_FOR_MEMORY 2.0 /* the work may cost this many times the traffic that it saves */

/* Sweeps that are linked by vast tensors: all become regions, or none does. */
typedef struct {
    TL_LIST(tl_block_sweep *) sweeps;
    int *copies; /* by id: the sweeps that have it */
} family;

static bool is_related(const family *f, const tl_block_sweep *sweep)
{
    for (int i = 0; i < sweep->group.count; i++)
        if (f->copies[sweep->group.members[i].node->id] > 0)
            return true;
    return f->sweeps.count == 0;
}

/* Its sweeps leave the plan. */
static family take_family(tl_arena *arena, const tl_graph *graph, tl_block_sweeps *plan)
{
    family f = {.copies = TL_NEW(arena, int, graph->id_count)};
    for (int i = 0; i < plan->sweeps.count; i++) {
        tl_block_sweep *sweep = plan->sweeps.items[i];
        if (!is_related(&f, sweep))
            continue;
        TL_PUSH(arena, f.sweeps, sweep);
        for (int k = 0; k < sweep->group.count; k++)
            f.copies[sweep->group.members[k].node->id]++;
        plan->sweeps.items[i] = plan->sweeps.items[--plan->sweeps.count];
        i = -1;
    }
    return f;
}

/* Whether the family can be swept, and is more than `block` would find: a region with one result.
 */
static bool needs_sweeping(const family *f, const bool *is_vast)
{
    int results = 0;
    for (int s = 0; s < f->sweeps.count; s++) {
        const tl_group *g = &f->sweeps.items[s]->group;
        if (!f->sweeps.items[s]->is_cut)
            return false;
        for (int i = 0; i < g->count; i++) {
            const tl_node *node = g->members[i].node;
            bool is_result = node->is_output, is_alone = f->copies[node->id] == 1;
            for (int k = 0; k < node->readers.count; k++) {
                const tl_node *reader = node->readers.items[k];
                is_result |= !tl_group_find(g, reader);
                if (is_vast[node->id] && f->copies[reader->id] == 0)
                    return false;
            }
            if (!is_alone && tl_node_is_sealed(node))
                return false;
            results += is_result;
        }
    }
    return results > 1;
}

static bool pays(const tl_graph *graph, const family *f, bool must_shrink)
{
    double saved_bytes = 0, added_seconds = 0;
    for (int s = 0; s < f->sweeps.count; s++) {
        const tl_group *g = &f->sweeps.items[s]->group;
        saved_bytes -= f->sweeps.items[s]->blocks.overhead;
        for (const tl_member *m = g->members; m < g->members + g->count; m++) {
            double copies = f->copies[m->node->id], bytes = tl_node_bytes(m->node);
            if (!m->is_local)
                continue;
            must_shrink |= bytes > TL_HUGE_IN_CACHES * graph->machine.cache_bytes;
            /* Room in the shared cache is worth no time, and its traffic is quick. */
            double speedup = tl_shared_cache_speedup(&graph->machine, bytes);
            saved_bytes += bytes * (1 + m->node->readers.count) / copies /
                           (speedup > 1 ? speedup * TIME_FOR_MEMORY : 1);
            added_seconds += tl_node_work(graph, m->node).flops /
                             graph->machine.operations_per_second * (copies - 1) / copies;
        }
    }
    return must_shrink ||
           added_seconds < TIME_FOR_MEMORY * saved_bytes / graph->machine.bytes_per_second;
}

/* The last sweep to need a tensor takes the original, which the others have copied by then. */
static void make_sweep(tl_arena *arena, family *f, tl_block_sweep *sweep, int id_count)
{
    tl_group *g = &sweep->group;
    tl_node **copies = TL_NEW(arena, tl_node *, id_count);
    for (tl_member *m = g->members; m < g->members + g->count; m++) {
        int id = m->node->id;
        if (--f->copies[id] > 0)
            m->node = copies[id] = tl_node_duplicate(g->graph, m->node);
    }
    for (int i = 0; i < g->count; i++)
        tl_node_redirect(g->graph, g->members[i].node, copies, id_count);
    tl_group_make_region(g, g->count, &sweep->blocks);
}

/* A loss over all of a vast tensor could be in no sweep. */
static bool split_total_sinks(tl_arena *arena, tl_graph *graph)
{
    const bool *is_vast = tl_find_vast(arena, graph);
    int id_count = graph->id_count;
    bool is_shared = false, changed = false;
    for (int i = 0; i < graph->nodes.count; i++)
        is_shared |= is_vast[graph->nodes.items[i]->id] && graph->nodes.items[i]->readers.count > 1;
    for (int i = 0; is_shared && i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        bool reads_vast = false;
        for (int k = 0; k < node->operands.count; k++)
            reads_vast |=
                node->operands.items[k]->id < id_count && is_vast[node->operands.items[k]->id];
        changed |= reads_vast && tl_split_total_reduction(graph, node, TL_VAST_IN_CACHES);
    }
    if (changed)
        tl_graph_sort(graph);
    return changed;
}

tl_status tl_pass_recompute(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    *changed |= options->objective == TL_MINIMIZE_TIME && split_total_sinks(arena, graph);
    tl_block_sweeps plan = tl_plan_sweeps(arena, graph, (int)tl_max(options->threads, 1));
    bool must_shrink = plan.sweeps.count > 0 && options->memory_limit > 0 &&
                       tl_graph_peak_bytes(arena, graph) > options->memory_limit;
    int id_count = graph->id_count;
    while (plan.sweeps.count > 0) {
        TL_TRY(tl_pass_poll(options, diag));
        family f = take_family(arena, graph, &plan);
        if (!needs_sweeping(&f, plan.is_vast) || !pays(graph, &f, must_shrink))
            continue;
        for (int i = 0; i < f.sweeps.count; i++)
            make_sweep(arena, &f, f.sweeps.items[i], id_count);
        *changed = true;
    }
    return TL_OK;
}
