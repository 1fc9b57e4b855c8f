#include "backends/cpu/schedule/columns.h"

#include "backends/cpu/schedule/misses.h"
#include "backends/cpu/schedule/prefetch.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

enum {
    MAX_REUSE = 4,
    FAR_CACHES = 8,      /* the size of a matrix that may come from memory, in L2 caches */
    MIN_ROW_VECTORS = 9, /* a tile can take a shorter row whole */
    BLOCK_ROWS = 8,
    BLOCK_ROW_BYTES = 8192,
    PART_ROWS = 256,
    MANY_TERMS = 128,
    WIDE_TILE_BYTES = 256,
};

/* The model of traffic does not see what long rows gain, which is at most about this. */
#define UNSEEN_GAIN 1.3

static bool is_long_row(const tl_cpu_target *target, double bytes)
{
    return bytes >= MIN_ROW_VECTORS * target->vector_bytes;
}

static bool is_worth_it(const tl_cpu_target *target, double cells, int cell_bytes, int64_t row,
                        double terms)
{
    return terms <= MAX_REUSE * cells && is_long_row(target, (double)row * cell_bytes) &&
           cells * cell_bytes > FAR_CACHES * (double)target->l2_bytes;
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

/* A read as a matrix. Any other indices make a batch of those. */
typedef struct {
    const tl_expr *read;
    int across, down; /* a free index along its rows, and a bound one */
} matrix;

static bool find_matrix(const tl_problem *problem, const tl_expr *read, matrix *m)
{
    const tl_step *step = &problem->step;
    const tl_expr *offset = read->args[0];
    int cell_bytes = tl_cell_bytes(problem->graph, read);
    double bytes = tl_problem_bytes(problem, read),
           points = (double)tl_step_volume(step, tl_first_indices(step->index_count));
    *m = (matrix){read, TL_NO_INDEX, step->rank};
    TL_EACH_INDEX (index, tl_bound_indices(step))
        m->down =
            tl_access_stride(offset, index) < tl_access_stride(offset, m->down) ? index : m->down;
    TL_EACH_INDEX (index, read->indices & tl_free_indices(step))
        if (tl_access_stride(offset, index) == 1 && m->across == TL_NO_INDEX &&
            is_worth_it(problem->target, bytes / cell_bytes, cell_bytes,
                        step->indices[index].extent, points))
            m->across = index;
    return offset->is_position && m->across != TL_NO_INDEX &&
           step->indices[m->down].extent >= 2L * BLOCK_ROWS &&
           is_long_row(problem->target, tl_access_stride(offset, m->down) * cell_bytes);
}

/* A very wide tile does as well in the shared cache. With several bound indices, only a narrow one
 * gains, that would go a long way down and use each cell once. */
static bool gains(const tl_problem *problem, const matrix *m, const tl_tile *tile)
{
    const tl_step *step = &problem->step;
    int tile_bytes = tile->cells[m->across] * tl_cell_bytes(problem->graph, m->read);
    if (step->index_count == step->rank + 1)
        return tile_bytes <= WIDE_TILE_BYTES ||
               tl_problem_bytes(problem, m->read) > (double)problem->target->l3_bytes;
    return tl_step_volume(step, tl_bound_indices(step)) >= MANY_TERMS &&
           m->read->indices == tl_first_indices(step->index_count) && tile_bytes < WIDE_TILE_BYTES;
}

/* Also gives the blocking the price of its misses. */
static double time_of(const tl_problem *problem, const tl_tiling *tiling, tl_blocking *b)
{
    tl_traffic m;
    tl_traffic_describe(&m, problem, tiling);
    b->miss_cycles = tl_miss_cycles(&m, b);
    return tl_traffic_time(&m, b) + b->miss_cycles / b->threads;
}

static bool plan_matrix(const tl_problem *problem, const matrix *m, tl_tiling *tiling,
                        tl_blocking *blocking)
{
    int across = m->across, down = m->down;
    tl_problem one_stream = *problem;
    one_stream.single |= m->read->indices & tl_free_indices(&problem->step) & ~tl_index_bit(across);
    tl_tiling t = tl_tiling_choose(&one_stream, 0);
    if (t.tile.vector != across || t.tile.cells[down] > 1)
        return false;
    t.innermost = down;
    t.run = NULL;
    tl_blocking b = tl_blocking_whole(problem, &t);
    int64_t tile_bytes = (int64_t)t.tile.cells[across] * tl_cell_bytes(problem->graph, m->read),
            tasks = 1;
    TL_EACH_INDEX (index, one_stream.single) {
        b.block[index] = 1;
        tasks *= b.tiles[index];
    }
    TL_EACH_INDEX (index, tl_bound_indices(&problem->step))
        b.block[index] = 1;
    int64_t even_share = tl_ceil_div(b.tiles[across], tl_ceil_div(blocking->threads, tasks));
    b.block[across] =
        tl_even_part(b.tiles[across], tl_min(even_share, tl_ceil_div(BLOCK_ROW_BYTES, tile_bytes)));
    b.block[down] = tl_even_part(b.tiles[down], BLOCK_ROWS);
    b.threads = blocking->threads;
    b.cycles = blocking->cycles;
    if (time_of(problem, &t, &b) > UNSEEN_GAIN * time_of(problem, tiling, blocking))
        return false;
    *tiling = t;
    *blocking = b;
    return true;
}

bool tl_columns_plan(const tl_problem *problem, tl_tiling *tiling, tl_blocking *blocking)
{
    const tl_step *step = &problem->step;
    if (!step->reducer || step->wanted || tl_reducer_finds_position(step->reducer))
        return false;
    matrix m;
    for (int i = 0; i < problem->reads.count; i++)
        if (find_matrix(problem, problem->reads.items[i], &m) &&
            gains(problem, &m, &tiling->tile) && plan_matrix(problem, &m, tiling, blocking))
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
                (tl_prefetch){.read = read, BLOCK_ROWS * (int64_t)row});
}

void tl_columns_prefetch(const tl_problem *problem, tl_nest *nest)
{
    tl_expr_visit_loads(nest->step.body, prefetch_next_rows, &(prefetcher){problem, nest});
}
