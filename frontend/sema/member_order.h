/* Members are numbered as they appear. But `<` compares positions, so the members of an axis that a
 * rule compares so are sorted: numbers by their values, then names by their spelling. */
#pragma once

#include "frontend/ast.h"

/* Also sorts an axis whose members are all numbers. A domain that lists its members keeps their
 * order. */
void tl_order_members(tl_ast *program);

/* Of an axis that is numeric. */
int tl_count_lower_members(const tl_members *members, double value);

static inline bool tl_compares_order(const tl_term *term)
{
    return term->kind == TL_TERM_COMPARISON && term->op != TL_OP_EQ && term->op != TL_OP_NE;
}

/* As strcmp. */
int tl_compare_members(const char *a, const char *b);
