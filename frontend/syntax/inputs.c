/* The `input` statement. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/words.h"
#include "support/spelling.h"

/* value = ("-" | "+")? (number | constant | "nan") */
static double parse_value(tl_parser *p)
{
    const tl_token *sign = p->token;
    bool is_negative = tl_accept(p, TL_TOKEN_SIGN) && sign->op == TL_OP_SUB;
    double value = NAN;
    if (p->token->kind == TL_TOKEN_NUMBER)
        value = p->token->value;
    else if (p->token->kind != TL_TOKEN_NAME ||
             !(tl_constant_named(p->token->symbol->text, &value) ||
               tl_token_is_word(p->token, "nan")))
        tl_unexpected(p, "a number", NULL);
    p->token++;
    return is_negative ? -value : value;
}

/* Whether a number with a `j` right after it is next, perhaps behind a sign. */
static bool starts_imaginary(const tl_token *token)
{
    token += token->kind == TL_TOKEN_SIGN;
    return token->kind == TL_TOKEN_NUMBER && tl_token_is_word(token + 1, "j") &&
           token[1].span.begin == token->span.end;
}

static double parse_imaginary(tl_parser *p)
{
    double value = parse_value(p);
    p->token++;
    return value;
}

/* The first imaginary part gives every earlier value one of 0. */
static void make_complex(tl_arena *arena, tl_filling *filling)
{
    int count = filling->values.count;
    for (int i = 0; i < count; i++)
        TL_PUSH(arena, filling->values, 0.0);
    for (ptrdiff_t i = count - 1; i >= 0; i--) {
        filling->values.items[2 * i] = filling->values.items[i];
        filling->values.items[2 * i + 1] = 0;
    }
    filling->is_complex = true;
}

/* cell = value | value "j" | value ("+" | "-") number "j" */
static void parse_cell(tl_parser *p, tl_filling *filling)
{
    tl_arena *arena = &p->program->arena;
    bool has_real = !starts_imaginary(p->token);
    double real = has_real ? parse_value(p) : 0;
    bool has_imaginary =
        !has_real || (p->token->kind == TL_TOKEN_SIGN && starts_imaginary(p->token));
    if (has_imaginary && !filling->is_complex)
        make_complex(arena, filling);
    TL_PUSH(arena, filling->values, real);
    if (filling->is_complex) {
        double imaginary = has_imaginary ? parse_imaginary(p) : 0;
        TL_PUSH(arena, filling->values, imaginary);
    }
}

/* values = cell | "[" (values ("," values)* ","?)? "]" */
static void parse_values(tl_parser *p, const tl_statement *input, int axis)
{
    const tl_token *open = p->token;
    int rank = input->left->args.count;
    if ((axis < rank) != (open->kind == TL_TOKEN_OPEN_SQUARE))
        tl_refuse(p->program, open->span, "give one level of brackets for each axis",
                  "%s has %d %s, but these values are nested differently",
                  input->left->symbol->text, rank, tl_plural(rank, "axis", "axes"));
    if (axis == rank) {
        parse_cell(p, input->filling);
        return;
    }
    int64_t count = 0, *extent = &input->filling->shape[axis];
    for (p->token++; !tl_accept(p, TL_TOKEN_CLOSE_SQUARE); count++) {
        parse_values(p, input, axis + 1);
        if (p->token->kind != TL_TOKEN_CLOSE_SQUARE)
            tl_expect(p, TL_TOKEN_COMMA, "',' or ']'");
    }
    if (*extent != TL_UNSIZED && *extent != count)
        tl_refuse(p->program, (tl_span){open->span.begin, p->token[-1].span.end},
                  "give every row the same length",
                  "the rows differ in length: this one has %" PRId64 ", the first has %" PRId64,
                  count, *extent);
    *extent = count;
}

static tl_distribution parse_distribution_name(tl_parser *p)
{
    const tl_token *name = tl_expect(p, TL_TOKEN_NAME, "a distribution");
    tl_suggestion near = {.typed = name->symbol->text};
    for (tl_distribution known = TL_UNIFORM; known <= TL_BERNOULLI; known++) {
        if (tl_token_is_word(name, tl_distribution_name(known)))
            return known;
        tl_suggestion_offer(&near, tl_distribution_name(known));
    }
    tl_refuse(p->program, name->span,
              tl_did_you_mean(p->program, near.best,
                              "use uniform(lo, hi), normal(mean, sd) or bernoulli(p)"),
              "unknown distribution '%s'", near.typed);
}

/* distribution = "complex"? name "(" value ("," value)? ")" */
static void parse_distribution(tl_parser *p, tl_filling *filling)
{
    static const char *const needs[] = {"finite bounds, the lower one first",
                                        "a finite mean, and a deviation that is not negative",
                                        "a probability from 0 to 1"};
    tl_span span = p->token->span;
    filling->has_distribution = true;
    filling->is_complex = tl_token_is_word(p->token, "complex");
    p->token += filling->is_complex;
    tl_distribution kind = filling->distribution = parse_distribution_name(p);
    tl_expect(p, TL_TOKEN_OPEN_ROUND, "'('");
    double a = filling->parameters[0] = parse_value(p), b = 0;
    if (kind != TL_BERNOULLI) {
        tl_expect(p, TL_TOKEN_COMMA, "',' and a second number");
        b = filling->parameters[1] = parse_value(p);
    }
    span.end = tl_expect(p, TL_TOKEN_CLOSE_ROUND, "')'")->span.end;
    bool is_valid = kind == TL_UNIFORM ? a <= b : kind == TL_GAUSSIAN ? b >= 0 : a >= 0 && a <= 1;
    if (filling->is_complex && kind == TL_BERNOULLI)
        tl_refuse(p->program, span, "use complex uniform(lo, hi) or complex normal(mean, sd)",
                  "bernoulli draws no complex numbers");
    if (!is_valid || !isfinite(b - a))
        tl_refuse(p->program, span, NULL, "%s needs %s", tl_distribution_name(kind), needs[kind]);
}

static const char *beside_program(tl_ast *program, const char *path)
{
    const char *own = program->source->path, *slash = own ? strrchr(own, '/') : NULL;
    return slash && *path != '/' ? TL_TEXT(program, "%.*s/%s", (int)(slash - own), own, path)
                                 : path;
}

static void parse_given(tl_parser *p, const tl_statement *input)
{
    tl_filling *filling = input->filling;
    if (tl_accept(p, TL_TOKEN_STRING)) {
        filling->path = beside_program(p->program, p->token[-1].symbol->text);
        return;
    }
    filling->shape = TL_NEW(&p->program->arena, int64_t, input->left->args.count);
    for (int axis = 0; axis < input->left->args.count; axis++)
        filling->shape[axis] = TL_UNSIZED;
    parse_values(p, input, 0);
}

static void parse_density(tl_parser *p, tl_filling *filling)
{
    tl_span span = p->token++->span;
    filling->has_density = true;
    filling->density = parse_value(p);
    span.end = p->token[-1].span.end;
    if (filling->path || filling->shape)
        tl_refuse(p->program, span, "remove it",
                  "DENSITY is for random inputs, but this one's values are given");
    if (!(filling->density >= 0 && filling->density <= 1))
        tl_refuse(p->program, span, "write 0.01 for one cell in a hundred",
                  "DENSITY needs a share from 0 to 1");
}

static void parse_background(tl_parser *p, tl_filling *filling)
{
    if (filling->shape)
        tl_refuse(p->program, p->token->span, "remove it",
                  "ELSE is for cells that are not listed, but these values list them all");
    p->token++;
    filling->has_background = true;
    filling->background = parse_value(p);
}

/* input = "input" reference ("~" distribution | "=" (string | values))?
 *         ("DENSITY" value | "ELSE" value)* */
void tl_parse_input(tl_parser *parser)
{
    tl_statement *input = tl_add_statement(parser, TL_INPUT);
    tl_term *left = input->left = tl_parse_reference(parser);
    left->symbol->is_scalar = left->args.count == 0;
    tl_filling *filling = input->filling = TL_NEW(&parser->program->arena, tl_filling, 1);
    filling->parameters[0] = left->is_round ? 0 : -1;
    filling->parameters[1] = 1;
    const tl_token *after_name = parser->token;
    if (tl_accept(parser, TL_TOKEN_NOT))
        parse_distribution(parser, filling);
    else if (tl_accept(parser, TL_TOKEN_EQUALS))
        parse_given(parser, input);
    while (parser->token->kind != TL_TOKEN_END) {
        if (!filling->has_density && tl_token_is_word(parser->token, "density"))
            parse_density(parser, filling);
        else if (!filling->has_background && parser->token->kind == TL_TOKEN_ELSE)
            parse_background(parser, filling);
        else if (parser->token == after_name)
            tl_unexpected(parser, "'=' and values, or '~' and a distribution", NULL);
        else
            return;
    }
}
