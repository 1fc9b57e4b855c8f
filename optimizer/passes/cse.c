/* Computes equal tensors once. Each node is spelt out in a form that does not depend on how its
 * indices are numbered or its commuting operands ordered, and equal spellings are merged. Hashes
 * only choose that form, so a collision can miss a merge but never make a wrong one. Most nodes
 * differ from all others at a glance, and are never spelt. */
#include <stdlib.h>
#include <string.h>

#include "ir/edit.h"
#include "optimizer/passes/passes.h"
#include "support/random.h"

/* An expression as a tree whose branches can be reordered. */
typedef struct tree {
    const tl_expr *expr;
    struct tree *branches;
    uint64_t hash;
    int place; /* among its siblings, as written */
} tree;

typedef struct {
    tl_arena *arena;
    uint64_t *colours; /* of each index: a hash of the parts it plays */
    int *numbers;      /* of each index: 1 + its place in `order`, or 0 */
    tl_int_list order; /* the indices as they first appear */
    TL_LIST(uint64_t) words;
} spelling;

/* The first node with some spelling. */
typedef struct {
    tl_node *node;
    int *order;
} original;

static uint64_t mix(uint64_t a, uint64_t b)
{
    return tl_random_bits(&(tl_random){a * 0x2545f4914f6cdd1dU + b});
}

/* What tells an expression from others with the same op and arguments, indices apart. */
static uint64_t detail_of(const tl_expr *expr)
{
    uint64_t bits;
    memcpy(&bits, &expr->value, sizeof bits);
    return expr->tensor ? (uint64_t)expr->tensor->id : bits;
}

/* A hash that ignores indices, subscripts and the order of arguments. */
static uint64_t glance_at(const tl_expr *expr)
{
    uint64_t arguments = 0;
    for (int i = 0; i < expr->count && !expr->tensor; i++)
        arguments += glance_at(expr->args[i]);
    return mix(mix(expr->op, detail_of(expr)), arguments);
}

static tree grow(tl_arena *arena, const tl_expr *expr, int place)
{
    tree root = {.expr = expr, .branches = TL_NEW(arena, tree, expr->count), .place = place};
    for (int i = 0; i < expr->count; i++)
        root.branches[i] = grow(arena, expr->args[i], i);
    return root;
}

static int by_hash(const void *left, const void *right)
{
    const tree *a = left, *b = right;
    return a->hash != b->hash ? (a->hash < b->hash ? -1 : 1) : a->place - b->place;
}

static void hash_and_sort(const spelling *s, tree *root)
{
    const tl_expr *expr = root->expr;
    for (int i = 0; i < expr->count; i++)
        hash_and_sort(s, &root->branches[i]);
    if (tl_op_describe(expr->op)->commutative)
        qsort(root->branches, (size_t)expr->count, sizeof(tree), by_hash);
    root->hash = mix(expr->op, expr->op == TL_OP_INDEX ? s->colours[expr->index] : detail_of(expr));
    for (int i = 0; i < expr->count; i++)
        root->hash = mix(root->hash, root->branches[i].hash);
}

/* Adds to each index's colour the places where it stands. */
static void refine_colours(spelling *s, const tree *root, uint64_t path)
{
    const tl_expr *expr = root->expr;
    path = mix(path, root->hash);
    if (expr->op == TL_OP_INDEX)
        s->colours[expr->index] += path;
    for (int i = 0; i < expr->count; i++)
        refine_colours(s, &root->branches[i],
                       mix(path, tl_op_describe(expr->op)->commutative ? 0 : (uint64_t)i));
}

static uint64_t number_of(spelling *s, int index)
{
    if (!s->numbers[index]) {
        TL_PUSH(s->arena, s->order, index);
        s->numbers[index] = s->order.count;
    }
    return (uint64_t)s->numbers[index];
}

static void spell_tree(spelling *s, const tree *root)
{
    const tl_expr *expr = root->expr;
    TL_PUSH(s->arena, s->words, (uint64_t)expr->count * TL_OP_COUNT + expr->op);
    TL_PUSH(s->arena, s->words,
            expr->op == TL_OP_INDEX ? number_of(s, expr->index) : detail_of(expr));
    for (int i = 0; i < expr->count; i++)
        spell_tree(s, &root->branches[i]);
}

static void spell_expr(spelling *s, const tl_expr *expr)
{
    tree root = grow(s->arena, expr, 0);
    hash_and_sort(s, &root);
    refine_colours(s, &root, 0);
    hash_and_sort(s, &root);
    spell_tree(s, &root);
}

static uint64_t index_kind(const tl_node *node, int index)
{
    return 2 * (uint64_t)node->indices[index].extent + (index < node->rank);
}

static spelling spell(tl_arena *arena, const tl_node *node)
{
    spelling s = {.arena = arena,
                  .colours = TL_NEW(arena, uint64_t, node->index_count),
                  .numbers = TL_NEW(arena, int, node->index_count)};
    for (int i = 0; i < node->index_count; i++)
        s.colours[i] = index_kind(node, i);
    TL_PUSH(arena, s.words, 2 * (uint64_t)node->reducer + (node->epilogue != NULL));
    spell_expr(&s, node->body);
    if (node->epilogue)
        spell_expr(&s, node->epilogue);
    for (int i = 0; i < node->index_count; i++)
        number_of(&s, i);
    for (int i = 0; i < s.order.count; i++)
        TL_PUSH(arena, s.words, index_kind(node, s.order.items[i]));
    return s;
}

static void make_copy(tl_graph *graph, tl_node *node, const spelling *s, const original *first)
{
    int *subscripts = TL_NEW(s->arena, int, node->rank);
    for (int i = 0; i < node->index_count; i++)
        if (first->order[i] < node->rank)
            subscripts[first->order[i]] = s->order.items[i];
    node->index_count = node->rank;
    first->node->is_opaque |= node->is_opaque;
    tl_node_define(graph, node, TL_REDUCE_NONE, tl_load_at(graph, first->node, subscripts), NULL);
}

/* Right outside the axes too, since a repeat has its original's extents. */
static const tl_expr *read_original(tl_graph *graph, const tl_expr *expr, void *context)
{
    const bool *is_repeat = context;
    return expr->op == TL_OP_LOAD && is_repeat[expr->tensor->id] ? tl_load_expand(graph, expr)
                                                                 : expr;
}

static bool reads_repeat(const tl_node *node, const bool *is_repeat)
{
    for (int i = 0; i < node->operands.count; i++)
        if (is_repeat[node->operands.items[i]->id])
            return true;
    return false;
}

/* A result must be written anyway, so one that is just a copy or a constant gains nothing. */
static bool is_worth_merging(const tl_node *node)
{
    bool is_result = node->is_output || node->readers.count == 0;
    return !is_result || !tl_node_is_elementwise(node) || node->body->size > 1;
}

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    tl_map lookalikes; /* a glance, to the first node that gave it */
    tl_map originals;  /* a spelling, to the first node that had it */
    bool *is_spelt;    /* by id */
} catalogue;

/* Enters the node under its spelling; or, if that is taken, makes it a copy and returns true. */
static bool enter(catalogue *c, tl_node *node)
{
    tl_arena *scratch = tl_arena_scratch(c->arena);
    spelling s = spell(scratch, node);
    c->is_spelt[node->id] = true;
    void **slot = tl_map_slot(c->arena, &c->originals, s.words.items,
                              (size_t)s.words.count * sizeof(uint64_t));
    bool is_repeat = *slot;
    if (is_repeat) {
        make_copy(c->graph, node, &s, *slot);
    } else {
        original first = {
            node, tl_arena_copy(c->arena, s.order.items, (size_t)s.order.count, sizeof(int))};
        *slot = tl_arena_copy(c->arena, &first, 1, sizeof first);
    }
    tl_arena_release(scratch);
    return is_repeat;
}

static bool merge_if_repeated(catalogue *c, tl_node *node)
{
    uint64_t glance = mix(glance_at(node->body), (uint64_t)node->rank);
    void **slot = tl_map_slot(c->arena, &c->lookalikes, &glance, sizeof glance);
    tl_node *lookalike = *slot;
    if (!lookalike) {
        *slot = node;
        return false;
    }
    if (!c->is_spelt[lookalike->id])
        enter(c, lookalike);
    return enter(c, node);
}

tl_status tl_pass_cse(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                      tl_diag *diag)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    catalogue c = {
        .graph = graph, .arena = arena, .is_spelt = TL_NEW(arena, bool, graph->id_count)};
    bool *is_repeat = TL_NEW(arena, bool, graph->id_count);
    for (int i = 0; i < graph->nodes.count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        tl_node *node = graph->nodes.items[i];
        if (reads_repeat(node, is_repeat))
            tl_node_rewrite(graph, node, read_original, is_repeat);
        if (!node->region && is_worth_merging(node) && merge_if_repeated(&c, node))
            *changed = is_repeat[node->id] = true;
    }
    return TL_OK;
}
