#include "optimizer/passes/block_group.h"

#include <math.h>

#include "ir/edit.h"
#include "optimizer/algebra/permute.h"

const tl_member *tl_group_find(const tl_group *g, const tl_node *node)
{
    for (int i = 0; i < g->count; i++)
        if (g->members[i].node == node)
            return &g->members[i];
    return NULL;
}

/* Writing and reading large members, and reading large operands again. */
static void count_traffic(const tl_group *g, tl_block_problem *p)
{
    double bytes = 0, reread = 0;
    for (int i = 0; i < g->count; i++) {
        const tl_node *node = g->members[i].node;
        if (g->members[i].is_local && tl_is_large(g->graph, node))
            bytes += tl_node_bytes(node) * (1 + node->readers.count);
        for (int j = 0; j < node->operands.count; j++) {
            const tl_node *operand = node->operands.items[j];
            int earlier_reads = 0;
            for (int k = 0; k < operand->readers.count && k < TL_MAX_GROUP; k++) {
                const tl_member *other = tl_group_find(g, operand->readers.items[k]);
                earlier_reads += other && other < &g->members[i];
            }
            if (earlier_reads == 0 || tl_group_find(g, operand) || !tl_is_large(g->graph, operand))
                continue;
            reread += tl_node_bytes(operand);
            p->reread_bytes += earlier_reads == 1 ? tl_node_bytes(operand) : 0;
        }
    }
    p->avoided_bytes = bytes + reread;
    p->saves_little = bytes == 0 && tl_shared_cache_speedup(&g->graph->machine, reread) > 1;
}

typedef struct {
    const tl_group *g;
    const tl_member *reader;
    tl_block_problem *problem;
} survey;

/* Grouped heads, as in K[h / 4], stay together if nothing else would reuse what they read. */
static void note_groups(const survey *s, const tl_expr *load)
{
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        for (int loop = 0; subscript->op == TL_OP_FLOOR_DIV && loop < s->g->loop_count; loop++) {
            int64_t size = (int64_t)subscript->args[1]->value, extent = tl_group_extent(s->g, loop);
            if (tl_has_loop(s->g->loops, loop) &&
                subscript->args[0] == tl_index_of(s->g->graph, s->reader->axis[loop]) &&
                extent % size == 0)
                s->problem->group[loop] = size;
        }
    }
}

/* Blocks cut a large tensor's rows short. What is read about once is read in place, so that its
 * rows must also stay long enough for a kernel. */
static void note_rows(const survey *s, const tl_expr *load)
{
    enum { PACKED_REUSE = 8 };
    const tl_node *reader = s->reader->node;
    bool is_read_in_place = tl_mask_volume(reader, load->indices) * PACKED_REUSE >
                            tl_node_volume(reader, 0, reader->index_count);
    for (int loop = 0; loop < s->g->loop_count; loop++)
        for (int axis = 0; tl_has_loop(s->g->loops, loop) && axis < load->count; axis++) {
            if (!tl_expr_uses_index(load->args[axis], s->reader->axis[loop]))
                continue;
            double stride = tl_node_volume(load->tensor, axis + 1, load->count);
            if (is_read_in_place)
                s->problem->stride[loop] = fmin(s->problem->stride[loop], stride);
            if (axis > 0 && tl_is_large(s->g->graph, load->tensor))
                s->problem->rows[loop] += tl_node_volume(load->tensor, 0, axis + 1);
        }
}

static void note_outsider(const tl_expr *load, void *context)
{
    const survey *s = context;
    tl_block_problem *p = s->problem;
    uint32_t lacked = 0;
    for (int loop = 0; loop < s->g->loop_count; loop++)
        if (tl_has_loop(s->g->loops, loop) && !tl_expr_uses_index(load, s->reader->axis[loop]))
            lacked |= (uint32_t)1 << loop;
    if (!tl_group_find(s->g, load->tensor))
        note_rows(s, load);
    if (!lacked && tl_is_large(s->g->graph, load->tensor))
        note_groups(s, load);
    if (lacked && p->outsider_count < TL_MAX_OUTSIDERS && !tl_group_find(s->g, load->tensor))
        p->outsiders[p->outsider_count++] = (tl_outsider){tl_node_bytes(load->tensor), lacked};
}

static tl_index_mask looped_axes(const tl_group *g, const tl_member *m)
{
    tl_index_mask axes = 0;
    for (int loop = 0; loop < g->loop_count; loop++)
        axes |= tl_has_loop(g->loops, loop) ? tl_index_bit(m->axis[loop]) : 0;
    return axes;
}

/* Whether the axes that no loop walks make one. */
static bool has_long_row(const tl_group *g, const tl_member *m)
{
    return tl_mask_volume(m->node, tl_first_indices(m->node->rank) & ~looped_axes(g, m)) >=
           g->graph->machine.min_row_cells;
}

static void describe_member(const tl_group *g, const tl_member *m, tl_block_problem *p)
{
    const tl_node *node = m->node;
    double bytes = m->is_local ? tl_node_bytes(node) : 0;
    p->largest_bytes = fmax(p->largest_bytes, bytes);
    p->result_bytes = fmax(p->result_bytes, tl_node_bytes(node) - bytes);
    for (int i = 0; i < node->operands.count; i++)
        if (tl_group_find(g, node->operands.items[i]))
            bytes += tl_node_bytes(node->operands.items[i]);
    p->working_bytes = fmax(p->working_bytes, bytes);
    bool is_walked_in_rows =
        tl_is_large(g->graph, node) && !(m->is_local && g->puts_loops_first && has_long_row(g, m));
    for (int loop = 0; is_walked_in_rows && loop < g->loop_count; loop++)
        if (tl_has_loop(g->loops, loop))
            p->stride[loop] =
                fmin(p->stride[loop], tl_node_volume(node, m->axis[loop] + 1, node->rank));
    if (!m->is_local)
        note_rows(&(survey){g, m, p}, tl_load_at(g->graph, m->node, NULL));
    tl_expr_visit_loads(node->body, note_outsider, &(survey){g, m, p});
}

tl_blocks tl_group_size_blocks(const tl_group *g)
{
    tl_block_problem p = {.machine = &g->graph->machine,
                          .threads = g->threads,
                          .steps = g->count,
                          .loop_count = g->loop_count,
                          .loops = g->loops};
    count_traffic(g, &p);
    for (int loop = 0; loop < g->loop_count; loop++) {
        p.extent[loop] = tl_group_extent(g, loop);
        p.stride[loop] = INFINITY;
    }
    for (int i = 0; i < g->count; i++)
        describe_member(g, &g->members[i], &p);
    return tl_blocks_choose(&p);
}

static void put_loops_first(tl_group *g, int count)
{
    tl_arena *arena = tl_arena_scratch(&g->graph->arena);
    tl_node_list members = {0};
    for (int i = 0; i < count; i++)
        TL_PUSH(arena, members, g->members[i].node);
    for (const tl_member *m = g->members; m < g->members + count; m++) {
        if (!m->is_local || !has_long_row(g, m))
            continue;
        tl_int_list order = {0};
        TL_EACH_INDEX (axis, looped_axes(g, m))
            TL_PUSH(arena, order, axis);
        TL_EACH_INDEX (axis, tl_first_indices(m->node->rank) & ~looped_axes(g, m))
            TL_PUSH(arena, order, axis);
        tl_node_permute(g->graph, m->node, order.items, members);
    }
}

void tl_group_make_region(tl_group *g, int count, const tl_blocks *blocks)
{
    tl_region *region = TL_NEW(&g->graph->arena, tl_region, 1);
    region->loops = TL_NEW(&g->graph->arena, tl_loop, g->loop_count);
    for (int turn = 0; turn < 2 * g->loop_count; turn++) {
        int loop = turn % g->loop_count;
        if (blocks->size[loop] == tl_group_extent(g, loop) ||
            tl_has_loop(blocks->rows, loop) != (turn >= g->loop_count))
            continue;
        region->loops[region->loop_count++] =
            (tl_loop){tl_group_extent(g, loop), blocks->size[loop]};
        for (int i = 0; i < count; i++)
            g->members[i].node->indices[g->members[i].axis[loop]].loop = region->loop_count;
    }
    for (int i = 0; i < count; i++)
        g->members[i].node->region = region;
    if (g->puts_loops_first)
        put_loops_first(g, count);
}

typedef struct {
    double least_bytes;
    const tl_node *reader;
    int index;
} split_search;

static void find_split_index(const tl_expr *load, void *context)
{
    split_search *s = context;
    const tl_node *tensor = load->tensor;
    if (!tl_node_is_input(tensor) && !tensor->is_output && !tensor->region &&
        tl_node_bytes(tensor) > s->least_bytes && tensor->rank > 1 && tl_load_is_plain(load) &&
        !(load->indices & (tl_index_bit(s->reader->rank) - 1)))
        s->index = load->args[0]->index;
}

bool tl_split_total_reduction(tl_graph *graph, tl_node *node, double caches)
{
    split_search s = {caches * graph->machine.cache_bytes, node, TL_NO_INDEX};
    if (tl_node_companions(node) || node->reducer == TL_REDUCE_NONE || node->type == TL_I64 ||
        tl_node_is_unordered(node) || tl_is_large(graph, node))
        return false;
    tl_expr_visit_loads(node->body, find_split_index, &s);
    if (s.index == TL_NO_INDEX)
        return false;
    tl_int_list inner = {0};
    for (int i = node->rank; i < node->index_count; i++)
        if (i != s.index)
            TL_PUSH(&graph->arena, inner, i);
    const tl_expr *partial = tl_extract(graph, node, node->body, node->reducer, inner);
    tl_node_define_trimmed(graph, node, node->reducer, partial, node->epilogue);
    return true;
}
