/* What can be known of a subscript that is no look-up. */
#pragma once

#include "frontend/ast.h"
#include "ir/edit.h"

/* Of an index or a `size(...)`; else NULL. */
tl_dimension *tl_dimension_in(const tl_term *term);

/* The lowest and highest position. Its indices must have their sizes. */
tl_range tl_subscript_range(tl_ast *program, const tl_term *term);

/* Whether it is one position, whatever the indices. A look-up is not. */
bool tl_subscript_is_fixed(const tl_term *subscript);

/* The `i` of `i`, `i + 2` or `i - size(j)`; else NULL. */
tl_variable *tl_shifted_index(const tl_term *subscript);
