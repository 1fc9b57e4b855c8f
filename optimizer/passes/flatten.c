/* Merges nested products and reductions of one semiring into one flat node, for `order` to pair
 * afresh. A tensor with one reader always merges; a shared one only where that is far cheaper. */
#include <math.h>

#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/product.h"
#include "optimizer/passes/passes.h"

enum { MAX_FACTORS = 1 << 14, SHARING_ROUNDS = 4, LONG_CHAIN = 64 };
enum { DONE = 1, KEEPS_SCALES = 2 }; /* marks on a node */

/* The estimates are rough, so computing a tensor again must look this much faster. */
static const double clear_gain = 1.5;

static bool can_host(const tl_node *node)
{
    return !node->region && node->type != TL_I64 && !tl_type_is_word(node->body->type) &&
           tl_node_volume(node, 0, node->index_count) > 0;
}

static void define_as(tl_graph *graph, tl_node *node, const tl_product *product)
{
    const tl_node *scope = &product->scope;
    node->indices =
        tl_arena_copy(&graph->arena, scope->indices, (size_t)scope->index_count, sizeof(tl_index));
    node->index_count = scope->index_count;
    tl_node_define(graph, node, scope->reducer, tl_product_body(product), node->epilogue);
}

static int count_variable_factors(const tl_product *product)
{
    int count = 0;
    for (int i = 0; i < product->factors.count; i++)
        count += product->factors.items[i]->op != TL_OP_CONST;
    return count;
}

static bool has_small_factor(const tl_product *product)
{
    for (int i = 0; i < product->factors.count; i++) {
        const tl_expr *factor = product->factors.items[i];
        if (factor->op != TL_OP_CONST && factor->indices != tl_first_indices(product->scope.rank))
            return true;
    }
    return false;
}

/* An elementwise product has an order to choose only if some factor is smaller than its result.
 * Otherwise it is better left to become an epilogue. False then, having opened no reduction. */
static bool gather_elementwise(tl_product *product, const tl_node *node)
{
    product->opens_reductions = false;
    tl_product_gather(product, node->body);
    if (product->factors.count < 2 || !has_small_factor(product))
        return false;
    tl_expr_list factors = product->factors;
    int opened = product->opened.count;
    product->factors = (tl_expr_list){0};
    product->opens_reductions = true;
    for (int i = 0; i < factors.count; i++)
        tl_product_gather(product, factors.items[i]);
    if (count_variable_factors(product) > 2)
        return true;
    product->opened.count = opened;
    return false;
}

static tl_product gather_node(tl_graph *graph, tl_arena *arena, const tl_node *node,
                              bool moves_scales, bool *is_worthwhile)
{
    tl_product product = tl_product_begin(graph, arena, node, node->reducer);
    product.max_factors = MAX_FACTORS;
    product.moves_scales = moves_scales;
    *is_worthwhile = true;
    if (node->reducer == TL_REDUCE_NONE)
        *is_worthwhile = gather_elementwise(&product, node);
    else
        tl_product_gather(&product, node->body);
    return product;
}

/* Marks what it has looked into, so that no part of a chain is gathered again and again. */
static bool flatten_node(tl_graph *graph, tl_arena *arena, tl_node *node, unsigned char *marks)
{
    bool is_worthwhile;
    tl_product product =
        gather_node(graph, arena, node, !(marks[node->id] & KEEPS_SCALES), &is_worthwhile);
    if (product.has_scales && !tl_product_saves_work(&product, node)) {
        for (int i = 0; product.opened.count > LONG_CHAIN && i < product.opened.count; i++)
            marks[product.opened.items[i]->id] |= KEEPS_SCALES;
        product = gather_node(graph, arena, node, false, &is_worthwhile);
    }
    for (int i = 0; i < product.opened.count; i++)
        marks[product.opened.items[i]->id] |= DONE;
    if (!is_worthwhile || (product.opened.count == 0 && tl_product_body(&product) == node->body))
        return false;
    define_as(graph, node, &product);
    return true;
}

/* A reader of a shared tensor, as it would be with the tensor's formula in it. */
typedef struct {
    tl_product product;
    int loads_opened;
    double seconds_before, seconds_after;
} trial;

static trial try_merging(tl_graph *graph, tl_arena *arena, const tl_node *shared,
                         const tl_node *reader, bool moves_scales)
{
    trial t = {.product = tl_product_begin(graph, arena, reader, reader->reducer)};
    if (!can_host(reader) || reader->reducer == TL_REDUCE_NONE)
        return t;
    t.product.shared = shared;
    t.product.moves_scales = moves_scales;
    tl_product_gather(&t.product, reader->body);
    if (t.product.has_scales && !tl_product_saves_work(&t.product, reader))
        return try_merging(graph, arena, shared, reader, false);
    for (int i = 0; i < t.product.opened.count; i++)
        t.loads_opened += t.product.opened.items[i] == shared;
    if (t.loads_opened == 0)
        return t;
    t.seconds_before = tl_node_contraction_seconds(graph, reader);
    t.seconds_after =
        tl_contraction_seconds(graph, &t.product.scope, t.product.factors.items,
                               t.product.factors.count, tl_first_indices(reader->rank));
    return t;
}

static bool merge_shared(tl_graph *graph, tl_arena *arena, const tl_node *node)
{
    if (tl_node_is_exclusive(node) || !can_host(node) || node->is_opaque ||
        node->body->count > TL_FEW_FACTORS ||
        (node->reducer == TL_REDUCE_NONE && !tl_is_product(node->body) &&
         node->body->op != TL_OP_DIV))
        return false;
    trial *trials = TL_NEW(arena, trial, node->readers.count);
    double before = tl_node_contraction_seconds(graph, node), after = 0;
    int loads_opened = 0;
    for (int i = 0; i < node->readers.count; i++) {
        trials[i] = try_merging(graph, arena, node, node->readers.items[i], true);
        loads_opened += trials[i].loads_opened;
        before += trials[i].seconds_before;
        after += trials[i].seconds_after;
    }
    bool pays_to_vanish = !node->is_output && loads_opened == node->load_count &&
                          isfinite(before) && clear_gain * after < before;
    bool changed = false;
    for (int i = 0; i < node->readers.count; i++)
        if (trials[i].loads_opened > 0 &&
            (pays_to_vanish || clear_gain * trials[i].seconds_after < trials[i].seconds_before)) {
            define_as(graph, node->readers.items[i], &trials[i].product);
            changed = true;
        }
    return changed;
}

tl_status tl_pass_flatten(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                          tl_diag *diag)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena), *for_node = tl_arena_scratch(arena);
    for (int round = 0; round < SHARING_ROUNDS; round++) {
        unsigned char *marks = TL_NEW(arena, unsigned char, graph->id_count);
        bool nested = false, shared = false;
        for (int i = graph->nodes.count - 1; i >= 0; i--) {
            TL_TRY(tl_pass_poll(options, diag));
            tl_node *node = graph->nodes.items[i];
            nested |= !(marks[node->id] & DONE) && can_host(node) &&
                      flatten_node(graph, for_node, node, marks);
            tl_arena_release(for_node);
        }
        if (nested)
            tl_graph_sort(graph);
        for (int i = 0; i < graph->nodes.count; i++) {
            TL_TRY(tl_pass_poll(options, diag));
            shared |= merge_shared(graph, for_node, graph->nodes.items[i]);
            tl_arena_release(for_node);
        }
        *changed |= nested || shared;
        if (!shared)
            break;
        tl_graph_sort(graph);
    }
    return TL_OK;
}
