/* Runs an OR of ANDs, or an AND of ORs, on whole words. Each of the two factors is packed 32 truth
 * values to a word along one bound index, and the contraction ORs the ANDs of those words. */
#include "ir/cost.h"
#include "ir/linear.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/passes/passes.h"
#include "support/integer.h"

enum {
    WORD_BITS = 32,
    SHORTEST_PACKED = 8, /* positions of the packed index */
    SHORTEST_RUN = 8,    /* of neighbours that have the same bit */
    RUNS_PER_OVERLAP = 6,
    MIN_REUSE = 4,    /* terms of the contraction for each truth value packed */
    MAX_INLINED = 48, /* size of a factor with its producers in it */
    MAX_NEGATIONS = 8,
};

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    tl_map packed;                   /* a word tensor's formula and extents, to the tensor */
    tl_node *node;                   /* being rewritten */
    int along;                       /* its index to pack */
    int64_t word_stride, bit_stride; /* between the positions of that index that they hold */
} packer;

/* Finds a and b such that the body is `a AND b`, or if `negated`, such that it is `NOT (a AND b)`.
 */
static bool find_conjuncts(const packer *p, bool negated, const tl_expr *conjuncts[2])
{
    const tl_expr *body = tl_formula_behind(p->graph, p->node, p->node->body);
    for (int i = 0; i < MAX_NEGATIONS && tl_is_complement(body); i++) {
        body = tl_formula_behind(p->graph, p->node, body->args[1]);
        negated = !negated;
    }
    bool is_and = body->op == TL_OP_MIN || body->op == TL_OP_MUL;
    bool is_or = body->op == TL_OP_MAX || body->op == TL_OP_EITHER;
    if (!(negated ? is_or : is_and) || body->count != 2 || !body->is_boolean)
        return false;
    for (int i = 0; i < 2; i++)
        conjuncts[i] = negated ? tl_complement(p->graph, p->node, body->args[i]) : body->args[i];
    return true;
}

/* The longest bound index that both use, if packing along it pays; else -1. */
static int choose_index(const tl_node *node, const tl_expr *const conjuncts[2])
{
    tl_index_mask a = conjuncts[0]->indices, b = conjuncts[1]->indices;
    if (tl_mask_volume(node, a | b) <
        MIN_REUSE * (tl_mask_volume(node, a) + tl_mask_volume(node, b)))
        return -1;
    int longest = -1;
    for (int i = node->rank; i < node->index_count; i++)
        if ((a & b & tl_index_bit(i)) && node->indices[i].extent >= SHORTEST_PACKED &&
            (longest < 0 || node->indices[i].extent > node->indices[longest].extent))
            longest = i;
    return longest;
}

/* Only truth values are inlined: they are cheap, and would take 32 times the room of their bits. */
static const tl_expr *inline_truth(tl_graph *graph, const tl_expr *expr, void *node)
{
    if (tl_is_complement(expr) && tl_is_complement(expr->args[1]))
        return expr->args[1]->args[1];
    return expr->is_boolean ? tl_formula_behind(graph, node, expr) : expr;
}

static const tl_expr *inline_producers(const packer *p, const tl_expr *factor)
{
    for (int step = 0; step < MAX_INLINED; step++) {
        const tl_expr *inlined = tl_expr_rewrite(p->graph, factor, inline_truth, p->node);
        if (inlined == factor || inlined->size > MAX_INLINED)
            break;
        factor = inlined;
    }
    return factor;
}

/* Whether it is certainly 0 where the packed index has run past its extent. */
static bool ends_in_zeros(const packer *p, const tl_expr *expr)
{
    switch (expr->op) {
    case TL_OP_LOAD:
        for (int axis = 0; axis < expr->count; axis++)
            if (expr->args[axis] == tl_index_of(p->graph, p->along) &&
                expr->tensor->indices[axis].extent <= p->node->indices[p->along].extent)
                return true;
        return false;
    case TL_OP_GT:
    case TL_OP_GE:
        return expr->args[1]->op == TL_OP_CONST && expr->args[1]->value > 1e-30 &&
               ends_in_zeros(p, expr->args[0]);
    case TL_OP_MIN:
    case TL_OP_MUL:
        return expr->is_boolean &&
               (ends_in_zeros(p, expr->args[0]) || ends_in_zeros(p, expr->args[1]));
    default:
        return false;
    }
}

/* The last word's spare bits must be 0 in at least one of the two. */
static void clear_spare_bits(const packer *p, const tl_expr *conjuncts[2])
{
    int64_t extent = p->node->indices[p->along].extent;
    if (extent % WORD_BITS == 0 || ends_in_zeros(p, conjuncts[0]) || ends_in_zeros(p, conjuncts[1]))
        return;
    int smaller = tl_mask_volume(p->node, conjuncts[1]->indices) <
                  tl_mask_volume(p->node, conjuncts[0]->indices);
    const tl_expr *is_inside = tl_binary(p->graph, TL_OP_LT, tl_index_of(p->graph, p->along),
                                         tl_const(p->graph, (double)extent));
    conjuncts[smaller] = tl_binary(p->graph, TL_OP_MIN, conjuncts[smaller], is_inside);
}

/* Makes the word tensor, unless an earlier contraction needed the same one. */
static tl_node *word_tensor(packer *p, const tl_index *indices, int rank, const tl_expr *bit)
{
    int64_t *key = TL_NEW(p->arena, int64_t, rank + 1);
    for (int axis = 0; axis < rank; axis++)
        key[axis] = indices[axis].extent;
    key[rank] = (intptr_t)bit;
    void **slot = tl_map_slot(p->arena, &p->packed, key, (size_t)(rank + 1) * sizeof *key);
    if (!*slot) {
        tl_node *words = tl_graph_add_node(p->graph, NULL, indices, rank, rank + 1);
        words->span = p->node->span;
        tl_node_define(p->graph, words, TL_REDUCE_BIT_OR, bit, NULL);
        *slot = words;
    }
    return *slot;
}

/* The load of the factor's words. The node's packed index already counts words. */
static const tl_expr *pack(packer *p, const tl_expr *factor)
{
    tl_graph *graph = p->graph;
    const tl_node *node = p->node;
    tl_int_list axes = {0};
    tl_expr_list_indices(p->arena, factor, TL_NEW(p->arena, bool, node->index_count), &axes);

    tl_index *indices = TL_NEW(p->arena, tl_index, axes.count + 1);
    const tl_expr **positions = TL_NEW(p->arena, const tl_expr *, node->index_count);
    for (int axis = 0; axis < axes.count; axis++) {
        indices[axis] = node->indices[axes.items[axis]];
        positions[axes.items[axis]] = tl_index_of(graph, axis);
    }
    indices[axes.count] = (tl_index){.extent = WORD_BITS, .name = "bit"};
    const tl_expr *bit = tl_index_of(graph, axes.count);
    const tl_expr *first =
        tl_offset_add(graph, tl_const(graph, 0), positions[p->along], p->word_stride);
    positions[p->along] =
        tl_offset_normalize(graph, tl_offset_add(graph, first, bit, p->bit_stride));
    const tl_expr *word =
        tl_binary(graph, TL_OP_BIT, tl_expr_substitute(graph, factor, positions), bit);
    return tl_load_at(graph, word_tensor(p, indices, axes.count, word), axes.items);
}

/* Neighbours in different words can be packed a vector at a time. The runs of the bits then overlap
 * so as to end at the extent, which an OR does not mind. That suits only a long index. */
static void lay_out_bits(packer *p, const tl_expr *conjuncts[2])
{
    int64_t *extent = &p->node->indices[p->along].extent, fewest = tl_ceil_div(*extent, WORD_BITS);
    int64_t run = *extent / WORD_BITS, overlap = *extent % WORD_BITS;
    bool is_spread = run >= SHORTEST_RUN && overlap <= run / RUNS_PER_OVERLAP;
    p->word_stride = is_spread ? 1 : WORD_BITS;
    p->bit_stride = is_spread ? run : 1;
    if (!is_spread)
        clear_spare_bits(p, conjuncts);
    *extent = is_spread ? run + overlap : fewest;
}

static void contract_words(packer *p, const tl_expr *const conjuncts[2], bool negated)
{
    tl_graph *graph = p->graph;
    tl_node *node = p->node;
    const tl_expr *left = pack(p, conjuncts[0]), *right = pack(p, conjuncts[1]);
    const tl_expr *result = tl_unary(graph, TL_OP_ANY, tl_reduced(graph, TL_REDUCE_BIT_OR));
    if (negated)
        result = tl_not(graph, result);
    if (node->epilogue)
        result = tl_expr_replace(graph, node->epilogue, tl_reduced(graph, node->reducer), result);
    tl_node_define(graph, node, TL_REDUCE_BIT_OR, tl_binary(graph, TL_OP_BIT_AND, left, right),
                   result);
}

static bool pack_node(packer *p)
{
    const tl_node *node = p->node;
    bool is_and = node->reducer == TL_REDUCE_MIN || node->reducer == TL_REDUCE_PROD;
    if ((!is_and && node->reducer != TL_REDUCE_MAX) || node->region ||
        node->index_count > TL_DISTINCT_INDICES || tl_node_volume(node, 0, node->index_count) == 0)
        return false;
    const tl_expr *conjuncts[2];
    if (!find_conjuncts(p, is_and, conjuncts))
        return false;
    for (int i = 0; i < 2; i++)
        conjuncts[i] = inline_producers(p, conjuncts[i]);
    p->along = choose_index(node, conjuncts);
    if (p->along < 0)
        return false;
    lay_out_bits(p, conjuncts);
    contract_words(p, conjuncts, is_and);
    return true;
}

tl_status tl_pass_boolean(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                          tl_diag *diag)
{
    packer p = {.graph = graph, .arena = tl_arena_scratch(&graph->arena)};
    for (int i = 0; i < graph->nodes.count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        p.node = graph->nodes.items[i];
        *changed |= pack_node(&p);
    }
    return TL_OK;
}
