#include "backends/cpu/schedule/groups.h"

#include <math.h>

enum { MAX_INDICES = 16 };

/* An index, past an origin or else 0, that is divided by `size`. */
typedef struct {
    const tl_expr *dividend, *origin;
    int index;
    int64_t size;
} grouping;

static bool matches(tl_graph *graph, const tl_step *step, const tl_expr *expr, grouping *g)
{
    if ((expr->op != TL_OP_FLOOR_DIV && expr->op != TL_OP_MOD) || !expr->is_position ||
        !expr->indices)
        return false;
    const tl_expr *dividend = expr->args[0];
    int index = tl_next_index(dividend->indices, TL_NO_INDEX);
    const tl_expr *origin =
        tl_offset_normalize(graph, tl_offset_add(graph, dividend, tl_index_of(graph, index), -1));
    *g = (grouping){dividend, origin, index, (int64_t)expr->args[1]->value};
    /* Origins are multiples of the block, but for the last, which is the highest. */
    return (origin->op == TL_OP_ORIGIN || origin->op == TL_OP_CONST) && g->size > 1 &&
           fmod(origin->value, (double)g->size) == 0 &&
           step->indices[index].extent % g->size == 0 &&
           (index < step->rank || !tl_reducer_finds_position(step->reducer));
}

static bool find_grouping(tl_graph *graph, const tl_step *step, const tl_expr *expr, grouping *g)
{
    for (int i = 0; i < expr->count; i++)
        if (find_grouping(graph, step, expr->args[i], g))
            return true;
    return matches(graph, step, expr, g);
}

static void split(tl_graph *graph, tl_step *step, grouping g)
{
    /* The two new indices start past the others, and are then put in the old one's place. */
    int count = step->index_count;
    int64_t groups = step->indices[g.index].extent / g.size;
    const tl_expr *size = tl_const(graph, (double)g.size),
                  *first = g.origin->op == TL_OP_CONST
                               ? tl_const(graph, g.origin->value / size->value)
                               : tl_binary(graph, TL_OP_FLOOR_DIV, g.origin, size);
    step->body =
        tl_expr_replace(graph, step->body, tl_binary(graph, TL_OP_FLOOR_DIV, g.dividend, size),
                        tl_offset_add(graph, first, tl_index_of(graph, count), 1));
    step->body = tl_expr_replace(graph, step->body, tl_binary(graph, TL_OP_MOD, g.dividend, size),
                                 tl_index_of(graph, count + 1));

    int added = groups > 1;
    const tl_expr *positions[MAX_INDICES + 2];
    tl_index *indices = TL_NEW(&graph->arena, tl_index, count + added);
    for (int i = 0; i < count; i++) {
        int place = i < g.index ? i : i + added;
        positions[i] = tl_index_of(graph, place);
        indices[place] = step->indices[i];
    }
    indices[g.index] = (tl_index){.extent = groups, .name = "group"};
    indices[g.index + added] = (tl_index){.extent = g.size, .name = step->indices[g.index].name};
    positions[count] = added ? tl_index_of(graph, g.index) : tl_const(graph, 0);
    positions[count + 1] = positions[g.index];
    positions[g.index] = tl_offset_normalize(
        graph, tl_offset_add(graph, positions[count + 1], positions[count], g.size));
    step->rank += g.index < step->rank ? added : 0;
    step->index_count += added;
    step->indices = indices;
    tl_step_substitute(graph, step, positions);
}

void tl_split_groups(tl_graph *graph, tl_step *step)
{
    if (step->wanted && step->wanted->uses_tensors)
        return;
    for (grouping g;
         step->index_count < MAX_INDICES && find_grouping(graph, step, step->body, &g);) {
        split(graph, step, g);
        tl_step_merge_indices(graph, step);
    }
}
