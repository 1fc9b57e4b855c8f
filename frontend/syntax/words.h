/* The words that the language gives a meaning to. */
#pragma once

#include "frontend/ast.h"

typedef struct {
    const char *name;
    tl_op op;
    int arity;
} tl_function;

/* Those whose names no tensor may have. */
const tl_function *tl_functions(int *count);

/* One of the others, by a word in any case; or NULL. */
const tl_function *tl_unreserved_function_named(const char *word);

const char *tl_function_name(tl_op op);
const char *tl_nearest_function(const char *word); /* NULL if none is near */

/* These three take a word in any case. */
const tl_function *tl_function_named(const char *word); /* NULL if there is none */
bool tl_reducer_named(const char *word, tl_binder *binder);
bool tl_constant_named(const char *word, double *value);

bool tl_same_word(const char *a, const char *b);
const char *tl_binder_name(tl_binder binder);
const char *tl_sign_name(tl_reducer sign); /* of an equation */
const char *tl_distribution_name(tl_distribution distribution);
bool tl_is_letter(int32_t character);
bool tl_is_blank(int32_t character); /* a space of any kind, or an invisible mark */
bool tl_is_utf8(const char *text);
