#include "backends/cpu/schedule/groups.h"

#include <math.h>

enum { MAX_INDICES = 16 };

/* An index, past a multiple of `size`, that is divided by it. */
typedef struct {
    const tl_expr *dividend, *first_group;
    int index;
    int64_t size;
} grouping;

/* Of a normalized offset, or NULL if that may leave a remainder. */
static const tl_expr *exact_quotient(tl_graph *graph, const tl_expr *offset, const tl_expr *size)
{
    /* Origins are multiples of the block, but for the last, which is the highest. */
    if (offset->op == TL_OP_ORIGIN || offset->op == TL_OP_CONST) {
        if (fmod(offset->value, size->value) != 0)
            return NULL;
        return offset->op == TL_OP_CONST ? tl_const(graph, offset->value / size->value)
                                         : tl_binary(graph, TL_OP_FLOOR_DIV, offset, size);
    }
    if (offset->op == TL_OP_MUL && offset->args[1]->op == TL_OP_CONST) {
        const tl_expr *multiple = exact_quotient(graph, offset->args[1], size);
        return multiple ? tl_binary(graph, TL_OP_MUL, offset->args[0], multiple) : NULL;
    }
    const tl_expr *sum = offset->op == TL_OP_ADD ? tl_const(graph, 0) : NULL;
    for (int i = 0; sum && i < offset->count; i++) {
        const tl_expr *term = exact_quotient(graph, offset->args[i], size);
        sum = term ? tl_offset_add(graph, sum, term, 1) : NULL;
    }
    return sum;
}

static bool matches(tl_graph *graph, const tl_step *step, const tl_expr *expr, grouping *g)
{
    if ((expr->op != TL_OP_FLOOR_DIV && expr->op != TL_OP_MOD) || !expr->is_position)
        return false;
    const tl_expr *dividend = expr->args[0], *size = expr->args[1];
    TL_EACH_INDEX (index, size->value > 1 ? dividend->indices : 0) {
        const tl_expr *start = tl_offset_normalize(
            graph, tl_offset_add(graph, dividend, tl_index_of(graph, index), -1));
        *g = (grouping){dividend, exact_quotient(graph, start, size), index, (int64_t)size->value};
        if (g->first_group && !tl_expr_uses_index(start, index) &&
            step->indices[index].extent % g->size == 0 &&
            (index < step->rank || !tl_reducer_finds_position(step->reducer)))
            return true;
    }
    return false;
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
    const tl_expr *size = tl_const(graph, (double)g.size);
    step->body =
        tl_expr_replace(graph, step->body, tl_binary(graph, TL_OP_FLOOR_DIV, g.dividend, size),
                        tl_offset_add(graph, g.first_group, tl_index_of(graph, count), 1));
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
