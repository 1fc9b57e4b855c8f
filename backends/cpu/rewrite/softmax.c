#include "backends/cpu/rewrite/softmax.h"

typedef struct {
    tl_graph *graph;
    tl_softmax *softmax;
    const tl_node *reader;
    bool has_spread, has_failed;
} finder;

static void set_key_index(finder *f, const tl_node *node, int index)
{
    int *known = &f->softmax->key_index[node->id];
    f->has_spread |= *known == TL_NO_INDEX;
    f->has_failed |= (*known != TL_NO_INDEX && *known != index) || node->indices[index].loop ||
                     node->indices[index].extent != f->softmax->keys;
    *known = index;
}

/* Carries the keys across a load of one member by another, in whichever direction is new. */
static void follow_keys(const tl_expr *load, void *context)
{
    finder *f = context;
    const int *key_index = f->softmax->key_index;
    for (int axis = 0; load->tensor->region == f->reader->region && axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        if (axis != key_index[load->tensor->id] &&
            !(subscript->indices & tl_index_bit(key_index[f->reader->id])))
            continue;
        f->has_failed |= subscript->op != TL_OP_INDEX;
        if (f->has_failed)
            return;
        set_key_index(f, load->tensor, axis);
        set_key_index(f, f->reader, subscript->index);
    }
}

static void find_key_indices(finder *f, const tl_node_list *members)
{
    set_key_index(f, f->softmax->peak, f->softmax->peak->rank);
    while (f->has_spread && !f->has_failed) {
        f->has_spread = false;
        for (int i = 0; i < members->count; i++) {
            f->reader = members->items[i];
            tl_expr_visit_loads(f->reader->body, follow_keys, f);
            tl_expr_visit_loads(f->reader->epilogue, follow_keys, f);
        }
    }
}

static bool passes_scale_on(const tl_expr *expr, int argument)
{
    if (expr->op == TL_OP_IF)
        return argument > 0 && tl_expr_is_const(expr->args[3 - argument], 0);
    return expr->op == TL_OP_MUL || tl_expr_is_rounding(expr) ||
           (expr->op == TL_OP_DIV && argument == 0);
}

/* NULL if it does not depend on the peak. Any other way to depend on it is a failure. */
static const tl_expr *scale_of(finder *f, const tl_expr *expr)
{
    const tl_softmax *softmax = f->softmax;
    const tl_expr *exponent = expr->op == TL_OP_EXP ? expr->args[0] : NULL;
    if (exponent && exponent->op == TL_OP_SUB && exponent->args[1]->tensor == softmax->peak) {
        f->has_failed |= scale_of(f, exponent->args[0]) != NULL;
        return exponent->args[1];
    }
    f->has_failed |= expr->tensor == softmax->peak;
    const tl_expr *scale = expr->tensor ? softmax->scales[expr->tensor->id] : NULL;
    scale = scale ? tl_expr_substitute(f->graph, scale, expr->args) : NULL;
    for (int i = 0; i < expr->count; i++) {
        const tl_expr *own = scale_of(f, expr->args[i]);
        f->has_failed |= own && (scale || !passes_scale_on(expr, i));
        scale = scale ? scale : own;
    }
    return scale;
}

static bool has_all_loops(const tl_node *member)
{
    int loops = 0;
    for (int axis = 0; axis < member->rank; axis++)
        loops += member->indices[axis].loop != 0;
    return loops == member->region->loop_count;
}

static bool fits_softmax(finder *f, const tl_node *member)
{
    const tl_expr *scale = f->softmax->scales[member->id] = scale_of(f, member->body);
    if (tl_has_key_axis(f->softmax, member))
        return member->is_local && member->type != TL_I64 && !(member->reducer && scale) &&
               !(member->epilogue && scale_of(f, member->epilogue));
    return has_all_loops(member) &&
           (member == f->softmax->peak || (member->reducer == TL_REDUCE_SUM && scale &&
                                           !(scale->indices & ~tl_first_indices(member->rank))));
}

typedef struct {
    const bool *is_final; /* by id: it is known only after the last key */
    const tl_node *excepted;
    bool found;
} final_search;

static void note_final(const tl_expr *load, void *context)
{
    final_search *s = context;
    s->found |= s->is_final[load->tensor->id] && load->tensor != s->excepted;
}

bool tl_softmax_find(tl_graph *graph, tl_node *peak, tl_softmax *found)
{
    if (peak->reducer != TL_REDUCE_MAX || peak->index_count != peak->rank + 1 || peak->epilogue)
        return false;
    *found = (tl_softmax){peak, peak->indices[peak->rank].extent,
                          TL_NEW(&graph->arena, int, graph->id_count),
                          TL_NEW(&graph->arena, const tl_expr *, graph->id_count)};
    for (int id = 0; id < graph->id_count; id++)
        found->key_index[id] = TL_NO_INDEX;
    finder f = {.graph = graph, .softmax = found};
    const tl_node_list *members = &peak->region->members;
    find_key_indices(&f, members);

    bool *is_final = TL_NEW(&graph->arena, bool, graph->id_count), has_sum = false;
    for (int i = 0; i < members->count && !f.has_failed; i++) {
        const tl_node *member = members->items[i];
        bool walks_keys = found->key_index[member->id] != TL_NO_INDEX,
             reduces_keys = walks_keys && !tl_has_key_axis(found, member);
        final_search s = {is_final, walks_keys ? peak : NULL, false};
        tl_expr_visit_loads(member->body, note_final, &s);
        tl_expr_visit_loads(reduces_keys ? NULL : member->epilogue, note_final, &s);
        if (walks_keys && (s.found || !fits_softmax(&f, member)))
            return false;
        is_final[member->id] = reduces_keys || s.found;
        has_sum |= reduces_keys && member != peak;
    }
    return has_sum && !f.has_failed;
}
