/* Settles how each recurrence runs. If its steps are small, it is one kernel: a team of threads
 * takes each chain through all the steps, with the state in shared memory. Otherwise it is one
 * chain, and its members are launched for each step. */
#include "optimizer/passes/chains.h"

#include <math.h>

#include "backends/cuda/passes/passes.h"
#include "ir/recurrence.h"

enum { MAX_LOOPS = 8, MAX_MEMBERS = 64, MAX_PARAMETERS = 256, MULTIPROCESSORS = 128 };

/* Rough rates, in seconds: of a member and a term when launched, and within one thread block. */
static const double LAUNCH = 2.5e-6, GPU_TERM = 0.1e-12, BARRIER = 0.2e-6, BLOCK_TERM = 40e-12;

static void make_one_chain(tl_graph *graph, const tl_recurrence *recurrence)
{
    tl_region_dissolve(recurrence->members.items[0]->region);
    tl_enclose_recurrence(graph, recurrence, NULL, 0);
}

/* Every position of the axes that no step mixes becomes a chain. */
static void make_finest_chains(tl_graph *graph, const tl_recurrence *recurrence)
{
    const tl_node *first = recurrence->members.items[0];
    tl_region_dissolve(first->region);
    tl_loop loops[MAX_LOOPS];
    int count = 0;
    for (int axis = 0; axis < first->rank && count < MAX_LOOPS; axis++)
        if (first->indices[axis].extent > 1 &&
            tl_mark_chain_axis(graph, recurrence, axis, count + 1))
            loops[count++] = (tl_loop){first->indices[axis].extent, 1};
    tl_enclose_recurrence(graph, recurrence, loops, count);
}

static bool is_better_fused(const tl_region *region)
{
    double chains = 1, terms = 0, local_bytes = 0;
    int parameters = 0;
    for (int i = 0; i < region->loop_count - 1; i++)
        chains *= (double)region->loops[i].extent;
    for (int i = 0; i < region->members.count; i++) {
        const tl_node *node = region->members.items[i];
        if (node->index_count >= TL_MAX_STEP_INDICES)
            return false;
        terms += tl_node_volume(node, 0, node->index_count) /
                 fmax(1, (double)node->indices[node->steps.axis].extent);
        parameters += 1 + node->operands.count;
        if (node->is_local)
            local_bytes += (double)tl_local_pitch(node) * tl_type_size(node->type);
    }
    double members = region->members.count;
    return members <= MAX_MEMBERS && parameters <= MAX_PARAMETERS && chains <= INT32_MAX &&
           local_bytes <= TL_ROW_SHARED_BYTES &&
           members * BARRIER + terms / fmin(chains, MULTIPROCESSORS) * BLOCK_TERM <
               members * LAUNCH + terms * GPU_TERM;
}

static const tl_recurrence *recurrence_led_by(const tl_node *node)
{
    return node->recurrence && node->recurrence->members.items[0] == node ? node->recurrence : NULL;
}

tl_status tl_pass_chains(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    if (graph->carries.count == 0)
        return TL_OK;
    TL_TRY(tl_pass_keep(graph, options, changed, diag)); /* it decides what is local */
    tl_graph_sort(graph);
    for (int i = 0; i < graph->nodes.count; i++)
        if (recurrence_led_by(graph->nodes.items[i]))
            make_finest_chains(graph, graph->nodes.items[i]->recurrence);
    tl_graph_sort(graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        if (!recurrence_led_by(node))
            continue;
        if (is_better_fused(node->region))
            tl_fuse_region(options->backend_state, graph, node->region,
                           (tl_fusion){.kind = TL_KERNEL_CHAIN});
        else
            make_one_chain(graph, node->recurrence);
    }
    return TL_OK;
}
