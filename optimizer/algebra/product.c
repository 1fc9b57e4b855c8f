#include "optimizer/algebra/product.h"

#include <math.h>

#include "ir/cost.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/scales.h"
#include "support/integer.h"

enum {
    LOOK_AHEAD = 4,
    FACTORS_PER_INDEX = 64, /* more are just a long elementwise chain, with no order to choose */
};

#define CLEAR_GAIN 1.5 /* the estimates are rough */

tl_product tl_product_begin(tl_graph *graph, tl_arena *arena, const tl_node *host,
                            tl_reducer reducer)
{
    tl_product product = {.graph = graph,
                          .arena = arena,
                          .scope = *host,
                          .index_capacity = host->index_count,
                          .op = reducer == TL_REDUCE_NONE ? TL_OP_MUL : TL_OP_CONST,
                          .max_factors = TL_FEW_FACTORS,
                          .opens_reductions = true,
                          .moves_scales = true};
    product.scope.reducer = reducer;
    return product;
}

bool tl_is_product(const tl_expr *expr)
{
    return tl_op_describe(expr->op)->associative &&
           (expr->count > 2 || expr->args[0] != expr->args[1]);
}

static double scale_bits_in(const tl_expr *expr)
{
    if (expr->op == TL_OP_DIV)
        return tl_scale_bits(expr->args[1]);
    double bits = 0;
    for (int i = 0; expr->op == TL_OP_MUL && i < expr->count; i++) {
        const tl_expr *factor = expr->args[i];
        if (factor->op == TL_OP_CONST ||
            (factor->op == TL_OP_DIV && tl_expr_is_const(factor->args[0], 1)))
            bits += tl_scale_bits(factor);
    }
    return bits;
}

static bool has_harmful_scale(const tl_product *p, const tl_expr *expr)
{
    for (int i = 0; tl_is_product(expr) && i < expr->count; i++)
        if (tl_is_scale(expr->op, expr->args[i]) &&
            (expr->op != TL_OP_MUL || expr->args[i]->op != TL_OP_CONST))
            return true;
    return scale_bits_in(expr) > 0 && p->scale_bits + scale_bits_in(expr) > TL_HARMLESS_SCALE_BITS;
}

static bool has_room_for_scales(const tl_product *p, const tl_expr *expr)
{
    double bits = scale_bits_in(expr);
    if (bits > 0 && (!tl_may_move_scales(p->graph) || p->scale_bits + bits > TL_PAID_SCALE_BITS))
        return false;
    return p->moves_scales || !has_harmful_scale(p, expr);
}

static void count_scales(tl_product *p, const tl_expr *expr)
{
    p->has_scales |= has_harmful_scale(p, expr);
    p->scale_bits += scale_bits_in(expr);
}

static bool is_own_product(const tl_product *p, const tl_expr *expr)
{
    bool is_own_op =
        p->op == TL_OP_CONST ? tl_distributes(expr->op, p->scope.reducer) : expr->op == p->op;
    return is_own_op && tl_is_product(expr) && has_room_for_scales(p, expr);
}

/* A sign, or a division by something smaller, is one more factor in a sum of products. */
static bool is_scaled(const tl_product *p, const tl_expr *expr)
{
    if (p->scope.reducer != TL_REDUCE_SUM)
        return false;
    if (expr->op != TL_OP_DIV)
        return expr->op == TL_OP_NEG;
    bool is_smaller = !expr->args[1]->indices || (expr->indices & ~expr->args[1]->indices);
    return is_smaller && has_room_for_scales(p, expr);
}

/* An empty reduction stays closed: its 0 must still meet the other factors' NaNs. */
static bool is_own_reduction(const tl_product *p, const tl_node *node)
{
    bool is_own = p->scope.reducer == TL_REDUCE_NONE ? tl_distributes(p->op, node->reducer)
                                                     : node->reducer == p->scope.reducer;
    return is_own && p->opens_reductions && !node->epilogue &&
           tl_node_volume(node, node->rank, node->index_count) > 0;
}

/* Whether it is the terms of a vast softmax, or the like: what several readers reduce by rows. */
static bool is_vast_and_shared(const tl_graph *graph, const tl_node *node, int depth)
{
    if (!tl_node_is_elementwise(node) ||
        tl_node_bytes(node) <= TL_HUGE_IN_CACHES * graph->machine.cache_bytes / 8)
        return false;
    for (int i = 0; depth > 0 && i < node->operands.count && i < TL_FEW_FACTORS; i++)
        if (is_vast_and_shared(graph, node->operands.items[i], depth - 1))
            return true;
    return node->readers.count > 1 && node->body->op == TL_OP_EXP;
}

/* Summing such a tensor by columns instead would need all of it, or a second sweep over it. That is
 * no reason to make a still larger one. */
static bool sums_rows_of_vast(const tl_product *p, const tl_node *reader, const tl_expr *load)
{
    const tl_node *node = load->tensor;
    const tl_expr *body = node->body;
    for (int i = 0; node->reducer != TL_REDUCE_NONE && i < body->count && i < TL_FEW_FACTORS; i++) {
        const tl_expr *factor = body->args[i];
        if (!factor->tensor || tl_node_cells(factor->tensor) <= tl_node_cells(node) ||
            !is_vast_and_shared(p->graph, factor->tensor, 2))
            continue;
        TL_EACH_INDEX (axis, factor->indices & tl_first_indices(node->rank))
            if ((load->args[axis]->indices & ~tl_first_indices(reader->rank)))
                return true;
    }
    return false;
}

static bool may_open(const tl_product *p, const tl_node *reader, const tl_expr *expr)
{
    if (expr->op != TL_OP_LOAD || tl_type_is_word(expr->type))
        return false;
    const tl_node *node = expr->tensor;
    return (tl_node_is_exclusive(node) || node == p->shared) &&
           (node->reducer == TL_REDUCE_NONE || is_own_reduction(p, node)) &&
           tl_load_is_direct(expr) && tl_can_inline(reader, expr) &&
           !sums_rows_of_vast(p, reader, expr);
}

/* Whether taking it apart would uncover more factors. A reduction of a single tensor is best left
 * to run first, unless all there is so far is another such reduction around it. */
static bool hides_factors(const tl_product *p, const tl_node *reader, const tl_expr *expr)
{
    for (int step = 0; step < LOOK_AHEAD; step++) {
        if (is_own_product(p, expr))
            return true;
        if (is_scaled(p, expr)) {
            expr = expr->args[0];
            continue;
        }
        if (!may_open(p, reader, expr))
            return false;
        reader = expr->tensor;
        if (reader->reducer != TL_REDUCE_NONE && p->op == TL_OP_CONST)
            return true;
        expr = reader->body;
    }
    return true;
}

static const tl_expr *add_index(tl_product *p, tl_index index)
{
    tl_node *scope = &p->scope;
    scope->indices = tl_list_grow(p->arena, scope->indices, scope->index_count, &p->index_capacity,
                                  sizeof index);
    scope->indices[scope->index_count] = index;
    return tl_index_of(p->graph, scope->index_count++);
}

static const tl_expr *open_load(tl_product *p, const tl_expr *load)
{
    tl_node *node = load->tensor;
    TL_PUSH(p->arena, p->opened, node);
    if (node->reducer != TL_REDUCE_NONE)
        p->scope.reducer = node->reducer;
    const tl_expr **positions = TL_NEW(p->arena, const tl_expr *, node->index_count);
    for (int i = 0; i < node->index_count; i++)
        positions[i] = i < node->rank ? load->args[i] : add_index(p, node->indices[i]);
    return tl_expr_substitute(p->graph, node->body, positions);
}

static const tl_expr *scale_of(tl_graph *graph, const tl_expr *scaled)
{
    if (scaled->op == TL_OP_NEG)
        return tl_const(graph, -1);
    const tl_expr *divisor = scaled->args[1];
    return divisor->op == TL_OP_CONST ? tl_const(graph, 1 / divisor->value)
                                      : tl_binary(graph, TL_OP_DIV, tl_const(graph, 1), divisor);
}

static bool has_room(const tl_product *p, const tl_expr *expr, int waiting)
{
    const tl_expr *formula = expr->tensor ? expr->tensor->body : expr;
    int64_t most = tl_min(p->max_factors, (int64_t)FACTORS_PER_INDEX * (p->scope.index_count + 2));
    int64_t used = p->factors.count + waiting;
    int parts = tl_is_product(formula) ? formula->count : 1;
    if (!expr->tensor)
        return used + parts <= p->max_factors;
    return used < most && used + parts <= p->max_factors && p->opened.count < 4 * most;
}

void tl_product_gather(tl_product *p, const tl_expr *expr)
{
    tl_expr_list waiting = {0}; /* the next is last */
    TL_PUSH(p->arena, waiting, expr);
    while (waiting.count > 0) {
        const tl_expr *next = waiting.items[--waiting.count];
        if (!hides_factors(p, &p->scope, next) || !has_room(p, next, waiting.count)) {
            TL_PUSH(p->arena, p->factors, next);
        } else if (next->op == TL_OP_LOAD) {
            TL_PUSH(p->arena, waiting, open_load(p, next));
        } else if (tl_is_product(next)) {
            p->op = next->op;
            count_scales(p, next);
            for (int i = next->count - 1; i >= 0; i--)
                TL_PUSH(p->arena, waiting, next->args[i]);
        } else {
            p->op = TL_OP_MUL;
            count_scales(p, next);
            TL_PUSH(p->arena, waiting, scale_of(p->graph, next));
            TL_PUSH(p->arena, waiting, next->args[0]);
        }
    }
}

const tl_expr *tl_product_body(const tl_product *p)
{
    return p->factors.count == 1 ? p->factors.items[0]
                                 : tl_apply(p->graph, p->op, p->factors.items, p->factors.count);
}

typedef struct {
    tl_prices prices;
    const tl_node *scope;
    tl_index_mask tensors[2 * TL_FEW_FACTORS], free;
    int count;
} sketch;

/* What is left of tensors a and b, which may be the same, once they are contracted. */
static tl_index_mask result_of(const sketch *s, int a, int b)
{
    tl_index_mask needed = s->free;
    for (int i = 0; i < s->count; i++)
        if (i != a && i != b)
            needed |= s->tensors[i];
    return (s->tensors[a] | s->tensors[b]) & needed;
}

static double step_seconds(const sketch *s, int a, int b)
{
    return tl_price_of_step(&s->prices, tl_mask_volume(s->scope, s->tensors[a] | s->tensors[b]),
                            tl_mask_volume(s->scope, s->tensors[a]),
                            a != b ? tl_mask_volume(s->scope, s->tensors[b]) : 0,
                            tl_mask_volume(s->scope, result_of(s, a, b)));
}

/* Prefers pairs with an index in common: a cheap outer product tends to cost dearly later. */
static double contract_cheapest_pair(sketch *s)
{
    int best_a = 0, best_b = 1;
    double least = INFINITY;
    bool best_meets = false;
    for (int a = 0; a < s->count; a++)
        for (int b = a + 1; b < s->count; b++) {
            bool meets = (s->tensors[a] & s->tensors[b]) || !s->tensors[a] || !s->tensors[b];
            double seconds = step_seconds(s, a, b);
            if (meets != best_meets ? meets : seconds < least) {
                best_a = a;
                best_b = b;
                least = seconds;
                best_meets = meets;
            }
        }
    s->tensors[best_a] = result_of(s, best_a, best_b);
    s->tensors[best_b] = s->tensors[--s->count];
    return least;
}

static double contract_all(sketch *s)
{
    double seconds = 0;
    for (int i = 0; i < s->count; i++)
        if (result_of(s, i, i) != s->tensors[i]) {
            seconds += step_seconds(s, i, i);
            s->tensors[i] = result_of(s, i, i);
        }
    while (s->count > 1)
        seconds += contract_cheapest_pair(s);
    return seconds;
}

double tl_contraction_seconds(const tl_graph *graph, const tl_node *scope,
                              const tl_expr *const *factors, int count, tl_index_mask free)
{
    sketch s = {.prices = tl_graph_prices(graph), .scope = scope, .free = free, .count = count};
    if (count > TL_COUNT(s.tensors) || scope->index_count > TL_DISTINCT_INDICES)
        return INFINITY;
    s.prices.step = 0; /* `fuse` decides how many kernels there will be */
    for (int i = 0; i < count; i++)
        s.tensors[i] = factors[i]->indices;
    return contract_all(&s);
}

double tl_contraction_terms(const tl_node *scope, const tl_index_mask *tensors, int count,
                            tl_index_mask free)
{
    sketch s = {.prices.multiply_add = 1, .scope = scope, .free = free, .count = count};
    for (int i = 0; i < count; i++)
        s.tensors[i] = tensors[i];
    return contract_all(&s);
}

double tl_node_contraction_seconds(const tl_graph *graph, const tl_node *node)
{
    bool is_product = tl_is_product(node->body);
    return tl_contraction_seconds(graph, node, is_product ? node->body->args : &node->body,
                                  is_product ? node->body->count : 1, tl_first_indices(node->rank));
}

static double cells_of_factor(const tl_product *p, const tl_expr *factor)
{
    return factor->tensor ? tl_node_cells(factor->tensor)
                          : tl_mask_volume(&p->scope, factor->indices);
}

/* With too many factors to estimate, reading each of them stands for the best order. */
bool tl_product_saves_work(const tl_product *p, const tl_node *host)
{
    tl_prices prices = tl_graph_prices(p->graph);
    tl_index_mask free = tl_first_indices(host->rank);
    double after =
        tl_contraction_seconds(p->graph, &p->scope, p->factors.items, p->factors.count, free);
    if (!isfinite(after)) {
        after = 0;
        for (int i = 0; i < p->factors.count; i++)
            after += tl_price_of_reading(&prices, cells_of_factor(p, p->factors.items[i]));
    }
    double reductions = 0, largest = 0;
    for (int i = -1; i < p->opened.count; i++) {
        const tl_node *node = i < 0 ? host : p->opened.items[i];
        double seconds = tl_node_contraction_seconds(p->graph, node);
        seconds = isfinite(seconds) ? seconds : tl_node_work(p->graph, node).seconds;
        reductions += node->reducer != TL_REDUCE_NONE ? seconds : 0;
        largest = fmax(largest, tl_node_cells(node));
    }
    return CLEAR_GAIN * after < fmax(reductions, tl_price_of_reading(&prices, largest));
}
