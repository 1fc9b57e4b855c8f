#include "optimizer/passes/network.h"

#include "ir/edit.h"

/* Whatever has an empty index costs next to nothing, and the logarithms stay finite. */
#define WEIGHT_OF_NOTHING (-30)

static int lightest_tensor(const tl_network *network)
{
    int lightest = 0;
    double least = INFINITY;
    for (int t = 0; t < network->tensor_count; t++) {
        double weight = 0;
        for (int i = 0; i < network->tensors[t].count; i++)
            weight += network->weights[network->tensors[t].items[i]];
        if (weight < least) {
            least = weight;
            lightest = t;
        }
    }
    return lightest;
}

tl_network tl_product_network(tl_arena *arena, const tl_node *node)
{
    tl_network network = {
        .tensor_count = node->body->count,
        .index_count = node->index_count,
        .tensors = TL_NEW(arena, tl_ids, node->body->count),
        .weights = TL_NEW(arena, double, node->index_count),
        .is_open = TL_NEW(arena, bool, node->index_count),
    };
    bool *seen = TL_NEW(arena, bool, node->index_count);
    bool *is_used = TL_NEW(arena, bool, node->index_count);
    for (int t = 0; t < network.tensor_count; t++) {
        tl_int_list used = {0};
        tl_expr_list_indices(arena, node->body->args[t], seen, &used);
        for (int i = 0; i < used.count; i++) {
            seen[used.items[i]] = false;
            is_used[used.items[i]] = true;
        }
        network.tensors[t] = (tl_ids){used.items, used.count, used.capacity};
    }
    for (int i = 0; i < node->index_count; i++) {
        int64_t extent = node->indices[i].extent;
        network.weights[i] = extent ? log2((double)extent) : WEIGHT_OF_NOTHING;
        network.is_open[i] = i < node->rank && is_used[i];
    }
    /* A bound index that no factor uses still counts, and may be reduced anywhere. */
    tl_ids *lightest = &network.tensors[lightest_tensor(&network)];
    for (int i = node->rank; i < node->index_count; i++)
        if (!is_used[i])
            TL_PUSH(arena, *lightest, i);
    return network;
}

/* A node of the tree, over the host's indices. */
typedef struct {
    const tl_expr *expr;
    tl_ids indices; /* the network's that it has */
    bool is_sliced;
} term;

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    const tl_network *network;
    const int64_t *blocks;
    /* The node, except that each sliced bound index k has become block * outer + k. */
    tl_node host;
    tl_region *region;
    tl_int_list outers;
    const tl_expr **positions; /* for that substitution */
    bool *is_listed;           /* by index; false between calls */
} weaver;

static int add_loop(weaver *w, int64_t extent, int64_t block)
{
    if (!w->region) {
        w->region = TL_NEW(&w->graph->arena, tl_region, 1);
        w->region->loops = TL_NEW(&w->graph->arena, tl_loop, w->network->index_count);
    }
    w->region->loops[w->region->loop_count] = (tl_loop){extent, block};
    return ++w->region->loop_count;
}

/* A region's loops walk only free indices, so a bound one is split and its outer part left free. */
static void slice_index(weaver *w, int index, int64_t block)
{
    tl_index whole = w->host.indices[index];
    if (index < w->host.rank) {
        w->host.indices[index].loop = add_loop(w, whole.extent, block);
        return;
    }
    tl_graph *graph = w->graph;
    tl_index outer = {whole.extent / block, whole.name, add_loop(w, whole.extent / block, 1)};
    if (block > 1)
        outer.name = tl_arena_printf(&graph->arena, "%s_block", whole.name);
    int added = tl_node_add_index(graph, &w->host, outer);
    TL_PUSH(w->arena, w->outers, added);
    w->host.indices[index].extent = block;
    const tl_expr *start =
        tl_binary(graph, TL_OP_MUL, tl_const(graph, (double)block), tl_index_of(graph, added));
    w->positions[index] = block == 1
                              ? tl_index_of(graph, added)
                              : tl_binary(graph, TL_OP_ADD, start, tl_index_of(graph, index));
}

static term factor_term(const weaver *w, int tensor)
{
    term factor = {w->host.body->args[tensor], w->network->tensors[tensor], false};
    for (int i = 0; w->blocks && i < factor.indices.count; i++)
        factor.is_sliced |= w->blocks[factor.indices.items[i]] != 0;
    if (factor.is_sliced)
        factor.expr = tl_expr_substitute(w->graph, factor.expr, w->positions);
    return factor;
}

static term multiply(const weaver *w, term left, term right)
{
    term product = {.expr = tl_binary(w->graph, w->host.body->op, left.expr, right.expr),
                    .is_sliced = left.is_sliced || right.is_sliced};
    for (int i = 0; i < left.indices.count; i++)
        TL_PUSH(w->arena, product.indices, left.indices.items[i]);
    for (int i = 0; i < right.indices.count; i++)
        TL_PUSH(w->arena, product.indices, right.indices.items[i]);
    return product;
}

/* The term's indices that are not the node's legs, once each. Slicing may have left none of one. */
static tl_int_list indices_to_reduce(const weaver *w, term t, const tl_tree_node *node)
{
    tl_int_list bound = {0};
    for (int i = 0; i < node->leg_count; i++)
        w->is_listed[node->legs[i].index] = true;
    for (int i = 0; i < t.indices.count; i++) {
        int index = t.indices.items[i];
        if (!w->is_listed[index] && !(w->blocks && w->blocks[index] == 1))
            TL_PUSH(w->arena, bound, index);
        w->is_listed[index] = true;
    }
    for (int i = 0; i < t.indices.count; i++)
        w->is_listed[t.indices.items[i]] = false;
    return bound;
}

static term make_step(weaver *w, term t, const tl_tree_node *node)
{
    w->host.region = t.is_sliced ? w->region : NULL;
    term made = {
        .expr =
            tl_extract(w->graph, &w->host, t.expr, w->host.reducer, indices_to_reduce(w, t, node)),
        .is_sliced = t.is_sliced,
    };
    for (int i = 0; i < node->leg_count; i++)
        TL_PUSH(w->arena, made.indices, node->legs[i].index);
    return made;
}

/* Gives the node a body over the host's indices, in the region or outside it. */
static void redefine(weaver *w, tl_node *node, const tl_expr *body, tl_int_list bound,
                     tl_region *region)
{
    const tl_expr **renamed = TL_NEW(w->arena, const tl_expr *, w->host.index_count);
    tl_index *indices = TL_NEW(&w->graph->arena, tl_index, node->rank + bound.count);
    for (int i = 0; i < node->rank + bound.count; i++) {
        int index = i < node->rank ? i : bound.items[i - node->rank];
        renamed[index] = tl_index_of(w->graph, i);
        indices[i] = w->host.indices[index];
        indices[i].loop = region ? indices[i].loop : 0;
    }
    node->indices = indices;
    node->index_count = node->rank + bound.count;
    node->region = region;
    tl_node_define(w->graph, node, node->reducer, tl_expr_substitute(w->graph, body, renamed),
                   node->epilogue);
}

/* The last step is the node itself, unless partial results remain to be reduced or the node would
 * repeat a reduction along an axis that no factor uses. False if there is nothing to do. */
static bool make_last_step(weaver *w, tl_node *node, term t, const tl_tree_node *root)
{
    tl_int_list bound = indices_to_reduce(w, t, root), axes = {0};
    for (int i = 0; i < w->outers.count; i++)
        TL_PUSH(w->arena, axes, w->outers.items[i]);
    bool repeats = false;
    for (int i = 0; i < node->rank; i++)
        if (w->network->is_open[i])
            TL_PUSH(w->arena, axes, i);
        else
            repeats |= bound.count > 0 && node->indices[i].extent > 1;
    if (w->outers.count > 0 || (repeats && !w->region)) {
        w->host.region = w->region;
        redefine(w, node, tl_extract_as(w->graph, &w->host, t.expr, node->reducer, axes, bound),
                 w->outers, NULL);
        return true;
    }
    if (t.expr == node->body && !w->region)
        return false;
    redefine(w, node, t.expr, bound, w->region);
    return true;
}

bool tl_product_rewrite(tl_graph *graph, tl_arena *arena, tl_node *node, const tl_network *network,
                        const tl_prices *prices, tl_slicing slicing)
{
    weaver w = {
        .graph = graph,
        .arena = arena,
        .network = network,
        .blocks = slicing.blocks,
        .host = *node,
        .positions = TL_NEW(arena, const tl_expr *, network->index_count),
        .is_listed = TL_NEW(arena, bool, network->index_count),
    };
    for (int index = 0; slicing.blocks && index < network->index_count; index++)
        if (slicing.blocks[index])
            slice_index(&w, index, slicing.blocks[index]);

    tl_network block = tl_slicing_block(arena, network, slicing.blocks);
    const tl_tree_node *nodes = tl_tree_measure(arena, &block, slicing.tree, prices).nodes;
    int count = network->tensor_count, root = tl_root_of(network);
    term *terms = TL_NEW(arena, term, root + 1);
    for (int i = 0; i <= root; i++) {
        const int *operands = i < count ? NULL : slicing.tree[i - count].operands;
        terms[i] =
            operands ? multiply(&w, terms[operands[0]], terms[operands[1]]) : factor_term(&w, i);
        if (operands ? i < root : nodes[i].reduces_first)
            terms[i] = make_step(&w, terms[i], &nodes[i]);
    }
    return make_last_step(&w, node, terms[root], &nodes[root]);
}
