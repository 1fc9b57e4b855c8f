/* For `blas`: makes every sum of two factors a product that OpenBLAS can take. */
#include "backends/cpu/rewrite/passes.h"

enum { PRODUCT_COST = 1000 }; /* of one call, in cells moved */

tl_status tl_pass_openblas(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                           tl_diag *diag)
{
    (void)options, (void)diag;
    *changed = tl_gemm_isolate(graph, &(tl_gemm_rules){.product_cost = PRODUCT_COST});
    return TL_OK;
}
