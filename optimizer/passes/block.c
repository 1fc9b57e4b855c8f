/* Makes regions of nodes that share outer indices, so that what passes between them stays in cache.
 * A region grows backwards from the one node whose result leaves it, for as long as some of that
 * node's axes run through every member; the size at which it saves most traffic is kept. */
#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "ir/routed.h"
#include "optimizer/passes/block_group.h"
#include "optimizer/passes/chains.h"
#include "optimizer/passes/passes.h"
#include "support/integer.h"

enum {
    PATIENCE = 6, /* members that may join without a gain */
    FEW_LOOPS = 6,
    UNSEEN = -2,
    ABSENT = -1,
};

/* Whether it is large, or made of something large in a few steps, like a row's statistics. */
static bool is_near_large(const tl_group *g, const tl_node *node, int steps)
{
    for (int i = 0; steps > 0 && i < node->operands.count && i < TL_MAX_GROUP; i++)
        if (is_near_large(g, node->operands.items[i], steps - 1))
            return true;
    return tl_is_large(g->graph, node);
}

/* A product that looks up its weights needs all its rows at once, to be sorted by them. */
static bool may_block(tl_graph *graph, const tl_node *node)
{
    tl_routed routed;
    return !tl_node_companions(node) && !node->is_constant && !tl_node_is_unordered(node) &&
           tl_node_cells(node) > 0 &&
           !(graph->machine.sorts_scatters && tl_routed_of(graph, node, &routed) &&
             routed.rows_per_key > 1);
}

typedef struct {
    const tl_group *g;
    const tl_member *reader;
    tl_member *joining;
} axis_match;

static void match_axes(const tl_expr *load, void *context)
{
    const axis_match *m = context;
    for (int loop = 0; load->tensor == m->joining->node && loop < m->g->loop_count; loop++) {
        int found = ABSENT, *axis = &m->joining->axis[loop];
        for (int i = 0; tl_has_loop(m->g->loops, loop) && i < load->count; i++)
            if (load->args[i]->op == TL_OP_INDEX && load->args[i]->index == m->reader->axis[loop] &&
                load->tensor->indices[i].extent == tl_group_extent(m->g, loop) &&
                (found == ABSENT || i == *axis))
                found = i;
        *axis = *axis == UNSEEN || *axis == found ? found : ABSENT;
    }
}

/* Adds a node that only members read, if one of the `wanted` loops still runs through it. */
static bool join(tl_group *g, tl_node *node, uint32_t wanted)
{
    tl_member *joining = &g->members[g->count];
    joining->node = node;
    joining->is_local = true;
    for (int loop = 0; loop < g->loop_count; loop++)
        joining->axis[loop] = UNSEEN;
    for (int i = 0; i < node->readers.count; i++) {
        axis_match m = {g, tl_group_find(g, node->readers.items[i]), joining};
        if (!m.reader)
            return false;
        tl_expr_visit_loads(m.reader->node->body, match_axes, &m);
        tl_expr_visit_loads(m.reader->node->epilogue, match_axes, &m);
    }
    uint32_t loops = 0;
    for (int loop = 0; loop < g->loop_count; loop++)
        loops |= (uint32_t)(joining->axis[loop] >= 0) << loop;
    if (!(loops & wanted))
        return false;
    g->loops = loops;
    g->count++;
    return true;
}

/* The last operand of any member that runs before `position` and might join. */
static tl_node *next_candidate(const tl_group *g, int position)
{
    tl_node *best = NULL;
    for (int i = 0; i < g->count; i++) {
        const tl_node_list *operands = &g->members[i].node->operands;
        for (int j = 0; j < operands->count; j++) {
            tl_node *node = operands->items[j];
            if (!tl_node_is_input(node) && !tl_node_is_pinned(node) && may_block(g->graph, node) &&
                node->position < position && (!best || node->position > best->position) &&
                is_near_large(g, node, 3))
                best = node;
        }
    }
    return best;
}

typedef struct {
    tl_blocks blocks;
    int count; /* of members */
} growth;

static growth grow(tl_group *g, tl_node *last, uint32_t wanted)
{
    g->count = 1;
    g->loop_count = (int)tl_min(last->rank, TL_MAX_BLOCK_LOOPS);
    g->loops = (uint32_t)(((uint64_t)1 << g->loop_count) - 1);
    g->members[0].node = last;
    for (int loop = 0; loop < g->loop_count; loop++)
        g->members[0].axis[loop] = loop;

    growth best = {0};
    tl_node *node = last;
    while (g->count < TL_MAX_GROUP && g->count < best.count + PATIENCE &&
           (node = next_candidate(g, node->position))) {
        tl_blocks blocks = join(g, node, wanted) ? tl_group_size_blocks(g) : best.blocks;
        if (blocks.saving > best.blocks.saving)
            best = (growth){blocks, g->count};
    }
    return best;
}

/* A member may cost the region a loop that better ones need, so it grows again to keep each. */
static bool grow_region(tl_group *g, tl_node *last)
{
    uint32_t wanted = UINT32_MAX;
    growth best = grow(g, last, wanted);
    for (uint32_t loop = 0, kept = g->loops; loop < (uint32_t)tl_min(g->loop_count, FEW_LOOPS);
         loop++) {
        growth other = tl_has_loop(kept, (int)loop) ? best : grow(g, last, 1U << loop);
        if (other.blocks.saving > best.blocks.saving) {
            best = other;
            wanted = 1U << loop;
        }
    }
    if (best.count == 0)
        return false;
    grow(g, last, wanted);
    tl_group_make_region(g, best.count, &best.blocks);
    return true;
}

tl_status tl_pass_block(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                        tl_diag *diag)
{
    (void)diag;
    tl_group g = {.graph = graph, .threads = (int)tl_max(options->threads, 1)};
    *changed = false;
    for (int i = 0; options->objective == TL_MINIMIZE_TIME && i < graph->nodes.count; i++)
        *changed |= tl_split_total_reduction(graph, graph->nodes.items[i], TL_HUGE_IN_CACHES);
    if (*changed)
        tl_graph_sort(graph);
    *changed |= tl_block_recurrences(graph, g.threads);
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        tl_node *node = graph->nodes.items[i];
        if (may_block(graph, node))
            *changed |= grow_region(&g, node);
    }
    return TL_OK;
}
