/* The form in which a graph has cycles that step along an axis.
 *
 *     carry H'[t, i] = H[t - 1, i]
 *     H[t, i] = tanh(SUM j. W[i, j] H'[t, j])
 *
 * A *carry* stands for its source one step earlier. To a pass it is an input, so the graph looks as
 * if it had no cycle, and every formula still holds for its whole tensor. tl_graph_sort then finds
 * the nodes between a carry and its source. They are the members of a *recurrence*, and run in
 * their order once for each step. A member reads the others at its own step or at earlier ones, and
 * sits out the steps past its extent. So whatever a pass frees from the state leaves the loop. */
#pragma once

#include "ir/edit.h"

/* The source is one step behind along that axis, on which the carry has `steps` positions. */
tl_node *tl_graph_add_carry(tl_graph *graph, tl_node *source, int axis, bool is_backward,
                            int64_t steps);

/* The source's position, less the carry's. */
static inline int tl_carry_shift(const tl_node *carry)
{
    return carry->steps.is_backward ? 1 : -1;
}

/* The tensor that holds a load's cells. */
static inline tl_node *tl_storage_of(const tl_expr *load)
{
    return load->tensor->source ? load->tensor->source : load->tensor;
}

static inline bool tl_is_step_axis(const tl_node *node, int axis)
{
    return node->recurrence && node->steps.axis == axis;
}

/* Whether the subscript is that index plus something that lacks it. */
bool tl_follows_index(const tl_expr *subscript, int index);

/* The axes along which the nodes of a cycle may step. */
typedef struct {
    tl_node_list members;
    tl_index_mask *axes; /* by id: none for a node that is no member */
} tl_step_search;

static inline tl_index_mask tl_all_axes(const tl_node *node)
{
    return tl_index_bit(node->rank) - 1;
}

/* Leaves each member one axis, so that every load of a member follows its reader's. A carry has its
 * source's. Gives NULL, or else a member that has no such axis left. */
const tl_node *tl_settle_step_axes(const tl_step_search *search);

/* For tl_graph_sort: makes recurrences of the cycles and of the ordered regions, and works out
 * which steps of each member are needed. */
void tl_describe_recurrences(tl_graph *graph, const tl_node_lists *cycles);

/* Leaves a carry no readers but the members of its source's recurrence. The graph must be sorted,
 * and is so afterwards. True if it changed. */
bool tl_isolate_carries(tl_graph *graph);

/* Moves a member's formula to a new node, which its carry and the readers in its region then read.
 * The member becomes a copy. Several may go between two sorts, if they go in their running order.
 */
tl_node *tl_separate_state(tl_graph *graph, tl_node *member);

/* Gives the members a region with these loops, and after them an ordered one over the steps. */
tl_region *tl_enclose_recurrence(tl_graph *graph, const tl_recurrence *recurrence,
                                 const tl_loop *loops, int loop_count);

/* How many positions of that axis are in memory: a block of a local tensor, and the needed steps of
 * a recurrence's member. One with a history is a ring, which holds step t at t modulo this. */
int64_t tl_stored_extent(const tl_node *node, int axis);
