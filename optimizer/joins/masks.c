/* Computes a tensor only where a join reads it:
 *
 *     D[x, y] = SUM f. U[x, f] V[y, f];  S[x, y] = E[x, y] sigmoid(D[x, y])
 *
 * needs D only at the cells of E. */
#include <math.h>

#include "ir/edit.h"
#include "optimizer/joins/unions.h"

#define WORTH_SECONDS 20e-6 /* a cheaper tensor is left whole */
#define CLEAR_GAIN 2.0

enum { MAX_MASK_DEPTH = 12 };

/* What came of masking one tensor by one truth. */
typedef struct {
    tl_node *node; /* NULL if it does not pay */
    double extra_seconds;
} masked_tensor;

typedef struct {
    tl_arena *arena;
    tl_expr_list loads;
} load_list;

static void note_load(const tl_expr *load, void *context)
{
    load_list *list = context;
    TL_PUSH(list->arena, list->loads, load);
}

static bool can_be_mask(const tl_expr *guard, const tl_node *masked)
{
    if (guard->op == TL_OP_EQ && !guard->uses_tensors)
        return true;
    const tl_expr *listed = tl_atom_load(guard);
    /* A mask that grows from round to round would have its tensor computed in each. */
    return listed && listed->tensor->is_sparse && listed->tensor != masked &&
           !listed->tensor->fixpoint;
}

/* The guards that a load's own indices decide, over its tensor's indices; NULL if none. */
static const tl_expr *mask_for(const tl_join_maker *j, const tl_clause *clause, const tl_expr *load)
{
    const tl_expr **axes = TL_NEW(j->arena, const tl_expr *, clause->scope.index_count);
    for (int axis = 0; axis < load->count; axis++)
        axes[load->args[axis]->index] = tl_index_of(j->graph, axis);
    tl_expr_list atoms = {0};
    for (int i = 0; i < clause->join.guards.count; i++) {
        const tl_expr *guard = clause->join.guards.items[i];
        if (can_be_mask(guard, load->tensor) && guard->indices &&
            !(guard->indices & ~load->indices))
            TL_PUSH(j->arena, atoms, tl_expr_substitute(j->graph, guard, axes));
    }
    return atoms.count ? tl_apply(j->graph, TL_OP_MUL, atoms.items, atoms.count) : NULL;
}

static masked_tensor try_mask(tl_join_maker *j, const tl_node *tensor, const tl_expr *mask)
{
    tl_node formula = j->formulas[tensor->id];
    double elsewhere = formula.is_boolean
                           ? formula.reducer == TL_REDUCE_MIN || formula.reducer == TL_REDUCE_PROD
                       : formula.reducer ? tl_reducer_identity(formula.reducer)
                                         : 0;
    formula.body = tl_if(j->graph, mask, formula.body, tl_const(j->graph, elsewhere));
    double seconds = 0, share = j->seconds[tensor->id] / fmax(1, tensor->load_count);
    j->mask_depth++;
    tl_node *node = tl_join_formula(j, &formula, &seconds);
    j->mask_depth--;
    bool pays = node->role == TL_UNION && CLEAR_GAIN * seconds < share;
    return (masked_tensor){pays ? node : NULL, seconds - share};
}

static bool can_mask(const tl_join_maker *j, const tl_clause *clause, const tl_expr *load)
{
    const tl_node *tensor = load->tensor;
    return tensor->id < j->known_ids && j->formulas[tensor->id].body && !tensor->is_output &&
           !tensor->fixpoint && j->seconds[tensor->id] > WORTH_SECONDS && tl_load_is_plain(load) &&
           tl_load_is_inside(&clause->scope, load);
}

void tl_mask_operands(tl_join_maker *j, tl_clause *clause, double *seconds)
{
    tl_join *join = &clause->join;
    load_list list = {.arena = j->arena};
    tl_expr_visit_loads(join->value, note_load, &list);
    for (int i = 0; i < join->guards.count; i++)
        tl_expr_visit_loads(join->guards.items[i], note_load, &list);
    for (int i = 0; j->mask_depth < MAX_MASK_DEPTH && i < list.loads.count; i++) {
        const tl_expr *load = list.loads.items[i];
        const void *key[] = {load->tensor,
                             can_mask(j, clause, load) ? mask_for(j, clause, load) : NULL};
        if (!key[1])
            continue;
        const masked_tensor *masked = tl_map_get(&j->masked, (const void *)key, sizeof key);
        if (!masked) {
            masked_tensor made = try_mask(j, load->tensor, key[1]);
            masked = *tl_map_slot(j->arena, &j->masked, (const void *)key, sizeof key) =
                tl_arena_copy(j->arena, &made, 1, sizeof made);
        }
        if (!masked->node)
            continue;
        *seconds += masked->extra_seconds;
        const tl_expr *partial = tl_load(j->graph, masked->node, load->args);
        join->value = tl_expr_replace(j->graph, join->value, load, partial);
        for (int k = 0; k < join->guards.count; k++)
            join->guards.items[k] = tl_expr_replace(j->graph, join->guards.items[k], load, partial);
    }
}
