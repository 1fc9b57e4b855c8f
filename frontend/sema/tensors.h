/* The tensors that a program names: what they may be called, and which are its results. */
#pragma once

#include "frontend/ast.h"

/* Refuses the name of a function or a reducer, unless rules use it, where it can be no other. */
void tl_check_tensor_name(tl_ast *program, const tl_term *reference);

tl_named_tensor *tl_add_named_tensor(tl_ast *program, const tl_term *reference, int rank);

/* The tensor of a reference, which is added if it is new. Lists the reference. */
tl_named_tensor *tl_use_named_tensor(tl_ast *program, tl_term *reference);

/* Makes the statement a part of what defines, declares or fills its tensor, or refuses it. */
void tl_add_definition(tl_ast *program, tl_statement *statement);

/* The variables and the tensors of a fact or a rule. */
void tl_resolve_clause(tl_ast *program, tl_statement *clause);

/* The tensor that a misspelt name may stand for, or NULL. */
const char *tl_nearest_tensor(const tl_ast *program, const char *typed);
