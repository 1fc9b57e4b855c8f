/* The tries that cursors read. Any but a tensor's own is built when a join first needs it, and is
 * then kept until the tensor changes. That of a recursive union grows with it. */
#include <string.h>

#include "backends/sparse/state.h"

tl_trie *tl_new_trie(tl_joins *joins, const tl_node *tensor, const int *axes)
{
    return tl_trie_create(&joins->working, (tl_trie_layout){tensor, axes, tl_lists_values(tensor),
                                                            true, joins->threads});
}

tl_trie *tl_own_trie(tl_joins *joins, const tl_node *tensor)
{
    if (tensor->role == TL_CHANGES)
        return joins->held[tensor->body->tensor->id].changes;
    if (!tensor->is_sparse)
        return NULL;
    return tl_node_is_input(tensor) ? joins->planned[tensor->id].resident
                                    : joins->held[tensor->id].trie;
}

static bool have_same_order(const int *a, const int *b, int rank)
{
    return a == b || (a && b && memcmp(a, b, (size_t)rank * sizeof *a) == 0);
}

static tl_trie *view_of(tl_joins *joins, const tl_node *tensor, const int *axes)
{
    tl_trie_view **place = &joins->held[tensor->id].views;
    while (*place && !have_same_order((*place)->axes, axes, tensor->rank))
        place = &(*place)->next;
    if (!*place) {
        *place = tl_join_heap_alloc(&joins->working, sizeof **place, false);
        **place = (tl_trie_view){.axes = axes, .trie = tl_new_trie(joins, tensor, axes)};
    }
    tl_trie_view *view = *place;
    if (view->is_current)
        return view->trie;
    tl_destination to = {view->trie, axes, TL_REDUCE_NONE};
    tl_trie_clear(view->trie);
    if (tensor->is_sparse)
        tl_convert_trie(&joins->converter, tl_own_trie(joins, tensor), to);
    else
        tl_convert_tensor(&joins->converter, &joins->dense[tensor->id], tensor, to);
    view->is_current = true;
    return view->trie;
}

tl_trie *tl_trie_for(tl_joins *joins, const tl_trie_cursor *cursor)
{
    const tl_node *tensor = cursor->load->tensor;
    bool is_viewed = cursor->axes || cursor->is_copy;
    tl_trie *trie = is_viewed ? view_of(joins, tensor, cursor->axes) : tl_own_trie(joins, tensor);
    bool is_sorted = !is_viewed && tl_node_is_input(tensor);
    bool lists_dense_changes = tensor->role == TL_CHANGES && !tensor->body->tensor->is_sparse;
    if (cursor->needs_index && !is_sorted && !lists_dense_changes)
        tl_trie_index(trie);
    return trie;
}

void tl_extend_views(tl_joins *joins, const tl_node *node)
{
    tl_joined_tensor *held = &joins->held[node->id];
    tl_reducer reducer = tl_lists_values(node) ? node->recursion : TL_REDUCE_NONE;
    held->has_dense_copy = false;
    for (tl_trie_view *view = held->views; view; view = view->next) {
        view->is_current &= node->is_sparse;
        if (view->is_current)
            tl_convert_trie(&joins->converter, held->changes,
                            (tl_destination){view->trie, view->axes, reducer});
    }
}

void tl_joins_note_change(tl_joins *joins, const tl_node *node)
{
    if (node->id >= joins->id_count)
        return;
    tl_joined_tensor *held = &joins->held[node->id];
    held->has_dense_copy = false;
    for (tl_trie_view *view = held->views; view; view = view->next)
        view->is_current = false;
}
