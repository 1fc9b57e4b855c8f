#include "verify/reduced.h"

#include "verify/corner.h"

#define BUDGETS 0.25 /* of the reference's; the rest of the time is for a second run */

typedef struct {
    int64_t extent; /* just past a vector's or a tile's width, so that edges are run too */
    double share;   /* of the indices, by name, that may be longer than 1 */
} cap;

/* A tensor network is costly for its many indices, however short; the last caps are for that. */
static const cap caps[] = {{263, 1}, {197, 1}, {131, 1},  {97, 1},   {67, 1},   {49, 1},
                           {35, 1},  {19, 1},  {13, 1},   {9, 1},    {5, 1},    {3, 1},
                           {2, 1},   {2, 0.5}, {2, 0.25}, {2, 0.12}, {2, 0.05}, {1, 1}};

static tl_status try_cap(tl_reduced_program *reduced, const tl_graph *original, cap limit,
                         const atomic_bool *cancel, tl_diag *diag)
{
    tl_reduced_program_release(reduced);
    TL_TRY(tl_graph_clone(original, &reduced->graph, diag));
    tl_cap_extents(reduced->graph, limit.extent, limit.share);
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
    return tl_cut_inputs(original, inputs, reduced->graph, &reduced->inputs, diag);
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
    tl_tensors outputs;
    tl_status status = tl_run_corner(reduced->graph, &reduced->inputs, run, &outputs, diag);
    if (status == TL_OK)
        status = tl_expectation_check(&reduced->expected, &outputs, verification, diag);
    tl_blame_corner(verification);
    tl_tensors_free(&outputs);
    return status;
}
