/* `name(...)`, where the name is no reserved function: a tensor, or a call? */
#pragma once

#include "frontend/ast.h"

/* Gives the call or the GRAD that the reference stands for, or else the reference. */
tl_term *tl_read_as_call(tl_ast *program, tl_term *reference, bool is_in_equation);

/* Whether a term, resolved or not, has the form of a subscript and names no scalar. */
bool tl_could_be_subscript(const tl_term *term, bool allows_look_ups);

_Noreturn void tl_refuse_unknown_function(tl_ast *program, const tl_term *reference);
