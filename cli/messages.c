#include "cli/messages.h"

#include <stdarg.h>
#include <string.h>

#include "cli/progress.h"
#include "support/integer.h"

enum { CONTEXT_BYTES = 80 }; /* shown on either side of a place in a long line */

static bool is_placed(const tl_source *source, tl_span span)
{
    return source && source->text && span.end > 0 && span.begin <= source->length;
}

static const char *file_of(const tl_source *source)
{
    if (source->path)
        return source->path;
    if (source->is_einsum)
        return "<einsum>";
    return source->name && strcmp(source->name, "stdin") == 0 ? "<stdin>" : "<inline>";
}

static size_t character_start(const char *text, size_t at, size_t least)
{
    while (at > least && (text[at] & 0xC0) == 0x80)
        at--;
    return at;
}

static void print_excerpt(const tl_source *source, tl_span span, tl_span line)
{
    const char *text = source->text;
    size_t at = (size_t)tl_clamp((int64_t)span.begin, (int64_t)line.begin, (int64_t)line.end);
    size_t begin = line.begin, end = line.end;
    if (at - begin > CONTEXT_BYTES)
        begin = character_start(text, at - CONTEXT_BYTES, begin);
    if (end - at > CONTEXT_BYTES)
        end = character_start(text, at + CONTEXT_BYTES, at);
    const char *lead = begin > line.begin ? "  ..." : "  ";
    fputs(lead, stderr);
    tl_print_plain(stderr, text + begin, end - begin);
    fprintf(stderr, "%s\n%*s^", end < line.end ? "..." : "",
            (int)strlen(lead) + tl_text_width(text + begin, at - begin), "");
    size_t marked = (size_t)tl_clamp((int64_t)span.end, (int64_t)at, (int64_t)end) - at;
    for (int i = tl_text_width(text + at, marked); i > 1; i--)
        fputc('~', stderr);
    fputc('\n', stderr);
}

void cli_print_message(const tl_source *source, tl_span span, const char *severity,
                       const char *text)
{
    cli_progress_clear();
    if (!is_placed(source, span)) {
        fprintf(stderr, "tlbench: %s: ", severity);
        tl_print_plain(stderr, text, strlen(text));
        fputc('\n', stderr);
        return;
    }
    tl_place place = tl_source_locate(source, span.begin);
    fprintf(stderr, "%s:%d:%d: %s: ", file_of(source), place.line, place.column, severity);
    tl_print_plain(stderr, text, strlen(text));
    fputc('\n', stderr);
    print_excerpt(source, span, place.whole_line);
}

void cli_print_error(const tl_source *source, const tl_diag *diag)
{
    cli_print_message(source, diag->span, "error", diag->text);
    if (is_placed(source, diag->other))
        cli_print_message(source, diag->other, "note", "the other place");
    for (const char *line = diag->advice; *line;) {
        size_t length = strcspn(line, "\n");
        fputs(line == diag->advice ? "  help: " : "        ", stderr);
        tl_print_plain(stderr, line, length);
        fputc('\n', stderr);
        line += length + (line[length] != '\0');
    }
}

void cli_note(const cli_request *request, const char *format, ...)
{
    if (request->options.quiet)
        return;
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    cli_print_message(NULL, (tl_span){0}, "note", text);
}

tl_error_report cli_describe_error(const tl_source *source, const tl_diag *diag)
{
    tl_error_report error = {.message = diag->text,
                             .file = source && source->text ? file_of(source) : "",
                             .line = TL_UNKNOWN,
                             .column = TL_UNKNOWN,
                             .advice = diag->advice};
    if (is_placed(source, diag->span)) {
        tl_place place = tl_source_locate(source, diag->span.begin);
        error.line = place.line;
        error.column = place.column;
    }
    return error;
}
