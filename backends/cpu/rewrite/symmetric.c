/* Computes one triangle of a symmetric result, such as a covariance or the distances within a set:
 *
 *     C[i, j] = SUM n. X[i, n] X[j, n]
 *     becomes   T[i, j] = if(j >= i, SUM n. X[i, n] X[j, n], 0);  C[i, j] = if(j >= i, T[i, j],
 * T[j, i])
 */
#include "backends/cpu/rewrite/passes.h"
#include "ir/cost.h"
#include "ir/edit.h"

#define MAX_BYTES 0x1p28 /* of the triangle's tensor, which the program had not asked for */

enum { MAX_BODY_SIZE = 24 };

static bool are_equal(const tl_expr *a, const tl_expr *b, bool in_size_only);

static bool have_equal_arguments(const tl_expr *a, const tl_expr *b, bool is_exchanged)
{
    bool drops_sign = a->op == TL_OP_ABS || (a->op == TL_OP_MUL && a->count == 2 &&
                                             a->args[0] == a->args[1] && b->args[0] == b->args[1]);
    for (int i = 0; i < a->count; i++)
        if (!are_equal(a->args[i], b->args[is_exchanged ? !i : i], drops_sign))
            return false;
    return true;
}

/* Whatever the order of operands that commute. */
static bool are_equal(const tl_expr *a, const tl_expr *b, bool in_size_only)
{
    if (a == b)
        return true;
    if (a->op != b->op || a->count != b->count || !tl_op_is_arithmetic(a->op))
        return false;
    bool commutes = tl_op_describe(a->op)->commutative || (in_size_only && a->op == TL_OP_SUB);
    return have_equal_arguments(a, b, false) ||
           (commutes && a->count == 2 && have_equal_arguments(a, b, true));
}

static const tl_expr *exchanged(tl_graph *graph, const tl_expr *expr, int row, int column)
{
    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
    positions[row] = tl_index_of(graph, column);
    positions[column] = tl_index_of(graph, row);
    return tl_expr_substitute(graph, expr, positions);
}

static bool is_candidate(const tl_cpu_target *target, const tl_node *node)
{
    if (!tl_reducer_is_plain(node->reducer) || node->rank < 2 || tl_node_companions(node) ||
        node->wanted || node->sorting || node->type == TL_I64 || node->body->size > MAX_BODY_SIZE ||
        node->index_count > TL_MAX_STEP_INDICES || tl_node_bytes(node) > MAX_BYTES)
        return false;
    double vectors = tl_node_volume(node, node->rank, node->index_count) *
                     tl_type_size(node->body->type) / target->vector_bytes;
    return vectors * tl_expr_latency(node->body) >= target->core->min_symmetric_operations;
}

/* The index that can change places with the last, if any. */
static int find_row(const tl_core_model *core, tl_graph *graph, const tl_node *node)
{
    int column = node->rank - 1;
    int64_t side = node->indices[column].extent;
    for (int row = 0; (double)side >= core->min_symmetric_side && row < column; row++)
        if (node->indices[row].extent == side && tl_expr_uses_index(node->body, row) &&
            are_equal(node->body, exchanged(graph, node->body, row, column), false))
            return row;
    return TL_NO_INDEX;
}

static void mirror_a_triangle(tl_graph *graph, tl_node *node, int row)
{
    int column = node->rank - 1;
    const tl_expr *zero = tl_const(graph, 0), *reduced = tl_reduced(graph, node->reducer),
                  *past =
                      tl_offset_add(graph, tl_index_of(graph, column), tl_index_of(graph, row), -1),
                  *is_upper = tl_binary(graph, TL_OP_GE, tl_offset_normalize(graph, past), zero);
    tl_node *triangle =
        tl_graph_add_node(graph, NULL, node->indices, node->rank, node->index_count);
    triangle->span = node->span;
    tl_node_define(graph, triangle, node->reducer, node->body,
                   tl_if(graph, is_upper, reduced, zero));
    triangle->wanted = is_upper;
    triangle->visits = tl_node_volume(node, 0, node->index_count) / 2;

    const tl_expr *upper = tl_load_at(graph, triangle, NULL);
    const tl_expr *either = tl_if(graph, is_upper, upper, exchanged(graph, upper, row, column));
    tl_node_define_trimmed(graph, node, node->reducer, either, node->epilogue);
}

tl_status tl_pass_symmetric(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)diag;
    const tl_cpu_target *target = &((const tl_cpu_program *)options->backend_state)->target;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        int row = is_candidate(target, node) ? find_row(target->core, graph, node) : TL_NO_INDEX;
        if (row != TL_NO_INDEX)
            mirror_a_triangle(graph, node, row);
        *changed |= row != TL_NO_INDEX;
    }
    return TL_OK;
}
