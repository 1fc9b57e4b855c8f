/* Finds a softmax between two products, and makes its four steps a region that runs as one kernel:
 *
 *     S[q, p] = f(SUM d. a[q, d] b[p, d])        M[q] = MAX p. S[q, p]
 *     L[q] = SUM p. exp(S[q, p] - M[q])          O[q, e] = g(SUM p. exp(S[q, p] - M[q]) v[p, e],
 * L[q])
 *
 * f, g, a, b and v are any expressions, and every step may have further axes. The weights may be a
 * step of their own, may be divided by L inside the sum, and may apply a part of f themselves. */
#include <math.h>

#include "backends/cuda/passes/passes.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

enum {
    CHEAP_MASK = 32, /* instructions */
    MAX_GROWTH = 4,  /* of the largest tensor, when a region is dissolved */
};

/* Expressions and indices are those of the last step. */
typedef struct {
    tl_graph *graph;
    tl_node *result;
    tl_node_list parts; /* the steps, and the elementwise nodes between them */
    const tl_expr *exponential, *score, *value; /* the weight before division, and its argument */
    const tl_expr *product, *maximum, *total;   /* the loads of S, M and L */
    bool divides_inside;
    int key, row;
    int query_side; /* which factor of S is a */
} attention;

static const tl_expr *without_rounding(const tl_expr *factor)
{
    return tl_expr_is_rounding(factor) ? factor->args[0] : factor;
}

static bool is_product(const tl_node *node)
{
    const tl_expr *body = node->body;
    return node->reducer == TL_REDUCE_SUM && body->op == TL_OP_MUL && body->count == 2 &&
           body->args[0]->uses_tensors && body->args[1]->uses_tensors &&
           node->index_count < TL_MAX_STEP_INDICES;
}

/* Whether it reads every cell of a computed tensor, at distinct indices. */
static bool reads_whole(const attention *a, const tl_expr *load)
{
    bool is_whole = load->op == TL_OP_LOAD && load->tensor->body && tl_load_is_plain(load);
    for (int axis = 0; is_whole && axis < load->count; axis++)
        is_whole = load->tensor->indices[axis].extent ==
                   a->result->indices[load->args[axis]->index].extent;
    return is_whole;
}

/* Puts in the formulas of the elementwise nodes that have both a key and a row. */
static const tl_expr *expand(tl_graph *graph, const tl_expr *load, void *context)
{
    attention *a = context;
    if (!reads_whole(a, load) || !tl_node_is_elementwise(load->tensor) ||
        load->tensor->is_constant || !tl_expr_uses_index(load, a->key) ||
        load->tensor->body->size > TL_EXPR_SIZE_LIMIT / 4 || a->parts.count > 16)
        return load;
    TL_PUSH(&graph->arena, a->parts, load->tensor);
    return tl_expr_rewrite(graph, tl_load_expand(graph, load), expand, a);
}

/* Whether the load is of a plain reduction of `body` over the keys. */
static bool reduces(attention *a, const tl_expr *load, tl_reducer reducer, const tl_expr *body)
{
    const tl_node *node = load->tensor;
    if (!reads_whole(a, load) || node->reducer != reducer || node->epilogue ||
        node->index_count != node->rank + 1 || tl_expr_uses_index(load, a->key) ||
        node->indices[node->rank].extent != a->result->indices[a->key].extent)
        return false;
    const tl_expr *renamed[TL_MAX_STEP_INDICES];
    for (int i = 0; i < node->index_count; i++)
        renamed[i] = i < node->rank ? load->args[i] : tl_index_of(a->graph, a->key);
    return tl_expr_rewrite(a->graph, tl_expr_substitute(a->graph, node->body, renamed), expand,
                           a) == body;
}

static void find_total(const tl_expr *load, void *context)
{
    attention *a = context;
    if (!a->total && reduces(a, load, TL_REDUCE_SUM, a->exponential))
        a->total = load;
}

typedef struct {
    attention *a;
    const tl_expr *known;
    tl_node *reader;
} fellow_reader;

static void try_as_total(const tl_expr *load, void *context)
{
    const fellow_reader *f = context;
    const tl_expr *subscripts[TL_MAX_STEP_INDICES];
    if (load->tensor != f->known->tensor || f->reader->rank != f->a->maximum->count ||
        !tl_load_is_plain(load) || (~load->indices & (tl_index_bit(f->reader->rank) - 1)) ||
        f->reader->index_count != f->reader->rank + 1)
        return;
    for (int axis = 0; axis < load->count; axis++)
        subscripts[load->args[axis]->index] = f->known->args[axis];
    find_total(tl_load(f->a->graph, f->reader, subscripts), f->a);
}

/* Where only a later step divides by L, it is found among the readers of what the weight reads. */
static void find_total_nearby(const tl_expr *load, void *context)
{
    const tl_node_list *readers = &load->tensor->readers;
    for (int i = 0; reads_whole(context, load) && i < readers->count; i++)
        tl_expr_visit_loads(readers->items[i]->body, try_as_total,
                            &(fellow_reader){context, load, readers->items[i]});
}

static void find_product(const tl_expr *load, void *context)
{
    attention *a = context;
    if (load->indices == (a->maximum->indices | tl_index_bit(a->key)) && reads_whole(a, load) &&
        is_product(load->tensor))
        a->product = load;
}

static bool match_weight(attention *a, const tl_expr *factor)
{
    const tl_expr *weight = tl_expr_rewrite(a->graph, without_rounding(factor), expand, a);
    a->divides_inside = weight->op == TL_OP_DIV && weight->args[1]->op == TL_OP_LOAD;
    a->exponential = a->divides_inside ? weight->args[0] : weight;
    if (a->exponential->op != TL_OP_EXP || a->exponential->args[0]->op != TL_OP_SUB)
        return false;
    a->score = a->exponential->args[0]->args[0];
    a->maximum = a->exponential->args[0]->args[1];
    if (!reduces(a, a->maximum, TL_REDUCE_MAX, a->score))
        return false;
    tl_expr_visit_loads(a->divides_inside ? weight->args[1] : a->result->epilogue, find_total, a);
    if (!a->total && !a->divides_inside)
        tl_expr_visit_loads(factor, find_total_nearby, a);
    tl_expr_visit_loads(a->score, find_product, a);
    return a->total && a->product && a->total->indices == a->maximum->indices &&
           a->score->indices == a->product->indices;
}

/* The axis of a loaded tensor that has that index for its subscript. */
static int axis_of(const tl_expr *load, int index)
{
    int axis = 0;
    while (load->args[axis]->index != index)
        axis++;
    return axis;
}

/* The rows are the longest index along which the keys and the values stay the same. */
static bool find_rows(attention *a)
{
    const tl_expr *const *factors = a->product->tensor->body->args;
    int key_axis = axis_of(a->product, a->key);
    a->query_side = tl_expr_uses_index(factors[0], key_axis);
    const tl_expr *query = factors[a->query_side], *key = factors[!a->query_side];
    a->row = -1;
    for (int axis = 0; axis < a->product->count; axis++) {
        int index = a->product->args[axis]->index;
        if (tl_expr_uses_index(query, axis) && !tl_expr_uses_index(key, axis) &&
            !tl_expr_uses_index(a->value, index) &&
            (a->row < 0 || a->result->indices[index].extent > a->result->indices[a->row].extent))
            a->row = index;
    }
    return a->row >= 0 && !tl_expr_uses_index(query, key_axis);
}

static bool is_part(const attention *a, const tl_node *node)
{
    for (int i = 0; i < a->parts.count; i++)
        if (a->parts.items[i] == node)
            return true;
    return false;
}

typedef struct {
    const attention *a;
    const tl_expr *allowed[2];
    bool is_clean;
} part_search;

static void note_part(const tl_expr *load, void *context)
{
    part_search *s = context;
    s->is_clean &= !is_part(s->a, load->tensor) || load == s->allowed[0] || load == s->allowed[1];
}

/* Whether it reads no part but by those loads. */
static bool reads_only(const attention *a, const tl_expr *expr, const tl_expr *one,
                       const tl_expr *other)
{
    part_search search = {a, {one, other}, true};
    tl_expr_visit_loads(expr, note_part, &search);
    return search.is_clean;
}

/* Nothing else may read what has a key. Others may read M and L, after the last step. */
static bool is_closed(const attention *a)
{
    for (int i = 0; i < a->parts.count; i++) {
        const tl_node *node = a->parts.items[i];
        bool is_stored =
            node == a->result || node == a->maximum->tensor || node == a->total->tensor;
        if (node->is_output && !is_stored)
            return false;
        for (int j = 0; j < node->readers.count; j++) {
            const tl_node *reader = node->readers.items[j];
            if (!is_part(a, reader) && (!is_stored || reader->position < a->result->position))
                return false;
        }
    }
    return reads_only(a, a->score, a->product, NULL) && reads_only(a, a->value, NULL, NULL) &&
           reads_only(a, a->result->epilogue, a->maximum, a->total);
}

static bool match(attention *a, int weight_side)
{
    a->value = a->result->body->args[!weight_side];
    if (!match_weight(a, a->result->body->args[weight_side]))
        return false;
    tl_node *steps[] = {a->product->tensor, a->maximum->tensor, a->total->tensor, a->result};
    for (int i = 0; i < TL_COUNT(steps); i++)
        TL_PUSH(&a->graph->arena, a->parts, steps[i]);
    return find_rows(a) && is_closed(a) && !a->product->tensor->is_constant;
}

/* The regions that the parts are in must go. What else was local to them must not become huge. */
static bool may_dissolve(const attention *a, const tl_cuda_planning *planning, double huge_bytes)
{
    for (int i = 0; i < a->parts.count; i++) {
        const tl_region *region = a->parts.items[i]->region;
        if (tl_fusion_of(planning, region) || a->parts.items[i]->recurrence)
            return false;
        for (int j = 0; region && j < region->members.count; j++) {
            const tl_node *node = region->members.items[j];
            if (!is_part(a, node) && tl_node_whole_bytes(node) > huge_bytes)
                return false;
        }
    }
    return true;
}

static tl_attention_sizes sizes_of(const attention *a)
{
    const tl_node *scores = a->product->tensor;
    double rows = tl_node_cells(a->maximum->tensor);
    int64_t queries = a->result->indices[a->row].extent;
    return (tl_attention_sizes){
        .batch = (int64_t)rows / queries,
        .queries = queries,
        .keys = a->result->indices[a->key].extent,
        .depth = (int64_t)tl_node_volume(scores, scores->rank, scores->index_count),
        .width = (int64_t)(tl_node_cells(a->result) / rows)};
}

/* A mask that depends only on positions is worked out in place, and never stored. */
static const tl_expr *inline_mask(tl_graph *graph, const tl_expr *load, void *reader)
{
    const tl_node *mask = load->tensor;
    if (load->op != TL_OP_LOAD || !mask->is_constant || !tl_node_is_elementwise(mask) ||
        mask->type != tl_real_type(graph) || !tl_load_is_inside(reader, load) ||
        tl_expr_latency(mask->body) > CHEAP_MASK)
        return load;
    const tl_expr *formula = tl_load_expand(graph, load);
    for (int i = 0; i < mask->operands.count; i++)
        if (mask->operands.items[i]->operands.count > 0)
            return load;
    return tl_expr_rewrite(graph, formula, inline_mask, reader);
}

/* A copy of a factor in the narrow type, with the host's indices `last` as its last axes. */
static const tl_expr *store_narrow(tl_graph *graph, const tl_node *host, const tl_expr *factor,
                                   tl_index_mask last)
{
    tl_int_list used = {0}, axes = {0};
    tl_expr_list_indices(&graph->arena, factor, TL_NEW(&graph->arena, bool, host->index_count),
                         &used);
    for (int i = 0; i < used.count; i++)
        if (!(last & tl_index_bit(used.items[i])))
            TL_PUSH(&graph->arena, axes, used.items[i]);
    for (int i = 0; i < used.count; i++)
        if (last & tl_index_bit(used.items[i]))
            TL_PUSH(&graph->arena, axes, used.items[i]);
    const tl_expr *load = tl_extract_as(graph, host, without_rounding(factor), TL_REDUCE_NONE, axes,
                                        (tl_int_list){0});
    load->tensor->type = graph->dtype;
    return load;
}

/* An expression of the last step, over the indices of a tensor that it loads. The key is the next
 * index, unless the load has it. */
static const tl_expr *seen_from(const attention *a, const tl_expr *load, const tl_expr *expr)
{
    const tl_expr *renamed[TL_MAX_STEP_INDICES] = {0};
    renamed[a->key] = tl_index_of(a->graph, load->count);
    for (int axis = 0; axis < load->count; axis++)
        renamed[load->args[axis]->index] = tl_index_of(a->graph, axis);
    return tl_expr_substitute(a->graph, expr, renamed);
}

static void define_scores(const attention *a, bool is_narrow)
{
    tl_graph *graph = a->graph;
    tl_node *node = a->product->tensor;
    const tl_expr *key = node->body->args[!a->query_side];
    if (is_narrow)
        key = store_narrow(graph, node, key, ~(tl_index_bit(node->rank) - 1));
    const tl_expr *epilogue =
        tl_expr_replace(graph, seen_from(a, a->product, a->score), tl_load_at(graph, node, NULL),
                        node->epilogue ? node->epilogue : tl_reduced(graph, TL_REDUCE_SUM));
    node->is_boolean = false;
    tl_node_define(graph, node, TL_REDUCE_SUM,
                   tl_binary(graph, TL_OP_MUL, node->body->args[a->query_side], key),
                   tl_expr_rewrite(graph, epilogue, inline_mask, node));
}

/* Brings the steps to the form at the top of this file, with the factors in that order. */
static void define_steps(const attention *a, bool is_narrow)
{
    tl_graph *graph = a->graph;
    tl_node *result = a->result;
    define_scores(a, is_narrow);
    const tl_expr *weight =
        tl_unary(graph, TL_OP_EXP, tl_binary(graph, TL_OP_SUB, a->product, a->maximum));
    tl_node_define(graph, a->maximum->tensor, TL_REDUCE_MAX, seen_from(a, a->maximum, a->product),
                   NULL);
    tl_node_define(graph, a->total->tensor, TL_REDUCE_SUM, seen_from(a, a->total, weight), NULL);

    const tl_expr *sum = tl_reduced(graph, TL_REDUCE_SUM);
    const tl_expr *epilogue = result->epilogue ? result->epilogue : sum;
    if (a->divides_inside)
        epilogue =
            tl_expr_replace(graph, epilogue, sum, tl_binary(graph, TL_OP_DIV, sum, a->total));
    if (tl_expr_is_rounding(a->value))
        weight = tl_cast(graph, weight, graph->dtype);
    const tl_expr *value =
        is_narrow ? store_narrow(graph, result, a->value, tl_index_bit(a->key)) : a->value;
    tl_node_define(graph, result, TL_REDUCE_SUM, tl_binary(graph, TL_OP_MUL, weight, value),
                   epilogue);
}

static void add_loop(const attention *a, tl_region *region, int index, int64_t block)
{
    int64_t extent = a->result->indices[index].extent;
    region->loops[region->loop_count++] = (tl_loop){extent, tl_min(block, extent)};
    const tl_expr *loads[] = {a->product, a->maximum, a->total};
    for (int i = 0; i < TL_COUNT(loads); i++) {
        loads[i]->tensor->indices[axis_of(loads[i], index)].loop = region->loop_count;
        loads[i]->tensor->region = region;
    }
    a->result->indices[index].loop = region->loop_count;
    a->result->region = region;
}

static void make_region(const attention *a, tl_cuda_planning *planning, tl_attention_shape shape)
{
    tl_region *region = tl_fused_region(planning, a->graph, a->maximum->count,
                                        (tl_fusion){TL_KERNEL_ATTENTION, shape});
    if (shape.rows_are_outermost)
        add_loop(a, region, a->row, shape.rows);
    for (int index = 0; index < a->result->rank; index++)
        if (index != a->row && tl_expr_uses_index(a->maximum, index))
            add_loop(a, region, index, 1);
    if (!shape.rows_are_outermost)
        add_loop(a, region, a->row, shape.rows);
}

static bool fuse(tl_graph *graph, tl_cuda_planning *planning, tl_node *node, double huge_bytes)
{
    if (!is_product(node) || node->index_count != node->rank + 1 || tl_node_cells(node) == 0)
        return false;
    for (int side = 0; side < 2; side++) {
        attention a = {graph, node, .key = node->rank};
        tl_attention_shape shape;
        if (!match(&a, side) || !may_dissolve(&a, planning, huge_bytes) ||
            !tl_attention_choose_shape(&planning->model, graph->dtype, sizes_of(&a), &shape))
            continue;
        for (int i = 0; i < a.parts.count; i++)
            tl_region_dissolve(a.parts.items[i]->region);
        define_steps(&a, shape.uses_tensor_cores);
        make_region(&a, planning, shape);
        return true;
    }
    return false;
}

static double largest_bytes(const tl_node_list *nodes)
{
    double bytes = 0;
    for (int i = 0; i < nodes->count; i++)
        bytes = fmax(bytes, tl_node_bytes(nodes->items[i]));
    return bytes;
}

tl_status tl_pass_attention(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)diag;
    tl_cuda_planning *planning = options->backend_state;
    double huge_bytes =
        fmax((double)TL_REGION_CACHES * planning->model.cache_bytes,
             MAX_GROWTH * fmax(largest_bytes(&graph->inputs), largest_bytes(&graph->outputs)));
    for (int i = 0; i < graph->nodes.count; i++)
        *changed |= fuse(graph, planning, graph->nodes.items[i], huge_bytes);
    return TL_OK;
}
