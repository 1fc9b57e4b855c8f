#include "optimizer/passes/network.h"

#include "ir/linear.h"
#include "ir/recurrence.h"
#include "optimizer/passes/slice_number.h"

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
        .can_fold = tl_reducer_is_plain(node->reducer) && !node->fixpoint && node->type != TL_I64,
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
    int step;                  /* the index along a chain that folds, or TL_NO_INDEX */
    const tl_expr **positions; /* for that substitution */
    bool *is_listed;           /* by index; false between calls */
} weaver;

static int add_loop(weaver *w, int64_t extent, int64_t block)
{
    if (!w->region) {
        w->region = TL_NEW(&w->graph->arena, tl_region, 1);
        w->region->loops = TL_NEW(&w->graph->arena, tl_loop, w->network->index_count + 1);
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

/* The largest that is at most `limit`, or nearly. */
static int64_t divisor_near(int64_t number, double limit)
{
    int64_t divisor = 1;
    for (int64_t factor = 2; (double)(divisor * factor) <= limit && number > 1; factor++) {
        factor = factor > number / factor ? number : factor;
        for (; number % factor == 0 && (double)divisor * (double)factor <= limit; number /= factor)
            divisor *= factor;
    }
    return divisor;
}

static int add_looped_index(weaver *w, const char *name, int64_t extent)
{
    return tl_node_add_index(w->graph, &w->host, (tl_index){extent, name, add_loop(w, extent, 1)});
}

/* Numbers the slices of all the bound indices together, chain by chain. */
static void slice_in_chains(weaver *w, int64_t slices, int64_t chains)
{
    tl_graph *graph = w->graph;
    if (chains > 1)
        TL_PUSH(w->arena, w->outers, add_looped_index(w, "chain", chains));
    w->step = add_looped_index(w, "slice", slices / chains);
    w->region->is_ordered = true;
    tl_slice_number number = {tl_index_of(graph, w->step), slices, 1};
    if (chains > 1)
        number.value = tl_offset_add(graph, number.value, tl_index_of(graph, w->outers.items[0]),
                                     slices / chains);
    for (int index = w->host.rank; index < w->network->index_count; index++) {
        int64_t block = w->blocks[index], *extent = &w->host.indices[index].extent;
        if (!block)
            continue;
        w->positions[index] = tl_slice_take_position(graph, &number, *extent / block, block,
                                                     block > 1 ? tl_index_of(graph, index) : NULL);
        *extent = block;
    }
}

static void slice_indices(weaver *w)
{
    int64_t slices = 1;
    for (int index = w->host.rank; index < w->network->index_count; index++)
        slices *= w->blocks[index] ? w->host.indices[index].extent / w->blocks[index] : 1;
    double chains = tl_slicing_chains(w->network, (double)slices);
    bool folds = chains < (double)slices;
    for (int index = 0; index < (folds ? w->host.rank : w->network->index_count); index++)
        if (w->blocks[index])
            slice_index(w, index, w->blocks[index]);
    if (folds)
        slice_in_chains(w, slices, divisor_near(slices, chains));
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

/* The term's indices that are not bound. In a chain, the step is one even if it is not used. */
static tl_int_list axes_of(const weaver *w, term t, tl_int_list bound)
{
    bool *seen = TL_NEW(w->arena, bool, w->host.index_count);
    for (int i = 0; i < bound.count; i++)
        seen[bound.items[i]] = true;
    tl_int_list axes = {0};
    if (t.is_sliced && w->step != TL_NO_INDEX) {
        TL_PUSH(w->arena, axes, w->step);
        seen[w->step] = true;
    }
    tl_expr_list_indices(w->arena, t.expr, seen, &axes);
    return axes;
}

static term make_step(weaver *w, term t, const tl_tree_node *node)
{
    w->host.region = t.is_sliced ? w->region : NULL;
    tl_int_list bound = indices_to_reduce(w, t, node);
    term made = {
        .expr =
            tl_extract_as(w->graph, &w->host, t.expr, w->host.reducer, axes_of(w, t, bound), bound),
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

/* Adds the running result of each chain, and gives a load of its last step. The step is the first
 * axis of the partial results. */
static const tl_expr *fold_partials(weaver *w, const tl_expr *partials)
{
    tl_graph *graph = w->graph;
    tl_reducer reducer = w->host.reducer;
    tl_node *partial = partials->tensor, *running = tl_graph_add_node(graph, NULL, partial->indices,
                                                                      partial->rank, partial->rank);
    running->span = partial->span;
    running->type = partial->type;
    running->region = w->region;
    int64_t steps = running->indices[0].extent;
    const tl_expr *earlier =
        tl_load_at(graph, tl_graph_add_carry(graph, running, 0, false, steps), NULL);
    const tl_expr *is_first = tl_binary(graph, TL_OP_EQ, tl_index_of(graph, 0), tl_const(graph, 0));
    if (reducer != TL_REDUCE_SUM)
        earlier = tl_if(graph, is_first, tl_const(graph, tl_reducer_identity(reducer)), earlier);
    tl_node_define(
        graph, running, TL_REDUCE_NONE,
        tl_binary(graph, tl_reducer_op(reducer), tl_load_at(graph, partial, NULL), earlier), NULL);
    return tl_expr_replace(graph, tl_load(graph, running, partials->args),
                           tl_index_of(graph, w->step), tl_const(graph, (double)steps - 1));
}

/* The last step is the node itself, unless partial results remain to be reduced or the node would
 * repeat a reduction along an axis that no factor uses. False if there is nothing to do. */
static bool make_last_step(weaver *w, tl_node *node, term t, const tl_tree_node *root)
{
    tl_int_list bound = indices_to_reduce(w, t, root), axes = {0};
    bool folds = w->step != TL_NO_INDEX;
    if (folds)
        TL_PUSH(w->arena, axes, w->step);
    for (int i = 0; i < w->outers.count; i++)
        TL_PUSH(w->arena, axes, w->outers.items[i]);
    bool repeats = false;
    for (int i = 0; i < node->rank; i++)
        if (w->network->is_open[i])
            TL_PUSH(w->arena, axes, i);
        else
            repeats |= bound.count > 0 && node->indices[i].extent > 1;
    if (folds || w->outers.count > 0 || (repeats && !w->region)) {
        w->host.region = w->region;
        const tl_expr *partials =
            tl_extract_as(w->graph, &w->host, t.expr, node->reducer, axes, bound);
        redefine(w, node, folds ? fold_partials(w, partials) : partials, w->outers, NULL);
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
        .step = TL_NO_INDEX,
        .positions = TL_NEW(arena, const tl_expr *, network->index_count),
        .is_listed = TL_NEW(arena, bool, network->index_count),
    };
    if (slicing.blocks)
        slice_indices(&w);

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
