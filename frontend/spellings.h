/* The names under which a whole program is printed. It declares everything, so one name must serve
 * one size, and must mean nothing else. */
#pragma once

#include "frontend/ast.h"

typedef struct {
    const char *name;
    const tl_dimension *dimension;
} tl_spelled_axis;

/* The caller sets the first two fields. */
typedef struct {
    const tl_ast *program;
    tl_arena *arena;
    tl_map aliases, taken, domain_names;
    TL_LIST(tl_spelled_axis) domains, indices; /* those named so far, to be declared */
} tl_spellings;

/* Axes with members must stay joined, and apart from all others; a domain does both. NULL for an
 * axis that needs none. */
const void *tl_domain_key(const tl_dimension *root);

const char *tl_spell_domain(tl_spellings *s, const tl_dimension *root);
const char *tl_spell_index(tl_spellings *s, const tl_symbol *symbol, tl_dimension *dimension);
const char *tl_spell_call(tl_spellings *s, const char *word);
