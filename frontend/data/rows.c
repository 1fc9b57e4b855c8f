#include "frontend/data/rows.h"

#include <csv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <zlib.h>

#include "frontend/syntax/words.h"

enum { LONGEST_CELL = 1 << 16, LONGEST_ROW = 1 << 27, BLOCK_BYTES = 1 << 14 };
enum { NEVER_IN_UTF8 = 0xff };

typedef struct {
    tl_row_range range;
    tl_row_fn *visit;
    void *context;
    gzFile file;
    struct csv_parser parser;
    tl_status status;
    tl_diag *diag;
    bool is_done, follows_return, is_inside_line, is_in_comment;
    int64_t line, row_count;
    tl_table_row row;
    int cell_count, cell_room; /* the first counts the empty ones at the end too */
    char *text;                /* the row's cells, each with its NUL */
    size_t used, text_room;
} reader;

tl_status tl_fail_row(tl_diag *diag, const char *path, int64_t line, const char *advice,
                      const char *format, ...)
{
    char text[sizeof(tl_diag)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    tl_diag_set(diag, (tl_span){0}, "%s, line %" PRId64 ": %s", path, line, text);
    if (advice)
        tl_advise(diag, "%s", advice);
    return TL_ERR_INPUT;
}

static void stop(reader *r, const char *advice, const char *problem)
{
    r->status = tl_fail_row(r->diag, r->range.path, r->row.line, advice, "%s", problem);
    r->is_done = true;
}

static void stop_at_long_cell(reader *r)
{
    stop(r, "look for a quote that is never closed", "a cell is longer than the limit of 64 KiB");
}

/* For one more cell of any length. */
static bool make_room(reader *r)
{
    if (r->used + LONGEST_CELL <= r->text_room && r->cell_count < r->cell_room)
        return true;
    if (r->used > LONGEST_ROW) {
        stop(r, NULL, "the row is longer than the limit of 128 MiB");
        return false;
    }
    r->text_room = 2 * (r->used + LONGEST_CELL);
    r->cell_room = 2 * r->cell_count + 16;
    char *text = realloc(r->text, r->text_room);
    r->text = text ? text : r->text;
    free((void *)r->row.cells);
    r->row.cells = (const char **)calloc((size_t)r->cell_room, sizeof *r->row.cells);
    if (text && r->row.cells)
        return true;
    r->status = tl_fail_memory(r->diag);
    r->is_done = true;
    return false;
}

/* Finds the part between blanks, and counts line ends. False if the text is not UTF-8. */
static bool trim(reader *r, const char *text, size_t length, tl_span *kept)
{
    *kept = (tl_span){0};
    for (size_t at = 0; at < length;) {
        int32_t character = (unsigned char)text[at];
        bool is_plain = character > ' ' && character < 0x80;
        utf8proc_ssize_t size = is_plain
                                    ? 1
                                    : utf8proc_iterate((const utf8proc_uint8_t *)text + at,
                                                       (utf8proc_ssize_t)(length - at), &character);
        if (size <= 0 || character == 0)
            return false;
        r->line += character == '\n';
        if (is_plain || !tl_is_blank(character))
            *kept = (tl_span){kept->end ? kept->begin : at, at + (size_t)size};
        at += (size_t)size;
    }
    return true;
}

static void end_cell(void *text, size_t length, void *context)
{
    reader *r = context;
    tl_span kept;
    if (r->is_done)
        return;
    if (!trim(r, text, length, &kept) && r->row.line >= r->range.first_line) {
        stop(r, "save the table as CSV in UTF-8", "the text is not UTF-8");
        return;
    }
    length = kept.end - kept.begin;
    if ((length == 0 && r->range.delimiter == ' ') || !make_room(r))
        return;
    int64_t size = tl_normalize(length > 0 ? (char *)text + kept.begin : "", length, TL_COMPOSED,
                                r->text + r->used, LONGEST_CELL);
    if (size < 0) {
        stop_at_long_cell(r);
        return;
    }
    r->used += (size_t)size + 1;
    r->cell_count++;
    r->row.count = size > 0 ? r->cell_count : r->row.count;
}

static void visit_row(reader *r)
{
    const char *cell = r->text;
    for (int i = 0; i < r->row.count; i++, cell += strlen(cell) + 1)
        r->row.cells[i] = cell;
    r->row.is_split = r->cell_count > 1;
    r->status = r->visit(&r->row, r->context, r->diag);
    r->is_done = r->status != TL_OK || ++r->row_count == r->range.max_rows;
}

static void end_row(int ending, void *context)
{
    reader *r = context;
    bool is_second_half = ending == '\n' && r->follows_return && r->cell_count == 0;
    r->follows_return = ending == '\r';
    if (r->is_done || is_second_half)
        return;
    if (r->row.count > 0 && r->row.line >= r->range.first_line)
        visit_row(r);
    r->row.follows_gap = r->row.count == 0;
    r->row.line = ++r->line;
    r->row.count = r->cell_count = 0;
    r->used = 0;
}

static bool starts_comment(const reader *r, const char *at, const char *end)
{
    if (!tl_is_comment_mark(*at) || r->range.comments == TL_NO_COMMENTS)
        return false;
    int next = at + 1 < end ? at[1] : gzungetc(gzgetc(r->file), r->file);
    return r->range.comments == TL_ALL_COMMENTS || next == EOF || strchr(" \t\r\n#%", next);
}

/* Comments become blank lines before a quote in them can be taken for one. */
static void blank_out(reader *r, char *at, const char *end)
{
    for (; at < end; at++) {
        bool is_line_end = *at == '\n' || *at == '\r';
        r->is_in_comment =
            r->is_inside_line ? r->is_in_comment && !is_line_end : starts_comment(r, at, end);
        r->is_inside_line = !is_line_end;
        r->row.is_among_comments |= r->is_in_comment;
        if (r->is_in_comment || (*at == '\t' && r->range.delimiter == ' '))
            *at = ' ';
    }
}

static tl_status check_stream(const reader *r, tl_diag *diag)
{
    int error;
    gzerror(r->file, &error);
    if (error == Z_OK)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "cannot read %s%s", r->range.path,
                   error == Z_ERRNO ? "" : ": its compressed data is damaged or cut short");
}

static tl_status feed(void *context, tl_diag *diag)
{
    reader *r = context;
    char block[BLOCK_BYTES];
    for (size_t length = sizeof block, done = 0; length == sizeof block && !r->is_done;
         done += length) {
        length = gzfread(block, 1, sizeof block, r->file);
        TL_TRY(check_stream(r, diag));
        size_t mark = done == 0 && length >= 3 && memcmp(block, TL_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
        if (r->range.comments != TL_NO_COMMENTS || r->range.delimiter == ' ')
            blank_out(r, block + mark, block + length);
        if (csv_parse(&r->parser, block + mark, length - mark, end_cell, end_row, r) !=
            length - mark)
            return tl_fail_memory(diag);
        if (!r->is_done && csv_get_buffer_size(&r->parser) > (size_t)2 * LONGEST_CELL)
            stop_at_long_cell(r);
    }
    csv_fini(&r->parser, end_cell, end_row, r);
    return r->status;
}

tl_status tl_read_rows(tl_arena *arena, tl_row_range range, tl_row_fn *visit, void *context,
                       tl_diag *diag)
{
    reader r = {range, visit, context, .diag = diag, .line = 1, .row.line = 1};
    TL_TRY(tl_data_check(range.path, diag));
    r.file = gzopen(range.path, "rbe");
    if (!r.file)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read %s", range.path);
    csv_init(&r.parser, CSV_REPALL_NL);
    csv_set_delim(&r.parser, (unsigned char)range.delimiter);
    csv_set_quote(&r.parser, range.is_unquoted ? NEVER_IN_UTF8 : CSV_QUOTE);
    tl_status status = tl_arena_guard(arena, feed, &r, diag);
    csv_free(&r.parser);
    gzclose(r.file);
    free(r.text);
    free((void *)r.row.cells);
    return status;
}

tl_table_row tl_row_copy(tl_arena *arena, const tl_table_row *row)
{
    tl_table_row copy = *row;
    copy.cells = TL_NEW(arena, const char *, row->count);
    for (int i = 0; i < row->count; i++)
        copy.cells[i] = tl_arena_strdup(arena, row->cells[i]);
    return copy;
}

bool tl_cell_needs_apostrophe(const char *text)
{
    while (*text == ' ' || *text == '\'')
        text++;
    return *text && strchr("=+-@\t\r\n", *text);
}
