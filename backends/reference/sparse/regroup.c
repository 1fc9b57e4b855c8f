#include "backends/reference/sparse/regroup.h"

#include "backends/reference/sparse/cases.h"

enum {
    TRIVIAL_FORMULA = 3, /* is not worth storing however often it is read */
    MAX_FORMULA = 100,
    MAX_MERGED_INDICES = 24,
    MAX_FACTORS = 64,
};

#define LARGE_TENSOR 0x1p22 /* cells, past which a dense one is better not stored */

typedef struct {
    tl_graph *graph;
    bool *may_be_sparse; /* by id */
    tl_node *reader;
} merger;

static void list_factors(tl_graph *graph, const tl_expr *expr, tl_op product, tl_expr_list *factors)
{
    if (expr->op != product)
        TL_PUSH(&graph->arena, *factors, expr);
    for (int i = 0; expr->op == product && i < expr->count; i++)
        list_factors(graph, expr->args[i], product, factors);
}

/* `so_far` may be NULL. */
static const tl_expr *times(tl_graph *graph, tl_op product, const tl_expr *so_far,
                            const tl_expr *factor)
{
    return so_far ? tl_binary(graph, product, so_far, factor) : factor;
}

/* Merging */

static void separate_epilogue(tl_graph *graph, tl_node *node)
{
    tl_node *reduced = tl_graph_add_node(graph, NULL, node->indices, node->rank, node->index_count);
    reduced->span = node->span;
    reduced->fixpoint = node->fixpoint;
    tl_node_define(graph, reduced, node->reducer, node->body, NULL);
    node->index_count = node->rank;
    tl_node_define(graph, node, node->reducer, tl_load_at(graph, reduced, NULL), node->epilogue);
}

static bool may_be_sparse(const merger *m, const tl_expr *expr)
{
    if (expr->tensor)
        return expr->tensor->is_sparse || expr->tensor->fixpoint ||
               m->may_be_sparse[expr->tensor->id];
    for (int i = 0; i < expr->count; i++)
        if (may_be_sparse(m, expr->args[i]))
            return true;
    return tl_is_equation(expr);
}

/* Only inside its axes does a tensor's formula give a load's values. */
static bool can_merge(const merger *m, const tl_expr *load)
{
    const tl_node *node = load->tensor;
    if (!node || tl_node_is_input(node) || node->is_output || node->recursion ||
        tl_node_is_sealed(node) || node->body->size > MAX_FORMULA)
        return false;
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op != TL_OP_INDEX ||
            m->reader->indices[load->args[axis]->index].extent > node->indices[axis].extent)
            return false;
    bool is_trivial = tl_node_is_elementwise(node) && node->body->size <= TRIVIAL_FORMULA;
    return (node->load_count == 1 || is_trivial) &&
           (m->may_be_sparse[node->id] || !node->body->uses_tensors ||
            tl_node_cells(node) > LARGE_TENSOR);
}

static const tl_expr *write_out(tl_graph *graph, const tl_expr *expr, void *context)
{
    const merger *m = context;
    if (!can_merge(m, expr) || !tl_node_is_elementwise(expr->tensor))
        return expr;
    return tl_expr_substitute(graph, expr->tensor->body, expr->args);
}

static bool can_take_over(const merger *m, const tl_expr *factor, tl_op product)
{
    const tl_node *node = m->reader, *inner = factor->tensor;
    return can_merge(m, factor) && tl_distributes(product, inner->reducer) &&
           (node->reducer == inner->reducer || !node->reducer) &&
           node->fixpoint == inner->fixpoint &&
           node->index_count + inner->index_count - inner->rank <= MAX_MERGED_INDICES &&
           tl_node_volume(inner, inner->rank, inner->index_count) > 0;
}

/* Makes the bound indices of a factor the reader's own, and gives its body. */
static const tl_expr *take_over(const merger *m, const tl_expr *factor)
{
    tl_arena *arena = &m->graph->arena;
    tl_node *node = m->reader;
    const tl_node *inner = factor->tensor;
    const tl_expr **positions = TL_NEW(arena, const tl_expr *, inner->index_count);
    tl_index *indices = TL_NEW(arena, tl_index, MAX_MERGED_INDICES);
    for (int i = 0; i < node->index_count; i++)
        indices[i] = node->indices[i];
    for (int i = 0; i < inner->index_count; i++) {
        positions[i] = i < inner->rank ? factor->args[i] : tl_index_of(m->graph, node->index_count);
        if (i >= inner->rank)
            indices[node->index_count++] = inner->indices[i];
    }
    node->indices = indices;
    node->reducer = inner->reducer;
    return tl_expr_substitute(m->graph, inner->body, positions);
}

static void take_over_reductions(const merger *m)
{
    tl_node *node = m->reader;
    tl_op product = node->body->op;
    if (node->recursion || !tl_op_describe(product)->associative || node->body->size > MAX_FORMULA)
        return;
    tl_expr_list factors = {0};
    list_factors(m->graph, node->body, product, &factors);
    const tl_expr *body = NULL;
    int index_count = node->index_count;
    for (const tl_expr **factor = factors.items; factor < TL_END(factors); factor++)
        body = times(m->graph, product, body,
                     can_take_over(m, *factor, product) ? take_over(m, *factor) : *factor);
    node->body = node->index_count > index_count ? body : node->body;
}

void tl_merge_nodes(tl_graph *graph)
{
    graph->unused.count = 0;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        node->region = NULL;
        if (node->epilogue)
            separate_epilogue(graph, node);
    }
    tl_graph_sort(graph);
    merger m = {graph, TL_NEW(&graph->arena, bool, graph->id_count), NULL};
    for (int i = 0; i < graph->nodes.count; i++) {
        m.reader = graph->nodes.items[i];
        m.may_be_sparse[m.reader->id] = may_be_sparse(&m, m.reader->body);
        m.reader->body = tl_expr_rewrite(graph, m.reader->body, write_out, &m);
    }
    tl_graph_sort(graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        m.reader = graph->nodes.items[i];
        take_over_reductions(&m);
    }
    tl_graph_sort(graph);
}

/* Dividing */

typedef uint64_t factor_set;

typedef struct {
    tl_sparse_state *state;
    tl_node *node;
    tl_expr_list factors;
    double densities[MAX_FACTORS]; /* the share of the points that each lets through */
} product;

static double density_of(const product *p, const tl_expr *factor)
{
    tl_value_range absent = tl_formula_background(p->state, p->node, factor);
    bool is_barrier = tl_range_is_point(absent) &&
                      (absent.low == tl_reducer_identity(p->node->reducer) ||
                       (factor->is_boolean && absent.low == (p->node->reducer == TL_REDUCE_MIN) &&
                        p->node->body->op != TL_OP_ADD));
    return is_barrier ? tl_formula_density(p->state, p->node, factor) : 1;
}

static tl_index_mask indices_of(const product *p, factor_set group)
{
    tl_index_mask indices = 0;
    for (int i = 0; i < p->factors.count; i++)
        indices |= group >> i & 1 ? p->factors.items[i]->indices : 0;
    return indices;
}

/* The factors that have the index, and the filters that need no other indices than theirs. */
static factor_set group_around(const product *p, int index)
{
    factor_set group = 0;
    for (int i = 0; i < p->factors.count; i++)
        group |= (factor_set)tl_expr_uses_index(p->factors.items[i], index) << i;
    tl_index_mask indices = indices_of(p, group);
    for (int i = 0; group && i < p->factors.count; i++)
        if (!(p->factors.items[i]->indices & ~indices) &&
            (p->densities[i] < 1 || p->factors.items[i]->is_boolean))
            group |= (factor_set)1 << i;
    return group;
}

static double points_of(const product *p, factor_set group)
{
    const tl_held_tensor *held = tl_held(p->state, p->node);
    tl_index_mask indices = indices_of(p, group);
    double points = 1;
    for (int index = 0; index < p->node->index_count; index++)
        if (indices >> index & 1)
            points *= index == held->sampled_axis ? held->sample.count
                                                  : (double)p->node->indices[index].extent;
    for (int i = 0; i < p->factors.count; i++)
        points *= group >> i & 1 ? p->densities[i] : 1;
    return points;
}

/* Gives a node those indices of the product's, the free ones first, and that body over them. */
static void define(const product *p, tl_node *node, tl_index_mask free, tl_index_mask bound,
                   const tl_expr *body)
{
    tl_graph *graph = p->state->graph;
    const tl_expr *positions[TL_MAX_SEARCHED_INDICES] = {0};
    tl_index *indices = TL_NEW(&graph->arena, tl_index, p->node->index_count);
    int count = 0;
    for (int is_bound = 0; is_bound < 2; is_bound++)
        for (int index = 0; index < p->node->index_count; index++)
            if ((is_bound ? bound : free) >> index & 1) {
                positions[index] = tl_index_of(graph, count);
                indices[count++] = p->node->indices[index];
            }
    node->indices = indices;
    node->index_count = count;
    tl_node_define(graph, node, p->node->reducer, tl_expr_substitute(graph, body, positions), NULL);
}

static tl_node *split_off(const product *p, factor_set group)
{
    tl_graph *graph = p->state->graph;
    tl_node *node = p->node;
    tl_op op = node->body->op;
    const tl_expr *inside = NULL, *outside = NULL;
    for (int i = 0; i < p->factors.count; i++) {
        const tl_expr **side = group >> i & 1 ? &inside : &outside;
        *side = times(graph, op, *side, p->factors.items[i]);
    }
    tl_index_mask free = tl_indices_below(node->rank), used = indices_of(p, group),
                  gone = used & ~free & ~indices_of(p, ~group);
    int axes[TL_MAX_SEARCHED_INDICES], rank = 0;
    const tl_held_tensor *whole = tl_held(p->state, node);
    int sampled_axis = TL_WHOLE;
    for (int index = 0; index < node->index_count; index++)
        if ((used & ~gone) >> index & 1) {
            sampled_axis = index == whole->sampled_axis ? rank : sampled_axis;
            axes[rank++] = index;
        }
    tl_node *part = tl_graph_add_node(graph, node->name, NULL, rank, 0);
    part->span = node->span;
    *tl_held(p->state, part) =
        (tl_held_tensor){.feeds_sum = whole->feeds_sum, .sampled_axis = sampled_axis};
    define(p, part, used & ~gone, gone, inside);
    define(p, node, free, tl_indices_below(node->index_count) & ~free & ~gone,
           times(graph, op, outside, tl_load_at(graph, part, axes)));
    return part;
}

tl_node *tl_split_off_factors(tl_sparse_state *state, tl_node *node)
{
    if (!tl_distributes(node->body->op, node->reducer) ||
        node->index_count > TL_MAX_SEARCHED_INDICES)
        return NULL;
    product p = {.state = state, .node = node};
    list_factors(state->graph, node->body, node->body->op, &p.factors);
    if (p.factors.count >= MAX_FACTORS)
        return NULL;
    for (int i = 0; i < p.factors.count; i++)
        p.densities[i] = density_of(&p, p.factors.items[i]);
    factor_set all = ((factor_set)1 << p.factors.count) - 1, best = 0;
    for (int index = node->rank; index < node->index_count; index++) {
        factor_set group = group_around(&p, index);
        if (group && (!best || points_of(&p, group) < points_of(&p, best)))
            best = group;
    }
    return best && best != all ? split_off(&p, best) : NULL;
}
