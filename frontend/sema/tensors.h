/* The tensors that a program names: what they may be called, and which are its results. */
#pragma once

#include "frontend/ast.h"

/* Refuses the name of a function or a reducer. */
void tl_check_tensor_name(tl_ast *program, const tl_term *reference);

tl_named_tensor *tl_add_named_tensor(tl_ast *program, const tl_term *reference, int rank);

/* Refuses a statement whose tensor was defined, declared or read before it. */
void tl_check_first_definition(tl_ast *program, const tl_statement *statement);

/* The tensor that a misspelt name may stand for, or NULL. */
const char *tl_nearest_tensor(const tl_ast *program, const char *typed);

/* Lists the program's inputs and outputs. */
void tl_choose_outputs(tl_ast *program);
