#include "backends/cpu/schedule/columns.h"

#include "backends/cpu/schedule/prefetch.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

enum {
    MAX_REUSE = 4,
    MIN_CACHES = 8,      /* the matrix's size, in L2 caches */
    MIN_ROW_VECTORS = 9, /* a tile can take a shorter row whole */
    BLOCK_ROWS = 8,
    BLOCK_ROW_BYTES = 8192,
    PART_ROWS = 256,
};

static bool is_long_row(const tl_cpu_target *target, double bytes)
{
    return bytes >= MIN_ROW_VECTORS * target->vector_bytes;
}

static bool is_worth_it(const tl_cpu_target *target, double cells, int cell_bytes, int64_t row,
                        double terms)
{
    return terms <= MAX_REUSE * cells && is_long_row(target, (double)row * cell_bytes) &&
           cells * cell_bytes > MIN_CACHES * (double)target->l2_bytes;
}

typedef struct {
    const tl_node *node;
    const tl_cpu_target *target;
    bool is_found;
} search;

static void consider_load(const tl_expr *load, void *context)
{
    search *s = context;
    const tl_node *node = s->node;
    const tl_expr *last = load->count > 1 ? load->args[load->count - 1] : NULL;
    if (last && last->op == TL_OP_INDEX && last->index < node->rank)
        s->is_found |=
            is_worth_it(s->target, tl_mask_volume(node, load->indices),
                        tl_type_size(load->tensor->type), node->indices[last->index].extent,
                        tl_node_volume(node, 0, node->index_count)) &&
            tl_load_is_plain(load);
}

int64_t tl_columns_parts(const tl_node *node, const tl_cpu_target *target)
{
    search s = {node, target, false};
    if (node->index_count == node->rank + 1 && !node->region)
        tl_expr_visit_loads(node->body, consider_load, &s);
    return s.is_found ? tl_ceil_div(node->indices[node->rank].extent, PART_ROWS) : 1;
}

/* The free index along which the read has long rows, if it is such a matrix. */
static int find_row_index(const tl_problem *problem, const tl_expr *read)
{
    const tl_step *step = &problem->step;
    int cell_bytes = tl_cell_bytes(problem->graph, read);
    double terms = 1, cells = tl_problem_bytes(problem, read) / cell_bytes;
    for (int index = 0; index < step->index_count; index++)
        terms *= (double)step->indices[index].extent;
    TL_EACH_INDEX (index, read->indices & tl_free_indices(step))
        if (read->args[0]->is_position && tl_access_stride(read->args[0], index) == 1 &&
            is_long_row(problem->target,
                        tl_access_stride(read->args[0], step->rank) * cell_bytes) &&
            is_worth_it(problem->target, cells, cell_bytes, step->indices[index].extent, terms))
            return index;
    return TL_NO_INDEX;
}

static bool plan_read(const tl_problem *problem, const tl_expr *read, tl_tiling *tiling,
                      tl_blocking *blocking)
{
    int across = find_row_index(problem, read), down = problem->step.rank;
    if (across == TL_NO_INDEX)
        return false;
    tl_problem one_stream = *problem;
    one_stream.single |= read->indices & tl_free_indices(&problem->step) & ~tl_index_bit(across);
    tl_tiling t = tl_tiling_choose(&one_stream, 0);
    if (t.tile.vector != across || t.tile.cells[down] > 1)
        return false;
    tl_blocking b = tl_blocking_whole(problem, &t);
    int64_t tile_bytes = (int64_t)t.tile.cells[across] * tl_cell_bytes(problem->graph, read),
            tasks = 1;
    TL_EACH_INDEX (index, one_stream.single) {
        b.block[index] = 1;
        tasks *= b.tiles[index];
    }
    int64_t even_share = tl_ceil_div(b.tiles[across], tl_ceil_div(blocking->threads, tasks));
    b.block[across] =
        tl_even_part(b.tiles[across], tl_min(even_share, tl_ceil_div(BLOCK_ROW_BYTES, tile_bytes)));
    b.block[down] = tl_even_part(b.tiles[down], BLOCK_ROWS);
    b.threads = blocking->threads;
    b.cycles = blocking->cycles;
    *tiling = t;
    *blocking = b;
    return true;
}

bool tl_columns_plan(const tl_problem *problem, tl_tiling *tiling, tl_blocking *blocking)
{
    const tl_step *step = &problem->step;
    if (step->index_count != step->rank + 1 || step->wanted ||
        tl_reducer_finds_position(step->reducer) ||
        step->indices[step->rank].extent < 2L * BLOCK_ROWS)
        return false;
    for (int i = 0; i < problem->reads.count; i++)
        if (plan_read(problem, problem->reads.items[i], tiling, blocking))
            return true;
    return false;
}

typedef struct {
    const tl_problem *problem;
    tl_nest *nest;
} prefetcher;

static void prefetch_next_rows(const tl_expr *read, void *context)
{
    const prefetcher *p = context;
    tl_nest *nest = p->nest;
    if (tl_is_prefetched(nest, read))
        return;
    double row = tl_access_stride(read->args[0], nest->loops[nest->loop_count - 1].index);
    if (read->args[0]->is_position && tl_access_stride(read->args[0], nest->vector) == 1 &&
        is_long_row(p->problem->target, row * tl_cell_bytes(p->problem->graph, read)))
        TL_PUSH(&p->problem->graph->arena, nest->prefetches,
                (tl_prefetch){read, BLOCK_ROWS * (int64_t)row});
}

void tl_columns_prefetch(const tl_problem *problem, tl_nest *nest)
{
    tl_expr_visit_loads(nest->step.body, prefetch_next_rows, &(prefetcher){problem, nest});
}
