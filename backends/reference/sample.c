#include "backends/reference/sample.h"

#include <math.h>

#include "backends/reference/node.h"
#include "ir/recurrence.h"
#include "support/integer.h"
#include "support/random.h"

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

static tl_status make_grids(void *context, tl_diag *diag)
{
    (void)diag;
    maker *m = context;
    m->sample->grids = TL_NEW(&m->graph->arena, tl_grid, m->graph->id_count);
    add_grids(m->graph, m->sample->grids, &m->graph->inputs);
    add_grids(m->graph, m->sample->grids, &m->graph->nodes);
    int64_t max_indices = 0;
    for (int i = 0; i < m->graph->nodes.count; i++)
        max_indices = tl_max(max_indices, m->graph->nodes.items[i]->index_count);
    m->sample->scratch = TL_NEW(&m->graph->arena, tl_positions, max_indices);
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
    bool grew; /* for a node that has had its turn */
} demand;

static int last_in_loop(const tl_node *node)
{
    const tl_node_list *members = tl_node_companions(node);
    return (members ? members->items[members->count - 1] : node)->position;
}

static void demand_load(const tl_expr *load, void *context)
{
    demand *d = context;
    const tl_node *tensor = tl_storage_of(load);
    if (tl_node_is_input(tensor))
        return;
    const tl_grid *from = &d->grids[d->reader->id];
    tl_grid *grid = &d->grids[tensor->id];
    bool grew = !grid->is_needed || (from->feeds_sum && !grid->feeds_sum);
    grid->is_needed = true;
    grid->feeds_sum |= from->feeds_sum;
    grid->last_reader = (int)tl_max(grid->last_reader, last_in_loop(d->reader));
    for (int axis = 0; axis < tensor->rank; axis++) {
        const tl_expr *subscript = load->args[axis];
        int64_t needed = tensor->indices[axis].extent;
        if (subscript->op == TL_OP_INDEX && !tl_is_step_axis(tensor, axis) &&
            !(load->tensor->source && load->tensor->steps.axis == axis) &&
            d->reader->indices[subscript->index].extent == needed)
            needed = from->counts[subscript->index];
        grew |= needed > grid->counts[axis];
        grid->counts[axis] = tl_max(grid->counts[axis], needed);
    }
    d->grew |= grew && tensor->position >= d->reader->position;
}

bool tl_keeps_all_steps(const tl_node *member)
{
    return member->steps.history > 0 || member->steps.end_kept > 0;
}

/* A member of a recurrence is evaluated one step at a time. */
static tl_node_effort effort_of(const tl_sample *sample, const tl_node *node)
{
    const int64_t *counts = sample->grids[node->id].counts;
    for (int index = 0; index < node->index_count; index++)
        sample->scratch[index].count = tl_is_step_axis(node, index) ? 1 : counts[index];
    tl_node_effort effort = tl_effort_of(node, sample->scratch);
    double steps = node->recurrence ? (double)counts[node->steps.axis] : 1;
    effort.nanoseconds *= steps;
    effort.cells *= node->recurrence && tl_keeps_all_steps(node) ? steps : 1;
    return effort;
}

static void add_up(tl_sample *sample)
{
    double alive = 0;
    const tl_node_list *nodes = &sample->graph->nodes;
    sample->nanoseconds = sample->peak_cells = sample->output_cells = 0;
    for (int i = 0; i < nodes->count; i++)
        sample->grids[nodes->items[i]->id].freed_cells = 0;
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        const tl_grid *grid = &sample->grids[node->id];
        tl_node_effort effort = grid->is_needed ? effort_of(sample, node) : (tl_node_effort){0};
        sample->nanoseconds += effort.nanoseconds;
        sample->output_cells += node->is_output ? effort.cells : 0;
        alive += effort.cells;
        sample->peak_cells = fmax(sample->peak_cells, alive + effort.extra_cells);
        if (grid->last_reader < nodes->count)
            sample->grids[nodes->items[grid->last_reader]->id].freed_cells += effort.cells;
        alive -= grid->freed_cells;
    }
}

static tl_grid *reset_grid(tl_sample *sample, const tl_node *node, bool is_needed)
{
    tl_grid *grid = &sample->grids[node->id];
    grid->is_needed = is_needed;
    grid->feeds_sum = node->reducer == TL_REDUCE_SUM;
    grid->last_reader = node->is_output ? sample->graph->nodes.count : node->position;
    for (int axis = 0; axis < node->rank; axis++)
        grid->counts[axis] = 0;
    return grid;
}

static void add_what_is_needed(tl_sample *sample)
{
    const tl_node_list *nodes = &sample->graph->nodes;
    for (demand d = {sample->grids, .grew = true}; d.grew;) {
        d.grew = false;
        for (int i = nodes->count - 1; i >= 0; i--) {
            const tl_node *node = d.reader = nodes->items[i];
            if (!sample->grids[node->id].is_needed)
                continue;
            if (node->recurrence)
                sample->grids[node->id].counts[node->steps.axis] =
                    node->indices[node->steps.axis].extent;
            tl_expr_visit_loads(node->body, demand_load, &d);
            tl_expr_visit_loads(node->epilogue, demand_load, &d);
        }
    }
    add_up(sample);
}

void tl_sample_limit(tl_sample *sample, const int64_t *limits, int limit_count)
{
    sample->focus = NULL;
    for (int i = 0; i < sample->graph->nodes.count; i++) {
        const tl_node *node = sample->graph->nodes.items[i];
        tl_grid *grid = reset_grid(sample, node, node->is_output || !limits);
        for (int axis = 0; grid->is_needed && axis < node->rank; axis++) {
            int64_t limit = !limits ? INT64_MAX : axis < limit_count ? limits[axis] : 1;
            grid->counts[axis] = tl_min(node->indices[axis].extent, limit);
        }
    }
    add_what_is_needed(sample);
}

/* The axes of one extent share an order, in which the n-th of them has the cell in its n-th slot.
 */
void tl_sample_focus(tl_sample *sample, const tl_node *output, int64_t cell)
{
    sample->focus = output;
    sample->focus_cell = cell;
    for (int i = 0; i < sample->graph->nodes.count; i++)
        reset_grid(sample, sample->graph->nodes.items[i], sample->graph->nodes.items[i] == output);
    int64_t *counts = sample->grids[output->id].counts;
    for (int axis = 0; axis < output->rank; axis++)
        for (int earlier = 0; earlier <= axis; earlier++)
            counts[axis] += output->indices[earlier].extent == output->indices[axis].extent &&
                            counts[axis] < output->indices[axis].extent;
    add_what_is_needed(sample);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

int64_t tl_spread_position(uint64_t seed, int64_t extent, int64_t count, int64_t slot)
{
    if (count == extent || slot == 0)
        return slot;
    if (slot == 1)
        return extent - 1;
    /* Golden-ratio steps leave no wide gap, and a step with no common factor repeats nothing. */
    int64_t inner = extent - 2, step = (int64_t)(0.618034 * (double)inner);
    while (greatest_common_divisor(inner, step) != 1)
        step++;
    tl_random random = {seed + (uint64_t)extent};
    __extension__ __int128 walked = (__int128)slot * step + tl_random_below(&random, inner);
    return 1 + (int64_t)(walked % inner);
}

tl_positions tl_sample_positions(tl_arena *arena, const tl_sample *sample, int64_t extent,
                                 int64_t count)
{
    if (count == extent)
        return (tl_positions){count, NULL};
    int64_t *items = TL_NEW(arena, int64_t, count), slot = 0;
    const tl_node *focus = sample->focus;
    for (int axis = 0; focus && axis < focus->rank && slot < count; axis++)
        if (focus->indices[axis].extent == extent)
            items[slot++] =
                sample->focus_cell / (int64_t)tl_node_volume(focus, axis + 1, focus->rank) % extent;
    for (; slot < count; slot++)
        items[slot] = tl_spread_position(sample->seed, extent, count, slot);
    return (tl_positions){count, items};
}
