#include "cli/output.h"

#include <stdarg.h>
#include <string.h>

#include "bench/json.h"
#include "bench/table.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/results.h"
#include "support/integer.h"

enum { CONTEXT_BYTES = 80 }; /* shown on either side of a place in a long line */

void cli_print_json(FILE *out, const json_t *document)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

tl_status cli_print_document(cli_options *options, json_t *document, cli_text_fn *as_text,
                             tl_status status, tl_diag *diag)
{
    if (!document)
        return status == TL_OK ? tl_fail_memory(diag) : status;
    tl_status printing = TL_OK;
    if (options->format == CLI_FORMAT_TEXT)
        as_text(stdout, document);
    else
        printing = cli_export(options, document, diag);
    json_decref(document);
    return printing == TL_OK ? status : printing;
}

tl_status cli_check_format(const cli_options *options, cli_format also, tl_diag *diag)
{
    if (options->format <= CLI_FORMAT_JSON || options->format == also)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "`%s` has only the formats %s", options->command->name,
                   also == CLI_FORMAT_CSV ? "text, json and csv" : "text and json");
}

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

/* Whatever is not UTF-8, or would steer the terminal, is replaced. */
static void print_safely(const char *text, size_t length)
{
    json_t *mended = tl_json_textn(text, length);
    if (mended)
        tl_print_plain(stderr, json_string_value(mended), json_string_length(mended));
    json_decref(mended);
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
    print_safely(text + begin, end - begin);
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
        print_safely(text, strlen(text));
        fputc('\n', stderr);
        return;
    }
    tl_place place = tl_source_locate(source, span.begin);
    fprintf(stderr, "%s:%d:%d: %s: ", file_of(source), place.line, place.column, severity);
    print_safely(text, strlen(text));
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
        print_safely(line, length);
        fputc('\n', stderr);
        line += length + (line[length] != '\0');
    }
}

void cli_note(const cli_options *options, const char *format, ...)
{
    if (options->settings.monitor->verbosity == TL_QUIET)
        return;
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    cli_print_message(NULL, (tl_span){0}, "note", text);
}

json_t *cli_error_json(const tl_source *source, const tl_diag *diag)
{
    bool has_place = is_placed(source, diag->span);
    tl_place place = has_place ? tl_source_locate(source, diag->span.begin) : (tl_place){0};
    return json_pack("{s{so so so so so}}", "error", "message", tl_json_text(diag->text), "file",
                     tl_json_text(source && source->text ? file_of(source) : NULL), "line",
                     has_place ? json_integer(place.line) : json_null(), "column",
                     has_place ? json_integer(place.column) : json_null(), "advice",
                     tl_json_text(diag->advice[0] ? diag->advice : NULL));
}
