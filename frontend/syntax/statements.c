#include <string.h>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/words.h"
#include "support/spelling.h"

tl_statement *tl_add_statement(tl_parser *parser, tl_statement_kind kind)
{
    tl_statement *statement = TL_NEW(&parser->program->arena, tl_statement, 1);
    statement->kind = kind;
    statement->span = parser->token->span;
    TL_PUSH(&parser->program->arena, parser->program->statements, statement);
    return statement;
}

static _Noreturn void refuse_repeat(tl_parser *p, const tl_token *name, tl_span first)
{
    p->program->other = first;
    tl_refuse(p->program, name->span, "remove one of the two", "%s is already declared on line %d",
              name->symbol->text, tl_line_of(p->program, first));
}

/* members = "{" (member ("," member)* ","?)? "}" */
static tl_members *parse_members(tl_parser *p, tl_symbol *domain)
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
        name->symbol->member_of = name->symbol->member_of ? name->symbol->member_of : domain;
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
        domain->members = parse_members(p, name->symbol);
        domain->size = domain->members->names.count;
    } else if (p->token->kind == TL_TOKEN_NUMBER ||
               (p->token->kind != TL_TOKEN_END && p->token[1].kind != TL_TOKEN_END)) {
        tl_sizing sizing = tl_parse_declared_sizing(p);
        if (sizing.formula)
            TL_PUSH(&p->program->arena, p->program->computed_sizes,
                    (tl_computed_size){domain, sizing.formula});
        else
            domain->size = sizing.size;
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
    tl_sizing sizing = tl_parse_declared_sizing(p);
    for (const tl_token *name = first; name <= last; name += 2) {
        tl_sizing *declared = &name->symbol->declared;
        if (declared->is_given &&
            (declared->domain != sizing.domain || declared->size != sizing.size ||
             declared->formula != sizing.formula))
            refuse_repeat(p, name, declared->span);
        *declared = sizing;
    }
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
} declarations[] = {{"domain", parse_domain},     {"index", parse_index},
                    {"input", tl_parse_input},    {"output", parse_output},
                    {"strategy", parse_strategy}, {"dtype", parse_dtype}};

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
                 !tl_function_named(token->symbol->text) && !token->symbol->has_no_axes)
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
    if (word->kind != TL_TOKEN_NAME || word[1].kind != TL_TOKEN_NAME || word->symbol->has_no_axes ||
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

/* As a formula, `Y[i] avg= X[i, j]` would compare with a random scalar called avg. */
static void refuse_average(tl_parser *p)
{
    const tl_token *sign = p->token->kind == TL_TOKEN_NAME ? tl_after_atom(p->token) : p->token;
    if (sign != p->token && tl_token_is_word(sign, "avg") && !sign->symbol->is_stated &&
        !sign->symbol->is_index && sign[1].kind == TL_TOKEN_EQUALS &&
        sign[1].span.begin == sign->span.end)
        tl_refuse(p->program, (tl_span){sign->span.begin, sign[1].span.end},
                  "write `Y[i] = MEAN j. X[i, j]`; or, to pool, `Y[i / 2] += X[i] / 2`",
                  "the signs of an equation are =, +=, max= and min=");
}

static void parse_formula(tl_parser *p)
{
    tl_ast *program = p->program;
    const tl_token *start = p->token;
    check_keyword(p);
    refuse_average(p);
    tl_statement *formula = tl_add_statement(p, TL_FORMULA);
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

/* Whether the statement at this token is an equation. In `A[i] max = 3`, max may be an index. */
static bool starts_equation(const tl_parser *p, const tl_token *name)
{
    if (name->kind != TL_TOKEN_NAME)
        return false;
    const tl_token *sign = tl_after_atom(name);
    if (tl_token_is_word(sign, "max") || tl_token_is_word(sign, "min"))
        return sign[1].kind == TL_TOKEN_EQUALS && !sign->symbol->is_index &&
               sign->symbol->index_in != p->statement;
    return sign->kind == TL_TOKEN_PLUS_EQUALS ||
           after_reference(name, TL_TOKEN_OPEN_SQUARE)->kind == TL_TOKEN_EQUALS;
}

/* equation = reference ("=" | "+=" | "max=" | "min=") expression */
static void parse_equation(tl_parser *p)
{
    tl_statement *equation = tl_add_statement(p, TL_EQUATION);
    equation->left = tl_parse_reference(p);
    if (p->token->kind == TL_TOKEN_PLUS_EQUALS)
        equation->sign = TL_REDUCE_SUM;
    else if (p->token->kind == TL_TOKEN_NAME)
        equation->sign = tl_token_is_word(p->token++, "max") ? TL_REDUCE_MAX : TL_REDUCE_MIN;
    p->token++;
    equation->right = tl_parse_expression(p);
    equation->left->symbol->is_scalar = equation->left->args.count == 0;
    equation->left->symbol->has_definition = true;
}

static bool starts_clause(const tl_token *name)
{
    return name->kind == TL_TOKEN_NAME && (tl_after_atom(name)->kind == TL_TOKEN_DOT ||
                                           tl_after_atom(name)->kind == TL_TOKEN_ARROW);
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
    p->is_in_equation = starts_equation(p, p->token);
    if (starts_clause(p->token))
        tl_parse_clause(p);
    else if (p->is_in_equation)
        parse_equation(p);
    else
        parse_formula(p);
    tl_statement *statement = p->program->statements.items[p->program->statements.count - 1];
    statement->span.end = p->token[-1].span.end;
}

/* An index or a scalar is one in the whole file, above its statement too. */
static void mark_declared_names(const tl_parser *p, const tl_token *first)
{
    if (starts_declaration(first, "index")) {
        for (const tl_token *name = first + 1; name->kind == TL_TOKEN_NAME; name += 2) {
            name->symbol->is_index = true;
            if (name[1].kind != TL_TOKEN_COMMA)
                break;
        }
        return;
    }
    bool is_input = starts_declaration(first, "input");
    const tl_token *name = first + is_input;
    if (!is_input && !starts_clause(name) && !starts_equation(p, name))
        return;
    name->symbol->is_stated = true;
    name->symbol->has_no_axes |= !tl_opens_subscripts(name + 1) || name[1].length == 1;
}

void tl_parse(tl_ast *program)
{
    int count;
    const tl_token *tokens = tl_tokenize(program, &count);
    tl_parser parser = {.program = program, .token = tokens, .start = tokens, .statement = 1};
    for (int i = 0; i < count; i++)
        if (i == 0 || tokens[i - 1].kind == TL_TOKEN_END)
            mark_declared_names(&parser, &tokens[i]);
    while (count > 0 && parser.token < tokens + count) {
        parse_statement(&parser);
        tl_expect(&parser, TL_TOKEN_END, "the end of the statement");
        parser.statement++;
    }
    tl_arena_release(tl_arena_scratch(&program->arena));
}
