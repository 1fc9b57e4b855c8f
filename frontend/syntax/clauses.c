/* Facts and rules. They have no expressions, so any name may stand anywhere in them. */
#include <math.h>
#include <string.h>

#include "frontend/syntax/parser.h"

/* Whole numbers keep all their digits, since an id may have more than a double holds. */
static tl_symbol *spell_number(tl_ast *program, const tl_token *number, bool is_negative)
{
    const char *digits = program->source->text + number->span.begin;
    int length = (int)(number->span.end - number->span.begin);
    bool is_plain = true;
    for (int i = 0; i < length; i++)
        is_plain &= digits[i] >= '0' && digits[i] <= '9';
    for (; length > 1 && *digits == '0'; length--)
        digits++;
    tl_arena *scratch = tl_arena_scratch(&program->arena);
    const char *sign = is_negative && number->value != 0 ? "-" : "";
    char shown[TL_NUMBER_BYTES];
    const char *text =
        is_plain ? tl_arena_printf(scratch, "%s%.*s", sign, length, digits)
        : number->value == floor(number->value) && number->value <= 0x1p53
            ? tl_arena_printf(scratch, "%s%.0f", sign, number->value)
            : tl_arena_printf(scratch, "%s%s", sign, tl_write_double(shown, number->value));
    return tl_intern(program, text, strlen(text));
}

static tl_term *parse_number(tl_parser *p)
{
    const tl_token *sign = p->token;
    bool is_negative = tl_accept(p, TL_TOKEN_SIGN) && sign->op == TL_OP_SUB;
    const tl_token *number = tl_expect(p, TL_TOKEN_NUMBER, "a name or a number");
    tl_term *term =
        tl_term_create(p->program, TL_TERM_NUMBER, (tl_span){sign->span.begin, number->span.end});
    term->value = is_negative ? 0 - number->value : number->value;
    term->symbol = spell_number(p->program, number, is_negative);
    return term;
}

/* A keyword has no meaning among arguments. */
static bool is_word(const tl_parser *p)
{
    char first = (char)(p->program->source->text[p->token->span.begin] | 0x20);
    return p->token->kind == TL_TOKEN_NAME || (first >= 'a' && first <= 'z');
}

/* argument = name | string | ("-" | "+")? number */
static tl_term *parse_argument(tl_parser *p)
{
    tl_token_kind kind = p->token->kind;
    tl_term *term = kind != TL_TOKEN_END && is_word(p) ? tl_parse_word(p, TL_TERM_NAME)
                    : kind == TL_TOKEN_STRING          ? tl_parse_word(p, TL_TERM_MEMBER)
                                                       : parse_number(p);
    if (p->token->kind >= TL_TOKEN_SIGN || tl_opens_subscripts(p->token))
        tl_refuse(p->program, p->token->span,
                  "define a tensor by an equation, such as `Next[x, y] = y == x + 1`, and let the "
                  "rule read it",
                  "facts and rules have only names and numbers, with no arithmetic or look-up");
    return term;
}

/* atom = name ("(" (argument ("," argument)* ","?)? ")")? */
static tl_term *parse_atom(tl_parser *p)
{
    tl_term *atom = tl_parse_word(p, TL_TERM_REFERENCE);
    atom->symbol->is_in_rules = true;
    atom->is_round = p->token->kind != TL_TOKEN_OPEN_SQUARE;
    if (!tl_opens_subscripts(p->token))
        return atom;
    const tl_token *close = p->token + p->token->length;
    for (p->token++; p->token != close;) {
        tl_term_append(p->program, atom, parse_argument(p));
        if (p->token != close)
            tl_expect(p, TL_TOKEN_COMMA, atom->is_round ? "',' or ')'" : "',' or ']'");
    }
    atom->span.end = p->token++->span.end;
    return atom;
}

static tl_term *parse_comparison(tl_parser *p)
{
    tl_term *term = tl_term_create(p->program, TL_TERM_COMPARISON, p->token->span);
    tl_term_append(p->program, term, parse_argument(p));
    if (!tl_is_comparison(p->token))
        tl_unexpected(p, "a comparison", NULL);
    term->op = p->token++->op;
    tl_term_append(p->program, term, parse_argument(p));
    return term;
}

static tl_term *parse_truth(tl_parser *p)
{
    bool is_true = tl_token_is_word(p->token, "true");
    tl_term *term = tl_parse_word(p, TL_TERM_NUMBER);
    term->value = is_true;
    return term;
}

/* condition = atom | argument COMPARISON argument | "true" | "false" */
static tl_term *parse_condition(tl_parser *p)
{
    const tl_token *first = p->token;
    if (first->kind == TL_TOKEN_NUMBER || first->kind == TL_TOKEN_STRING ||
        first->kind == TL_TOKEN_SIGN ||
        (first->kind == TL_TOKEN_NAME && tl_after_atom(first)->kind >= TL_TOKEN_EQUALS))
        return parse_comparison(p);
    if (first->kind != TL_TOKEN_NAME)
        tl_unexpected(p, "an atom or a comparison",
                      "a rule's body is a list of atoms, atoms after NOT, and comparisons");
    bool is_truth = tl_token_is_word(first, "true") || tl_token_is_word(first, "false");
    return is_truth && !tl_opens_subscripts(first + 1) && !first->symbol->has_no_axes
               ? parse_truth(p)
               : parse_atom(p);
}

/* literal = "NOT"* (condition | "(" condition ")") */
static tl_term *parse_literal(tl_parser *p)
{
    tl_span start = p->token->span;
    bool is_negated = false;
    while (tl_accept(p, TL_TOKEN_NOT))
        is_negated = !is_negated;
    bool is_bracketed = tl_accept(p, TL_TOKEN_OPEN_ROUND);
    tl_term *condition = parse_condition(p);
    if (is_bracketed && !tl_accept(p, TL_TOKEN_CLOSE_ROUND))
        tl_unexpected(p, "')'", "give what the brackets hold a rule of its own");
    if (!is_negated)
        return condition;
    condition->is_negated = true;
    tl_term *negation = tl_term_create(p->program, TL_TERM_NOT, start);
    tl_term_append(p->program, negation, condition);
    return negation;
}

/* clause = atom "." | atom "<-" literal (("," | "AND") literal)* "."? */
void tl_parse_clause(tl_parser *parser)
{
    bool is_fact = tl_after_atom(parser->token)->kind == TL_TOKEN_DOT;
    tl_statement *clause = tl_add_statement(parser, is_fact ? TL_FACT : TL_RULE);
    tl_term *head = clause->left = parse_atom(parser);
    head->symbol->has_definition = true;
    parser->token++;
    for (int axis = 0; is_fact && axis < head->args.count; axis++) {
        tl_term *constant = head->args.items[axis];
        if (constant->kind == TL_TERM_NAME)
            constant->kind = TL_TERM_MEMBER;
        constant->symbol->is_member |= constant->kind == TL_TERM_MEMBER;
    }
    if (is_fact)
        return;
    clause->right = tl_term_create(parser->program, TL_TERM_AND, parser->token->span);
    do
        tl_term_append(parser->program, clause->right, parse_literal(parser));
    while (tl_accept(parser, TL_TOKEN_COMMA) || tl_accept(parser, TL_TOKEN_AND));
    if (!tl_accept(parser, TL_TOKEN_DOT) && parser->token->kind != TL_TOKEN_END)
        tl_unexpected(parser, "',' or the end of the rule",
                      parser->token->kind == TL_TOKEN_OR ? "write a rule for each alternative"
                                                         : NULL);
}
