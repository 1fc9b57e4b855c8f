#pragma once

#include "frontend/ast.h"

/* Of a bare name in a subscript on a statement's right side. Warns, once for the statement, where a
 * scalar's name stays an index. */
bool tl_is_scalar_look_up(tl_ast *program, const tl_statement *statement, const tl_term *subscript);
