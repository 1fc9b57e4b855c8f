#include "frontend/sema/subscripts.h"

#include <math.h>

tl_dimension *tl_dimension_in(const tl_term *term)
{
    if (term->kind == TL_TERM_INDEX && term->index->is_member)
        return NULL;
    if (term->kind == TL_TERM_INDEX || term->kind == TL_TERM_SIZE)
        return tl_dimension_measured(term);
    return NULL;
}

static tl_range apply_step(tl_ast *program, tl_range a, const tl_term *step, tl_range b)
{
    if ((step->join == TL_OP_DIV || step->join == TL_OP_MOD) && b.low <= 0)
        tl_refuse(program, step->span, NULL, "a subscript divides by positive numbers only");
    switch (step->join) {
    case TL_OP_ADD:
        return (tl_range){a.low + b.low, a.high + b.high};
    case TL_OP_SUB:
        return (tl_range){a.low - b.high, a.high - b.low};
    case TL_OP_DIV:
        return (tl_range){floor(a.low / b.low), floor(a.high / b.low)};
    case TL_OP_MOD: {
        double base = floor(a.low / b.low) * b.low;
        return a.high - base < b.low ? (tl_range){a.low - base, a.high - base}
                                     : (tl_range){0, b.low - 1};
    }
    default: /* one side is a number */
        return (tl_range){fmin(a.low * b.low, a.high * b.high),
                          fmax(a.low * b.low, a.high * b.high)};
    }
}

tl_range tl_subscript_range(tl_ast *program, const tl_term *term)
{
    tl_range range = {term->value, term->value};
    if (tl_dimension_in(term)) {
        double size = (double)tl_dimension_size(tl_dimension_in(term));
        range =
            term->kind == TL_TERM_SIZE ? (tl_range){size, size} : (tl_range){0, fmax(0, size - 1)};
    } else if (term->kind == TL_TERM_INDEX) {
        range.low = range.high = (double)term->index->position;
    }
    for (int i = 0; i == 0 || i < term->args.count; i++) {
        if (term->args.count > 0) {
            tl_range part = tl_subscript_range(program, term->args.items[i]);
            range = i == 0 ? part : apply_step(program, range, term->args.items[i], part);
        }
        if (range.low < -(double)TL_MAX_EXTENT || range.high > (double)TL_MAX_EXTENT)
            tl_refuse(program, term->span, NULL, "this subscript reaches past the limit of 10^15");
    }
    return term->kind == TL_TERM_SIGN ? (tl_range){-range.high, -range.low} : range;
}

static bool uses_an_index(const tl_term *position)
{
    for (int i = 0; i < position->args.count; i++)
        if (uses_an_index(position->args.items[i]))
            return true;
    return position->kind == TL_TERM_INDEX && !position->index->is_member;
}

bool tl_subscript_is_fixed(const tl_term *subscript)
{
    return subscript->kind != TL_TERM_REFERENCE && !uses_an_index(subscript);
}

static bool is_added(const tl_term *sum, int number)
{
    return number == 0 || sum->args.items[number]->join == TL_OP_ADD;
}

tl_variable *tl_shifted_index(const tl_term *subscript)
{
    if (subscript->kind == TL_TERM_INDEX)
        return subscript->index->is_member ? NULL : subscript->index;
    tl_variable *index = NULL;
    for (int i = 0; subscript->kind == TL_TERM_SUM && i < subscript->args.count; i++) {
        const tl_term *part = subscript->args.items[i];
        if (!uses_an_index(part))
            continue;
        index = !index && is_added(subscript, i) ? tl_shifted_index(part) : NULL;
        if (!index)
            break;
    }
    return index;
}
