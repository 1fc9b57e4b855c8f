/* Where each row of a product looks up its own weights, sorts the rows into batches that share
 * them:
 *
 *     Y[n, f] = SUM d. X[n, d] W[key[n], f, d]
 *     becomes   P[b, r, f] = SUM d. X[Row[b, r], d] W[Key[b], f, d],  and a look-up of P for Y
 *
 * Each key's last batch is filled up with rows that nobody reads. Rows whose key is outside its
 * axis come after all the batches that are run, and so get 0. */
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "backends/cpu/rewrite/sorted_rows.h"
#include "ir/cost.h"
#include "ir/linear.h"
#include "ir/routed.h"

enum { MAX_KEYS = 4096, MAX_INDICES = 48, WIDE_BATCH = 4 /* in narrow ones */ };

static bool is_zero_outside(const tl_expr *weights, const tl_expr *key)
{
    bool is_scaled =
        weights->op == TL_OP_DIV || weights->op == TL_OP_NEG || tl_expr_is_rounding(weights);
    int count = weights->tensor || weights->op == TL_OP_MUL ? weights->count : is_scaled;
    for (int i = 0; i < count; i++)
        if (weights->tensor ? weights->args[i] == key : is_zero_outside(weights->args[i], key))
            return true;
    return false;
}

static bool is_worth_batching(const tl_core_model *core, const tl_node *node, const tl_routed *p)
{
    tl_index_mask rows = p->key->indices,
                  columns = p->own & tl_first_indices(node->rank) & ~p->values->indices;
    return !node->region && !node->wanted && node->index_count <= MAX_INDICES &&
           tl_reads_rows_plainly(p->values, rows) && is_zero_outside(p->weights, p->key) &&
           p->key_count > 1 && p->key_count <= MAX_KEYS &&
           tl_mask_volume(node, rows) < TL_MAX_SORTED / 8 &&
           p->rows_per_key * 4 >= core->batch_rows &&
           tl_mask_volume(node, columns) >= core->batch_rows &&
           tl_mask_volume(node, p->own) >= core->min_sorted_work;
}

typedef struct {
    tl_sorted_rows s;
    const tl_routed *p;
    int64_t size;    /* of a batch, in rows */
    tl_node *firsts; /* for each key and one more: the batches before its own */
} batcher;

static const tl_expr *real_at(const batcher *b, tl_node *node, const tl_expr *position)
{
    return tl_cast(b->s.graph, tl_sorted_at(&b->s, node, position), tl_real_type(b->s.graph));
}

static const tl_expr *sum_over(batcher *b, const tl_expr *index, const tl_expr *term)
{
    tl_int_list bound = {0};
    TL_PUSH(&b->s.graph->arena, bound, index->index);
    return tl_extract(b->s.graph, &b->s.host, term, TL_REDUCE_SUM, bound);
}

static void count_batches(batcher *b)
{
    tl_graph *graph = b->s.graph;
    int64_t keys = b->p->key_count;
    const tl_expr *key = tl_sorted_new_index(&b->s, keys + 1, "key"),
                  *earlier = tl_sorted_new_index(&b->s, keys, "earlier");
    const tl_expr *rows =
        tl_binary(graph, TL_OP_SUB, real_at(b, b->s.starts, tl_offset_shift(graph, earlier, 1)),
                  real_at(b, b->s.starts, earlier));
    const tl_expr *batches = tl_unary(
        graph, TL_OP_CEIL, tl_binary(graph, TL_OP_DIV, rows, tl_const(graph, (double)b->size)));
    const tl_expr *term =
        tl_if(graph, tl_binary(graph, TL_OP_LT, earlier, key), batches, tl_const(graph, 0));
    b->firsts = tl_sorted_store(&b->s, sum_over(b, earlier, term))->tensor;
}

static const tl_expr *key_of_batch(batcher *b, const tl_expr *batch)
{
    tl_graph *graph = b->s.graph;
    const tl_expr *key = tl_sorted_new_index(&b->s, b->p->key_count - 1, "key");
    const tl_expr *has_ended =
        tl_binary(graph, TL_OP_LE, real_at(b, b->firsts, tl_offset_shift(graph, key, 1)), batch);
    const tl_expr *keys = tl_sorted_store(&b->s, sum_over(b, key, has_ended));
    keys->tensor->position_count = b->p->key_count;
    return keys;
}

/* How much later a key's rows come in the batches than in the sorted order. */
static const tl_expr *padding_before(const batcher *b, const tl_expr *key)
{
    tl_graph *graph = b->s.graph;
    return tl_binary(
        graph, TL_OP_SUB,
        tl_binary(graph, TL_OP_MUL, real_at(b, b->firsts, key), tl_const(graph, (double)b->size)),
        real_at(b, b->s.starts, key));
}

static tl_int_list list_of(tl_graph *graph, const tl_expr *first, tl_index_mask middle,
                           const tl_expr *last)
{
    tl_int_list list = {0};
    if (first)
        TL_PUSH(&graph->arena, list, first->index);
    TL_EACH_INDEX (index, middle)
        TL_PUSH(&graph->arena, list, index);
    if (last)
        TL_PUSH(&graph->arena, list, last->index);
    return list;
}

/* The values' rows in their batches, with the rows of a batch side by side. */
static const tl_expr *gather_values(batcher *b, const tl_expr *keys, const tl_expr *batch,
                                    const tl_expr *row, int64_t slot_count)
{
    tl_graph *graph = b->s.graph;
    const tl_expr *slot = tl_sorted_new_index(&b->s, slot_count, "slot"),
                  *size = tl_const(graph, (double)b->size),
                  *key = tl_sorted_at(&b->s, keys->tensor,
                                      tl_binary(graph, TL_OP_FLOOR_DIV, slot, size));
    tl_node *places =
        tl_sorted_store(&b->s, tl_binary(graph, TL_OP_SUB, slot, padding_before(b, key)))->tensor;
    slot = tl_offset_add(graph, row, batch, b->size);
    const tl_expr *values = tl_at_row(
        &b->s, b->p->values, tl_sorted_at(&b->s, b->s.order, tl_sorted_at(&b->s, places, slot)));
    tl_index_mask others = b->p->values->indices & ~b->s.rows;
    bool is_narrow = tl_expr_is_rounding(values);
    const tl_expr *load =
        tl_extract_as(graph, &b->s.host, is_narrow ? values->args[0] : values, TL_REDUCE_NONE,
                      list_of(graph, batch, others, row), (tl_int_list){0});
    return is_narrow ? tl_expr_like(graph, values, &load) : load;
}

static void batch_rows(tl_graph *graph, tl_node *node, const tl_routed *p, int64_t narrow)
{
    tl_index_mask rows = p->key->indices, free = tl_first_indices(node->rank);
    batcher b = {tl_sort_rows(graph, node, p->key, rows, p->key_count), .p = p,
                 .size = p->rows_per_key >= WIDE_BATCH * WIDE_BATCH * (double)narrow
                             ? WIDE_BATCH * narrow
                             : narrow};
    count_batches(&b);
    int64_t count = (int64_t)tl_node_cells(b.s.keys), most = count / b.size + p->key_count + 1;
    const tl_expr *batch = tl_sorted_new_index(&b.s, most, "batch"),
                  *row = tl_sorted_new_index(&b.s, b.size, "row"), *zero = tl_const(graph, 0),
                  *keys = key_of_batch(&b, batch);
    const tl_expr *body =
        tl_binary(graph, TL_OP_MUL, gather_values(&b, keys, batch, row, most * b.size),
                  tl_expr_replace(graph, p->weights, p->key, keys));
    tl_int_list axes =
        list_of(graph, batch, 0, row); /* so that each row is read back in one piece */
    TL_EACH_INDEX (index, free & ~rows)
        TL_PUSH(&graph->arena, axes, index);
    const tl_expr *load =
        tl_extract_as(graph, &b.s.host, body, TL_REDUCE_SUM, axes,
                      list_of(graph, NULL, tl_first_indices(node->index_count) & ~free, NULL));

    tl_node *products = load->tensor;
    const tl_expr *used = tl_sorted_at(&b.s, b.firsts, tl_const(graph, (double)p->key_count)),
                  *first = tl_index_of(graph, 0);
    products->epilogue =
        tl_if(graph, tl_binary(graph, TL_OP_LT, first, tl_cast(graph, used, tl_real_type(graph))),
              tl_reduced(graph, TL_REDUCE_SUM), zero);
    products->wanted = tl_binary(
        graph, TL_OP_GE, tl_offset_shift(graph, tl_offset_add(graph, used, first, -1), -1), zero);
    products->visits = tl_node_volume(node, 0, node->index_count);

    const tl_expr *number = tl_sorted_new_index(&b.s, count, "row"),
                  *size = tl_const(graph, (double)b.size),
                  *slot = tl_binary(graph, TL_OP_ADD, real_at(&b, b.s.ranks, number),
                                    padding_before(&b, tl_sorted_at(&b.s, b.s.keys, number))),
                  *own_batch =
                      tl_unary(graph, TL_OP_FLOOR, tl_binary(graph, TL_OP_DIV, slot, size));
    const tl_expr *parts[] = {
        own_batch, tl_binary(graph, TL_OP_SUB, slot, tl_binary(graph, TL_OP_MUL, own_batch, size))};
    for (int i = 0; i < 2; i++)
        load = tl_expr_replace(
            graph, load, i ? row : batch,
            tl_sorted_at(&b.s, tl_sorted_store(&b.s, parts[i])->tensor, tl_row_number(&b.s)));
    tl_node_define_trimmed(graph, node, node->reducer, load, node->epilogue);
}

tl_status tl_pass_experts(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                          tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    const tl_core_model *core = program->target.core;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        tl_routed p;
        if (!tl_routed_of(graph, node, &p) || !is_worth_batching(core, node, &p))
            continue;
        batch_rows(graph, node, &p, (int64_t)core->batch_rows);
        *changed = true;
    }
    return TL_OK;
}
