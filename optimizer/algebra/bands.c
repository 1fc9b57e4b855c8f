/* Where two parallel limits keep a bound index near the others, it counts from the lower one:
 *
 *     Y[t] = SUM s. IF abs(t - s) <= 8 THEN X[s] ELSE 0
 *     becomes   Y[t] = SUM k IN 17. X[t + k - 8]
 *
 * One that moves the band in strides makes a write instead, which `phases` takes up:
 *
 *     Y[u] = SUM x. W[u - 2 x] X[x]    becomes   Y[2 x + k] += W[k] X[x]
 */
#include <stdlib.h>

#include "ir/cost.h"
#include "ir/limits.h"
#include "ir/linear.h"
#include "optimizer/algebra/guard_rules.h"
#include "optimizer/algebra/inline.h"

#define MIN_NARROWING 6.0 /* a back end skips most of what a wider band leaves out */
#define MIN_REUSE 8.0     /* of a matrix's cells, from which a product's tiles beat its diagonals */

typedef struct {
    const tl_expr *margin; /* runs from 0 to `width` - 1 */
    double width;
    int index;    /* the bound one that it confines */
    int replaced; /* that, or else a free one, with which the margin rises in steps of 1 */
} band;

/* Whether the band would be that of a matrix which multiplies many columns. */
static bool has_reused_matrix(const tl_node *host, const tl_expr *body, const tl_expr *part,
                              const band *b)
{
    tl_index_mask pair = b->margin->indices;
    bool is_reused = part->tensor && !(pair & ~part->indices) &&
                     tl_mask_volume(host, body->indices & ~part->indices) >= MIN_REUSE;
    for (int i = 0; i < part->count; i++)
        if (is_reused ? (part->args[i]->indices & pair) == tl_index_bit(b->index)
                      : has_reused_matrix(host, body, part->args[i], b))
            return true;
    return false;
}

/* Also picks the index to replace. */
static bool pays(const tl_solver *s, band *b)
{
    int64_t stride, own;
    tl_offset_stride(b->margin, b->index, &stride);
    b->replaced = stride == 1 ? b->index : TL_NO_INDEX;
    TL_EACH_INDEX (axis,
                   llabs(stride) > 1 ? b->margin->indices & tl_first_indices(s->host.rank) : 0)
        b->replaced = tl_offset_stride(b->margin, axis, &own) && own == 1 ? axis : b->replaced;
    double reach = (double)llabs(stride) * (double)s->host.indices[b->index].extent;
    if (b->replaced == TL_NO_INDEX || b->width < 1 || MIN_NARROWING * b->width > reach)
        return false;
    const tl_expr *body =
        tl_guarded_body(s->graph, &s->host, &(tl_guarded){s->conditions, .term = s->term});
    body = tl_open_formulas(s->graph, &s->host, body, b->margin->indices);
    return !tl_reads_computed(body, b->margin->indices) &&
           !has_reused_matrix(&s->host, body, body, b);
}

static bool find_band(const tl_solver *s, band *found)
{
    tl_graph *graph = s->graph;
    const tl_expr *test = tl_apply(graph, TL_OP_MIN, s->conditions.items, s->conditions.count);
    tl_limits limits = tl_limits_of(graph, &s->host, test, true);
    for (int pair = 0; pair < limits.count * limits.count; pair++) {
        const tl_expr *low = limits.margins[pair / limits.count],
                      *high = limits.margins[pair % limits.count],
                      *span = tl_offset_normalize(graph, tl_offset_add(graph, low, high, 1));
        TL_EACH_INDEX (index, span->op == TL_OP_CONST ? low->indices & s->unknowns : 0) {
            *found = (band){low, span->value + 1, .index = index};
            if (pays(s, found))
                return true;
        }
    }
    return false;
}

static void enter_band(tl_solver *s, const band *b)
{
    tl_graph *graph = s->graph;
    const tl_expr *place = tl_const(graph, 0), *replaced = tl_index_of(graph, b->replaced);
    if (b->width > 1) {
        tl_index across = {.extent = (int64_t)b->width, .name = "offset"};
        place = tl_index_of(graph, tl_node_add_index(graph, &s->host, across));
    }
    const tl_expr *position = tl_offset_normalize(
        graph, tl_offset_add(graph, tl_offset_add(graph, place, replaced, 1), b->margin, -1));
    s->term = tl_open_formulas(graph, &s->host, s->term, b->margin->indices);
    s->unknowns &= ~tl_index_bit(b->index);
    if (b->replaced == b->index) {
        tl_solver_assign(s, b->index, position);
        return;
    }
    tl_solver_substitute(s, b->replaced, position);
    TL_PUSH(&graph->arena, s->conditions, tl_binary(graph, TL_OP_EQ, replaced, position));
}

const tl_expr *tl_walk_band(tl_graph *graph, const tl_node *node, tl_guarded guarded)
{
    tl_solver s = tl_guarded_solver(graph, node, guarded);
    tl_index_mask unknowns = s.unknowns;
    band b;
    while (find_band(&s, &b))
        enter_band(&s, &b);
    return s.unknowns == unknowns || s.term->size > TL_EXPR_SIZE_LIMIT / 2 ? NULL
                                                                           : tl_extract_solved(&s);
}
