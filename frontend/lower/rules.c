/* A rule is one node, so that a pass can choose how to join its atoms:
 *
 *     P(x, 0) <- E(x, y), NOT E(y, _)    becomes    any[y] = MAX _. E[y, _]
 *                                                   P[x, a] = MAX y. min(a == 0, E[x, y], 1 -
 * any[y])
 */
#include "frontend/lower/lowerer.h"
#include "frontend/sema/member_order.h"

/* Over no positions, MAX would be -inf. */
static void bind_existentially(tl_lowerer *l, tl_draft *formula)
{
    for (int i = 0; i < formula->bound.count; i++)
        if (tl_dimension_size(formula->bound.items[i]->dimension) == 0) {
            formula->bound.count = 0;
            formula->body = tl_const(l->graph, 0);
        }
    formula->reducer = TL_REDUCE_MAX;
}

/* They have no axis in common, and so no positions. */
static bool compare_constants(const tl_term *test)
{
    int order =
        tl_compare_members(test->args.items[0]->symbol->text, test->args.items[1]->symbol->text);
    tl_op op = test->op;
    return order == 0  ? op == TL_OP_EQ || op == TL_OP_LE || op == TL_OP_GE
           : order < 0 ? op == TL_OP_NE || op == TL_OP_LT || op == TL_OP_LE
                       : op == TL_OP_NE || op == TL_OP_GT || op == TL_OP_GE;
}

static const tl_expr *lower_condition(tl_lowerer *l, const tl_term *term)
{
    if (term->kind != TL_TERM_COMPARISON)
        return tl_as_boolean(l->graph, tl_lower_term(l, term).body);
    const tl_term *a = term->args.items[0], *b = term->args.items[1];
    if (!a->index && !b->index)
        return tl_const(l->graph, compare_constants(term));
    const tl_expr *first = tl_lower_subscript(l, a);
    return tl_binary(l->graph, term->op, first, tl_lower_subscript(l, b));
}

/* Marks the wildcards as bound. */
static const tl_expr *lower_negation(tl_lowerer *l, const tl_term *negation, bool *is_bound)
{
    const tl_term *condition = negation->args.items[0];
    tl_draft any = {.body = lower_condition(l, condition), .span = negation->span};
    for (int i = 0; i < condition->args.count; i++) {
        tl_variable *index = condition->args.items[i]->index;
        if (index && tl_is_wildcard(index->name)) {
            TL_PUSH(l->work, any.bound, index);
            is_bound[index->number] = true;
        }
    }
    bind_existentially(l, &any);
    return tl_not(l->graph, any.bound.count > 0 ? tl_leaf_of(l, any) : any.body);
}

tl_draft tl_lower_rule(tl_lowerer *l, const tl_statement *rule)
{
    const tl_term *head = rule->left;
    bool *is_taken = TL_NEW(l->work, bool, l->variables.count);
    tl_expr_list literals = {0};
    for (int i = 0; i < rule->right->args.count; i++) {
        const tl_term *literal = rule->right->args.items[i];
        const tl_expr *holds = literal->kind == TL_TERM_NOT ? lower_negation(l, literal, is_taken)
                                                            : lower_condition(l, literal);
        TL_PUSH(l->work, literals, holds);
    }
    for (int axis = 0; axis < head->args.count; axis++) {
        const tl_variable *index = head->args.items[axis]->index;
        if (!index || is_taken[index->number]) {
            index = tl_axis_index(l, head, axis);
            const tl_expr *own = tl_index_of(l->graph, index->number);
            const tl_expr *given = tl_lower_subscript(l, head->args.items[axis]);
            TL_PUSH(l->work, literals, tl_binary(l->graph, TL_OP_EQ, own, given));
        }
        is_taken[index->number] = true;
        TL_PUSH(l->work, l->axes, index->number);
    }
    tl_draft formula = {.body = tl_apply(l->graph, TL_OP_MIN, literals.items, literals.count),
                        .span = rule->span};
    for (int i = 0; i < rule->variables.count; i++)
        if (!is_taken[i])
            TL_PUSH(l->work, formula.bound, rule->variables.items[i]);
    bind_existentially(l, &formula);
    return formula;
}
