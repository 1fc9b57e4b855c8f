#include "optimizer/algebra/guarded.h"

#include "ir/limits.h"
#include "ir/linear.h"
#include "optimizer/algebra/inline.h"

enum { MAX_TESTS = 32, MAX_DEPTH = 8 };

static void add_tests(tl_graph *graph, const tl_node *node, const tl_expr *test, int depth,
                      tl_expr_list *tests)
{
    const tl_expr *formula = tl_formula_behind(graph, node, test);
    bool is_conjunction = (formula->op == TL_OP_MIN || formula->op == TL_OP_MUL) &&
                          depth < MAX_DEPTH && tests->count < MAX_TESTS;
    for (int i = 0; is_conjunction && i < formula->count; i++)
        is_conjunction = formula->args[i]->is_boolean;
    for (int i = 0; is_conjunction && i < formula->count; i++)
        add_tests(graph, node, formula->args[i], depth + 1, tests);
    if (is_conjunction)
        return;
    const tl_expr *opened = tl_open_formulas(graph, node, formula, 0);
    TL_PUSH(&graph->arena, *tests, opened->uses_tensors ? test : opened);
}

void tl_guarded_add_test(tl_graph *graph, const tl_node *node, const tl_expr *test,
                         tl_guarded *guarded)
{
    add_tests(graph, node, test, 0, &guarded->tests);
}

bool tl_may_reindex(const tl_node *node)
{
    return !node->epilogue && !node->region && !node->recurrence && node->role == TL_PLAIN &&
           node->type != TL_I64 && !tl_type_is_word(node->body->type) &&
           node->body->size < TL_EXPR_SIZE_LIMIT / 2 &&
           tl_node_volume(node, 0, node->index_count) > 0;
}

bool tl_guarded_of(tl_graph *graph, const tl_node *node, tl_guarded *guarded)
{
    if (node->reducer != TL_REDUCE_SUM && node->reducer != TL_REDUCE_MAX &&
        node->reducer != TL_REDUCE_MIN)
        return false;
    const tl_expr *body = tl_formula_behind(graph, node, node->body);
    if (body->op != TL_OP_IF || !body->args[0]->is_boolean ||
        !tl_expr_is_const(body->args[2], tl_reducer_identity(node->reducer)))
        return false;
    *guarded = (tl_guarded){.term = body->args[1]};
    tl_guarded_add_test(graph, node, body->args[0], guarded);
    return true;
}

const tl_expr *tl_guarded_body(tl_graph *graph, const tl_node *host, const tl_guarded *guarded)
{
    tl_expr_list tests = {0};
    for (int i = 0; i < guarded->tests.count; i++) {
        const tl_expr *test = tl_fold_positions(graph, guarded->tests.items[i], host->indices);
        if (!tl_expr_is_const(test, 1) && !tl_limits_of(graph, host, test, false).is_empty)
            TL_PUSH(&graph->arena, tests, test);
    }
    const tl_expr *term = tl_fold_positions(graph, guarded->term, host->indices);
    return tests.count == 0 ? term
                            : tl_if(graph, tl_apply(graph, TL_OP_MIN, tests.items, tests.count),
                                    term, tl_const(graph, tl_reducer_identity(host->reducer)));
}

const tl_expr *tl_extract_guarded(tl_graph *graph, const tl_node *host, const tl_guarded *guarded,
                                  tl_int_list axes, tl_index_mask bound)
{
    return tl_extract_as(graph, host, tl_guarded_body(graph, host, guarded),
                         bound ? host->reducer : TL_REDUCE_NONE, axes,
                         tl_list_indices(&graph->arena, bound));
}

tl_solver tl_guarded_solver(tl_graph *graph, const tl_node *node, tl_guarded guarded)
{
    tl_solver s = {graph,
                   *node,
                   .unknowns = tl_first_indices(node->index_count) & ~tl_first_indices(node->rank),
                   .is_solved = TL_NEW(&graph->arena, bool, TL_DISTINCT_INDICES),
                   .vanishing = node->reducer != TL_REDUCE_SUM ? TL_VANISHES_NEVER
                                : guarded.has_nans_added       ? TL_VANISHES_WITH_NANS
                                                               : TL_VANISHES_AS_LOAD,
                   .term = guarded.term};
    for (int i = 0; i < guarded.tests.count; i++)
        TL_PUSH(&graph->arena, s.conditions, guarded.tests.items[i]);
    return s;
}

tl_index_mask tl_unsolved_indices(const tl_solver *s)
{
    tl_index_mask left = 0;
    for (int index = s->host.rank; index < s->host.index_count; index++)
        left |= s->is_solved[index] ? 0 : tl_index_bit(index);
    return left;
}

const tl_expr *tl_extract_solved(const tl_solver *s)
{
    return tl_extract_guarded(s->graph, &s->host, &(tl_guarded){s->conditions, .term = s->term},
                              tl_list_indices(&s->graph->arena, tl_first_indices(s->host.rank)),
                              tl_unsolved_indices(s));
}

static bool reads_computed(const tl_expr *term, tl_index_mask indices, bool only_shared)
{
    for (int i = 0; i < term->count; i++)
        if (reads_computed(term->args[i], indices, only_shared))
            return true;
    const tl_node *tensor = term->tensor;
    return tensor && tensor->body && !tensor->is_constant && tl_load_is_plain(term) &&
           !(indices & ~term->indices) && !(only_shared && tl_node_is_exclusive(tensor));
}

bool tl_reads_computed(const tl_expr *term, tl_index_mask indices)
{
    return reads_computed(term, indices, false);
}

bool tl_reads_shared(const tl_expr *term, tl_index_mask indices)
{
    return reads_computed(term, indices, true);
}
