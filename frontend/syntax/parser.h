/* What the parsers of statements and of expressions share. */
#pragma once

#include "frontend/syntax/lexer.h"

typedef struct {
    tl_ast *program;
    const tl_token *token; /* the next one */
    const tl_token *start; /* of the text */
    int statement;         /* counted from 1 */
    int depth;
    bool is_in_equation;
    int formula_count;
    const tl_token *strategy, *dtype; /* the names that the file gave */
} tl_parser;

/* Adds one that starts at the next token. */
tl_statement *tl_add_statement(tl_parser *parser, tl_statement_kind kind);

/* A fact or a rule. */
void tl_parse_clause(tl_parser *parser);

/* What follows the word `input`. */
void tl_parse_input(tl_parser *parser);

tl_term *tl_parse_expression(tl_parser *parser);

/* The next token, a name or a string, as a term. */
tl_term *tl_parse_word(tl_parser *parser, tl_term_kind kind);

/* A name, and the subscripts after it if there are any. */
tl_term *tl_parse_reference(tl_parser *parser);

/* A size or a domain's name. */
tl_sizing tl_parse_sizing(tl_parser *parser);

/* Likewise, or arithmetic on sizes, up to the end of the statement. */
tl_sizing tl_parse_declared_sizing(tl_parser *parser);

/* Refuses the next token. `wanted` follows the word "expected". */
_Noreturn void tl_unexpected(tl_parser *parser, const char *wanted, const char *advice);

static inline bool tl_accept(tl_parser *parser, tl_token_kind kind)
{
    bool is_there = parser->token->kind == kind;
    parser->token += is_there;
    return is_there;
}

static inline const tl_token *tl_expect(tl_parser *parser, tl_token_kind kind, const char *wanted)
{
    if (parser->token->kind != kind)
        tl_unexpected(parser, wanted, NULL);
    return parser->token++;
}

static inline bool tl_is_comparison(const tl_token *token)
{
    return token->kind == TL_TOKEN_COMPARISON || token->kind == TL_TOKEN_EQUALS;
}

static inline bool tl_opens_subscripts(const tl_token *token)
{
    return token->kind == TL_TOKEN_OPEN_ROUND || token->kind == TL_TOKEN_OPEN_SQUARE;
}
