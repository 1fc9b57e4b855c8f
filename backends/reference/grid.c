#include "backends/reference/grid.h"

#include <math.h>

#include "support/integer.h"
#include "support/random.h"

enum { SHORT_ROW = 8 }; /* starting a row costs as much as this many of its cells */

typedef struct {
    tl_graph *graph;
    tl_sample *sample;
} maker;

static void add_grids(tl_graph *graph, tl_grid *grids, const tl_node_list *nodes)
{
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        int64_t *counts = TL_NEW(&graph->arena, int64_t, node->index_count);
        for (int index = 0; index < node->index_count; index++)
            counts[index] = node->indices[index].extent;
        grids[node->id].counts = counts;
    }
}

static void count_inner_terms(tl_grid *grids, const tl_node *node)
{
    const tl_node *inner = node->operands.count == 1 ? node->operands.items[0] : NULL;
    bool may_merge = inner && !tl_node_is_input(inner) && inner->load_count == 1 &&
                     (inner->reducer == TL_REDUCE_SUM || inner->reducer == TL_REDUCE_NONE);
    grids[node->id].inner_terms =
        may_merge
            ? grids[inner->id].inner_terms * tl_node_volume(inner, inner->rank, inner->index_count)
            : 1;
}

static tl_status make_grids(void *context, tl_diag *diag)
{
    (void)diag;
    maker *m = context;
    m->sample->grids = TL_NEW(&m->graph->arena, tl_grid, m->graph->id_count);
    add_grids(m->graph, m->sample->grids, &m->graph->inputs);
    add_grids(m->graph, m->sample->grids, &m->graph->nodes);
    for (int i = 0; i < m->graph->nodes.count; i++)
        count_inner_terms(m->sample->grids, m->graph->nodes.items[i]);
    return TL_OK;
}

tl_status tl_sample_create(tl_graph *graph, uint64_t seed, tl_sample *sample, tl_diag *diag)
{
    *sample = (tl_sample){.graph = graph, .seed = seed};
    TL_TRY(tl_arena_guard(&graph->arena, make_grids, &(maker){graph, sample}, diag));
    tl_sample_limit(sample, NULL, 0);
    return TL_OK;
}

typedef struct {
    tl_grid *grids;
    const tl_node *reader;
} demand;

static void demand_load(const tl_expr *load, void *context)
{
    const demand *d = context;
    const tl_node *tensor = load->tensor;
    if (tl_node_is_input(tensor))
        return;
    const tl_grid *from = &d->grids[d->reader->id];
    tl_grid *grid = &d->grids[tensor->id];
    grid->is_needed = true;
    grid->feeds_sum |= from->feeds_sum;
    grid->last_reader = (int)tl_max(grid->last_reader, d->reader->position);
    for (int axis = 0; axis < tensor->rank; axis++) {
        const tl_expr *subscript = load->args[axis];
        int64_t needed = tensor->indices[axis].extent;
        if (subscript->op == TL_OP_INDEX && d->reader->indices[subscript->index].extent == needed)
            needed = from->counts[subscript->index];
        grid->counts[axis] = tl_max(grid->counts[axis], needed);
    }
}

static double expression_work(const tl_expr *expr)
{
    if (!expr || expr->op == TL_OP_INDEX)
        return 0;
    double work = 1 + tl_op_describe(expr->op)->latency;
    for (int i = 0; i < expr->count; i++)
        work += expression_work(expr->args[i]);
    return work;
}

static double volume(const int64_t *counts, int count)
{
    double product = 1;
    for (int i = 0; i < count; i++)
        product = fmin(product * (double)counts[i], 1e200);
    return product;
}

static double node_work(const tl_node *node, const tl_grid *grid)
{
    int64_t longest = 1;
    for (int i = 0; i < node->index_count; i++)
        longest = tl_max(longest, grid->counts[i]);
    double per_term = expression_work(node->body) + (node->reducer == TL_REDUCE_LOGSUMEXP ? 30 : 2);
    double per_cell = expression_work(node->epilogue) + (node->reducer == TL_REDUCE_NONE ? 2 : 10);
    return volume(grid->counts, node->index_count) * per_term * (1 + SHORT_ROW / (double)longest) +
           grid->cells * per_cell;
}

static void add_up(tl_sample *sample)
{
    double alive = 0;
    sample->work = sample->peak_cells = sample->output_cells = 0;
    for (int i = 0; i < sample->graph->nodes.count; i++) {
        const tl_node *node = sample->graph->nodes.items[i];
        tl_grid *grid = &sample->grids[node->id];
        if (!grid->is_needed)
            continue;
        grid->cells = volume(grid->counts, node->rank);
        sample->work += node_work(node, grid);
        sample->output_cells += node->is_output ? grid->cells : 0;
        alive += grid->cells;
        sample->peak_cells = fmax(sample->peak_cells, alive);
        for (int j = 0; j < node->operands.count; j++) {
            const tl_grid *operand = &sample->grids[node->operands.items[j]->id];
            alive -= operand->last_reader == i ? operand->cells : 0;
        }
    }
}

void tl_sample_limit(tl_sample *sample, const int64_t *limits, int limit_count)
{
    const tl_node_list *nodes = &sample->graph->nodes;
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        tl_grid *grid = &sample->grids[node->id];
        grid->is_needed = node->is_output || !limits;
        grid->feeds_sum = node->reducer == TL_REDUCE_SUM;
        grid->last_reader = node->is_output ? nodes->count : i;
        for (int axis = 0; axis < node->rank; axis++) {
            int64_t limit = !limits ? INT64_MAX : axis < limit_count ? limits[axis] : 1;
            grid->counts[axis] = grid->is_needed ? tl_min(node->indices[axis].extent, limit) : 0;
        }
    }
    for (int i = nodes->count - 1; i >= 0; i--) {
        demand d = {sample->grids, nodes->items[i]};
        if (!sample->grids[d.reader->id].is_needed)
            continue;
        tl_expr_visit_loads(d.reader->body, demand_load, &d);
        tl_expr_visit_loads(d.reader->epilogue, demand_load, &d);
    }
    add_up(sample);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

int64_t tl_sample_position(const tl_sample *sample, int64_t extent, int64_t count, int64_t slot)
{
    if (count == extent || slot == 0)
        return slot;
    if (slot == 1)
        return extent - 1;
    /* Golden-ratio steps leave no wide gap, and a step with no common factor repeats nothing. */
    int64_t inner = extent - 2, step = (int64_t)(0.618034 * (double)inner);
    while (greatest_common_divisor(inner, step) != 1)
        step++;
    tl_random random = {sample->seed + (uint64_t)extent};
    __extension__ __int128 walked = (__int128)slot * step + tl_random_below(&random, inner);
    return 1 + (int64_t)(walked % inner);
}
