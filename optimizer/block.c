/* Makes regions of nodes that share outer indices, so that what passes between them stays in cache.
 * A region grows backwards from the one node whose result leaves it, for as long as some of that
 * node's axes run through every member; the size at which it saves most traffic is kept. */
#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/cache.h"
#include "optimizer/passes.h"
#include "support/integer.h"

enum {
    MAX_MEMBERS = 24,
    MAX_LOOPS = 32,
    SHORTEST_ROW = 64, /* a tensor's last axis is not cut finer, to keep whole vectors */
    CALL_BYTES = 512,  /* starting a kernel takes as long as moving this much */
    BLOCKS_PER_THREAD = 4,
    UNSEEN = -2,
    ABSENT = -1,
};

typedef struct {
    tl_node *node;
    int axis[MAX_LOOPS]; /* the free index that each loop walks */
} member;

typedef struct {
    int count;
    uint32_t loops; /* those of the first member's axes that all have */
    int64_t block[MAX_LOOPS];
    double saving; /* bytes of traffic */
} blocking;

typedef struct {
    tl_graph *graph;
    double cache_bytes;
    int threads;
    member members[MAX_MEMBERS];
    int loop_count;
    blocking now;
} group;

static int64_t loop_extent(const group *g, int loop)
{
    return g->members[0].node->indices[g->members[0].axis[loop]].extent;
}

static bool has_loop(const blocking *b, int loop)
{
    return b->loops >> loop & 1;
}

static const member *find_member(const group *g, const tl_node *node)
{
    for (int i = 0; i < g->now.count; i++)
        if (g->members[i].node == node)
            return &g->members[i];
    return NULL;
}

static double bytes_of(const group *g, const tl_node *node)
{
    return tl_node_bytes(node, g->graph->dtype);
}

static bool is_large(const group *g, const tl_node *node)
{
    return bytes_of(g, node) > g->cache_bytes;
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
        for (int i = 0; has_loop(&m->g->now, loop) && i < load->count; i++)
            if (load->args[i]->op == TL_OP_INDEX && load->args[i]->index == m->reader->axis[loop] &&
                load->tensor->indices[i].extent == loop_extent(m->g, loop))
                found = i;
        *axis = *axis == UNSEEN || *axis == found ? found : ABSENT;
    }
}

/* Adds a node that only members read, if some loop still runs through it. */
static bool join(group *g, tl_node *node)
{
    member *joining = &g->members[g->now.count];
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
    g->now.loops = loops;
    g->now.count++;
    return true;
}

/* The last operand of any member that runs before `position` and might join. */
static tl_node *next_candidate(const group *g, int position)
{
    tl_node *best = NULL;
    for (int i = 0; i < g->now.count; i++) {
        const tl_node_list *operands = &g->members[i].node->operands;
        for (int j = 0; j < operands->count; j++) {
            tl_node *node = operands->items[j];
            if (!tl_node_is_input(node) && !node->is_output && !node->region &&
                !node->is_constant && !tl_node_is_unordered(node) && tl_node_cells(node) > 0 &&
                node->position < position && (!best || node->position > best->position) &&
                is_near_large(g, node, 3))
                best = node;
        }
    }
    return best;
}

static double blocks_along(const group *g, const blocking *b, int loop)
{
    return has_loop(b, loop) ? (double)tl_ceil_div(loop_extent(g, loop), b->block[loop]) : 1;
}

static double block_count(const group *g, const blocking *b)
{
    double count = 1;
    for (int loop = 0; loop < g->loop_count; loop++)
        count *= blocks_along(g, b, loop);
    return count;
}

/* The most that one member reads of other members and writes, in one block. */
static double working_bytes(const group *g, const blocking *b)
{
    double most = 0;
    for (int i = 0; i < b->count; i++) {
        const tl_node *node = g->members[i].node;
        double bytes = i > 0 ? bytes_of(g, node) : 0;
        for (int j = 0; j < node->operands.count; j++)
            if (find_member(g, node->operands.items[j]))
                bytes += bytes_of(g, node->operands.items[j]);
        most = fmax(most, bytes);
    }
    return most / block_count(g, b);
}

typedef struct {
    const group *g;
    const blocking *b;
    const member *reader;
    double bytes;
} rereading;

/* An operand that lacks a loop is read, and perhaps packed, again for each block of it. */
static void count_rereading(const tl_expr *load, void *context)
{
    rereading *r = context;
    if (find_member(r->g, load->tensor))
        return;
    double repeats = 1, bytes = bytes_of(r->g, load->tensor);
    for (int loop = 0; loop < r->g->loop_count; loop++)
        if (has_loop(r->b, loop) && !tl_expr_uses_index(load, r->reader->axis[loop]))
            repeats *= blocks_along(r->g, r->b, loop);
    bool stays_in_cache = bytes * repeats / block_count(r->g, r->b) < r->g->cache_bytes / 4;
    r->bytes += bytes * (repeats - 1) / (stays_in_cache ? TL_CACHE_SPEEDUP : 1);
}

/* What blocking costs, in bytes of traffic. */
static double overhead(const group *g, const blocking *b)
{
    rereading r = {g, b, .bytes = block_count(g, b) * b->count * CALL_BYTES};
    for (int i = 0; i < b->count; i++) {
        r.reader = &g->members[i];
        tl_expr_visit_loads(r.reader->node->body, count_rereading, &r);
    }
    return r.bytes;
}

/* What it saves: writing and reading large members, and reading a large operand a second time. */
static double traffic_avoided(const group *g)
{
    double bytes = 0;
    for (int i = 0; i < g->now.count; i++) {
        const tl_node *node = g->members[i].node;
        if (i > 0 && is_large(g, node))
            bytes += bytes_of(g, node) * (1 + node->readers.count);
        for (int j = 0; j < node->operands.count; j++) {
            const tl_node *operand = node->operands.items[j];
            bool is_read_again = false;
            for (int k = 0; k < operand->readers.count && k < MAX_MEMBERS; k++) {
                const member *other = find_member(g, operand->readers.items[k]);
                is_read_again |= other && other < &g->members[i];
            }
            if (is_read_again && is_large(g, operand) && !find_member(g, operand))
                bytes += bytes_of(g, operand);
        }
    }
    return bytes;
}

/* How far out the loop is: the fewest cells that one step of it spans in any large member. */
static double loop_stride(const group *g, int loop)
{
    double least = INFINITY;
    for (int i = 0; i < g->now.count; i++) {
        const member *m = &g->members[i];
        if (is_large(g, m->node))
            least = fmin(least, tl_node_volume(m->node, m->axis[loop] + 1, m->node->rank));
    }
    return least;
}

/* Halves the loop whose halving costs least; of equals, the outermost. */
static bool halve_a_loop(const group *g, blocking *b)
{
    blocking best = *b;
    double least = INFINITY, best_stride = 0;
    for (int loop = 0; loop < g->loop_count; loop++) {
        if (!has_loop(b, loop) || b->block[loop] == 1)
            continue;
        blocking halved = *b;
        halved.block[loop] = tl_even_part(loop_extent(g, loop), (b->block[loop] + 1) / 2);
        double stride = loop_stride(g, loop);
        if (stride * (double)halved.block[loop] < SHORTEST_ROW)
            continue;
        double cost = overhead(g, &halved) / block_count(g, &halved);
        if (cost < least || (cost == least && stride > best_stride)) {
            best = halved;
            least = cost;
            best_stride = stride;
        }
    }
    *b = best;
    return least < INFINITY;
}

static double largest_member_bytes(const group *g)
{
    double most = 0;
    for (int i = 1; i < g->now.count; i++)
        most = fmax(most, bytes_of(g, g->members[i].node));
    return most;
}

/* Blocks must fit the cache and go round the threads; they shrink further while that is nearly
 * free, since small blocks let the arithmetic overlap the traffic. */
static blocking choose_blocks(const group *g)
{
    blocking b = g->now;
    for (int loop = 0; loop < g->loop_count; loop++)
        b.block[loop] = loop_extent(g, loop);
    double avoided = traffic_avoided(g);
    for (blocking next = b; avoided > 0 && halve_a_loop(g, &next); b = next) {
        bool is_small_enough = working_bytes(g, &b) <= g->cache_bytes * 0.6 &&
                               block_count(g, &b) >= BLOCKS_PER_THREAD * g->threads;
        if (is_small_enough && overhead(g, &next) > avoided / 64)
            break;
    }
    bool is_huge = largest_member_bytes(g) > TL_HUGE_IN_CACHES * g->cache_bytes;
    if (is_huge && block_count(g, &b) > 1)
        b.saving = avoided - fmin(overhead(g, &b), avoided / 2);
    else
        b.saving = working_bytes(g, &b) <= g->cache_bytes ? avoided - overhead(g, &b) : 0;
    return b;
}

static void make_region(group *g, const blocking *b)
{
    tl_region *region = TL_NEW(&g->graph->arena, tl_region, 1);
    region->loops = TL_NEW(&g->graph->arena, tl_loop, g->loop_count);
    for (int loop = 0; loop < g->loop_count; loop++) {
        if (blocks_along(g, b, loop) == 1)
            continue;
        region->loops[region->loop_count++] = (tl_loop){loop_extent(g, loop), b->block[loop]};
        for (int i = 0; i < b->count; i++)
            g->members[i].node->indices[g->members[i].axis[loop]].loop = region->loop_count;
    }
    for (int i = 0; i < b->count; i++)
        g->members[i].node->region = region;
}

static bool grow_region(group *g, tl_node *last)
{
    g->loop_count = (int)tl_min(last->rank, MAX_LOOPS);
    g->members[0].node = last;
    for (int loop = 0; loop < g->loop_count; loop++)
        g->members[0].axis[loop] = loop;
    g->now = (blocking){.count = 1, .loops = (uint32_t)(((uint64_t)1 << g->loop_count) - 1)};

    blocking best = {0};
    tl_node *node = last;
    while (g->now.count < MAX_MEMBERS && (node = next_candidate(g, node->position))) {
        blocking grown = join(g, node) ? choose_blocks(g) : best;
        if (grown.saving > best.saving && block_count(g, &grown) > 1)
            best = grown;
    }
    if (best.count > 0)
        make_region(g, &best);
    return best.count > 0;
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
        bytes_of(s->g, tensor) > TL_HUGE_IN_CACHES * s->g->cache_bytes && tensor->rank > 1 &&
        tl_load_is_plain(load) && !(load->indices & (tl_index_bit(s->reader->rank) - 1)))
        s->index = load->args[0]->index;
}

/* A reduction over all of a huge tensor has no axis to block it by, so it gets one: the tensor's
 * first index is reduced last, by a node of its own. */
static bool split_total_reduction(group *g, tl_node *node)
{
    split_search s = {g, node, ABSENT};
    if (node->region || node->reducer == TL_REDUCE_NONE || tl_node_is_unordered(node) ||
        is_large(g, node))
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
    group g = {.graph = graph,
               .cache_bytes = tl_cache_bytes(options),
               .threads = (int)tl_max(options->threads, 1)};
    *changed = false;
    for (int i = 0; options->objective == TL_MINIMIZE_TIME && i < graph->nodes.count; i++)
        *changed |= split_total_reduction(&g, graph->nodes.items[i]);
    if (*changed)
        tl_graph_sort(graph);
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        tl_node *node = graph->nodes.items[i];
        if (!node->region && !node->is_constant && !tl_node_is_unordered(node) &&
            tl_node_cells(node) > 0)
            *changed |= grow_region(&g, node);
    }
    return TL_OK;
}
