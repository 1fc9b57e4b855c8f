#include "verify/reduced.h"

#include <math.h>
#include <string.h>

#include "support/integer.h"
#include "support/random.h"

#define MAX_SEARCH_SECONDS 0.1 /* seconds, for the order of a reduced program's products */
#define BUDGETS 0.25           /* of the reference's; the rest of the time is for a second run */

typedef struct {
    int64_t extent; /* just past a vector's or a tile's width, so that edges are run too */
    double share;   /* of the indices, by name, that may be longer than 1 */
} cap;

/* A tensor network is costly for its many indices, however short; the last caps are for that. */
static const cap caps[] = {{263, 1}, {197, 1}, {131, 1},  {97, 1},   {67, 1},   {49, 1},
                           {35, 1},  {19, 1},  {13, 1},   {9, 1},    {5, 1},    {3, 1},
                           {2, 1},   {2, 0.5}, {2, 0.25}, {2, 0.12}, {2, 0.05}, {1, 1}};

static double lot_of(const char *name)
{
    tl_random random = {0};
    for (const char *c = name; c && *c; c++)
        random.state = tl_random_bits(&random) + (unsigned char)*c;
    return tl_random_unit(&random);
}

static void cap_extents(const tl_node_list *nodes, cap limit)
{
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        for (tl_index *index = node->indices; index < node->indices + node->index_count; index++)
            index->extent =
                tl_min(index->extent, lot_of(index->name) < limit.share ? limit.extent : 1);
    }
}

static void copy_corner(const tl_node *large, const tl_tensor *from, const tl_node *small,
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

static tl_status try_cap(tl_reduced_program *reduced, const tl_graph *original, cap limit,
                         const atomic_bool *cancel, tl_diag *diag)
{
    tl_reduced_program_release(reduced);
    TL_TRY(tl_graph_clone(original, &reduced->graph, diag));
    cap_extents(&reduced->graph->inputs, limit);
    cap_extents(&reduced->graph->nodes, limit);
    return tl_expectation_plan(&reduced->expected, reduced->graph, &reduced->inputs, 0, cancel,
                               diag);
}

/* Bisects for the first cap that is affordable, since each try copies the graph. */
static tl_status shrink(tl_reduced_program *reduced, const tl_graph *original,
                        const atomic_bool *cancel, tl_diag *diag)
{
    int first = 0, last = TL_COUNT(caps) - 1, tried = -1;
    while (first < last) {
        tried = (first + last) / 2;
        TL_TRY(try_cap(reduced, original, caps[tried], cancel, diag));
        if (tl_expectation_fits(&reduced->expected, BUDGETS))
            last = tried;
        else
            first = tried + 1;
    }
    return tried == last ? TL_OK : try_cap(reduced, original, caps[last], cancel, diag);
}

tl_status tl_reduced_program_make(tl_reduced_program *reduced, const tl_graph *original,
                                  const tl_tensors *inputs, const atomic_bool *cancel,
                                  tl_diag *diag)
{
    TL_TRY(shrink(reduced, original, cancel, diag));
    const tl_node_list *nodes = &reduced->graph->inputs;
    TL_TRY(tl_tensors_alloc(&reduced->inputs, nodes, diag));
    for (int i = 0; i < nodes->count; i++)
        copy_corner(original->inputs.items[i], &inputs->items[i], nodes->items[i],
                    &reduced->inputs.items[i]);
    return TL_OK;
}

void tl_reduced_program_release(tl_reduced_program *reduced)
{
    tl_expectation_release(&reduced->expected);
    tl_tensors_free(&reduced->inputs);
    tl_graph_destroy(reduced->graph);
    *reduced = (tl_reduced_program){0};
}

tl_status tl_reduced_program_check(tl_reduced_program *reduced, const tl_finished_run *run,
                                   tl_verification *verification, tl_diag *diag)
{
    tl_optimizer_options options = *run->optimizer;
    options.search_seconds = fmin(options.search_seconds, MAX_SEARCH_SECONDS);
    tl_graph *graph;
    TL_TRY(tl_graph_clone(reduced->graph, &graph, diag));
    tl_tensors outputs = {0};
    tl_status status = tl_optimize(graph, run->pipeline, &options, NULL, NULL, diag);
    if (status == TL_OK)
        status =
            tl_engine_compute(run->executable->engine, graph, &reduced->inputs, &outputs, diag);
    if (status == TL_OK)
        status = tl_expectation_check(&reduced->expected, &outputs, verification, diag);
    if (verification->verdict != TL_VERDICT_VERIFIED) {
        size_t used = strlen(verification->explanation);
        snprintf(verification->explanation + used, sizeof verification->explanation - used,
                 ", at reduced extents");
    }
    tl_tensors_free(&outputs);
    tl_graph_destroy(graph);
    return status;
}
