#include "backends/reference/sparse/hold.h"

#include <float.h>

#include "backends/reference/node.h"

#define READ_TIME 10.0 /* nanoseconds, for each point */

bool tl_locate_lane(const tl_store *store, const double *const *subscripts, int lane, int32_t *cell)
{
    for (int axis = 0; axis < store->rank; axis++) {
        double position = subscripts[axis][lane];
        if (!(position >= 0 && position < (double)store->axes[axis].extent))
            return false;
        cell[axis] = (int32_t)position;
    }
    return true;
}

void tl_read_listed(void *source, const double *const *subscripts, int lanes, double *out)
{
    tl_store *store = source;
    int32_t cell[TL_MAX_LISTED_RANK];
    bool is_alive = tl_allowance_spend(store->allowance, lanes * READ_TIME);
    for (int lane = 0; lane < lanes; lane++)
        out[lane] = is_alive && tl_locate_lane(store, subscripts, lane, cell)
                        ? tl_store_get(store, cell)
                        : 0;
}

tl_view *tl_hold_view(const tl_sparse_state *state, const tl_node *node, tl_number_kind numbers)
{
    tl_store *store = &tl_held(state, node)->store;
    int64_t *counts = TL_NEW(state->arena, int64_t, node->rank);
    for (int axis = 0; axis < node->rank; axis++)
        counts[axis] = node->indices[axis].extent;
    state->views[node->id] = (tl_view){.cells = store->dense,
                                       .numbers = numbers,
                                       .counts = counts,
                                       .read = store->is_listed ? tl_read_listed : NULL,
                                       .source = store};
    return &state->views[node->id];
}

void tl_hold_final(const tl_sparse_state *state, const tl_node *node, tl_number_kind numbers)
{
    tl_held_tensor *held = tl_held(state, node);
    tl_store *store = &held->store;
    tl_store_choose_form(store);
    if (state->allowance->is_spent)
        return;
    tl_tensor values = tl_store_values(store);
    held->range =
        store->is_pattern && store->count > 0 ? tl_range_at(1 - store->background) : tl_no_value;
    for (int64_t at = 0; at < values.cells; at++)
        held->range = tl_range_join(held->range, tl_range_at(tl_tensor_get(&values, at)));
    tl_hold_view(state, node, numbers);
}

void tl_hold_input(tl_sparse_state *state, const tl_node *input, const tl_tensor *given)
{
    tl_store *store = &tl_held(state, input)->store;
    tl_store_borrow(store, state->allowance, input, given);
    tl_tensor values = tl_store_values(store),
              background = {.data = &store->background, .cells = 1, .type = TL_F64};
    tl_number_kind listed = tl_numbers_in(&values), others = tl_numbers_in(&background);
    tl_hold_final(state, input, listed > others ? listed : others);
}

void tl_hold_member(tl_sparse_state *state, const tl_node *node, tl_value_range range,
                    tl_number_kind numbers)
{
    tl_held_tensor *held = tl_held(state, node);
    held->varies = true;
    held->range = held->store.is_pattern ? tl_range_at(1 - held->store.background) : range;
    held->store.has_marks |= held->direction && !held->store.is_pattern;
    tl_hold_view(state, node, numbers);
}

void tl_hold_recursive(tl_sparse_state *state, const tl_node *node)
{
    tl_held_tensor *held = tl_held(state, node);
    bool is_pattern = node->is_boolean && node->background == (node->recursion == TL_REDUCE_MIN);
    tl_store_init(&held->store, state->allowance, node->indices, node->rank, node->background,
                  is_pattern);
    held->direction = node->recursion;
    tl_hold_member(state, node, (tl_value_range){-DBL_MAX, DBL_MAX, false},
                   is_pattern ? TL_COUNTS : TL_REAL_NUMBERS);
}

void tl_hold_settled(tl_sparse_state *state, const tl_node *member)
{
    tl_held(state, member)->varies = false;
    tl_hold_final(state, member, state->views[member->id].numbers);
}
