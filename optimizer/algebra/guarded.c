#include "optimizer/algebra/guarded.h"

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
    add_tests(graph, node, body->args[0], 0, &guarded->tests);
    return true;
}

const tl_expr *tl_guarded_body(tl_graph *graph, const tl_node *host, const tl_guarded *guarded)
{
    tl_expr_list tests = {0};
    for (int i = 0; i < guarded->tests.count; i++) {
        const tl_expr *test = tl_fold_positions(graph, guarded->tests.items[i], host->indices);
        if (!tl_expr_is_const(test, 1))
            TL_PUSH(&graph->arena, tests, test);
    }
    const tl_expr *term = tl_fold_positions(graph, guarded->term, host->indices);
    return tests.count == 0 ? term
                            : tl_if(graph, tl_apply(graph, TL_OP_MIN, tests.items, tests.count),
                                    term, tl_const(graph, tl_reducer_identity(host->reducer)));
}
