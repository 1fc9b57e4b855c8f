/* Each of these has a file of its name. */
#pragma once

#include "optimizer/optimizer.h"
#include "support/clock.h"

tl_pass_fn tl_pass_unroll, tl_pass_simplify, tl_pass_cse, tl_pass_dce, tl_pass_crop, tl_pass_phases,
    tl_pass_prefix, tl_pass_guards, tl_pass_factor, tl_pass_flatten, tl_pass_sparse, tl_pass_order,
    tl_pass_order_joins, tl_pass_seminaive, tl_pass_boolean, tl_pass_layout, tl_pass_fuse,
    tl_pass_recompute, tl_pass_block, tl_pass_checkpoint;

/* TL_INTERRUPTED if the caller has asked to stop. */
static inline tl_status tl_pass_poll(const tl_optimizer_options *options, tl_diag *diag)
{
    return tl_cancelled(options->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

/* What `order` would do to them, for a pass that must split complex numbers before it. */
tl_status tl_order_complex_products(tl_graph *graph, const tl_optimizer_options *options,
                                    tl_diag *diag);
