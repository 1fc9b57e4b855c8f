/* Lowering makes reals of everything. Where a tensor is only whole arithmetic on a computed
 * position, or makes one, this gives it a twin of whole numbers, which stay exact in any type:
 *
 *     %1 = ARGMAX i. x[i];  next = f32(%1) + 1;  %2 = position(next);  y = x[%2]
 *     becomes   %1 = ARGMAX i. x[i];  next = %1 + 1;  y = x[next]
 */
#include <math.h>

#include "frontend/lower/lowerer.h"
#include "ir/edit.h"

#define LARGEST_WHOLE 0x1p60
#define LARGEST_GIVEN 0x1p32 /* that a look-up is taken to be, in judging what could overflow */

enum { SWEEPS = 64 }; /* after which a cycle that multiplies has passed the largest */

typedef struct {
    double bound; /* on the magnitude of its cells; infinite if they need not be whole */
    bool is_wanted;
    tl_node *twin;
} record;

typedef struct {
    tl_graph *graph;
    record *records; /* by id */
    int id_count;
    const tl_node *node;
    bool changed;
} typer;

static bool is_divisor(const tl_expr *expr)
{
    return expr->op == TL_OP_CONST && expr->is_position && expr->value > 0;
}

/* The quotient behind `floor(p / 8)`, or NULL. */
static const tl_expr *quotient_under(const typer *t, const tl_expr *expr)
{
    const tl_expr *load = expr->op == TL_OP_FLOOR ? expr->args[0] : NULL;
    const tl_node *read = load ? load->tensor : NULL;
    bool is_quotient = read && tl_node_is_elementwise(read) && read->body->op == TL_OP_DIV &&
                       is_divisor(read->body->args[1]) && tl_load_is_inside(t->node, load);
    return is_quotient ? tl_load_expand(t->graph, load) : NULL;
}

static double bound_of(const typer *t, const tl_expr *expr)
{
    if (expr->is_position) {
        tl_range range = tl_position_range(expr, t->node->indices);
        return fmax(-range.low, range.high);
    }
    if (expr->tensor)
        return t->records[expr->tensor->id].bound;
    if (quotient_under(t, expr))
        return bound_of(t, quotient_under(t, expr)->args[0]);
    bool is_choice = expr->op == TL_OP_IF && expr->args[0]->is_boolean;
    bool picks = is_choice || expr->op == TL_OP_MIN || expr->op == TL_OP_MAX ||
                 expr->op == TL_OP_CAST || expr->op == TL_OP_NEG;
    if (expr->op == TL_OP_REMAINDER && is_divisor(expr->args[1]))
        return isfinite(bound_of(t, expr->args[0])) ? expr->args[1]->value : INFINITY;
    if (!picks && expr->op != TL_OP_ADD && expr->op != TL_OP_SUB && expr->op != TL_OP_MUL)
        return INFINITY;
    double bound = expr->op == TL_OP_MUL;
    for (int i = is_choice; i < expr->count; i++) {
        double own = bound_of(t, expr->args[i]);
        bound = picks                   ? fmax(bound, own)
                : expr->op == TL_OP_MUL ? bound * fmax(own, 1)
                                        : bound + own;
    }
    return bound <= LARGEST_WHOLE ? bound : INFINITY;
}

/* The values of a formula that may be whole are its arguments, but for a condition. */
static void spread_want(typer *t, const tl_expr *expr, bool *is_wanted)
{
    if (quotient_under(t, expr))
        expr = quotient_under(t, expr);
    for (int i = expr->op == TL_OP_IF; i < expr->count && !expr->tensor; i++)
        spread_want(t, expr->args[i], is_wanted);
    record *read = expr->tensor ? &t->records[expr->tensor->id] : NULL;
    if (!read || !expr->tensor->body || isinf(read->bound) || read->is_wanted == *is_wanted)
        return;
    /* What a position is made of, and what is made of one. */
    read->is_wanted = *is_wanted = t->changed = true;
}

static void find_bounds(typer *t, bool has_cycles)
{
    const tl_graph *graph = t->graph;
    for (int i = 0; i < graph->inputs.count; i++)
        t->records[graph->inputs.items[i]->id].bound =
            graph->inputs.items[i]->type == TL_I64 ? LARGEST_GIVEN : INFINITY;
    t->changed = true;
    for (int sweep = 0; t->changed && sweep < (has_cycles ? 2 * SWEEPS : 1); sweep++) {
        t->changed = false;
        for (int i = 0; i < graph->nodes.count; i++) {
            const tl_node *node = t->node = graph->nodes.items[i];
            record *own = &t->records[node->id];
            double bound =
                node->type == TL_I64 ? LARGEST_GIVEN
                : node->reducer || node->fixpoint || node->is_boolean || node->body->uses_complex
                    ? INFINITY
                    : bound_of(t, node->body);
            if (tl_reducer_finds_position(node->reducer))
                bound = (double)node->indices[node->rank].extent;
            t->changed |= bound > own->bound;
            own->bound = fmax(bound, own->bound);
        }
    }
}

static void find_wanted(typer *t)
{
    const tl_node_list *nodes = &t->graph->nodes;
    for (t->changed = true; t->changed;) {
        t->changed = false;
        for (int turn = -nodes->count; turn < nodes->count; turn++) {
            const tl_node *node = t->node = nodes->items[turn < 0 ? -1 - turn : turn];
            record *own = &t->records[node->id];
            own->is_wanted |= node->type == TL_I64;
            if (!node->reducer && isfinite(own->bound))
                spread_want(t, node->body, &own->is_wanted);
        }
    }
}

/* A load of a twin stands for its real by a cast. */
static const tl_expr *read_twin(tl_graph *graph, const tl_expr *expr, void *context)
{
    const typer *t = context;
    tl_node *twin =
        expr->tensor && expr->tensor->id < t->id_count ? t->records[expr->tensor->id].twin : NULL;
    return twin ? tl_as_real(graph, tl_load(graph, twin, expr->args)) : expr;
}

static const tl_expr *whole_of(typer *t, const tl_expr *expr)
{
    tl_graph *graph = t->graph;
    if (quotient_under(t, expr))
        expr = quotient_under(t, expr);
    if (expr->op == TL_OP_CAST || expr->tensor)
        return tl_expr_rewrite(graph, expr, read_twin, t)->args[0];
    if (expr->is_position)
        return tl_unary(graph, TL_OP_POSITION, expr);
    bool divides = expr->op == TL_OP_DIV || expr->op == TL_OP_REMAINDER;
    if (divides)
        return tl_binary(graph, expr->op == TL_OP_DIV ? TL_OP_FLOOR_DIV : TL_OP_MOD,
                         whole_of(t, expr->args[0]), expr->args[1]);
    for (int i = 0; i < expr->count; i++)
        tl_push_argument(graph, expr->op == TL_OP_IF && i == 0
                                    ? tl_expr_rewrite(graph, expr->args[0], read_twin, t)
                                    : whole_of(t, expr->args[i]));
    return tl_expr_like(graph, expr, tl_pop_arguments(graph, expr->count));
}

static const tl_expr *drop_round_trip(tl_graph *graph, const tl_expr *expr, void *context)
{
    (void)graph, (void)context;
    return expr->op == TL_OP_POSITION && expr->args[0]->op == TL_OP_CAST ? expr->args[0]->args[0]
                                                                         : expr;
}

static void put_twins(const typer *t, tl_node_list *results)
{
    for (int i = 0; i < results->count; i++) {
        tl_node *result = results->items[i], *twin = t->records[result->id].twin;
        if (twin) {
            twin->is_output = result->is_output;
            results->items[i] = twin;
        }
    }
}

static bool has_positions(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->type == TL_I64)
            return true;
    return false;
}

void tl_keep_positions_whole(tl_graph *graph)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    bool has_cycles = tl_graph_list_cycles(graph, arena).count > 0;
    if (!has_positions(graph))
        return;
    typer t = {.graph = graph,
               .records = TL_NEW(arena, record, graph->id_count),
               .id_count = graph->id_count};
    find_bounds(&t, has_cycles);
    find_wanted(&t);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        if (!t.records[node->id].is_wanted || node->type == TL_I64)
            continue;
        tl_node *twin = t.records[node->id].twin = tl_graph_add_node(
            graph, node->name[0] == '%' ? NULL : node->name, node->indices, node->rank, node->rank);
        twin->span = node->span;
        twin->type = TL_I64;
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *twin = t.records[graph->nodes.items[i]->id].twin;
        t.node = graph->nodes.items[i];
        if (twin)
            tl_node_define(graph, twin, TL_REDUCE_NONE, whole_of(&t, t.node->body), NULL);
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node_rewrite(graph, graph->nodes.items[i], read_twin, &t);
        tl_node_rewrite(graph, graph->nodes.items[i], drop_round_trip, NULL);
    }
    put_twins(&t, &graph->outputs);
    put_twins(&t, &graph->unused);
    tl_arena_release(arena);
}
