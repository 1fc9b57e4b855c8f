/* What a back end does to its own copy of a graph before it plans it. These rewrites are passes
 * like the optimizer's: the same driver runs and validates them, and --dump-after shows them. */
#pragma once

#include "backends/backend.h"

/* The passes that every code generator starts with. They leave no unordered product, no
 * recurrence outside a region, no LOGSUMEXP and no reduction over nothing; and under a narrow type,
 * each factor of a sum of two tensor factors is cast to it. */
tl_pass_fn tl_pass_loop, tl_pass_pair, tl_pass_expand, tl_pass_narrow;
#define TL_COMMON_BACKEND_PASSES                                                                   \
    {"pair", "takes the products that nothing has ordered from left to right",                     \
     .run = tl_pass_pair},                                                                         \
        {"loop", "makes a loop of each recurrence that is not yet one", .run = tl_pass_loop},      \
        {"expand", "writes out LOGSUMEXP, and reductions over nothing", .run = tl_pass_expand},    \
    {                                                                                              \
        "narrow", "casts the factors of contractions to a narrow type", .run = tl_pass_narrow      \
    }

/* Ends them all. It takes out of a recurrence what is the same in each step, and gives a member a
 * copy if it is needed both in the loop and, in other steps, afterwards. */
tl_pass_fn tl_pass_keep;

/* Runs the back end's passes, which find `state` in their options. It stops early at a graph that
 * is too large to plan. Needs no guard. */
tl_status tl_backend_rewrite(const tl_backend *backend, tl_graph *graph, void *state,
                             const tl_pass_watch *watch, tl_diag *diag);

/* Cuts a reduction in about that many parts, which a second node combines:
 *
 *     s = SUM j. x[j]    becomes    part[p] = SUM q. x[4096 p + q];  s = SUM p. part[p]
 *
 * False if it cannot be cut. */
bool tl_split_reduction(tl_graph *graph, tl_node *node, int64_t parts);

/* Enlarges each region's blocks while its local tensors fit in that many bytes. True if any grew.
 */
bool tl_widen_regions(tl_graph *graph, double bytes);
