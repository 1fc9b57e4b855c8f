/* Rounds an input that only products read in a step of its own, which runs when it is bound:
 *
 *     y[i] = SUM j. f16(A[i, j]) * ...
 *     becomes   B[i, j] = f16(A[i, j]); y[i] = SUM j. B[i, j] * ...
 */
#include "backends/cpu/rewrite/passes.h"
#include "ir/edit.h"

typedef struct {
    const tl_node *input;
    tl_node *converted;
} conversion;

static bool rounds(const tl_expr *expr, const tl_node *input)
{
    return tl_expr_is_rounding(expr) && expr->args[0]->tensor == input;
}

static bool is_always_rounded(const tl_node *input)
{
    int rounded = 0;
    for (int i = 0; i < input->readers.count; i++) {
        const tl_expr *body = input->readers.items[i]->body;
        for (int arg = 0; arg < body->count; arg++)
            rounded += rounds(body->args[arg], input);
    }
    return rounded > 0 && rounded == input->load_count;
}

static const tl_expr *read_converted(tl_graph *graph, const tl_expr *expr, void *context)
{
    const conversion *c = context;
    return rounds(expr, c->input) ? tl_load(graph, c->converted, expr->args[0]->args) : expr;
}

tl_status tl_pass_convert(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                          tl_diag *diag)
{
    (void)options, (void)diag;
    for (int i = 0; i < graph->inputs.count; i++) {
        tl_node *input = graph->inputs.items[i];
        if (!is_always_rounded(input))
            continue;
        conversion c = {input,
                        tl_graph_add_node(graph, NULL, input->indices, input->rank, input->rank)};
        c.converted->span = input->readers.items[0]->span;
        tl_node_define(graph, c.converted, TL_REDUCE_NONE,
                       tl_cast(graph, tl_load_at(graph, input, NULL), graph->dtype), NULL);
        for (int reader = 0; reader < input->readers.count; reader++)
            tl_node_rewrite(graph, input->readers.items[reader], read_converted, &c);
        *changed = true;
    }
    return TL_OK;
}
