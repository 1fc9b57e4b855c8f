#include "frontend/syntax/lexer.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

#include "frontend/syntax/words.h"

typedef struct {
    tl_ast *program;
    tl_arena *arena;
    const char *text;
    size_t at, length;
    bool is_new_line;
    bool is_in_rule; /* past its arrow */
    int start;       /* the statement's first token */
    TL_LIST(tl_token) tokens;
    tl_int_list open_brackets;
} lexer;

typedef struct {
    const char *text;
    tl_token_kind kind;
    tl_op op;
} spelling;

/* clang-format off */
/* A spelling comes before those that it starts with. */
static const spelling punctuation[] = {
    {"[", .kind = TL_TOKEN_OPEN_SQUARE}, {"]", .kind = TL_TOKEN_CLOSE_SQUARE},
    {"(", .kind = TL_TOKEN_OPEN_ROUND},  {")", .kind = TL_TOKEN_CLOSE_ROUND},
    {"{", .kind = TL_TOKEN_OPEN_BRACE},  {"}", .kind = TL_TOKEN_CLOSE_BRACE},
    {"<-", .kind = TL_TOKEN_ARROW}, {":-", .kind = TL_TOKEN_ARROW}, {"←", .kind = TL_TOKEN_ARROW},
    {"+=", .kind = TL_TOKEN_PLUS_EQUALS},
    {",", .kind = TL_TOKEN_COMMA}, {".", .kind = TL_TOKEN_DOT}, {":", .kind = TL_TOKEN_COLON},
    {";", .kind = TL_TOKEN_END},
    {"->", .kind = TL_TOKEN_IMPLIES}, {"=>", .kind = TL_TOKEN_IMPLIES},
    {"−>", .kind = TL_TOKEN_IMPLIES}, {"–>", .kind = TL_TOKEN_IMPLIES},
    {"→", .kind = TL_TOKEN_IMPLIES},  {"⇒", .kind = TL_TOKEN_IMPLIES},
    {"==", TL_TOKEN_COMPARISON, TL_OP_EQ}, {"=", TL_TOKEN_EQUALS, TL_OP_EQ},
    {"!=", TL_TOKEN_COMPARISON, TL_OP_NE}, {"≠", TL_TOKEN_COMPARISON, TL_OP_NE},
    {"<=", TL_TOKEN_COMPARISON, TL_OP_LE}, {"≤", TL_TOKEN_COMPARISON, TL_OP_LE},
    {">=", TL_TOKEN_COMPARISON, TL_OP_GE}, {"≥", TL_TOKEN_COMPARISON, TL_OP_GE},
    {"<", TL_TOKEN_COMPARISON, TL_OP_LT},  {">", TL_TOKEN_COMPARISON, TL_OP_GT},
    {"+", TL_TOKEN_SIGN, TL_OP_ADD}, {"-", TL_TOKEN_SIGN, TL_OP_SUB},
    {"−", TL_TOKEN_SIGN, TL_OP_SUB}, {"–", TL_TOKEN_SIGN, TL_OP_SUB},
    {"**", .kind = TL_TOKEN_POWER}, {"^", .kind = TL_TOKEN_POWER},
    {"*", TL_TOKEN_PRODUCT, TL_OP_MUL}, {"×", TL_TOKEN_PRODUCT, TL_OP_MUL},
    {"·", TL_TOKEN_PRODUCT, TL_OP_MUL}, {"⋅", TL_TOKEN_PRODUCT, TL_OP_MUL},
    {"/", TL_TOKEN_PRODUCT, TL_OP_DIV}, {"÷", TL_TOKEN_PRODUCT, TL_OP_DIV},
    {"%", TL_TOKEN_PRODUCT, TL_OP_MOD},
    {"||", .kind = TL_TOKEN_OR},  {"|", .kind = TL_TOKEN_OR},  {"∨", .kind = TL_TOKEN_OR},
    {"&&", .kind = TL_TOKEN_AND}, {"&", .kind = TL_TOKEN_AND}, {"∧", .kind = TL_TOKEN_AND},
    {"~", .kind = TL_TOKEN_NOT},  {"!", .kind = TL_TOKEN_NOT}, {"¬", .kind = TL_TOKEN_NOT},
    {"∃", .kind = TL_TOKEN_EXISTS}, {"∀", .kind = TL_TOKEN_FORALL}, {"∈", .kind = TL_TOKEN_IN},
};

static const spelling keywords[] = {
    {"and", .kind = TL_TOKEN_AND}, {"or", .kind = TL_TOKEN_OR}, {"not", .kind = TL_TOKEN_NOT},
    {"implies", .kind = TL_TOKEN_IMPLIES},
    {"exists", .kind = TL_TOKEN_EXISTS}, {"forall", .kind = TL_TOKEN_FORALL},
    {"if", .kind = TL_TOKEN_IF}, {"then", .kind = TL_TOKEN_THEN}, {"else", .kind = TL_TOKEN_ELSE},
};
/* clang-format on */

size_t tl_read_character(tl_ast *program, size_t at, int32_t *character)
{
    const tl_source *source = program->source;
    *character = 0;
    if (at >= source->length)
        return at;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)source->text + at,
                                               (utf8proc_ssize_t)(source->length - at), character);
    if (length <= 0 || *character == 0)
        tl_refuse(program, (tl_span){at, at + 1}, "save the program as UTF-8",
                  "the text is not UTF-8: byte 0x%02x cannot stand here",
                  (unsigned char)source->text[at]);
    return at + (size_t)length;
}

tl_token_kind tl_word_kind(const char *word)
{
    for (int i = 0; i < TL_COUNT(keywords); i++)
        if (tl_same_word(word, keywords[i].text))
            return keywords[i].kind;
    return TL_TOKEN_NAME;
}

bool tl_token_is_word(const tl_token *token, const char *word)
{
    return token->kind == TL_TOKEN_NAME && tl_same_word(token->symbol->text, word);
}

const tl_token *tl_after_atom(const tl_token *name)
{
    bool has_brackets = name[1].kind == TL_TOKEN_OPEN_ROUND || name[1].kind == TL_TOKEN_OPEN_SQUARE;
    return has_brackets ? name + 2 + name[1].length : name + 1;
}

static bool is_digit(int32_t character)
{
    return character >= '0' && character <= '9';
}

static bool is_single_quote(int32_t character)
{
    return character == '\'' || character == U'‘' || character == U'’';
}

static bool is_double_quote(int32_t character)
{
    return character == '"' || character == U'“' || character == U'”' || character == U'„';
}

static bool continues_name(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return tl_is_letter(character) || character == '_' || category == UTF8PROC_CATEGORY_ND ||
           category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
           (character >= (int32_t)U'₀' && character <= (int32_t)U'₉');
}

static int byte_at(const lexer *l, size_t at)
{
    return at < l->length ? l->text[at] : 0;
}

static bool looks_at(const lexer *l, const char *text)
{
    return l->text[l->at] == *text && strlen(text) <= l->length - l->at &&
           memcmp(l->text + l->at, text, strlen(text)) == 0;
}

static const tl_token *last_token(const lexer *l)
{
    static const tl_token start = {.kind = TL_TOKEN_END};
    return l->tokens.count ? &l->tokens.items[l->tokens.count - 1] : &start;
}

static bool follows_in(const lexer *l)
{
    return last_token(l)->kind == TL_TOKEN_IN || tl_token_is_word(last_token(l), "in");
}

static void end_statement(lexer *l)
{
    if (l->open_brackets.count > 0) {
        tl_span open = l->tokens.items[l->open_brackets.items[l->open_brackets.count - 1]].span;
        tl_refuse(l->program, open, "add the closing bracket", "this '%c' is never closed",
                  l->text[open.begin]);
    }
    tl_token last = *last_token(l);
    if (last.kind != TL_TOKEN_END)
        TL_PUSH(l->arena, l->tokens,
                (tl_token){.kind = TL_TOKEN_END, .span = {last.span.end, last.span.end}});
    l->start = l->tokens.count;
    l->is_in_rule = false;
}

static bool continues_statement(const lexer *l, tl_token_kind next)
{
    if (l->open_brackets.count > 0 || last_token(l)->kind >= TL_TOKEN_OPEN_ROUND)
        return true;
    if (l->is_in_rule)
        return next == TL_TOKEN_COMMA || next == TL_TOKEN_AND || next == TL_TOKEN_DOT;
    return next >= TL_TOKEN_THEN;
}

/* Whether the last token is the full stop of a fact or a rule. */
static bool ends_clause(const lexer *l)
{
    const tl_token *first = &l->tokens.items[l->start], *last = last_token(l);
    return last->kind == TL_TOKEN_DOT && l->open_brackets.count == 0 &&
           (l->is_in_rule || (first->kind == TL_TOKEN_NAME && tl_after_atom(first) == last));
}

static void match_bracket(lexer *l, const tl_token *close)
{
    char bracket = l->text[close->span.begin];
    if (l->open_brackets.count == 0)
        tl_refuse(l->program, close->span, "remove it, or add the opening bracket",
                  "this '%c' closes nothing", bracket);
    int start = l->open_brackets.items[--l->open_brackets.count];
    tl_token *open = &l->tokens.items[start];
    if (open->kind - TL_TOKEN_OPEN_ROUND != close->kind - TL_TOKEN_CLOSE_ROUND) {
        l->program->other = open->span;
        tl_refuse(l->program, close->span, "use the same kind of bracket at both ends",
                  "this '%c' does not match the '%c' before it", bracket,
                  l->text[open->span.begin]);
    }
    open->length = l->tokens.count - start;
}

static void emit(lexer *l, tl_token token, size_t end)
{
    token.span = (tl_span){l->at, end};
    l->at = end;
    if (token.kind == TL_TOKEN_END || (l->is_new_line && !continues_statement(l, token.kind)))
        end_statement(l);
    l->is_new_line = false;
    if (token.kind >= TL_TOKEN_CLOSE_ROUND && token.kind <= TL_TOKEN_CLOSE_BRACE)
        match_bracket(l, &token);
    if (token.kind >= TL_TOKEN_OPEN_ROUND && token.kind <= TL_TOKEN_OPEN_BRACE) {
        bool holds_subscripts = last_token(l)->kind == TL_TOKEN_NAME;
        if (l->open_brackets.count >= TL_MAX_NESTING + holds_subscripts)
            tl_refuse(l->program, token.span, "split it into several equations",
                      "the nesting here is deeper than the limit of %d levels", TL_MAX_NESTING);
        TL_PUSH(l->arena, l->open_brackets, l->tokens.count);
    }
    if (token.kind == TL_TOKEN_END)
        return;
    TL_PUSH(l->arena, l->tokens, token);
    l->is_in_rule |= token.kind == TL_TOKEN_ARROW;
    if (ends_clause(l))
        end_statement(l);
}

/* Any kind of prime becomes the plain one. */
static tl_symbol *intern(lexer *l, size_t begin, size_t end, size_t primes)
{
    char few[64];
    size_t capacity = 3 * (end - begin) + primes + 1; /* composing at most triples the length */
    char *text = capacity <= sizeof few ? few : TL_NEW(l->arena, char, capacity);
    int64_t length =
        tl_normalize(l->text + begin, end - begin, TL_COMPOSED, text, capacity - primes);
    if (length < 0)
        tl_refuse(l->program, (tl_span){0}, NULL, "out of memory");
    memset(text + length, '\'', primes);
    return tl_intern(l->program, text, (size_t)length + primes);
}

static void read_name(lexer *l)
{
    int32_t character;
    size_t end = l->at, next;
    while (next = tl_read_character(l->program, end, &character), continues_name(character))
        end = next;
    size_t stem_end = end, primes = 0;
    for (; character == '\'' || character == U'’' || character == U'′'; primes++) {
        end = next;
        next = tl_read_character(l->program, end, &character);
    }
    tl_symbol *word = intern(l, l->at, stem_end, primes);
    emit(l, (tl_token){tl_word_kind(word->text), .symbol = word}, end);
}

static size_t skip_digits(const lexer *l, size_t at)
{
    while (is_digit(byte_at(l, at)))
        at++;
    return at;
}

static void read_number(lexer *l)
{
    size_t end = skip_digits(l, l->at);
    bool is_stop =
        l->is_in_rule && continues_statement(l, TL_TOKEN_NUMBER) && !is_digit(byte_at(l, end + 1));
    if (byte_at(l, end) == '.' && !is_stop && !follows_in(l)) /* `IN 10.` ends a binder */
        end = skip_digits(l, end + 1);
    char *digits = tl_arena_printf(l->arena, "%.*s", (int)(end - l->at), l->text + l->at);
    if (byte_at(l, end) == 'e' || byte_at(l, end) == 'E') {
        int32_t sign;
        size_t next = tl_read_character(l->program, end + 1, &sign);
        bool is_negative = sign == '-' || sign == U'−' || sign == U'–';
        size_t exponent = is_negative || sign == '+' ? next : end + 1;
        if (is_digit(byte_at(l, exponent))) {
            end = skip_digits(l, exponent);
            digits = tl_arena_printf(l->arena, "%se%s%.*s", digits, is_negative ? "-" : "",
                                     (int)(end - exponent), l->text + exponent);
        }
    }
    double value = tl_read_double(digits, NULL);
    if (isinf(value))
        tl_refuse(l->program, (tl_span){l->at, end}, "write inf for infinity",
                  "this number is too large");
    emit(l, (tl_token){TL_TOKEN_NUMBER, .value = value}, end);
}

static void read_string(lexer *l, size_t begin, bool is_single)
{
    int32_t character;
    size_t end = begin, next = tl_read_character(l->program, end, &character);
    while (is_single ? !is_single_quote(character) : !is_double_quote(character)) {
        if (character == 0 || character == '\n' || character == '\r' || is_double_quote(character))
            tl_refuse(l->program, (tl_span){l->at, begin}, "close it on the same line",
                      "this quote is never closed");
        end = next;
        next = tl_read_character(l->program, end, &character);
    }
    tl_symbol *symbol = intern(l, begin, end, 0);
    symbol->is_quoted = true;
    emit(l, (tl_token){TL_TOKEN_STRING, .symbol = symbol}, next);
}

static void read_punctuation(lexer *l, int32_t character, size_t next)
{
    bool compares = l->is_in_rule && looks_at(l, "<-"); /* `x<-1` */
    for (int i = 0; i < TL_COUNT(punctuation); i++)
        if (looks_at(l, punctuation[i].text) &&
            !(compares && punctuation[i].kind == TL_TOKEN_ARROW)) {
            emit(l, (tl_token){punctuation[i].kind, .op = punctuation[i].op},
                 l->at + strlen(punctuation[i].text));
            return;
        }
    tl_span span = {l->at, next};
    if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC)
        tl_refuse(l->program, span, "remove it", "unexpected control character U+%04X", character);
    if (character == '?')
        tl_refuse(l->program, span,
                  "name the results: `output Y`. To ask about some members, write a rule: "
                  "`Answer(x) <- Ancestor(\"ann\", x)`",
                  "there are no queries with '?'");
    tl_refuse(l->program, span,
              character == U'²' || character == U'³' ? "write a power with ^" : "remove it",
              "unexpected character '%s' (U+%04X)", tl_excerpt(l->program, span), character);
}

/* In `SUM j.2 x[j]` the dot is the binder's. */
static bool starts_fraction(const lexer *l)
{
    const tl_token *last = last_token(l);
    bool is_attached = last->span.end == l->at &&
                       (last->kind == TL_TOKEN_NAME ||
                        (last->kind == TL_TOKEN_NUMBER && l->tokens.count > 1 &&
                         (last[-1].kind == TL_TOKEN_IN || tl_token_is_word(&last[-1], "in"))));
    return byte_at(l, l->at) == '.' && is_digit(byte_at(l, l->at + 1)) && !is_attached;
}

static void read_token(lexer *l)
{
    int32_t character;
    size_t next = tl_read_character(l->program, l->at, &character);
    if (character == '#') {
        while (l->at < l->length && l->text[l->at] != '\n' && l->text[l->at] != '\r')
            l->at++;
    } else if (tl_is_blank(character)) {
        l->is_new_line |= character == '\n' || character == '\r';
        l->at = next;
    } else if (tl_is_letter(character) || character == '_') {
        read_name(l);
    } else if (is_digit(character) || starts_fraction(l)) {
        read_number(l);
    } else if (is_double_quote(character) || is_single_quote(character)) {
        read_string(l, next, is_single_quote(character));
    } else {
        read_punctuation(l, character, next);
    }
}

const tl_token *tl_tokenize(tl_ast *program, int *count)
{
    lexer l = {.program = program,
               .arena = tl_arena_scratch(&program->arena),
               .text = program->source->text,
               .length = program->source->length};
    while (l.at < l.length)
        read_token(&l);
    end_statement(&l);
    *count = l.tokens.count;
    return l.tokens.items;
}
