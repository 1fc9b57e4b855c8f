#pragma once

#include "frontend/ast.h"

/* Marks the left sides of equations in pieces: all but those that define a whole tensor by `=`. */
void tl_find_pieces(tl_ast *program);
