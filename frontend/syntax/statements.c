#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/words.h"
#include "support/spelling.h"

static tl_statement *add_statement(tl_parser *p, tl_statement_kind kind)
{
    tl_statement *statement = TL_NEW(&p->program->arena, tl_statement, 1);
    statement->kind = kind;
    statement->span = p->token->span;
    TL_PUSH(&p->program->arena, p->program->statements, statement);
    return statement;
}

static _Noreturn void refuse_repeat(tl_parser *p, const tl_token *name, tl_span first)
{
    p->program->other = first;
    tl_refuse(p->program, name->span, "remove one of the two", "%s is already declared on line %d",
              name->symbol->text, tl_line_of(p->program, first));
}

/* members = "{" (member ("," member)* ","?)? "}" */
static tl_members *parse_members(tl_parser *p)
{
    tl_arena *arena = &p->program->arena;
    tl_members *members = TL_NEW(arena, tl_members, 1);
    members->is_declared = true;
    while (!tl_accept(p, TL_TOKEN_CLOSE_BRACE)) {
        const tl_token *name = p->token;
        if (!tl_accept(p, TL_TOKEN_NAME) && !tl_accept(p, TL_TOKEN_STRING))
            tl_unexpected(p, "a member's name", "put a number or a keyword in quotes");
        if (tl_members_find(members, name->symbol->text) >= 0)
            tl_refuse(p->program, name->span, "remove one of the two", "'%s' is listed twice",
                      name->symbol->text);
        tl_members_add(arena, members, name->symbol->text);
        name->symbol->is_member = true;
        if (p->token->kind != TL_TOKEN_CLOSE_BRACE)
            tl_expect(p, TL_TOKEN_COMMA, "',' or '}'");
    }
    return members;
}

/* domain = "domain" name (":" (size | members))? */
static void parse_domain(tl_parser *p)
{
    const tl_token *name = p->token++;
    tl_dimension *domain = tl_domain_named(p->program, name->symbol);
    if (domain->span.end)
        refuse_repeat(p, name, domain->span);
    domain->span = name->span;
    if (p->token->kind == TL_TOKEN_END)
        return;
    tl_expect(p, TL_TOKEN_COLON, "':'");
    if (tl_accept(p, TL_TOKEN_OPEN_BRACE)) {
        domain->members = parse_members(p);
        domain->size = domain->members->names.count;
    } else if (p->token->kind == TL_TOKEN_NUMBER) {
        domain->size = tl_parse_sizing(p).size;
    } else {
        tl_unexpected(p, "a size, or members in braces", NULL);
    }
}

/* index = "index" name ("," name)* ":" sizing */
static void parse_index(tl_parser *p)
{
    const tl_token *first = p->token, *last;
    do
        last = tl_expect(p, TL_TOKEN_NAME, "an index");
    while (tl_accept(p, TL_TOKEN_COMMA));
    tl_expect(p, TL_TOKEN_COLON, "':' and a size");
    tl_sizing sizing = tl_parse_sizing(p);
    for (const tl_token *name = first; name <= last; name += 2) {
        tl_sizing *declared = &name->symbol->declared;
        if (declared->is_given &&
            (declared->domain != sizing.domain || declared->size != sizing.size))
            refuse_repeat(p, name, declared->span);
        *declared = sizing;
    }
}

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

/* values = value | "[" (values ("," values)* ","?)? "]" */
static void parse_values(tl_parser *p, const tl_statement *input, int axis)
{
    const tl_token *open = p->token;
    int rank = input->left->args.count;
    if ((axis < rank) != (open->kind == TL_TOKEN_OPEN_SQUARE))
        tl_refuse(p->program, open->span, "give one level of brackets for each axis",
                  "%s has %d %s, but these values are nested differently",
                  input->left->symbol->text, rank, tl_plural(rank, "axis", "axes"));
    if (axis == rank) {
        double value = parse_value(p);
        TL_PUSH(&p->program->arena, input->filling->values, value);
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

/* distribution = name "(" value ("," value)? ")" */
static void parse_distribution(tl_parser *p, tl_filling *filling)
{
    static const char *const needs[] = {"finite bounds, the lower one first",
                                        "a finite mean, and a deviation that is not negative",
                                        "a probability from 0 to 1"};
    tl_span span = p->token->span;
    filling->has_distribution = true;
    tl_distribution kind = filling->distribution = parse_distribution_name(p);
    tl_expect(p, TL_TOKEN_OPEN_ROUND, "'('");
    double a = filling->parameters[0] = parse_value(p), b = 0;
    if (kind != TL_BERNOULLI) {
        tl_expect(p, TL_TOKEN_COMMA, "',' and a second number");
        b = filling->parameters[1] = parse_value(p);
    }
    span.end = tl_expect(p, TL_TOKEN_CLOSE_ROUND, "')'")->span.end;
    bool is_valid = kind == TL_UNIFORM ? a <= b : kind == TL_GAUSSIAN ? b >= 0 : a >= 0 && a <= 1;
    if (!is_valid || !isfinite(b - a))
        tl_refuse(p->program, span, NULL, "%s needs %s", tl_distribution_name(kind), needs[kind]);
}

static const char *beside_program(tl_ast *program, const char *path)
{
    const char *own = program->source->path, *slash = own ? strrchr(own, '/') : NULL;
    return slash && *path != '/' ? TL_TEXT(program, "%.*s/%s", (int)(slash - own), own, path)
                                 : path;
}

/* input = "input" reference ("~" distribution | "=" (string | values))? */
static void parse_input(tl_parser *p)
{
    tl_arena *arena = &p->program->arena;
    tl_statement *input = add_statement(p, TL_INPUT);
    tl_term *left = input->left = tl_parse_reference(p);
    left->symbol->is_scalar = left->args.count == 0;
    tl_filling *filling = input->filling = TL_NEW(arena, tl_filling, 1);
    filling->parameters[0] = left->is_round ? 0 : -1;
    filling->parameters[1] = 1;
    if (p->token->kind == TL_TOKEN_END)
        return;
    if (tl_accept(p, TL_TOKEN_NOT)) {
        parse_distribution(p, filling);
        return;
    }
    tl_expect(p, TL_TOKEN_EQUALS, "'=' and values, or '~' and a distribution");
    if (tl_accept(p, TL_TOKEN_STRING)) {
        filling->path = beside_program(p->program, p->token[-1].symbol->text);
        return;
    }
    filling->shape = TL_NEW(arena, int64_t, left->args.count);
    for (int axis = 0; axis < left->args.count; axis++)
        filling->shape[axis] = TL_UNSIZED;
    parse_values(p, input, 0);
}

/* output = "output" name ("," name)* */
static void parse_output(tl_parser *p)
{
    do {
        const tl_token *name = tl_expect(p, TL_TOKEN_NAME, "a tensor's name");
        tl_term *term = tl_term_create(p->program, TL_TERM_NAME, name->span);
        term->symbol = name->symbol;
        TL_PUSH(&p->program->arena, p->program->requested, term);
    } while (tl_accept(p, TL_TOKEN_COMMA));
}

static const tl_token *parse_setting(tl_parser *p, const tl_token **setting)
{
    const tl_token *name = p->token++;
    if (*setting && (*setting)->symbol != name->symbol) {
        p->program->other = (*setting)->span;
        tl_refuse(p->program, name->span, "remove one of the two",
                  "line %d has already chosen %s for the whole file",
                  tl_line_of(p->program, (*setting)->span), (*setting)->symbol->text);
    }
    return *setting = name;
}

static void parse_strategy(tl_parser *p)
{
    tl_ast *program = p->program;
    const tl_token *name = parse_setting(p, &p->strategy);
    tl_require(program, name->span,
               tl_strategy_parse(name->symbol->text, &program->strategy, program->diag));
}

static void parse_dtype(tl_parser *p)
{
    tl_ast *program = p->program;
    const tl_token *name = parse_setting(p, &p->dtype);
    tl_require(program, name->span,
               tl_dtype_parse(name->symbol->text, &program->module.graph->dtype, program->diag));
}

static const struct {
    const char *keyword;
    void (*parse)(tl_parser *parser);
} declarations[] = {{"domain", parse_domain}, {"index", parse_index},       {"input", parse_input},
                    {"output", parse_output}, {"strategy", parse_strategy}, {"dtype", parse_dtype}};

/* The parser must know an index from a tensor at `i (...)`, even if its subscript comes later. */
static void mark_subscripts(tl_parser *p)
{
    const tl_token *subscripts_end = p->token;
    for (const tl_token *token = p->token; token->kind != TL_TOKEN_END; token++) {
        if (token->kind != TL_TOKEN_NAME)
            continue;
        if (!tl_opens_subscripts(token + 1) && token < subscripts_end)
            token->symbol->index_in = p->statement;
        else if (tl_opens_subscripts(token + 1) && token >= subscripts_end &&
                 !tl_function_named(token->symbol->text) && !token->symbol->is_scalar)
            subscripts_end = token + 1 + token[1].length;
    }
}

/* The token after a name and its brackets of that kind. */
static const tl_token *after_reference(const tl_token *name, tl_token_kind bracket)
{
    return name[1].kind == bracket ? name + 2 + name[1].length : name + 1;
}

/* Two names in a row may be a product, but more often the first is a misspelt keyword. */
static void check_keyword(tl_parser *p)
{
    const tl_token *word = p->token;
    tl_binder binder;
    if (word->kind != TL_TOKEN_NAME || word[1].kind != TL_TOKEN_NAME || word->symbol->is_scalar ||
        word->symbol->is_index || word->symbol->index_in == p->statement ||
        tl_reducer_named(word->symbol->text, &binder))
        return;
    tl_suggestion near = {.typed = word->symbol->text};
    for (int i = 0; i < TL_COUNT(declarations); i++)
        tl_suggestion_offer(&near, declarations[i].keyword);
    tl_suggestion_offer(&near, strchr("EF", *near.typed) ? "FORALL" : "forall");
    tl_suggestion_offer(&near, strchr("EF", *near.typed) ? "EXISTS" : "exists");
    if (near.best && near.distance <= 2)
        tl_refuse(p->program, word->span, tl_did_you_mean(p->program, near.best, NULL),
                  "unknown keyword '%s'", near.typed);
}

static void parse_formula(tl_parser *p)
{
    tl_ast *program = p->program;
    const tl_token *start = p->token;
    check_keyword(p);
    tl_statement *formula = add_statement(p, TL_FORMULA);
    formula->right = tl_parse_expression(p);
    formula->left = tl_term_create(program, TL_TERM_REFERENCE, formula->right->span);
    const char *name = TL_TEXT(program, "rule%d", ++p->formula_count);
    formula->left->symbol = tl_intern(program, name, strlen(name));
    if (start->kind == TL_TOKEN_NAME && !tl_function_named(start->symbol->text) &&
        after_reference(start, TL_TOKEN_OPEN_ROUND)->kind == TL_TOKEN_EQUALS)
        tl_remark(program, start->span, false,
                  "with round brackets this compares, and is the formula %s; to define %s, write "
                  "%s[...] = ...",
                  name, start->symbol->text, start->symbol->text);
}

/* equation = name ("[" subscripts "]")? "=" expression */
static void parse_equation(tl_parser *p)
{
    tl_statement *equation = add_statement(p, TL_EQUATION);
    equation->left = tl_parse_reference(p);
    p->token++;
    equation->right = tl_parse_expression(p);
    equation->left->symbol->is_scalar = equation->left->args.count == 0;
}

static bool starts_declaration(const tl_token *token, const char *keyword)
{
    return tl_token_is_word(token, keyword) && token[1].kind == TL_TOKEN_NAME;
}

static void parse_statement(tl_parser *p)
{
    for (int i = 0; i < TL_COUNT(declarations); i++)
        if (starts_declaration(p->token, declarations[i].keyword)) {
            p->token++;
            declarations[i].parse(p);
            return;
        }
    mark_subscripts(p);
    if (p->token->kind == TL_TOKEN_NAME &&
        after_reference(p->token, TL_TOKEN_OPEN_SQUARE)->kind == TL_TOKEN_EQUALS)
        parse_equation(p);
    else
        parse_formula(p);
    tl_statement *statement = p->program->statements.items[p->program->statements.count - 1];
    statement->span.end = p->token[-1].span.end;
}

/* An index declaration holds in the whole file, above it too. */
static void mark_declared_indices(const tl_token *tokens, int count)
{
    for (int i = 0; i < count; i++)
        if ((i == 0 || tokens[i - 1].kind == TL_TOKEN_END) &&
            starts_declaration(&tokens[i], "index"))
            for (const tl_token *name = &tokens[i + 1]; name->kind == TL_TOKEN_NAME; name += 2) {
                name->symbol->is_index = true;
                if (name[1].kind != TL_TOKEN_COMMA)
                    break;
            }
}

void tl_parse(tl_ast *program)
{
    int count;
    const tl_token *tokens = tl_tokenize(program, &count);
    mark_declared_indices(tokens, count);
    tl_parser parser = {.program = program, .token = tokens, .start = tokens};
    while (count > 0 && parser.token < tokens + count) {
        parser.statement++;
        parse_statement(&parser);
        tl_expect(&parser, TL_TOKEN_END, "the end of the statement");
    }
    tl_arena_release(tl_arena_scratch(&program->arena));
}
