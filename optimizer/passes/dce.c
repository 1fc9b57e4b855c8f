/* Drops what no output needs. Sorting does the work, once nothing else keeps those nodes. */
#include "optimizer/passes/passes.h"

tl_status tl_pass_dce(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                      tl_diag *diag)
{
    (void)options;
    (void)diag;
    int before = graph->nodes.count;
    graph->unused.count = 0;
    tl_graph_sort(graph);
    *changed = graph->nodes.count < before;
    return TL_OK;
}
