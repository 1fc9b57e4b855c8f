/* A back end lays one index across its vector lanes. A tensor that has this index as its last axis
 * moves in whole vectors, and any other must be transposed or gathered. For Y[i, j] = X[j, i]:
 *
 *     lanes along j    X is transposed
 *     lanes along i    Y is, which costs more
 *
 * A node costs what its best index does. */
#include "optimizer/algebra/order_cost.h"

#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "ir/linear.h"
#include "ir/scatter.h"

enum { LANES = 16, SQUARE_SIDE = 4 };

/* Vector operations for each cell, fitted to the times of random programs under random orders. */
typedef struct {
    double spread, transposed, gathered;
} access_prices;

static const access_prices of_reads = {0.5, 1.5, 2.2}, of_writes = {0.5, 2.6, 16};

#define MOVED_CELL 0.8
#define STARTED_ROW 1.7
#define REDUCED_LANES 4.0

typedef struct {
    const tl_expr *load;
    const tl_expr **axes;
    double cells;
} access;

typedef struct {
    tl_arena *arena;
    const tl_node *node, *tensor;
    int last;
    tl_index_mask stepped; /* a recurrence or a scatter takes one position of them at a time */
    double terms;
    TL_LIST(access) accesses; /* the result first */
} step;

static void add_access(const tl_expr *load, void *context)
{
    step *s = context;
    for (int i = 0; i < s->accesses.count; i++)
        if (s->accesses.items[i].load == load)
            return;
    access a = {load, TL_NEW(s->arena, const tl_expr *, load->count),
                tl_mask_volume(s->node, load->indices)};
    int moved = load->tensor == s->tensor ? s->last : load->count - 1;
    for (int axis = 0; axis < load->count; axis++)
        a.axes[axis] = load->args[axis == load->count - 1 ? moved : axis + (axis >= moved)];
    TL_PUSH(s->arena, s->accesses, a);
}

/* The index that an access walks just outside this one, if both are whole axes. */
static int outer_neighbour(const access *a, int index)
{
    for (int axis = 1; axis < a->load->count; axis++)
        if (a->axes[axis]->op == TL_OP_INDEX && a->axes[axis]->index == index &&
            a->axes[axis - 1]->op == TL_OP_INDEX)
            return a->axes[axis - 1]->index;
    return TL_NO_INDEX;
}

/* The index that merges with this one, since every access has both or neither, side by side. */
static int merging_index(const step *s, int index)
{
    int outer = TL_NO_INDEX;
    for (const access *a = s->accesses.items; a < TL_END(s->accesses) && outer < 0; a++)
        outer = outer_neighbour(a, index);
    tl_index_mask both = tl_index_bit(index) | tl_index_bit(outer);
    for (const access *a = s->accesses.items; a < TL_END(s->accesses); a++)
        if ((a->load->indices & both) && outer_neighbour(a, index) != outer)
            return TL_NO_INDEX;
    return outer;
}

static double row_cells(const step *s, int index)
{
    tl_index_mask row = 0;
    for (; index != TL_NO_INDEX && !((row | s->stepped) & tl_index_bit(index));
         index = merging_index(s, index))
        row |= tl_index_bit(index);
    return tl_mask_volume(s->node, row);
}

static int first_index(const tl_expr *subscript)
{
    return tl_next_index(subscript->indices, TL_NO_INDEX);
}

/* For each cell, beyond that of a move in whole vectors. */
static double access_price(const step *s, const access *a, int vector, double row)
{
    const access_prices *prices = a == s->accesses.items ? &of_writes : &of_reads;
    tl_index_mask lanes = tl_index_bit(vector);
    int64_t stride;
    if (!(a->load->indices & lanes))
        return 0;
    for (int axis = 0; axis < a->load->count; axis++)
        if (!tl_offset_stride(a->axes[axis], vector, &stride))
            return prices->gathered;
    const tl_expr *last = a->axes[a->load->count - 1];
    if (last->indices & lanes)
        return 0;
    double side = row_cells(s, first_index(last));
    if (2 * row < LANES || !tl_position_is_linear(last))
        return prices->gathered;
    if (side >= SQUARE_SIDE)
        return tl_load_is_inside(s->node, a->load) ? prices->transposed : prices->gathered;
    return a->axes[a->load->count - 2]->indices & lanes ? prices->spread : prices->gathered;
}

static double cost_along(const step *s, int vector)
{
    const tl_node *node = s->node;
    double row = row_cells(s, vector), waste = ceil(row / LANES) * LANES / row;
    double terms = s->terms, results = tl_node_cells(node);
    double ending = tl_expr_latency(node->epilogue) / LANES, largest = 0;
    double cost = terms * (1 + tl_expr_latency(node->body)) * waste / LANES +
                  results * (vector < node->rank ? ending * waste : REDUCED_LANES * (1 + ending));
    for (const access *a = s->accesses.items; a < TL_END(s->accesses); a++) {
        cost += a->cells * (MOVED_CELL + waste * access_price(s, a, vector, row));
        largest = fmax(largest, a->cells);
    }
    return cost + STARTED_ROW * largest / row;
}

double tl_order_cost(tl_graph *graph, tl_node *node, const tl_node *tensor, int last)
{
    if (node->index_count == 0 || node->index_count > TL_DISTINCT_INDICES ||
        tl_node_volume(node, 0, node->index_count) == 0)
        return 0;
    step s = {tl_arena_scratch(&graph->arena), node, tensor, .last = last,
              .stepped = node->recurrence ? tl_index_bit(node->steps.axis) : 0};
    s.terms = tl_node_volume(node, 0, node->index_count);
    tl_scatter scatter;
    if (graph->machine.sorts_scatters && tl_scatter_of(node, &scatter)) {
        s.stepped |= scatter.rows | tl_index_bit(scatter.axis);
        s.terms /= (double)node->indices[scatter.axis].extent;
    }
    add_access(tl_load_at(graph, node, NULL), &s);
    tl_expr_visit_loads(node->body, add_access, &s);
    tl_expr_visit_loads(node->epilogue, add_access, &s);
    tl_index_mask candidates = tl_index_bit(0);
    for (const access *a = s.accesses.items; a < TL_END(s.accesses); a++)
        candidates |= a->load->count ? a->axes[a->load->count - 1]->indices : 0;
    for (int index = 0; index < node->index_count; index++)
        candidates |= 2 * node->indices[index].extent >= LANES ? tl_index_bit(index) : 0;
    double least = INFINITY;
    TL_EACH_INDEX (index, candidates)
        least = fmin(least, cost_along(&s, index));
    return least;
}
