/* Follows a mask on positions, such as a causal one, from step to step. Each node learns which of
 * its cells or terms are wanted, so that its kernel can skip the tiles that have none:
 *
 *     S[q, p] = if(p <= q, ..., -inf)    is -inf where p > q
 *     P[q, p] = exp(S[q, p] - M[q])      is 0 there
 *     Y[q, d] = SUM p. P[q, p] V[p, d]   need only go as far as q
 */
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "ir/edit.h"

#define SUNKEN (-1e9) /* a score at or under this stands for -inf, beside a product's */

enum { MAX_BOUNDS = 4, MAX_MASK_INDICES = 6 };

/* Outside it, where some bound is negative, the value is `outside`. */
typedef struct {
    const tl_expr *bounds[MAX_BOUNDS];
    int count;
    bool has_other_tests;
    double outside;
} mask;

typedef struct {
    tl_graph *graph;
    int id_count;
    mask *of_cells, *of_terms; /* by id */
    const tl_node *node;
} masker;

static const tl_expr *difference(tl_graph *graph, const tl_expr *a, const tl_expr *b, int shift)
{
    return tl_offset_shift(graph, tl_offset_add(graph, a, b, -1), shift);
}

static void add_bound(const masker *k, const tl_expr *low, const tl_expr *high, bool is_strict,
                      mask *m)
{
    if (low->op == TL_OP_ABS) {
        add_bound(k, low->args[0], high, is_strict, m);
        add_bound(k, tl_unary(k->graph, TL_OP_NEG, low->args[0]), high, is_strict, m);
    } else if (m->count < MAX_BOUNDS && tl_position_is_linear(low) && tl_position_is_linear(high)) {
        m->bounds[m->count++] = difference(k->graph, high, low, -is_strict);
    } else {
        m->has_other_tests = true;
    }
}

/* Adds what must hold for the test to come out that way. */
static void add_bounds(const masker *k, const tl_expr *test, bool holds, mask *m)
{
    tl_op op = test->op;
    bool is_below = op == TL_OP_LT || op == TL_OP_LE, is_strict = op == TL_OP_LT || op == TL_OP_GT;
    if (test->tensor && tl_node_is_elementwise(test->tensor) && test->tensor->is_constant &&
        tl_load_is_inside(k->node, test)) {
        add_bounds(k, tl_load_expand(k->graph, test), holds, m);
    } else if (holds ? op == TL_OP_MIN || op == TL_OP_MUL : op == TL_OP_MAX || op == TL_OP_EITHER) {
        for (int i = 0; i < test->count; i++)
            if (test->args[i]->is_boolean)
                add_bounds(k, test->args[i], holds, m);
            else
                m->has_other_tests = true;
    } else if (is_below || op == TL_OP_GT || op == TL_OP_GE) {
        add_bound(k, test->args[is_below != holds], test->args[is_below == holds],
                  is_strict == holds, m);
    } else {
        m->has_other_tests = true;
    }
}

static mask mask_of_test(const masker *k, const tl_expr *test, bool holds)
{
    mask m = {.outside = NAN};
    if (test->is_boolean)
        add_bounds(k, test, holds, &m);
    return m;
}

static mask mask_of_load(const masker *k, const tl_expr *load)
{
    bool is_known = load->tensor->id < k->id_count && tl_load_is_plain(load) &&
                    tl_load_is_inside(k->node, load);
    mask m = is_known ? k->of_cells[load->tensor->id] : (mask){0};
    for (int i = 0; i < m.count; i++)
        m.bounds[i] = tl_expr_substitute(k->graph, m.bounds[i], load->args);
    return m;
}

/* Whether all that is outside the first is outside the second. */
static bool covers(const masker *k, const mask *a, const mask *b)
{
    int shared = 0;
    for (int i = 0; i < a->count; i++) {
        bool is_shared = false;
        for (int j = 0; j < b->count; j++)
            is_shared |= tl_expr_is_const(difference(k->graph, a->bounds[i], b->bounds[j], 0), 0);
        shared += is_shared;
    }
    return a->count > 0 && shared == a->count;
}

static tl_index_mask indices_of(const mask *m)
{
    tl_index_mask indices = 0;
    for (int i = 0; i < m->count; i++)
        indices |= m->bounds[i]->indices;
    return indices;
}

/* With the other indices at their ends: at the last position where `at_end` has them. */
static bool leaves_a_cell(const masker *k, const mask *m, int along, tl_index_mask at_end)
{
    double low = 0, high = (double)k->node->indices[along].extent - 1;
    for (int i = 0; i < m->count; i++) {
        const tl_expr *rest = m->bounds[i];
        TL_EACH_INDEX (index, m->bounds[i]->indices) {
            bool is_last = index != along && (at_end & tl_index_bit(index));
            double position = is_last ? (double)k->node->indices[index].extent - 1 : 0;
            rest = tl_expr_replace(k->graph, rest, tl_index_of(k->graph, index),
                                   tl_const(k->graph, position));
        }
        double value = tl_offset_normalize(k->graph, rest)->value;
        int64_t stride;
        tl_offset_stride(m->bounds[i], along, &stride);
        if (stride > 1 || stride < -1 || (stride == 0 && value < 0))
            return false;
        low = stride > 0 ? fmax(low, -value) : low;
        high = stride < 0 ? fmin(high, value) : high;
    }
    return low <= high;
}

/* A row that is wholly masked has no softmax of zeros. The mask is convex, so its corners tell. */
static bool leaves_every_row_a_cell(const masker *k, const mask *m, int along)
{
    tl_index_mask others = indices_of(m) & ~tl_index_bit(along), corner = 0;
    if (__builtin_popcountll(others) > MAX_MASK_INDICES)
        return false;
    do
        if (!leaves_a_cell(k, m, along, corner))
            return false;
    while ((corner = (corner - others) & others));
    return true;
}

/* Whether it is made of sums of products alone, and so hides no second mask. */
static bool is_plain_score(const tl_expr *expr)
{
    if (expr->tensor)
        return expr->tensor->reducer == TL_REDUCE_SUM && !expr->tensor->epilogue;
    for (int i = 0; i < expr->count; i++)
        if (!is_plain_score(expr->args[i]))
            return false;
    return expr->op != TL_OP_IF && (expr->op != TL_OP_CONST || fabs(expr->value) < sqrt(-SUNKEN));
}

static bool is_peak_of_masked_row(const masker *k, const tl_expr *expr)
{
    return expr->tensor && expr->tensor->reducer == TL_REDUCE_MAX &&
           expr->tensor->id < k->id_count && k->of_terms[expr->tensor->id].count > 0;
}

static double value_outside(const masker *k, const tl_expr *expr, const mask *m);

static double value_of_choice(const masker *k, const tl_expr *choice, const mask *m)
{
    for (int holds = 0; holds < 2; holds++) {
        mask own = mask_of_test(k, choice->args[0], holds);
        if (!covers(k, m, &own))
            continue;
        double value = value_outside(k, choice->args[1 + holds], m);
        bool is_plain = !own.has_other_tests && own.count == m->count &&
                        is_plain_score(choice->args[2 - holds]);
        return isfinite(value) && value <= SUNKEN && !is_plain ? NAN : value;
    }
    return NAN;
}

/* Whether keep_nans sums the factor by itself, as it does those that lack an index of the mask. */
static bool is_summed_apart(const tl_expr *factor, const mask *m)
{
    return factor->uses_tensors && (indices_of(m) & ~factor->indices);
}

/* Whether a factor of 0 can hide no NaN of the others, since keep_nans will bring them all. */
static bool keeps_every_nan(const masker *k, const tl_expr *product, const mask *m)
{
    if (product != k->node->body || product->op != TL_OP_MUL || k->node->reducer != TL_REDUCE_SUM)
        return false;
    for (int i = 0; i < product->count; i++)
        if (!is_summed_apart(product->args[i], m) && isnan(value_outside(k, product->args[i], m)))
            return false;
    return true;
}

/* NaN if it is not known. Only the vast tensors of a region are worth losing a hidden NaN. */
static double value_outside(const masker *k, const tl_expr *expr, const mask *m)
{
    if (expr->tensor) {
        mask own = mask_of_load(k, expr);
        return covers(k, m, &own) ? own.outside : NAN;
    }
    if (expr->op == TL_OP_CONST || expr->op == TL_OP_IF)
        return expr->op == TL_OP_IF ? value_of_choice(k, expr, m) : expr->value;
    if (!k->node->region && !keeps_every_nan(k, expr, m))
        return NAN;
    double value = expr->count > 0 ? value_outside(k, expr->args[0], m) : NAN;
    if (expr->op == TL_OP_SUB && value <= SUNKEN && is_peak_of_masked_row(k, expr->args[1]))
        return -INFINITY;
    if (expr->op == TL_OP_EXP)
        return value == -INFINITY ? 0 : NAN;
    if (expr->op == TL_OP_DIV || expr->op == TL_OP_NEG || tl_expr_is_rounding(expr))
        return value == 0 ? 0 : NAN;
    for (int i = 1; i < expr->count; i++) {
        double next = value_outside(k, expr->args[i], m);
        if (expr->op == TL_OP_MUL)
            value = value == 0 || next == 0 ? 0 : isinf(value * next) ? value * next : NAN;
        else if (expr->op == TL_OP_ADD && (value == -INFINITY || next == -INFINITY))
            value = -INFINITY;
        else
            value = expr->op == TL_OP_ADD && value == 0 && next == 0 ? 0 : NAN;
    }
    return expr->count > 1 ? value : NAN;
}

/* The first mask in `part` outside which `whole` is constant. */
static mask find_mask(const masker *k, const tl_expr *whole, const tl_expr *part)
{
    for (int holds = 1; holds >= 0 && (part->tensor || part->op == TL_OP_IF); holds--) {
        mask m = part->tensor ? mask_of_load(k, part) : mask_of_test(k, part->args[0], holds);
        m.outside = m.count > 0 ? value_outside(k, whole, &m) : NAN;
        if (!isnan(m.outside) && __builtin_popcountll(indices_of(&m)) > 1)
            return m;
    }
    for (int i = 0; !part->tensor && i < part->count; i++) {
        mask m = find_mask(k, whole, part->args[i]);
        if (m.count > 0)
            return m;
    }
    return (mask){0};
}

static mask mask_of_terms(const masker *k)
{
    const tl_node *node = k->node;
    mask m = find_mask(k, node->body, node->body);
    tl_index_mask bound = indices_of(&m) & ~tl_first_indices(node->rank);
    bool is_peak = node->reducer == TL_REDUCE_MAX && m.outside <= SUNKEN && bound &&
                   leaves_every_row_a_cell(k, &m, tl_next_index(bound, TL_NO_INDEX));
    return is_peak || (node->reducer == TL_REDUCE_SUM && m.outside == 0 && bound) ? m : (mask){0};
}

static double share_inside(const tl_node *node, const mask *m)
{
    enum { SAMPLES = 256 };
    int inside = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        bool is_inside = true;
        for (int i = 0; i < m->count; i++) {
            double value = tl_position_range(m->bounds[i], node->indices).low;
            TL_EACH_INDEX (index, m->bounds[i]->indices) {
                /* Multiples of unrelated irrational numbers spread evenly. */
                double share = fmod(sample * exp(1.0 / (index + 1)), 1);
                int64_t stride;
                tl_offset_stride(m->bounds[i], index, &stride);
                value +=
                    (double)(stride * (node->indices[index].extent - 1)) * (share - (stride < 0));
            }
            is_inside &= value >= 0;
        }
        inside += is_inside;
    }
    return (double)inside / SAMPLES;
}

static void mark(tl_graph *graph, tl_node *node, const mask *m)
{
    for (int i = 0; i < m->count; i++)
        tl_push_argument(graph, tl_binary(graph, TL_OP_GE, m->bounds[i], tl_const(graph, 0)));
    node->wanted = tl_apply(graph, TL_OP_MIN, tl_pop_arguments(graph, m->count), m->count);
    node->background = m->outside;
    node->visits = share_inside(node, m) * tl_node_volume(node, 0, node->index_count);
}

/* 0 times a NaN or an infinity is a NaN, which a skipped term must still bring. */
static void keep_nans(tl_graph *graph, tl_node *node, const mask *m)
{
    for (int i = 0; node->body->op == TL_OP_MUL && i < node->body->count; i++) {
        const tl_expr *factor = node->body->args[i];
        bool is_kept_finite = factor->op == TL_OP_IF && factor->args[0]->op == TL_OP_LT &&
                              tl_expr_is_const(factor->args[0]->args[1], INFINITY);
        if (!is_summed_apart(factor, m) || is_kept_finite)
            continue;
        tl_node host = *node;
        host.region = tl_expr_reads_region(factor, node->region) ? node->region : NULL;
        tl_int_list bound = {0};
        TL_EACH_INDEX (index, factor->indices & ~tl_first_indices(node->rank))
            TL_PUSH(&graph->arena, bound, index);
        const tl_expr *zeros = tl_binary(graph, TL_OP_MUL, factor, tl_const(graph, 0)),
                      *nans = tl_extract(graph, &host, zeros, TL_REDUCE_SUM, bound),
                      *sum = tl_reduced(graph, TL_REDUCE_SUM);
        for (int axis = 0; !host.region && axis < nans->count; axis++)
            nans->tensor->indices[axis].loop = 0;
        node->epilogue = tl_expr_replace(graph, node->epilogue ? node->epilogue : sum, sum,
                                         tl_binary(graph, TL_OP_ADD, sum, nans));
    }
}

static bool can_be_masked(const tl_core_model *core, const tl_node *node)
{
    bool is_large = tl_node_volume(node, 0, node->index_count) >= core->min_masked_terms;
    return (node->region ? !node->region->is_ordered : is_large) && !node->wanted &&
           node->type != TL_I64 && !tl_type_is_word(node->type) &&
           node->index_count <= TL_MAX_STEP_INDICES;
}

static void follow_forward(masker *k, tl_node *node)
{
    k->node = node;
    const tl_expr *cell = node->reducer ? node->epilogue : node->body;
    mask *cells = &k->of_cells[node->id], *terms = &k->of_terms[node->id];
    *cells = cell ? find_mask(k, cell, cell) : (mask){0};
    if (cells->count == 0 && node->reducer)
        *terms = mask_of_terms(k);
    if (terms->count > 0 && node->reducer == TL_REDUCE_SUM)
        keep_nans(k->graph, node, terms);
    if (cells->count + terms->count > 0)
        mark(k->graph, node, cells->count > 0 ? cells : terms);
}

typedef struct {
    const masker *k;
    const tl_node *tensor, *reader;
    mask common;
    bool has_failed;
} reading;

static void note_reading(const tl_expr *load, void *context)
{
    reading *r = context;
    if (load->tensor != r->tensor || r->has_failed)
        return;
    const mask *cells = &r->k->of_cells[r->reader->id];
    mask m = cells->count > 0 ? *cells : r->k->of_terms[r->reader->id];
    r->has_failed = m.count == 0 || !tl_load_is_plain(load) || (indices_of(&m) & ~load->indices);
    const tl_expr *axes[TL_MAX_STEP_INDICES] = {0};
    for (int axis = 0; !r->has_failed && axis < load->count; axis++)
        axes[load->args[axis]->index] = tl_index_of(r->k->graph, axis);
    for (int i = 0; i < m.count; i++)
        m.bounds[i] = tl_expr_substitute(r->k->graph, m.bounds[i], axes);
    r->has_failed |= r->common.count > 0 && !covers(r->k, &r->common, &m);
    r->common = r->common.count > 0 ? r->common : m;
}

/* A product whose readers all want it only inside one mask becomes 0 outside. */
static void follow_backward(masker *k, tl_node *node)
{
    if (!node->is_local || node->reducer != TL_REDUCE_SUM)
        return;
    reading r = {k, .tensor = node};
    for (int i = 0; i < node->readers.count; i++) {
        r.reader = node->readers.items[i];
        tl_expr_visit_loads(r.reader->body, note_reading, &r);
        tl_expr_visit_loads(r.reader->epilogue, note_reading, &r);
    }
    if (r.has_failed || r.common.count == 0)
        return;
    r.common.outside = 0;
    mark(k->graph, node, &r.common);
    node->epilogue = tl_if(k->graph, node->wanted,
                           node->epilogue ? node->epilogue : tl_reduced(k->graph, node->reducer),
                           tl_const(k->graph, 0));
}

tl_status tl_pass_masks(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                        tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    masker k = {graph, graph->id_count, TL_NEW(&graph->arena, mask, graph->id_count),
                .of_terms = TL_NEW(&graph->arena, mask, graph->id_count)};
    for (int i = 0; i < graph->nodes.count; i++)
        if (can_be_masked(program->target.core, graph->nodes.items[i]))
            follow_forward(&k, graph->nodes.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (can_be_masked(program->target.core, node))
            follow_backward(&k, node);
        *changed |= k.of_cells[node->id].count + k.of_terms[node->id].count > 0;
    }
    return TL_OK;
}
