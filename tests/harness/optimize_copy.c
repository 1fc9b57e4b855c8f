#include "tests/harness/programs.h"

tl_graph *optimize_copy(const tl_graph *graph, const char *pipeline,
                        const tl_optimizer_options *options)
{
    tl_diag diag;
    tl_pipeline passes;
    REQUIRE_OK(tl_pipeline_parse(pipeline, &passes, &diag), &diag);
    tl_optimizer_options chosen = options ? *options : (tl_optimizer_options){0};
    tl_graph *copy;
    REQUIRE_OK(tl_graph_clone(graph, &copy, &diag), &diag);
    REQUIRE_OK(tl_optimize(copy, &passes, &chosen, NULL, NULL, &diag), &diag);
    return copy;
}
