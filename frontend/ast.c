#include "frontend/ast.h"

#include <stdarg.h>
#include <string.h>
#include <utf8proc.h>

#include "support/integer.h"

enum { LONGEST_EXCERPT = 120 };

/* Longer than a diagnostic, so that tl_diag_set is what cuts a long message, at a character. */
typedef char message_buffer[sizeof(tl_diag)];

_Noreturn void tl_refuse(tl_ast *program, tl_span span, const char *advice, const char *format, ...)
{
    message_buffer text;
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    tl_diag_set(program->diag, span, "%s", text);
    program->diag->other = program->other;
    if (advice)
        tl_advise(program->diag, "%s", advice);
    longjmp(program->refusal, 1);
}

void tl_require(tl_ast *program, tl_span span, tl_status status)
{
    if (status == TL_OK)
        return;
    program->diag->span = span;
    longjmp(program->refusal, 1);
}

void tl_remark(tl_ast *program, tl_span span, bool is_warning, const char *format, ...)
{
    if (program->notes.count > TL_MAX_NOTES)
        return;
    message_buffer text;
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    tl_diag cut;
    tl_diag_set(&cut, span, "%s", text);
    tl_note note = {span, is_warning, tl_arena_strdup(&program->arena, cut.text)};
    if (program->notes.count == TL_MAX_NOTES)
        note = (tl_note){.text = "further notes are left out"};
    TL_PUSH(&program->arena, program->notes, note);
    program->module.notes = program->notes.items;
    program->module.note_count = program->notes.count;
}

const char *tl_did_you_mean(tl_ast *program, const char *best, const char *otherwise)
{
    return best ? TL_TEXT(program, "did you mean '%s'?", best) : otherwise;
}

static bool continues_character(char byte)
{
    return utf8proc_utf8class[(unsigned char)byte] == 0;
}

const char *tl_excerpt(tl_ast *program, tl_span span)
{
    const char *text = program->source->text + span.begin;
    int length = (int)(span.end - span.begin), head = length, tail = length;
    if (length > LONGEST_EXCERPT) {
        for (head = LONGEST_EXCERPT / 2; head > 0 && continues_character(text[head]);)
            head--;
        for (tail = length - LONGEST_EXCERPT / 4; tail < length && continues_character(text[tail]);)
            tail++;
    }
    char *line = TL_TEXT(program, "%.*s%s%.*s", head, text, head < tail ? " ... " : "",
                         length - tail, text + tail);
    for (char *at = line; (at = strpbrk(at, "\r\n\t"));)
        *at = ' ';
    return line;
}

static bool ends_line(const tl_source *source, size_t at)
{
    return source->text[at] == '\n' ||
           (source->text[at] == '\r' && (at + 1 == source->length || source->text[at + 1] != '\n'));
}

tl_place tl_source_locate(const tl_source *source, size_t offset)
{
    size_t start = source->length >= 3 && memcmp(source->text, TL_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    tl_place place = {.line = 1, .column = 1, .whole_line = {start, start}};
    size_t end = (size_t)tl_clamp((int64_t)offset, (int64_t)start, (int64_t)source->length);
    for (size_t at = start; at < end; at++)
        if (ends_line(source, at))
            place = (tl_place){place.line + 1, 1, {at + 1, at + 1}};
        else if (!continues_character(source->text[at]))
            place.column++;
    end = place.whole_line.begin;
    while (end < source->length && source->text[end] != '\n' && source->text[end] != '\r')
        end++;
    place.whole_line.end = end;
    return place;
}

int tl_line_of(const tl_ast *program, tl_span span)
{
    return tl_source_locate(program->source, span.begin).line;
}

tl_symbol *tl_intern(tl_ast *program, const char *text, size_t length)
{
    void **slot = tl_map_slot(&program->arena, &program->symbols, text, length);
    if (!*slot) {
        tl_symbol *symbol = *slot = TL_NEW(&program->arena, tl_symbol, 1);
        /* The graph keeps the names of indices. */
        symbol->text =
            memcpy(TL_NEW(&program->module.graph->arena, char, length + 1), text, length);
        TL_PUSH(&program->arena, program->names, symbol);
    }
    return *slot;
}

tl_symbol *tl_find_symbol(const tl_ast *program, const char *text)
{
    return tl_map_get(&program->symbols, text, strlen(text));
}

tl_term *tl_term_create(tl_ast *program, tl_term_kind kind, tl_span span)
{
    tl_term *term = TL_NEW(&program->arena, tl_term, 1);
    term->kind = kind;
    term->span = span;
    return term;
}

void tl_term_append(tl_ast *program, tl_term *term, tl_term *arg)
{
    TL_PUSH(&program->arena, term->args, arg);
    if (arg->span.end > term->span.end)
        term->span.end = arg->span.end;
}
