#include "backends/cuda/schedule/lists.h"

#include <math.h>

#include "ir/cost.h"
#include "ir/recurrence.h"
#include "support/integer.h"

enum {
    MIN_SORTED_ROWS = 32, /* a sort takes about ten launches, so a small scatter tests every term */
    MIN_SORTED_TERMS = 1 << 22,
    TERMS_IN_TRIP = 4,
    CHEAP_TERM = 64, /* instructions */
};

static void note_sparse(const tl_expr *read, void *context)
{
    if (read->tensor->stays_listed)
        *(const tl_expr **)context = read;
}

static bool note_equation(const tl_step *step, tl_key_equation equation, tl_term_lists *l)
{
    tl_index_mask free = tl_first_indices(step->rank);
    int index = tl_next_index(equation.own->indices, TL_NO_INDEX);
    if (equation.key->op == TL_OP_CAST)
        equation.key = equation.key->args[0];
    if (equation.key->type != TL_I64 || !(equation.key->indices & ~free) ||
        !equation.own->is_position || equation.own->indices != (tl_index_bit(index) & free) ||
        index == TL_NO_INDEX || !tl_follows_index(equation.own, index) ||
        (l->unsorted.mask | l->lists.mask | equation.key->indices) & tl_index_bit(index) ||
        equation.key->indices & l->lists.mask)
        return false;
    l->equations[index] = equation;
    l->lists.mask |= tl_index_bit(index);
    l->unsorted.mask |= equation.key->indices;
    return true;
}

static void find_equations(const tl_step *step, const tl_expr *test, tl_term_lists *l)
{
    for (int i = 0; (test->op == TL_OP_MIN || test->op == TL_OP_MUL) && i < test->count; i++)
        if (test->args[i]->is_boolean && test->is_boolean)
            find_equations(step, test->args[i], l);
    for (int side = 0; test->op == TL_OP_EQ && side < 2; side++)
        if (note_equation(step, (tl_key_equation){test, test->args[side], test->args[!side]}, l))
            return;
}

/* Sets the masks of `lists` and `unsorted`. */
static bool match_scatter(const tl_step *step, tl_term_lists *l)
{
    const tl_expr *body = step->body;
    if (body->op == TL_OP_IF && tl_expr_is_const(body->args[2], l->background))
        find_equations(step, body->args[0], l);
    else if (step->reducer == TL_REDUCE_SUM)
        find_equations(step, body, l);
    return tl_step_volume(step, l->lists.mask) >= MIN_SORTED_ROWS &&
           tl_step_volume(step, ~(tl_index_mask)0) >= MIN_SORTED_TERMS &&
           tl_step_volume(step, l->unsorted.mask) <= INT32_MAX / 2;
}

/* Lanes share a list. Where all cells have their own, a team's threads are neighbours instead. */
static void shape(tl_cuda_kernel *k, double mean_terms)
{
    const tl_step *step = &k->step;
    tl_index_mask free = tl_first_indices(step->rank), lists = k->lists->lists.mask;
    k->kind = TL_KERNEL_LISTS;
    k->team_is_neighbours = free == lists;
    k->columns = k->lists->lists;
    TL_EACH_INDEX (index, free & ~lists)
        k->columns.items[k->columns.count++] = (int8_t)index;
    k->columns.mask = free;
    k->columns.volume = tl_step_volume(step, free);
    bool is_cheap = step->body->size + tl_expr_latency(step->body) <= CHEAP_TERM;
    if (!k->team_is_neighbours && is_cheap)
        tl_group_set_lanes(&k->columns, step, step->body,
                           step->body->type == TL_F64 ? TL_MAX_LANES / 2 : TL_MAX_LANES);
    int64_t cells = k->columns.volume / k->columns.lanes;
    k->unroll = is_cheap ? TERMS_IN_TRIP : 1;
    k->team_size = k->column_cells = 1;
    while (k->team_size < (k->team_is_neighbours ? TL_BLOCK_THREADS : TL_WARP) &&
           mean_terms >= 2.0 * k->team_size * k->unroll &&
           (k->team_is_neighbours || cells * k->team_size < TL_ENOUGH_THREADS))
        k->team_size *= 2;
    k->blocks = tl_ceil_div(cells, k->threads / k->team_size);
    k->trips = tl_ceil_div(k->terms.volume, (int64_t)k->team_size * k->unroll);
}

bool tl_lists_schedule(tl_arena *arena, tl_cuda_kernel *kernel)
{
    const tl_step *step = &kernel->step;
    if (step->reducer == TL_REDUCE_NONE || tl_reducer_finds_position(step->reducer) ||
        tl_type_is_word(step->body->type))
        return false;
    tl_term_lists l = {.background = tl_reducer_identity(step->reducer)};
    tl_expr_visit_loads(step->body, note_sparse, (void *)&l.sparse);
    if (!l.sparse && !match_scatter(step, &l))
        return false;
    tl_index_mask free = tl_first_indices(step->rank);
    tl_index_mask given = l.sparse ? l.sparse->indices : l.unsorted.mask | l.lists.mask;
    l.lists = tl_group_of(step, given & free, NULL);
    l.listed = tl_group_of(step, given & ~free, NULL);
    l.inner = tl_group_of(step, kernel->terms.mask & ~given, NULL);
    l.unsorted = tl_group_of(step, l.unsorted.mask, NULL);
    l.term_bits = tl_bits_for(l.listed.volume);
    if (l.sparse)
        l.background = step->body->args[2]->value;
    double entries = l.sparse ? l.sparse->tensor->visits : (double)l.unsorted.volume;
    kernel->lists = tl_arena_copy(arena, &l, 1, sizeof l);
    shape(kernel, entries * (double)l.inner.volume / (double)l.lists.volume);
    return true;
}
