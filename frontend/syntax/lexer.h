#pragma once

#include "frontend/ast.h"

typedef enum {
    TL_TOKEN_END, /* of a statement */
    TL_TOKEN_NAME,
    TL_TOKEN_NUMBER,
    TL_TOKEN_STRING,
    TL_TOKEN_CLOSE_ROUND,
    TL_TOKEN_CLOSE_SQUARE,
    TL_TOKEN_CLOSE_BRACE,

    /* A line that ends in any of the rest is unfinished. */
    TL_TOKEN_OPEN_ROUND,
    TL_TOKEN_OPEN_SQUARE,
    TL_TOKEN_OPEN_BRACE,
    TL_TOKEN_NOT,
    TL_TOKEN_EXISTS,
    TL_TOKEN_FORALL,
    TL_TOKEN_IF,

    /* A line that starts with any of the rest continues the one before. */
    TL_TOKEN_THEN,
    TL_TOKEN_ELSE,
    TL_TOKEN_IN, /* the symbol; the word is a name */
    TL_TOKEN_COMMA,
    TL_TOKEN_DOT,
    TL_TOKEN_COLON,
    TL_TOKEN_ARROW, /* of a rule */
    TL_TOKEN_PLUS_EQUALS,
    TL_TOKEN_IMPLIES,
    TL_TOKEN_OR,
    TL_TOKEN_AND,
    TL_TOKEN_EQUALS,
    TL_TOKEN_COMPARISON,
    TL_TOKEN_SIGN,
    TL_TOKEN_PRODUCT,
    TL_TOKEN_POWER,
} tl_token_kind;

typedef struct {
    tl_token_kind kind;
    tl_span span;
    union {
        tl_op op;
        tl_symbol *symbol; /* of a name or a string */
        double value;
        int length; /* of an opening bracket: how many tokens on its partner is */
    };
} tl_token;

/* Every statement, the last too, ends in TL_TOKEN_END, and brackets match. The tokens are in the
 * program's scratch arena. */
const tl_token *tl_tokenize(tl_ast *program, int *count);

/* The token after a name and any brackets that follow it. */
const tl_token *tl_after_atom(const tl_token *name);

tl_token_kind tl_word_kind(const char *word); /* TL_TOKEN_NAME unless it is a keyword */
bool tl_token_is_word(const tl_token *token, const char *word);

/* Decodes the character at a place in the text, and returns where the next one starts. */
size_t tl_read_character(tl_ast *program, size_t at, int32_t *character);
