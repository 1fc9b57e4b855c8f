/* One update of a union: its joins, and what comes before and after them. */
#include "backends/sparse/state.h"
#include "support/clock.h"

enum { SCANNED_SHARE = 16 }; /* once one cell in this many has changed, they are listed in order */

static void empty_trie(tl_joins *joins, const tl_node *node, tl_trie **trie)
{
    if (*trie)
        tl_trie_clear(*trie);
    else
        *trie = tl_new_trie(joins, node, NULL);
}

/* The changes of a dense union are the offsets of its cells, in the root of a trie of one level. */
static void empty_list(tl_joins *joins, int64_t cells, tl_trie **list)
{
    if (!*list) {
        *list = tl_join_heap_alloc(&joins->working, sizeof **list + sizeof(tl_level), false);
        (*list)->rank = 1;
        (*list)->levels[0].extent = (int32_t)cells;
        (*list)->root.data =
            tl_join_heap_alloc(&joins->working, (size_t)(cells + 1) * sizeof(int32_t), false);
        (*list)->root.shape = TL_ROW_LIST;
    }
    (*list)->cells = (*list)->root.count = 0;
}

static void note_new_changes(tl_joins *joins, const tl_node *node)
{
    if (joins->planned[node->id].changes)
        tl_joins_note_change(joins, joins->planned[node->id].changes);
}

void tl_start_union(tl_joins *joins, const tl_node *node)
{
    tl_joined_tensor *held = &joins->held[node->id];
    tl_joins_note_change(joins, node);
    note_new_changes(joins, node);
    if (node->is_sparse) {
        empty_trie(joins, node, &held->trie);
        empty_trie(joins, node, &held->changes);
        empty_trie(joins, node, &held->next_changes);
        return;
    }
    const tl_tensor *cells = &joins->dense[node->id];
    tl_clear_cells(joins, node);
    empty_list(joins, cells->cells, &held->changes);
    empty_list(joins, cells->cells, &held->next_changes);
    if (!held->is_changed) {
        held->is_changed = tl_join_heap_alloc(&joins->working, (size_t)cells->cells, false);
        held->is_reached = tl_join_heap_alloc(&joins->working, (size_t)cells->cells, false);
    }
    for (int64_t cell = 0; !tl_node_is_pattern(node) && cell < cells->cells; cell++)
        held->is_reached[cell] = 0;
    held->reached = 0;
}

static void clear_union(tl_joins *joins, const tl_node *node, const tl_planned_node *planned)
{
    tl_joined_tensor *held = &joins->held[node->id];
    tl_joins_note_change(joins, node);
    if (node->is_sparse) {
        empty_trie(joins, node, &held->trie);
        return;
    }
    bool has_joins = node->operands.count > 0;
    if (has_joins && planned->nests->has_wide_cells && !held->wide_cells)
        held->wide_cells = tl_join_heap_alloc(
            &joins->working, (size_t)joins->dense[node->id].cells * sizeof(double), true);
    if (!has_joins || !planned->nests->writes_every_cell || !planned->is_due[0])
        tl_clear_cells(joins, node);
}

/* False if the join has no point this time. */
static bool set_operands(tl_joins *joins, const tl_join_nest *nest, void **operands)
{
    const tl_trie_cursor *cursors = nest->cursors.items;
    for (int i = 0; i < nest->cursors.count; i++) {
        const tl_trie *own = tl_own_trie(joins, cursors[i].load->tensor);
        if (cursors[i].is_required && own && own->cells == 0)
            return false;
    }
    for (int i = 0; i < nest->cursors.count; i++)
        operands[i] = tl_trie_for(joins, &cursors[i]);
    for (int i = 0; i < nest->dense.count; i++)
        operands[nest->cursors.count + i] = joins->dense[nest->dense.items[i]->id].data;
    return true;
}

static void settle_list(const tl_node *node, tl_joined_tensor *held)
{
    tl_trie *list = held->changes;
    int32_t *keys = list->root.data, count = list->root.count;
    list->cells = count;
    if (tl_node_is_pattern(node)) {
        held->reached += count;
        return;
    }
    uint8_t *is_changed = held->is_changed, *is_reached = held->is_reached;
    for (int32_t cell = 0, found = 0;
         count >= list->levels[0].extent / SCANNED_SHARE && found < count; cell++) {
        keys[found] = cell;
        found += is_changed[cell];
    }
    int64_t reached = held->reached;
    for (int32_t i = 0; i < count; i++) {
        reached += !is_reached[keys[i]];
        is_reached[keys[i]] = 1;
        is_changed[keys[i]] = 0;
    }
    held->reached = reached;
}

static tl_update finish_round(tl_joins *joins, const tl_node *node)
{
    tl_joined_tensor *held = &joins->held[node->id];
    tl_trie *old = held->changes;
    held->changes = held->next_changes;
    held->next_changes = old;
    if (node->is_sparse) {
        tl_trie_settle(held->changes);
        tl_trie_clear(old);
    } else {
        settle_list(node, held);
        old->cells = old->root.count = 0;
    }
    note_new_changes(joins, node);
    if (held->changes->cells > 0)
        tl_extend_views(joins, node);
    return (tl_update){held->changes->cells, node->is_sparse ? held->trie->cells : held->reached};
}

/* Adds the time since `since` to that step's, and starts anew. */
static void charge(double *seconds, int step, double *since)
{
    if (!seconds)
        return;
    double now = tl_now();
    seconds[step] += now - *since;
    *since = now;
}

tl_update tl_update_union(tl_joins *joins, const tl_node *node, int64_t round, double *seconds)
{
    const tl_planned_node *planned = &joins->planned[node->id];
    const tl_joined_tensor *held = &joins->held[node->id];
    int count = node->operands.count;
    double since = seconds ? tl_now() : 0;
    for (int i = 0; i < count; i++) { /* all first, since a view of the union must not see a part */
        const tl_join_nest *nest = &planned->nests[i];
        planned->is_due[i] = (round <= 1 || nest->is_repeated || !node->recursion) &&
                             set_operands(joins, nest, planned->operands[i]);
        charge(seconds, i, &since);
    }
    if (!node->recursion)
        clear_union(joins, node, planned);
    charge(seconds, count, &since);
    for (int i = 0; i < count && !tl_cancelled(joins->cancel); i++) {
        if (planned->is_due[i])
            tl_run_join(joins, &planned->nests[i], planned->operands[i]);
        charge(seconds, i, &since);
    }
    if (node->is_sparse)
        tl_trie_settle(held->trie);
    if (held->wide_cells)
        tl_narrow_cells(joins, node);
    tl_update update = node->recursion ? finish_round(joins, node) : (tl_update){0};
    charge(seconds, count, &since);
    return update;
}
