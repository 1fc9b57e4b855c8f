/* Where many positions read the same row of a tensor, each row is reduced once:
 *
 *     Y[e, o] = SUM d. W[o, d] H[source[e], d]
 *     becomes   T[n, o] = SUM d. W[o, d] H[n, d];  Y[e, o] = T[source[e], o]
 *
 * The same goes for a subscript such as `x / 2`. */
#include "ir/cost.h"
#include "ir/linear.h"
#include "optimizer/algebra/factoring.h"
#include "optimizer/algebra/inline.h"
#include "support/integer.h"

#define MIN_REPEATS 1.8

enum { MIN_TERMS = 16 }; /* of a cell; fewer take no longer than fetching their sum */

typedef struct {
    tl_factoring *f;
    tl_reduction reduction;
    const tl_expr *result;
    const tl_expr *subscript;
    tl_index row; /* the longest axis that has that subscript */
} search;

static void note_axis(const tl_expr *load, void *context)
{
    search *s = context;
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis] == s->subscript && load->tensor->indices[axis].extent > s->row.extent)
            s->row = load->tensor->indices[axis];
}

static const tl_expr *reduce_each_row(search *s, const tl_expr *subscript)
{
    tl_factoring *f = s->f;
    tl_graph *graph = f->graph;
    const tl_node *host = f->host;
    tl_reduction r = s->reduction;
    r.body = tl_open_formulas(graph, host, r.body, subscript->indices);
    s->subscript = subscript;
    s->row = (tl_index){0};
    tl_expr_visit_loads(r.body, note_axis, s);
    s->row.loop = 0;
    tl_range range = tl_position_range(subscript, host->indices);
    if (!subscript->tensor)
        s->row.extent = range.low >= 0 ? (int64_t)range.high + 1 : 0;
    if (s->row.extent == 0 || s->row.extent > TL_EXACT_POSITIONS)
        return NULL;

    tl_node with_row = *host;
    const tl_expr *row = tl_index_of(graph, tl_node_add_index(graph, &with_row, s->row));
    r.body = tl_expr_replace(graph, r.body, subscript, row);
    if (MIN_REPEATS * (double)s->row.extent >
            tl_mask_volume(host, subscript->indices & ~r.body->indices) ||
        (subscript->tensor && tl_uses_index_as_value(r.body, row->index)))
        return NULL;
    f->host = &with_row;
    const tl_expr *rows = tl_reduce(f, r);
    if (!rows->tensor || !tl_load_is_plain(rows)) /* a look-up can take only a bare index's place */
        rows = tl_extract(graph, &with_row, rows, TL_REDUCE_NONE, (tl_int_list){0});
    f->host = host;
    const tl_expr *value = tl_expr_replace(graph, rows, row, subscript);
    if (!subscript->tensor)
        return value;
    r.body = tl_expr_replace(graph, r.body, row, tl_const(graph, (double)s->row.extent));
    return tl_if(graph, tl_look_up_is_below(graph, subscript, s->row.extent), value,
                 tl_extract_reduction(graph, f->arena, host, r));
}

static void try_subscripts(const tl_expr *load, void *context)
{
    search *s = context;
    for (int axis = 0; axis < load->count && !s->result; axis++) {
        const tl_expr *subscript = load->args[axis];
        if (!tl_position_is_linear(subscript) && !(subscript->indices & s->reduction.bound))
            s->result = reduce_each_row(s, subscript);
    }
}

const tl_expr *tl_share_repeats(tl_factoring *f, tl_reduction r)
{
    search s = {f, r, .result = NULL};
    if (!f->host->recurrence && !f->host->fixpoint &&
        f->host->index_count + 1 < TL_DISTINCT_INDICES &&
        tl_mask_volume(f->host, r.bound) >= MIN_TERMS)
        tl_expr_visit_loads(tl_open_formulas(f->graph, f->host, r.body, 0), try_subscripts, &s);
    return s.result;
}
