#include "backends/cpu/rewrite/sorted_rows.h"

#include "ir/cost.h"
#include "ir/linear.h"

const tl_expr *tl_sorted_new_index(tl_sorted_rows *s, int64_t extent, const char *name)
{
    tl_index index = {.extent = extent, .name = name};
    return tl_index_of(s->graph, tl_node_add_index(s->graph, &s->host, index));
}

const tl_expr *tl_sorted_at(const tl_sorted_rows *s, tl_node *node, const tl_expr *position)
{
    for (int i = 0; i < s->batch.count; i++)
        tl_push_argument(s->graph, tl_index_of(s->graph, s->batch.items[i]));
    tl_push_argument(s->graph, position);
    return tl_load(s->graph, node, tl_pop_arguments(s->graph, node->rank));
}

/* With the batch's axes and then `axis`. `bound` is NULL unless there is a reducer. */
static tl_node *add_whole(tl_sorted_rows *s, const tl_expr *axis, tl_reducer reducer,
                          const tl_expr *bound, const tl_expr *formula)
{
    tl_graph *graph = s->graph;
    tl_int_list axes = {0}, reduced = {0};
    for (int i = 0; i < s->batch.count; i++)
        TL_PUSH(&graph->arena, axes, s->batch.items[i]);
    TL_PUSH(&graph->arena, axes, axis->index);
    if (bound)
        TL_PUSH(&graph->arena, reduced, bound->index);
    tl_node *node = tl_extract_as(graph, &s->host, formula, reducer, axes, reduced)->tensor;
    tl_node *whole = tl_graph_add_node(graph, NULL, node->indices, node->rank, node->index_count);
    whole->span = node->span;
    whole->region = node->region;
    whole->type = TL_I64;
    for (int i = 0; !whole->region && i < whole->rank; i++)
        whole->indices[i].loop = 0;
    tl_node_define(graph, whole, reducer,
                   bound ? node->body : tl_unary(graph, TL_OP_POSITION, node->body),
                   bound ? tl_unary(graph, TL_OP_POSITION, tl_reduced(graph, reducer)) : NULL);
    return whole;
}

const tl_expr *tl_sorted_store(tl_sorted_rows *s, const tl_expr *formula)
{
    tl_index_mask own = formula->indices;
    for (int i = 0; i < s->batch.count; i++)
        own &= ~tl_index_bit(s->batch.items[i]);
    const tl_expr *axis = tl_index_of(s->graph, tl_next_index(own, TL_NO_INDEX));
    return tl_sorted_at(s, add_whole(s, axis, TL_REDUCE_NONE, NULL, formula), axis);
}

static const tl_expr *real_at(const tl_sorted_rows *s, tl_node *node, const tl_expr *position)
{
    return tl_cast(s->graph, tl_sorted_at(s, node, position), tl_real_type(s->graph));
}

static double rows_after(const tl_sorted_rows *s, int index)
{
    return tl_mask_volume(&s->host, s->rows & ~tl_first_indices(index + 1));
}

const tl_expr *tl_row_number(const tl_sorted_rows *s)
{
    const tl_expr *number = tl_const(s->graph, 0);
    TL_EACH_INDEX (index, s->rows)
        number = tl_offset_add(s->graph, number, tl_index_of(s->graph, index),
                               (int64_t)rows_after(s, index));
    return tl_offset_normalize(s->graph, number);
}

/* The position along one of the rows' indices, of the row with that number. */
static const tl_expr *digit_of(const tl_sorted_rows *s, const tl_expr *number, int index)
{
    tl_graph *graph = s->graph;
    if (rows_after(s, index) > 1)
        number = tl_binary(graph, TL_OP_FLOOR_DIV, number, tl_const(graph, rows_after(s, index)));
    return s->rows & tl_first_indices(index)
               ? tl_binary(graph, TL_OP_MOD, number,
                           tl_const(graph, (double)s->host.indices[index].extent))
               : number;
}

bool tl_reads_rows_plainly(const tl_expr *expr, tl_index_mask rows)
{
    for (int i = 0; i < expr->count; i++)
        if (!(expr->tensor && expr->args[i]->op == TL_OP_INDEX) &&
            !tl_reads_rows_plainly(expr->args[i], rows))
            return false;
    return expr->op != TL_OP_INDEX || !(expr->indices & rows);
}

const tl_expr *tl_at_row(tl_sorted_rows *s, const tl_expr *expr, const tl_expr *row)
{
    tl_graph *graph = s->graph;
    TL_EACH_INDEX (index, s->rows & expr->indices) {
        const tl_expr *position = row;
        if (s->rows != tl_index_bit(index)) {
            const tl_expr *number =
                tl_sorted_new_index(s, (int64_t)tl_mask_volume(&s->host, s->rows), "row");
            position = tl_sorted_at(s, tl_sorted_store(s, digit_of(s, number, index))->tensor, row);
        }
        expr = tl_expr_replace(graph, expr, tl_index_of(graph, index), position);
    }
    return expr;
}

static tl_node *store_keys(tl_sorted_rows *s, const tl_expr *key, const tl_expr *row, double count)
{
    tl_graph *graph = s->graph;
    TL_EACH_INDEX (index, s->rows)
        key = tl_expr_replace(graph, key, tl_index_of(graph, index), digit_of(s, row, index));
    key = key->is_position ? key : tl_cast(graph, key, tl_real_type(graph));
    const tl_expr *end = tl_const(graph, count),
                  *is_inside = tl_binary(graph, TL_OP_MIN, tl_binary(graph, TL_OP_LT, key, end),
                                         tl_binary(graph, TL_OP_GE, key, tl_const(graph, 0)));
    return add_whole(s, row, TL_REDUCE_NONE, NULL, tl_if(graph, is_inside, key, end));
}

tl_sorted_rows tl_sort_rows(tl_graph *graph, const tl_node *node, const tl_expr *key,
                            tl_index_mask rows, int64_t key_count)
{
    tl_sorted_rows s = {graph, *node, .rows = rows};
    if (!tl_expr_reads_region(key, node->region))
        s.host.region = NULL;
    TL_EACH_INDEX (index, key->indices & ~rows)
        TL_PUSH(&graph->arena, s.batch, index);
    int64_t count = (int64_t)tl_mask_volume(node, rows);
    const tl_expr *row = tl_sorted_new_index(&s, count, "row"),
                  *other = tl_sorted_new_index(&s, count, "other"),
                  *value = tl_sorted_new_index(&s, key_count + 1, "key");
    s.keys = store_keys(&s, key, row, (double)key_count);
    const tl_expr *own = real_at(&s, s.keys, row), *others = real_at(&s, s.keys, other);
    s.starts = add_whole(&s, value, TL_REDUCE_SUM, row, tl_binary(graph, TL_OP_LT, own, value));
    s.ranks = add_whole(&s, row, TL_REDUCE_SUM, other,
                        tl_binary(graph, TL_OP_MIN, tl_binary(graph, TL_OP_EQ, others, own),
                                  tl_binary(graph, TL_OP_LT, other, row)));
    const tl_expr **axes = TL_NEW(&graph->arena, const tl_expr *, s.ranks->rank);
    for (int i = 0; i < s.batch.count; i++)
        axes[i] = tl_index_of(graph, i);
    axes[s.batch.count] = tl_load_at(graph, s.keys, NULL);
    const tl_expr *start = tl_cast(graph, tl_load(graph, s.starts, axes), tl_real_type(graph));
    s.ranks->epilogue = tl_unary(graph, TL_OP_POSITION,
                                 tl_binary(graph, TL_OP_ADD, start, s.ranks->epilogue->args[0]));
    s.order = add_whole(&s, other, TL_REDUCE_SUM, row,
                        tl_if(graph, tl_binary(graph, TL_OP_EQ, real_at(&s, s.ranks, row), other),
                              row, tl_const(graph, 0)));
    s.ranks->position_count = s.order->position_count = count;
    s.starts->sorting = TL_STARTS;
    s.ranks->sorting = TL_RANKS;
    s.order->sorting = TL_ORDER;
    s.starts->visits = s.ranks->visits = s.order->visits = tl_node_cells(s.keys);
    return s;
}
