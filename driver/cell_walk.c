#include "driver/cell_walk.h"

/* The sign of a listed cell's place less that of the positions. */
static int compare(const tl_tensor *sparse, int64_t cell, const int64_t *positions)
{
    for (int axis = 0; axis < sparse->rank; axis++)
        if (tl_tensor_axis(sparse, axis)[cell] != positions[axis])
            return tl_tensor_axis(sparse, axis)[cell] < positions[axis] ? -1 : 1;
    return 0;
}

static bool step_to_listed(tl_cell_walk *walk)
{
    const tl_tensor *sparse = walk->tensor;
    if (walk->stored == sparse->cells)
        return false;
    for (int axis = 0; axis < sparse->rank; axis++)
        walk->positions[axis] = tl_tensor_axis(sparse, axis)[walk->stored];
    walk->value = tl_tensor_listed(sparse, walk->stored++);
    return true;
}

static bool advance(tl_cell_walk *walk)
{
    if (!walk->has_begun)
        return walk->has_begun = tl_node_cells(walk->node) > 0;
    for (int axis = walk->node->rank - 1; axis >= 0; walk->positions[axis--] = 0)
        if (++walk->positions[axis] < walk->node->indices[axis].extent)
            return true;
    return false;
}

static bool step_to_any(tl_cell_walk *walk)
{
    const tl_tensor *tensor = walk->tensor;
    if (!advance(walk))
        return false;
    if (!tensor->is_sparse)
        walk->value = tl_tensor_get(tensor, walk->stored++);
    else if (walk->stored < tensor->cells && compare(tensor, walk->stored, walk->positions) == 0)
        walk->value = tl_tensor_listed(tensor, walk->stored++);
    else
        walk->value = tensor->background;
    return true;
}

bool tl_walk_next(tl_cell_walk *walk)
{
    bool skips_background = walk->tensor->is_sparse && walk->tensor->background == walk->skipped;
    while (skips_background ? step_to_listed(walk) : step_to_any(walk))
        if (walk->value != walk->skipped)
            return true;
    return false;
}

double tl_cell_at(const tl_tensor *tensor, const tl_node *node, const int64_t *positions)
{
    if (!tensor->is_sparse) {
        int64_t offset = 0;
        for (int axis = 0; axis < node->rank; axis++)
            offset = offset * node->indices[axis].extent + positions[axis];
        return tl_tensor_get(tensor, offset);
    }
    for (int64_t low = 0, high = tensor->cells; low < high;) {
        int64_t middle = low + (high - low) / 2;
        int order = compare(tensor, middle, positions);
        if (order == 0)
            return tl_tensor_listed(tensor, middle);
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return tensor->background;
}

double tl_count_other_cells(const tl_tensor *tensor, const tl_node *node, double value)
{
    int64_t stored = 0;
    for (int64_t cell = 0; cell < tensor->cells; cell++)
        stored += tl_tensor_listed(tensor, cell) != value;
    bool is_background = !tensor->is_sparse || tensor->background == value;
    return (double)stored + (is_background ? 0 : tl_node_cells(node) - (double)tensor->cells);
}
