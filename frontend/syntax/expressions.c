/* Recursive descent over expressions. A chain of one precedence becomes one term with many
 * arguments, so that its length adds no depth here or in any later stage. */
#include <math.h>
#include <string.h>

#include "frontend/syntax/calls.h"
#include "frontend/syntax/parser.h"
#include "frontend/syntax/words.h"

typedef tl_term *parse_fn(tl_parser *parser);

static tl_term *parse_signed(tl_parser *p);
static tl_term *parse_negation(tl_parser *p);

/* For the habits of Souffle and Prolog. */
static const char *advice_on(const tl_parser *p)
{
    const tl_token *token = p->token;
    bool is_first = token == p->start || token[-1].kind == TL_TOKEN_END;
    if (token->kind == TL_TOKEN_ARROW)
        return "a rule has one atom before its arrow; to compare with a negative number, write "
               "`< -`";
    if (token->kind == TL_TOKEN_DOT && tl_token_is_word(token + 1, "decl"))
        return "remove the line: a relation needs no declaration";
    if (token->kind == TL_TOKEN_DOT && is_first)
        return "remove the dot";
    bool is_slash = token->kind == TL_TOKEN_PRODUCT && token->op != TL_OP_MUL;
    return is_slash && (is_first || token[-1].kind == TL_TOKEN_PRODUCT) ? "a comment starts with #"
                                                                        : NULL;
}

_Noreturn void tl_unexpected(tl_parser *parser, const char *wanted, const char *advice)
{
    tl_ast *program = parser->program;
    const tl_token *token = parser->token;
    if (token->kind == TL_TOKEN_END)
        tl_refuse(program, token[-1].span, advice ? advice : "finish the statement",
                  "expected %s after '%s'", wanted, tl_excerpt(program, token[-1].span));
    tl_refuse(program, token->span, advice ? advice : advice_on(parser),
              "expected %s, but found '%s'", wanted, tl_excerpt(program, token->span));
}

/* Brackets have their own count, in the lexer. */
static tl_term *parse_nested(tl_parser *p, parse_fn *parse)
{
    if (++p->depth > TL_MAX_NESTING)
        tl_refuse(p->program, p->token[-1].span, "split it into several equations",
                  "the nesting here is deeper than the limit of %d levels", TL_MAX_NESTING);
    tl_term *term = parse(p);
    p->depth--;
    return term;
}

static tl_term *wrap(tl_parser *p, tl_term_kind kind, tl_span start, tl_term *first)
{
    tl_term *term = tl_term_create(p->program, kind, start);
    tl_term_append(p->program, term, first);
    return term;
}

/* For the spellings of Domingos's paper. */
static const char *advice_on_subscript(const tl_token *token)
{
    if (token->kind == TL_TOKEN_COLON)
        return "for a slice such as X[4:8], give an index its length and shift it: `index k : 4; "
               "Y[k] = X[k + 4]`";
    if (token->kind == TL_TOKEN_DOT)
        return "an index takes no dot; name it on the right instead: `P[p, q] = SOFTMAX q. S[p, "
               "q]`, "
               "or for a layer's norm `M[p] = MEAN d. X[p, d]`";
    return NULL;
}

/* Domingos writes `*t` for an index whose steps need not all be kept. That is worked out here. */
static void skip_star(tl_parser *p)
{
    p->token += p->token->kind == TL_TOKEN_PRODUCT && p->token->op == TL_OP_MUL &&
                p->token[1].kind == TL_TOKEN_NAME;
}

/* arguments = ("(" | "[") (expression ("," expression)* ","?)? (")" | "]") */
static void parse_arguments(tl_parser *p, tl_term *term)
{
    const tl_token *close = p->token + p->token->length;
    term->is_round = p->token++->kind == TL_TOKEN_OPEN_ROUND;
    while (p->token != close) {
        skip_star(p);
        if (p->token->kind == TL_TOKEN_COLON)
            tl_unexpected(p, "a subscript", advice_on_subscript(p->token));
        tl_term_append(p->program, term, tl_parse_expression(p));
        if (p->token != close && !tl_accept(p, TL_TOKEN_COMMA))
            tl_unexpected(p, term->is_round ? "',' or ')'" : "',' or ']'",
                          advice_on_subscript(p->token));
    }
    term->span.end = p->token++->span.end;
}

tl_term *tl_parse_word(tl_parser *parser, tl_term_kind kind)
{
    tl_term *term = tl_term_create(parser->program, kind, parser->token->span);
    term->symbol = parser->token++->symbol;
    return term;
}

tl_term *tl_parse_reference(tl_parser *parser)
{
    tl_term *term = tl_parse_word(parser, TL_TERM_REFERENCE);
    if (tl_opens_subscripts(parser->token))
        parse_arguments(parser, term);
    return term;
}

tl_sizing tl_parse_sizing(tl_parser *parser)
{
    const tl_token *token = parser->token;
    tl_sizing sizing = {.is_given = true, .span = token->span};
    if (tl_accept(parser, TL_TOKEN_NAME)) {
        if (tl_token_is_word(token, "size") && parser->token->kind == TL_TOKEN_OPEN_ROUND)
            tl_refuse(parser->program, token->span,
                      "declare the index instead: `index e : size(d) / 2`",
                      "a binder's size is a number or a domain");
        sizing.domain = token->symbol;
        tl_domain_named(parser->program, sizing.domain);
        return sizing;
    }
    tl_expect(parser, TL_TOKEN_NUMBER, "a size or the name of a domain");
    if (token->value != floor(token->value) || token->value > (double)TL_MAX_EXTENT)
        tl_refuse(parser->program, token->span, NULL,
                  "a size is a whole number, up to the limit of 10^15");
    sizing.size = (int64_t)token->value;
    return sizing;
}

tl_sizing tl_parse_declared_sizing(tl_parser *parser)
{
    const tl_token *token = parser->token;
    if (token->kind == TL_TOKEN_END || token[1].kind == TL_TOKEN_END ||
        token[1].kind == TL_TOKEN_COMMA || token[1].kind == TL_TOKEN_NAME ||
        token->kind == TL_TOKEN_SIGN)
        return tl_parse_sizing(parser);
    tl_term *formula = tl_parse_expression(parser);
    return (tl_sizing){.is_given = true, .formula = formula, .span = formula->span};
}

/* binder = BINDER name ("IN" sizing)? ("," name ("IN" sizing)?)* "." expression */
static tl_term *parse_binder(tl_parser *p, tl_binder binder)
{
    tl_term *term = tl_term_create(p->program, TL_TERM_BINDER, p->token++->span);
    term->binder = binder;
    do {
        const tl_token *name = tl_expect(p, TL_TOKEN_NAME, "an index");
        tl_variable *index = TL_NEW(&p->program->arena, tl_variable, 1);
        *index = (tl_variable){.name = name->symbol, .span = name->span};
        name->symbol->index_in = p->statement;
        if (p->token->kind == TL_TOKEN_IN || tl_token_is_word(p->token, "in")) {
            p->token++;
            index->sizing = tl_parse_sizing(p);
        }
        TL_PUSH(&p->program->arena, term->bound, index);
    } while (tl_accept(p, TL_TOKEN_COMMA));
    if (!tl_accept(p, TL_TOKEN_DOT)) {
        tl_span head = {term->span.begin, p->token[-1].span.end};
        tl_unexpected(p, "'.'",
                      TL_TEXT(p->program, "a dot ends the list of indices: `%s. ...`",
                              tl_excerpt(p->program, head)));
    }
    tl_term_append(p->program, term, parse_nested(p, tl_parse_expression));
    return term;
}

/* if = "IF" expression "THEN" expression "ELSE" expression */
static tl_term *parse_if(tl_parser *p)
{
    tl_term *term = tl_term_create(p->program, TL_TERM_IF, p->token++->span);
    tl_term_append(p->program, term, parse_nested(p, tl_parse_expression));
    tl_expect(p, TL_TOKEN_THEN, "THEN");
    tl_term_append(p->program, term, parse_nested(p, tl_parse_expression));
    tl_expect(p, TL_TOKEN_ELSE, "ELSE");
    tl_term_append(p->program, term, parse_nested(p, tl_parse_expression));
    return term;
}

static tl_term *parse_call(tl_parser *p, const tl_function *function)
{
    tl_term *term = tl_parse_word(p, TL_TERM_FUNCTION);
    term->op = function->op;
    parse_arguments(p, term);
    if (term->args.count != function->arity)
        tl_refuse(p->program, term->span,
                  function->arity == 2
                      ? TL_TEXT(p->program, "to reduce along an index: `%s i. ...`",
                                function->op == TL_OP_MIN ? "MIN" : "MAX")
                      : NULL,
                  "%s takes %s, not %d", function->name,
                  tl_plural(function->arity, "one argument", "two arguments"), term->args.count);
    return term;
}

static tl_term *parse_size(tl_parser *p)
{
    tl_term *term = tl_term_create(p->program, TL_TERM_SIZE, p->token->span);
    p->token += 2;
    term->symbol = tl_expect(p, TL_TOKEN_NAME, "an index or a domain")->symbol;
    term->span.end = tl_expect(p, TL_TOKEN_CLOSE_ROUND, "')'")->span.end;
    return term;
}

static bool holds_one_name(const tl_token *open)
{
    return open->length == 2 && open[1].kind == TL_TOKEN_NAME;
}

static bool holds_a_list(const tl_token *open)
{
    int bound_lists = 0; /* the commas of a binder's indices do not count */
    for (const tl_token *token = open + 1; token < open + open->length; token++) {
        tl_binder binder;
        if (tl_opens_subscripts(token))
            token += token->length;
        else if (token->kind == TL_TOKEN_COMMA)
            return bound_lists == 0;
        else
            bound_lists +=
                token->kind == TL_TOKEN_EXISTS || token->kind == TL_TOKEN_FORALL ||
                (token->kind == TL_TOKEN_NAME && tl_reducer_named(token->symbol->text, &binder));
    }
    return false;
}

/* Whether the round bracket after this name starts a factor. */
static bool is_a_number(tl_parser *p, const tl_token *name)
{
    const tl_symbol *symbol = name->symbol;
    double value;
    bool is_index = symbol->is_index || (symbol->index_in == p->statement && !symbol->is_member);
    bool is_attached = name->span.end == name[1].span.begin && holds_one_name(name + 1);
    bool is_constant = !is_attached && tl_constant_named(symbol->text, &value);
    bool is_scalar = symbol->has_no_axes && name[1].length > 1;
    if (!(is_index || is_scalar || is_constant) || holds_a_list(name + 1))
        return false;
    if (is_index && is_attached)
        tl_remark(p->program, name->span, true,
                  "%s is an index here, so this is its position times %s; a tensor needs another "
                  "name",
                  symbol->text, name[2].symbol->text);
    return true;
}

/* `ReLU(x[i])` is the function, but `Step(x)` is a predicate. */
static const tl_function *function_called(const tl_token *name)
{
    const tl_function *function = tl_function_named(name->symbol->text);
    if (!function || strcmp(function->name, name->symbol->text) == 0 || function->arity == 2)
        return function;
    bool is_predicate = holds_one_name(name + 1) && !name[2].symbol->is_scalar;
    return is_predicate || name[2].kind == TL_TOKEN_STRING || holds_a_list(name + 1) ? NULL
                                                                                     : function;
}

/* These words are no more than names, unless indices and a dot follow. */
static bool finds_position(const tl_token *name, tl_binder *binder)
{
    *binder = tl_token_is_word(name, "argmax") ? TL_BIND_ARGMAX : TL_BIND_ARGMIN;
    if (!tl_token_is_word(name, tl_binder_name(*binder)))
        return false;
    const tl_token *after = name + 1;
    while (after->kind == TL_TOKEN_NAME || after->kind == TL_TOKEN_COMMA ||
           after->kind == TL_TOKEN_IN || after->kind == TL_TOKEN_NUMBER)
        after++;
    return after->kind == TL_TOKEN_DOT ||
           (after[-1].kind == TL_TOKEN_NUMBER && !name->symbol->is_stated);
}

static tl_term *parse_name(tl_parser *p)
{
    const tl_token *name = p->token;
    tl_binder binder;
    if (name[1].kind == TL_TOKEN_NAME &&
        (tl_reducer_named(name->symbol->text, &binder) || finds_position(name, &binder)))
        return parse_binder(p, binder);
    if (name[1].kind != TL_TOKEN_OPEN_ROUND)
        return tl_opens_subscripts(name + 1) ? tl_parse_reference(p)
                                             : tl_parse_word(p, TL_TERM_NAME);
    const tl_function *function = function_called(name);
    if (function)
        return parse_call(p, function);
    if (strcmp(name->symbol->text, "size") == 0)
        return parse_size(p);
    return is_a_number(p, name)
               ? tl_parse_word(p, TL_TERM_NAME)
               : tl_read_as_call(p->program, tl_parse_reference(p), p->is_in_equation);
}

static tl_term *parse_brackets(tl_parser *p)
{
    size_t begin = p->token++->span.begin;
    tl_term *term = tl_parse_expression(p);
    term->span = (tl_span){begin, tl_expect(p, TL_TOKEN_CLOSE_ROUND, "')'")->span.end};
    term->is_bracketed = true;
    return term;
}

static tl_term *parse_number(tl_parser *p)
{
    tl_term *term = tl_term_create(p->program, TL_TERM_NUMBER, p->token->span);
    term->value = p->token++->value;
    return term;
}

/* primary = number | string | name arguments? | "(" expression ")" | binder | if | negation */
static tl_term *parse_primary(tl_parser *p)
{
    switch (p->token->kind) {
    case TL_TOKEN_NUMBER:
        return parse_number(p);
    case TL_TOKEN_STRING:
        return tl_parse_word(p, TL_TERM_MEMBER);
    case TL_TOKEN_NAME:
        return parse_name(p);
    case TL_TOKEN_OPEN_ROUND:
        return parse_brackets(p);
    case TL_TOKEN_EXISTS:
        return parse_binder(p, TL_BIND_EXISTS);
    case TL_TOKEN_FORALL:
        return parse_binder(p, TL_BIND_FORALL);
    case TL_TOKEN_IF:
        return parse_if(p);
    case TL_TOKEN_NOT:
        return parse_negation(p);
    default:
        tl_unexpected(p, "a value", NULL);
    }
}

/* signed = ("-" | "+") signed | primary ("^" signed)? */
static tl_term *parse_signed(tl_parser *p)
{
    const tl_token *sign = p->token;
    if (tl_accept(p, TL_TOKEN_SIGN)) {
        tl_term *operand = parse_nested(p, parse_signed);
        return sign->op == TL_OP_SUB ? wrap(p, TL_TERM_SIGN, sign->span, operand) : operand;
    }
    tl_term *term = parse_primary(p);
    if (tl_accept(p, TL_TOKEN_POWER)) {
        term = wrap(p, TL_TERM_POWER, term->span, term);
        tl_term_append(p->program, term, parse_nested(p, parse_signed));
    }
    return term;
}

static bool starts_factor(tl_parser *p)
{
    tl_token_kind kind = p->token->kind;
    if (kind == TL_TOKEN_NUMBER && p->token[-1].kind == TL_TOKEN_NUMBER &&
        (p->token - 1 == p->start || p->token[-2].kind != TL_TOKEN_POWER))
        tl_unexpected(p, "an operator", "write * between numbers, and no spaces inside one");
    return kind == TL_TOKEN_NAME || kind == TL_TOKEN_NUMBER || kind == TL_TOKEN_OPEN_ROUND ||
           kind == TL_TOKEN_EXISTS || kind == TL_TOKEN_FORALL || kind == TL_TOKEN_IF;
}

/* chain = operand (link operand)*, where a product needs no link */
static tl_term *parse_chain(tl_parser *p, tl_term_kind kind, tl_token_kind link, parse_fn *operand)
{
    tl_term *first = operand(p), *chain = NULL;
    while (p->token->kind == link || (kind == TL_TERM_PRODUCT && starts_factor(p))) {
        tl_op join = p->token->kind == link ? p->token++->op : TL_OP_MUL;
        chain = chain ? chain : wrap(p, kind, first->span, first);
        tl_term *next = operand(p);
        next->join = join;
        tl_term_append(p->program, chain, next);
    }
    return chain ? chain : first;
}

static tl_term *parse_product(tl_parser *p)
{
    return parse_chain(p, TL_TERM_PRODUCT, TL_TOKEN_PRODUCT, parse_signed);
}

static tl_term *parse_sum(tl_parser *p)
{
    return parse_chain(p, TL_TERM_SUM, TL_TOKEN_SIGN, parse_product);
}

/* comparison = sum (COMPARISON sum)? */
static tl_term *parse_comparison(tl_parser *p)
{
    tl_term *term = parse_sum(p);
    if (!tl_is_comparison(p->token))
        return term;
    term = wrap(p, TL_TERM_COMPARISON, term->span, term);
    term->op = p->token++->op;
    tl_term *right = parse_sum(p);
    tl_term_append(p->program, term, right);
    if (tl_is_comparison(p->token))
        tl_refuse(p->program, p->token->span,
                  TL_TEXT(p->program, "join them with AND: `%s AND %s %s ...`",
                          tl_excerpt(p->program, term->span), tl_excerpt(p->program, right->span),
                          tl_excerpt(p->program, p->token->span)),
                  "comparisons cannot be chained");
    return term;
}

/* negation = "NOT" negation | comparison */
static tl_term *parse_negation(tl_parser *p)
{
    tl_span start = p->token->span;
    if (tl_accept(p, TL_TOKEN_NOT))
        return wrap(p, TL_TERM_NOT, start, parse_nested(p, parse_negation));
    return parse_comparison(p);
}

static tl_term *parse_conjunction(tl_parser *p)
{
    return parse_chain(p, TL_TERM_AND, TL_TOKEN_AND, parse_negation);
}

/* expression = disjunction ("->" expression)? */
tl_term *tl_parse_expression(tl_parser *parser)
{
    tl_term *term = parse_chain(parser, TL_TERM_OR, TL_TOKEN_OR, parse_conjunction);
    if (tl_accept(parser, TL_TOKEN_IMPLIES)) {
        term = wrap(parser, TL_TERM_IMPLIES, term->span, term);
        tl_term_append(parser->program, term, parse_nested(parser, tl_parse_expression));
    }
    return term;
}
