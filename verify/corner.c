#include "verify/corner.h"

#include <math.h>
#include <string.h>

#include "support/integer.h"
#include "support/random.h"

#define MAX_SEARCH_SECONDS 0.1 /* for the order of its products */

static double lot_of(const char *name)
{
    tl_random random = {0};
    for (const char *c = name; c && *c; c++)
        random.state = tl_random_bits(&random) + (unsigned char)*c;
    return tl_random_unit(&random);
}

static void cap_nodes(const tl_node_list *nodes, int64_t extent, double share)
{
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        int count = node->index_count - node->holds_complex; /* those have no bound index yet */
        for (tl_index *index = node->indices; index < node->indices + count; index++)
            index->extent = tl_min(index->extent, lot_of(index->name) < share ? extent : 1);
    }
}

void tl_cap_extents(tl_graph *graph, int64_t extent, double share)
{
    share = graph->carries.count > 0 ? 1 : share; /* a carry must keep its source's shape */
    cap_nodes(&graph->inputs, extent, share);
    cap_nodes(&graph->carries, extent, share);
    cap_nodes(&graph->nodes, extent, share);
}

static void cut_dense(const tl_node *large, const tl_tensor *from, const tl_node *small,
                      const tl_tensor *to)
{
    for (int64_t cell = 0; cell < to->cells; cell++) {
        int64_t source = 0, stride = 1, rest = cell;
        for (int axis = small->rank - 1; axis >= 0; axis--) {
            source += rest % small->indices[axis].extent * stride;
            rest /= small->indices[axis].extent;
            stride *= large->indices[axis].extent;
        }
        tl_tensor_set(to, cell, tl_tensor_get(from, source));
    }
}

static bool is_in_corner(const tl_tensor *sparse, int64_t cell, const tl_node *small)
{
    for (int axis = 0; axis < small->rank; axis++)
        if (tl_tensor_axis(sparse, axis)[cell] >= small->indices[axis].extent)
            return false;
    return true;
}

static tl_status cut_sparse(const tl_tensor *from, const tl_node *small, tl_tensor *to,
                            tl_diag *diag)
{
    int64_t count = 0;
    for (int64_t cell = 0; cell < from->cells; cell++)
        count += is_in_corner(from, cell, small);
    TL_TRY(tl_tensor_reserve(to, small, count, from->data != NULL, diag));
    for (int64_t cell = 0, kept = 0; cell < from->cells; cell++) {
        if (!is_in_corner(from, cell, small))
            continue;
        for (int axis = 0; axis < small->rank; axis++)
            tl_tensor_axis(to, axis)[kept] = tl_tensor_axis(from, axis)[cell];
        if (from->data)
            tl_tensor_set(to, kept, tl_tensor_get(from, cell));
        kept++;
    }
    return TL_OK;
}

static void cut_spread(const tl_node *small, double count)
{
    small->spread->count = count;
    for (int axis = 0; axis < small->rank; axis++)
        small->spread->distinct[axis] =
            fmin(small->spread->distinct[axis], fmin(count, (double)small->indices[axis].extent));
}

tl_status tl_cut_inputs(const tl_graph *original, const tl_tensors *inputs, tl_graph *small,
                        tl_tensors *corners, tl_diag *diag)
{
    for (int i = 0; i < inputs->count; i++)
        small->inputs.items[i]->is_sparse = inputs->items[i].is_sparse;
    TL_TRY(tl_tensors_alloc(corners, &small->inputs, diag));
    for (int i = 0; i < inputs->count; i++) {
        const tl_node *node = small->inputs.items[i];
        tl_tensor *corner = &corners->items[i];
        if (node->is_sparse)
            TL_TRY(cut_sparse(&inputs->items[i], node, corner, diag));
        else
            cut_dense(original->inputs.items[i], &inputs->items[i], node, corner);
        if (node->spread)
            cut_spread(node, fmin(node->spread->count, (double)corner->cells));
    }
    return TL_OK;
}

tl_status tl_run_corner(const tl_graph *small, const tl_tensors *corners,
                        const tl_finished_run *run, tl_tensors *outputs, tl_diag *diag)
{
    tl_optimizer_options options = *run->optimizer;
    options.search_seconds = fmin(options.search_seconds, MAX_SEARCH_SECONDS);
    tl_graph *graph;
    *outputs = (tl_tensors){0};
    TL_TRY(tl_graph_clone(small, &graph, diag));
    tl_status status = tl_optimize(graph, run->pipeline, &options, NULL, NULL, diag);
    if (status == TL_OK)
        status = tl_engine_compute(run->executable->engine, graph, corners, outputs, diag);
    tl_graph_destroy(graph);
    return status;
}

void tl_blame_corner(tl_verification *verification)
{
    size_t used = strlen(verification->explanation);
    if (verification->verdict != TL_VERDICT_VERIFIED)
        snprintf(verification->explanation + used, sizeof verification->explanation - used,
                 ", at reduced extents");
}
