#include "backends/cpu/rewrite/find_mask.h"

#include <math.h>

#include "ir/edit.h"
#include "ir/linear.h"

#define SUNKEN (-1e9) /* a score at or under this stands for -inf, beside a product's */

enum { MAX_MASK_INDICES = 6 };

static tl_mask mask_of_test(const tl_masker *k, const tl_expr *test, bool holds)
{
    return (tl_mask){tl_limits_of(k->graph, k->node, test, holds), .outside = NAN};
}

static tl_mask mask_of_load(const tl_masker *k, const tl_expr *load)
{
    bool is_known = load->tensor->id < k->id_count && tl_load_is_plain(load) &&
                    tl_load_is_inside(k->node, load);
    tl_mask m = is_known ? k->of_cells[load->tensor->id] : (tl_mask){0};
    for (int i = 0; i < m.limits.count; i++)
        m.limits.margins[i] = tl_expr_substitute(k->graph, m.limits.margins[i], load->args);
    return m;
}

bool tl_mask_covers(const tl_masker *k, const tl_mask *a, const tl_mask *b)
{
    int shared = 0;
    for (int i = 0; i < a->limits.count; i++) {
        bool is_shared = false;
        for (int j = 0; j < b->limits.count; j++)
            is_shared |= tl_expr_is_const(
                tl_offset_normalize(k->graph, tl_offset_add(k->graph, a->limits.margins[i],
                                                            b->limits.margins[j], -1)),
                0);
        shared += is_shared;
    }
    return a->limits.count > 0 && shared == a->limits.count;
}

tl_index_mask tl_mask_indices(const tl_mask *m)
{
    tl_index_mask indices = 0;
    for (int i = 0; i < m->limits.count; i++)
        indices |= m->limits.margins[i]->indices;
    return indices;
}

/* With the other indices at their ends: at the last position where `at_end` has them. */
static bool leaves_a_cell(const tl_masker *k, const tl_mask *m, int along, tl_index_mask at_end)
{
    double low = 0, high = (double)k->node->indices[along].extent - 1;
    for (int i = 0; i < m->limits.count; i++) {
        const tl_expr *rest = m->limits.margins[i];
        TL_EACH_INDEX (index, m->limits.margins[i]->indices) {
            bool is_last = index != along && (at_end & tl_index_bit(index));
            double position = is_last ? (double)k->node->indices[index].extent - 1 : 0;
            rest = tl_expr_replace(k->graph, rest, tl_index_of(k->graph, index),
                                   tl_const(k->graph, position));
        }
        double value = tl_offset_normalize(k->graph, rest)->value;
        int64_t stride;
        tl_offset_stride(m->limits.margins[i], along, &stride);
        if (stride > 1 || stride < -1 || (stride == 0 && value < 0))
            return false;
        low = stride > 0 ? fmax(low, -value) : low;
        high = stride < 0 ? fmin(high, value) : high;
    }
    return low <= high;
}

/* A row that is wholly masked has no softmax of zeros. The mask is convex, so its corners tell. */
static bool leaves_every_row_a_cell(const tl_masker *k, const tl_mask *m, int along)
{
    tl_index_mask others = tl_mask_indices(m) & ~tl_index_bit(along), corner = 0;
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

static bool is_peak_of_masked_row(const tl_masker *k, const tl_expr *expr)
{
    return expr->tensor && expr->tensor->reducer == TL_REDUCE_MAX &&
           expr->tensor->id < k->id_count && k->of_terms[expr->tensor->id].limits.count > 0;
}

/* Of a LOGSUMEXP as `expand` writes it, the peak, which it exceeds by little. Else the same load.
 */
static const tl_expr *peak_behind(const tl_expr *expr)
{
    const tl_node *sum = expr->tensor;
    if (!sum || sum->reducer != TL_REDUCE_SUM || !sum->epilogue || sum->body->op != TL_OP_EXP ||
        sum->body->args[0]->op != TL_OP_SUB)
        return expr;
    const tl_expr *peak = sum->body->args[0]->args[1], *total = sum->epilogue;
    bool is_so = total->op == TL_OP_ADD && total->count == 2 && total->args[0] == peak &&
                 total->args[1]->op == TL_OP_LOG && total->args[1]->args[0]->op == TL_OP_REDUCED;
    return is_so ? peak : expr;
}

static double value_outside(const tl_masker *k, const tl_expr *expr, const tl_mask *m);

/* Whether no row has all its cells masked, as far as the limits leave it any. */
static bool hides_no_whole_row(const tl_masker *k, const tl_expr *test, bool holds,
                               const tl_mask *m)
{
    int row = tl_next_index(test->indices, TL_NO_INDEX), column = tl_next_index(test->indices, row);
    if (!m->limits.is_loose)
        return true;
    if (__builtin_popcountll(test->indices) != 2 ||
        k->node->indices[row].extent != k->node->indices[column].extent)
        return false;
    const tl_expr *on_diagonal =
        tl_expr_replace(k->graph, test, tl_index_of(k->graph, row), tl_index_of(k->graph, column));
    return tl_limits_of(k->graph, k->node, on_diagonal, !holds).is_empty;
}

static double value_of_choice(const tl_masker *k, const tl_expr *choice, const tl_mask *m)
{
    for (int holds = 0; holds < 2; holds++) {
        tl_mask own = mask_of_test(k, choice->args[0], holds);
        if (!tl_mask_covers(k, m, &own))
            continue;
        double value = value_outside(k, choice->args[1 + holds], m);
        bool is_plain = own.limits.count == m->limits.count &&
                        hides_no_whole_row(k, choice->args[0], holds, &own) &&
                        is_plain_score(choice->args[2 - holds]);
        return isfinite(value) && fabs(value) >= -SUNKEN && !is_plain ? NAN : value;
    }
    return NAN;
}

static double value_of_test(const tl_masker *k, const tl_expr *test, const tl_mask *m)
{
    for (int holds = 0; holds < 2; holds++) {
        tl_mask own = mask_of_test(k, test, holds);
        if (tl_mask_covers(k, m, &own))
            return !holds;
    }
    return NAN;
}

static bool is_only_in_weights(const tl_expr *expr, const tl_node *scores)
{
    const tl_expr *exponent = expr->op == TL_OP_EXP ? expr->args[0] : NULL;
    if (exponent && exponent->op == TL_OP_SUB && exponent->args[0]->tensor == scores &&
        exponent->args[1]->tensor && exponent->args[1]->tensor->reducer == TL_REDUCE_MAX &&
        exponent->args[1]->tensor->body == exponent->args[0])
        return true;
    for (int i = 0; i < expr->count; i++)
        if (!is_only_in_weights(expr->args[i], scores))
            return false;
    return expr->tensor != scores;
}

static bool takes_unmasked_peaks(const tl_masker *k, const tl_node *reader, const tl_mask *m)
{
    const tl_expr *load = reader->body;
    if (reader->reducer != TL_REDUCE_MAX || load->tensor != k->node || !tl_load_is_plain(load))
        return false;
    TL_EACH_INDEX (axis, tl_mask_indices(m))
        if (load->args[axis]->index >= reader->rank)
            return leaves_every_row_a_cell(k, m, axis);
    return false;
}

/* Whether only a softmax reads the node, to which all sunken scores are alike. */
static bool holds_scores(const tl_masker *k, const tl_mask *m)
{
    const tl_node *node = k->node;
    bool is_so = node->is_local;
    for (int i = 0; is_so && i < node->readers.count; i++) {
        const tl_node *reader = node->readers.items[i];
        is_so = (takes_unmasked_peaks(k, reader, m) || is_only_in_weights(reader->body, node)) &&
                (!reader->epilogue || is_only_in_weights(reader->epilogue, node));
    }
    return is_so;
}

/* A mask may be added to the scores, as `S - 1e9 * (p > q)` is. */
static double value_of_sum(const tl_masker *k, const tl_expr *sum, const tl_mask *m)
{
    double total = 0;
    bool has_scores = false, has_others = false;
    for (int i = 0; i < sum->count; i++) {
        bool is_subtracted = sum->op == TL_OP_SUB && i > 0;
        double term = value_outside(k, sum->args[i], m) * (is_subtracted ? -1 : 1);
        if (isnan(term) && is_subtracted) /* it may be a row's peak, and itself -inf */
            return NAN;
        total += isnan(term) ? 0 : term;
        has_scores |= isnan(term);
        has_others |= !is_plain_score(sum->args[i]) && !(term <= SUNKEN);
    }
    bool is_cell = sum == (k->node->reducer ? k->node->epilogue : k->node->body);
    if (total == -INFINITY || (total == 0 && !has_scores))
        return total;
    return total <= SUNKEN && !has_others && is_cell && holds_scores(k, m) ? total : NAN;
}

bool tl_is_summed_apart(const tl_expr *factor, const tl_mask *m)
{
    return factor->uses_tensors && (tl_mask_indices(m) & ~factor->indices);
}

/* Whether a factor of 0 can hide no NaN of the others, since all will be summed apart. */
static bool keeps_every_nan(const tl_masker *k, const tl_expr *product, const tl_mask *m)
{
    if (product != k->node->body || product->op != TL_OP_MUL || k->node->reducer != TL_REDUCE_SUM)
        return false;
    for (int i = 0; i < product->count; i++)
        if (!tl_is_summed_apart(product->args[i], m) &&
            isnan(value_outside(k, product->args[i], m)))
            return false;
    return true;
}

/* NaN if it is not known. Only the vast tensors of a region are worth losing a hidden NaN. */
static double value_outside(const tl_masker *k, const tl_expr *expr, const tl_mask *m)
{
    if (expr->tensor) {
        tl_mask own = mask_of_load(k, expr);
        return tl_mask_covers(k, m, &own) ? own.outside : NAN;
    }
    if (expr->op == TL_OP_CONST || expr->op == TL_OP_IF)
        return expr->op == TL_OP_IF ? value_of_choice(k, expr, m) : expr->value;
    double value = expr->is_boolean ? value_of_test(k, expr, m) : NAN;
    if (!isnan(value) || (!k->node->region && !keeps_every_nan(k, expr, m)))
        return value;
    if (expr->op == TL_OP_SUB && is_peak_of_masked_row(k, peak_behind(expr->args[1])))
        return value_outside(k, expr->args[0], m) <= SUNKEN ? -INFINITY : NAN;
    if (expr->op == TL_OP_ADD || expr->op == TL_OP_SUB)
        return value_of_sum(k, expr, m);
    value = expr->count > 0 ? value_outside(k, expr->args[0], m) : NAN;
    if (expr->op == TL_OP_EXP)
        return value == -INFINITY ? 0 : NAN;
    if (expr->op == TL_OP_DIV || expr->op == TL_OP_NEG || tl_expr_is_rounding(expr))
        return value == 0 ? 0 : NAN;
    for (int i = 1; expr->op == TL_OP_MUL && i < expr->count; i++) {
        double next = value_outside(k, expr->args[i], m);
        value = value == 0 || next == 0 ? 0 : isinf(value * next) ? value * next : NAN;
    }
    return expr->op == TL_OP_MUL ? value : NAN;
}

/* The first mask in `part` outside which `whole` is constant. */
static tl_mask find_mask(const tl_masker *k, const tl_expr *whole, const tl_expr *part)
{
    const tl_expr *test = part->op == TL_OP_IF ? part->args[0] : part;
    for (int holds = 1; holds >= 0 && (part->tensor || test->is_boolean); holds--) {
        tl_mask m = part->tensor ? mask_of_load(k, part) : mask_of_test(k, test, holds);
        m.outside = m.limits.count > 0 ? value_outside(k, whole, &m) : NAN;
        if (!isnan(m.outside) && __builtin_popcountll(tl_mask_indices(&m)) > 1)
            return m;
    }
    for (int i = 0; !part->tensor && i < part->count; i++) {
        tl_mask m = find_mask(k, whole, part->args[i]);
        if (m.limits.count > 0)
            return m;
    }
    return (tl_mask){0};
}

tl_mask tl_mask_of_cells(const tl_masker *k)
{
    const tl_expr *cell = k->node->reducer ? k->node->epilogue : k->node->body;
    tl_mask m = cell ? find_mask(k, cell, cell) : (tl_mask){0};
    m.is_rounded = cell && (cell->op == TL_OP_ADD || cell->op == TL_OP_SUB) &&
                   isfinite(m.outside) && m.outside <= SUNKEN;
    return m;
}

tl_mask tl_mask_of_terms(const tl_masker *k)
{
    const tl_node *node = k->node;
    tl_mask m = find_mask(k, node->body, node->body);
    tl_index_mask bound = tl_mask_indices(&m) & ~tl_first_indices(node->rank);
    bool is_peak = node->reducer == TL_REDUCE_MAX && m.outside <= SUNKEN && bound &&
                   leaves_every_row_a_cell(k, &m, tl_next_index(bound, TL_NO_INDEX));
    return is_peak || (node->reducer == TL_REDUCE_SUM && m.outside == 0 && bound) ? m
                                                                                  : (tl_mask){0};
}
