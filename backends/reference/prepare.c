#include "backends/reference/prepare.h"

#include "ir/complex.h"
#include "ir/edit.h"

enum {
    LARGE_TENSOR = 1 << 16, /* cells: not stored for the sake of one reading */
    HUGE_TENSOR = 1 << 22,  /* nor for that of a few */
    MAX_REPEATS = 4,        /* of a cell's work, to save its memory */
    TRIVIAL_FORMULA = 3,    /* is not worth storing however often it is read */
    MAX_FORMULA = 64,
};

/* The expression with positions[i] for index i. */
static const tl_expr *instantiate(tl_graph *graph, const tl_expr *expr,
                                  const tl_expr *const *positions)
{
    if (expr->op == TL_OP_INDEX)
        return positions[expr->index];
    for (int i = 0; i < expr->count; i++)
        tl_push_argument(graph, instantiate(graph, expr->args[i], positions));
    return tl_expr_like(graph, expr, tl_pop_arguments(graph, expr->count));
}

/* Formulas in place of tensors */

/* Only then does the formula, which knows no edges, give the load's values. */
static bool stays_inside(const tl_node *reader, const tl_expr *load)
{
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op != TL_OP_INDEX ||
            reader->indices[load->args[axis]->index].extent > load->tensor->indices[axis].extent)
            return false;
    return true;
}

static bool reads_large_formula(const tl_node *reader, const tl_expr *expr)
{
    const tl_node *node = expr->tensor;
    return node && tl_node_is_elementwise(node) && !tl_node_is_pinned(node) &&
           !tl_node_is_sealed(node) && node->recurrence == reader->recurrence &&
           node->body->size <= MAX_FORMULA && tl_node_cells(node) >= LARGE_TENSOR &&
           stays_inside(reader, expr);
}

static bool is_better_unstored(const tl_node *node)
{
    bool is_huge = tl_node_cells(node) >= HUGE_TENSOR;
    if (node->load_count > (is_huge ? MAX_REPEATS : 1))
        return false;
    if (is_huge && node->body->size <= TRIVIAL_FORMULA &&
        tl_op_describe(node->body->op)->latency <= 1)
        return true;
    for (int i = 0; i < node->readers.count; i++) {
        const tl_node *reader = node->readers.items[i];
        if (tl_node_volume(reader, 0, reader->index_count) >
            (is_huge ? MAX_REPEATS : 1) * tl_node_cells(node))
            return false;
    }
    return true;
}

static const tl_expr *write_out_unstored(tl_graph *graph, const tl_node *reader,
                                         const tl_expr *expr)
{
    if (!expr || !expr->uses_tensors)
        return expr;
    if (expr->tensor)
        return reads_large_formula(reader, expr) && is_better_unstored(expr->tensor)
                   ? instantiate(graph, expr->tensor->body, expr->args)
                   : expr;
    for (int i = 0; i < expr->count; i++)
        tl_push_argument(graph, write_out_unstored(graph, reader, expr->args[i]));
    return tl_expr_like(graph, expr, tl_pop_arguments(graph, expr->count));
}

static void write_out_all_unstored(tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        node->body = write_out_unstored(graph, node, node->body);
        node->epilogue = write_out_unstored(graph, node, node->epilogue);
    }
    tl_graph_sort(graph);
}

/* Products in pairs */

static void list_factors(tl_graph *graph, const tl_node *node, const tl_expr *expr,
                         tl_expr_list *factors)
{
    tl_op product = node->body->op;
    if (reads_large_formula(node, expr) && expr->tensor->body->op == product &&
        expr->tensor->load_count == 1)
        expr = instantiate(graph, expr->tensor->body, expr->args);
    if (expr->op != product)
        TL_PUSH(&graph->arena, *factors, expr);
    for (int i = 0; expr->op == product && i < expr->count; i++)
        list_factors(graph, node, expr->args[i], factors);
}

/* A product on its way from left to right. */
typedef struct {
    tl_graph *graph;
    tl_node *node;
    int *last_use;             /* by index: the last factor that needs it */
    const tl_expr **positions; /* by index: its number in the pair being made */
    bool *is_seen;             /* by index; false between calls */
} pairing;

static tl_int_list indices_in(const pairing *p, const tl_expr *expr)
{
    tl_int_list used = {0};
    tl_expr_list_indices(tl_arena_scratch(&p->graph->arena), expr, p->is_seen, &used);
    for (int i = 0; i < used.count; i++)
        p->is_seen[used.items[i]] = false;
    return used;
}

/* Makes a tensor of the product up to that factor, reduced over what no later one needs. */
static const tl_expr *store_pair(const pairing *p, const tl_expr *pair, int factor)
{
    tl_graph *graph = p->graph;
    tl_int_list used = indices_in(p, pair);
    tl_index *indices = TL_NEW(tl_arena_scratch(&graph->arena), tl_index, used.count);
    int *axes = TL_NEW(tl_arena_scratch(&graph->arena), int, used.count), rank = 0,
        end = used.count;
    for (int i = 0; i < used.count; i++) {
        int index = used.items[i], place = p->last_use[index] > factor ? rank++ : --end;
        axes[place] = index;
        indices[place] = p->node->indices[index];
        p->positions[index] = tl_index_of(graph, place);
    }
    tl_node *stored = tl_graph_add_node(graph, NULL, indices, rank, used.count);
    stored->span = p->node->span;
    tl_node_define(graph, stored, p->node->reducer, instantiate(graph, pair, p->positions), NULL);
    return tl_load_at(graph, stored, axes);
}

/* The node keeps the last pair, and every index that no earlier one has reduced. */
static void keep_last_pair(const pairing *p, const tl_expr *pair, int factor)
{
    tl_node *node = p->node;
    int kept = 0;
    for (int i = 0; i < node->index_count; i++)
        if (p->last_use[i] >= factor) {
            p->positions[i] = tl_index_of(p->graph, kept);
            node->indices[kept++] = node->indices[i];
        }
    node->index_count = kept;
    tl_node_define(p->graph, node, node->reducer, instantiate(p->graph, pair, p->positions),
                   node->epilogue);
}

static void pair_factors(tl_graph *graph, tl_node *node, tl_expr_list factors)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    pairing p = {graph, node, TL_NEW(arena, int, node->index_count),
                 TL_NEW(arena, const tl_expr *, node->index_count),
                 TL_NEW(arena, bool, node->index_count)};
    int last = factors.count - 1;
    for (int i = 0; i < node->index_count; i++)
        p.last_use[i] = last;
    for (int factor = 0; factor <= last; factor++) {
        tl_int_list used = indices_in(&p, factors.items[factor]);
        for (int i = 0; i < used.count; i++)
            if (used.items[i] >= node->rank)
                p.last_use[used.items[i]] = factor;
    }
    const tl_expr *so_far = factors.items[0];
    for (int factor = 1; factor < last; factor++)
        so_far =
            store_pair(&p, tl_binary(graph, node->body->op, so_far, factors.items[factor]), factor);
    keep_last_pair(&p, tl_binary(graph, node->body->op, so_far, factors.items[last]), last);
    tl_arena_release(arena);
}

/* `EXISTS x, y. a AND b AND c` goes from left to right too, like a written product. */
static void pair_all_factors(tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        tl_op op = node->body->op;
        if (node->type == TL_I64)
            continue;
        if (node->reducer ? !tl_distributes(op, node->reducer) : !tl_op_describe(op)->associative)
            continue;
        tl_expr_list factors = {0};
        if (node->index_count >= node->rank + 2)
            list_factors(graph, node, node->body, &factors);
        else
            for (int j = 0; j < node->body->count; j++)
                TL_PUSH(&graph->arena, factors, node->body->args[j]);
        if (factors.count > 2)
            pair_factors(graph, node, factors);
    }
    tl_graph_sort(graph);
}

static tl_status prepare(void *context, tl_diag *diag)
{
    (void)diag;
    tl_graph *graph = context;
    tl_graph_split_complex(graph);
    for (int i = 0; i < graph->nodes.count; i++)
        tl_node_leave_region(graph->nodes.items[i]);
    tl_graph_sort(graph);
    pair_all_factors(graph);
    write_out_all_unstored(graph);
    pair_all_factors(graph);
    write_out_all_unstored(graph);
    return TL_OK;
}

tl_status tl_reference_prepare(const tl_graph *graph, tl_graph **prepared, tl_diag *diag)
{
    TL_TRY(tl_graph_clone(graph, prepared, diag));
    tl_status status = tl_arena_guard(&(*prepared)->arena, prepare, *prepared, diag);
    if (status != TL_OK) {
        tl_graph_destroy(*prepared);
        *prepared = NULL;
    }
    return status;
}
