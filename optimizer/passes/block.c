/* Makes regions of nodes that share outer indices, so that what passes between them stays in cache.
 * A region grows backwards from the one node whose result leaves it, for as long as some of that
 * node's axes run through every member; the size at which it saves most traffic is kept. */
#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/passes/block_sizes.h"
#include "optimizer/passes/chains.h"
#include "optimizer/passes/passes.h"
#include "support/integer.h"

enum {
    MAX_MEMBERS = 24,
    PATIENCE = 6, /* members that may join without a gain */
    UNSEEN = -2,
    ABSENT = -1,
};

typedef struct {
    tl_node *node;
    int axis[TL_MAX_BLOCK_LOOPS]; /* the free index that each loop walks */
} member;

typedef struct {
    tl_graph *graph;
    int threads;
    int count, loop_count;
    member members[MAX_MEMBERS];
    uint32_t loops; /* those of the first member's axes that all have */
} group;

static int64_t loop_extent(const group *g, int loop)
{
    return g->members[0].node->indices[g->members[0].axis[loop]].extent;
}

static bool has_loop(uint32_t loops, int loop)
{
    return loops >> loop & 1;
}

static const member *find_member(const group *g, const tl_node *node)
{
    for (int i = 0; i < g->count; i++)
        if (g->members[i].node == node)
            return &g->members[i];
    return NULL;
}

static bool is_large(const group *g, const tl_node *node)
{
    return tl_node_bytes(node) > g->graph->machine.cache_bytes;
}

/* Whether it is large, or made of something large in a few steps, like a row's statistics. */
static bool is_near_large(const group *g, const tl_node *node, int steps)
{
    for (int i = 0; steps > 0 && i < node->operands.count && i < MAX_MEMBERS; i++)
        if (is_near_large(g, node->operands.items[i], steps - 1))
            return true;
    return is_large(g, node);
}

typedef struct {
    const group *g;
    const member *reader;
    member *joining;
} axis_match;

static void match_axes(const tl_expr *load, void *context)
{
    const axis_match *m = context;
    for (int loop = 0; load->tensor == m->joining->node && loop < m->g->loop_count; loop++) {
        int found = ABSENT, *axis = &m->joining->axis[loop];
        for (int i = 0; has_loop(m->g->loops, loop) && i < load->count; i++)
            if (load->args[i]->op == TL_OP_INDEX && load->args[i]->index == m->reader->axis[loop] &&
                load->tensor->indices[i].extent == loop_extent(m->g, loop))
                found = i;
        *axis = *axis == UNSEEN || *axis == found ? found : ABSENT;
    }
}

/* Adds a node that only members read, if some loop still runs through it. */
static bool join(group *g, tl_node *node)
{
    member *joining = &g->members[g->count];
    joining->node = node;
    for (int loop = 0; loop < g->loop_count; loop++)
        joining->axis[loop] = UNSEEN;
    for (int i = 0; i < node->readers.count; i++) {
        axis_match m = {g, find_member(g, node->readers.items[i]), joining};
        if (!m.reader)
            return false;
        tl_expr_visit_loads(m.reader->node->body, match_axes, &m);
        tl_expr_visit_loads(m.reader->node->epilogue, match_axes, &m);
    }
    uint32_t loops = 0;
    for (int loop = 0; loop < g->loop_count; loop++)
        loops |= (uint32_t)(joining->axis[loop] >= 0) << loop;
    if (!loops)
        return false;
    g->loops = loops;
    g->count++;
    return true;
}

/* The last operand of any member that runs before `position` and might join. */
static tl_node *next_candidate(const group *g, int position)
{
    tl_node *best = NULL;
    for (int i = 0; i < g->count; i++) {
        const tl_node_list *operands = &g->members[i].node->operands;
        for (int j = 0; j < operands->count; j++) {
            tl_node *node = operands->items[j];
            if (!tl_node_is_input(node) && !tl_node_is_pinned(node) && !tl_node_companions(node) &&
                !node->is_constant && !tl_node_is_unordered(node) && tl_node_cells(node) > 0 &&
                node->position < position && (!best || node->position > best->position) &&
                is_near_large(g, node, 3))
                best = node;
        }
    }
    return best;
}

/* Writing and reading large members, and reading a large operand a second time. */
static double traffic_avoided(const group *g)
{
    double bytes = 0;
    for (int i = 0; i < g->count; i++) {
        const tl_node *node = g->members[i].node;
        if (i > 0 && is_large(g, node))
            bytes += tl_node_bytes(node) * (1 + node->readers.count);
        for (int j = 0; j < node->operands.count; j++) {
            const tl_node *operand = node->operands.items[j];
            bool is_read_again = false;
            for (int k = 0; k < operand->readers.count && k < MAX_MEMBERS; k++) {
                const member *other = find_member(g, operand->readers.items[k]);
                is_read_again |= other && other < &g->members[i];
            }
            if (is_read_again && !find_member(g, operand) && is_large(g, operand))
                bytes += tl_node_bytes(operand);
        }
    }
    return bytes;
}

typedef struct {
    const group *g;
    const member *reader;
    tl_block_problem *problem;
} survey;

static void note_outsider(const tl_expr *load, void *context)
{
    const survey *s = context;
    tl_block_problem *p = s->problem;
    uint32_t lacked = 0;
    for (int loop = 0; loop < s->g->loop_count; loop++)
        if (has_loop(s->g->loops, loop) && !tl_expr_uses_index(load, s->reader->axis[loop]))
            lacked |= (uint32_t)1 << loop;
    if (lacked && p->outsider_count < TL_MAX_OUTSIDERS && !find_member(s->g, load->tensor))
        p->outsiders[p->outsider_count++] = (tl_outsider){tl_node_bytes(load->tensor), lacked};
}

static void describe_member(const group *g, const member *m, tl_block_problem *p)
{
    const tl_node *node = m->node;
    double bytes = m > g->members ? tl_node_bytes(node) : 0;
    p->largest_bytes = fmax(p->largest_bytes, bytes);
    for (int i = 0; i < node->operands.count; i++)
        if (find_member(g, node->operands.items[i]))
            bytes += tl_node_bytes(node->operands.items[i]);
    p->working_bytes = fmax(p->working_bytes, bytes);
    bool is_walked_in_rows = is_large(g, node);
    for (int loop = 0; is_walked_in_rows && loop < g->loop_count; loop++)
        if (has_loop(g->loops, loop))
            p->stride[loop] =
                fmin(p->stride[loop], tl_node_volume(node, m->axis[loop] + 1, node->rank));
    tl_expr_visit_loads(node->body, note_outsider, &(survey){g, m, p});
}

static tl_blocks size_blocks(const group *g)
{
    tl_block_problem p = {.machine = &g->graph->machine,
                          .threads = g->threads,
                          .steps = g->count,
                          .loop_count = g->loop_count,
                          .loops = g->loops,
                          .avoided_bytes = traffic_avoided(g)};
    for (int loop = 0; loop < g->loop_count; loop++) {
        p.extent[loop] = loop_extent(g, loop);
        p.stride[loop] = INFINITY;
    }
    for (int i = 0; i < g->count; i++)
        describe_member(g, &g->members[i], &p);
    return tl_blocks_choose(&p);
}

static void make_region(group *g, int count, const tl_blocks *blocks)
{
    tl_region *region = TL_NEW(&g->graph->arena, tl_region, 1);
    region->loops = TL_NEW(&g->graph->arena, tl_loop, g->loop_count);
    for (int loop = 0; loop < g->loop_count; loop++) {
        if (blocks->size[loop] == loop_extent(g, loop))
            continue;
        region->loops[region->loop_count++] = (tl_loop){loop_extent(g, loop), blocks->size[loop]};
        for (int i = 0; i < count; i++)
            g->members[i].node->indices[g->members[i].axis[loop]].loop = region->loop_count;
    }
    for (int i = 0; i < count; i++)
        g->members[i].node->region = region;
}

static bool grow_region(group *g, tl_node *last)
{
    g->count = 1;
    g->loop_count = (int)tl_min(last->rank, TL_MAX_BLOCK_LOOPS);
    g->loops = (uint32_t)(((uint64_t)1 << g->loop_count) - 1);
    g->members[0].node = last;
    for (int loop = 0; loop < g->loop_count; loop++)
        g->members[0].axis[loop] = loop;

    tl_blocks best = {0};
    int best_count = 0;
    tl_node *node = last;
    while (g->count < MAX_MEMBERS && g->count < best_count + PATIENCE &&
           (node = next_candidate(g, node->position))) {
        tl_blocks blocks = join(g, node) ? size_blocks(g) : best;
        if (blocks.saving > best.saving) {
            best = blocks;
            best_count = g->count;
        }
    }
    if (best_count > 0)
        make_region(g, best_count, &best);
    return best_count > 0;
}

typedef struct {
    const group *g;
    const tl_node *reader;
    int index;
} split_search;

static void find_split_index(const tl_expr *load, void *context)
{
    split_search *s = context;
    const tl_node *tensor = load->tensor;
    if (!tl_node_is_input(tensor) && !tensor->is_output && !tensor->region &&
        tl_node_bytes(tensor) > TL_HUGE_IN_CACHES * s->g->graph->machine.cache_bytes &&
        tensor->rank > 1 && tl_load_is_plain(load) &&
        !(load->indices & (tl_index_bit(s->reader->rank) - 1)))
        s->index = load->args[0]->index;
}

/* A reduction over all of a huge tensor has no axis to block it by, so it gets one: the tensor's
 * first index is reduced last, by a node of its own. */
static bool split_total_reduction(group *g, tl_node *node)
{
    split_search s = {g, node, ABSENT};
    if (tl_node_companions(node) || node->reducer == TL_REDUCE_NONE || node->type == TL_I64 ||
        tl_node_is_unordered(node) || is_large(g, node))
        return false;
    tl_expr_visit_loads(node->body, find_split_index, &s);
    if (s.index == ABSENT)
        return false;
    tl_int_list inner = {0};
    for (int i = node->rank; i < node->index_count; i++)
        if (i != s.index)
            TL_PUSH(&g->graph->arena, inner, i);
    const tl_expr *partial = tl_extract(g->graph, node, node->body, node->reducer, inner);
    tl_node_define_trimmed(g->graph, node, node->reducer, partial, node->epilogue);
    return true;
}

tl_status tl_pass_block(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                        tl_diag *diag)
{
    (void)diag;
    group g = {.graph = graph, .threads = (int)tl_max(options->threads, 1)};
    *changed = false;
    for (int i = 0; options->objective == TL_MINIMIZE_TIME && i < graph->nodes.count; i++)
        *changed |= split_total_reduction(&g, graph->nodes.items[i]);
    if (*changed)
        tl_graph_sort(graph);
    *changed |= tl_block_recurrences(graph, g.threads);
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        tl_node *node = graph->nodes.items[i];
        if (!tl_node_companions(node) && !node->is_constant && !tl_node_is_unordered(node) &&
            tl_node_cells(node) > 0)
            *changed |= grow_region(&g, node);
    }
    return TL_OK;
}
