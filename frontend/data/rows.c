#include "frontend/data/rows.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <utf8proc.h>

#include "frontend/syntax/words.h"

enum { LONGEST_ROW = 1 << 16, LONGEST_NUMBER = 400 };

typedef struct {
    tl_row_range range;
    tl_row_fn *visit;
    void *context;
    FILE *file;
    struct csv_parser parser;
    tl_status status;
    tl_diag *diag;
    bool is_done, follows_return;
    int64_t line, row_count;
    tl_table_row row;
    int cell_count;
    size_t used;
    char text[LONGEST_ROW];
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

static void stop_at_long_row(reader *r)
{
    stop(r, "look for a quote that is never closed", "the row is longer than the limit of 64 KiB");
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
    int place = r->cell_count < TL_COUNT(r->row.cells) ? r->cell_count : TL_COUNT(r->row.cells) - 1;
    r->cell_count++;
    r->row.cells[place] = length == 0 && place < r->row.count ? r->row.cells[place] : "";
    if (length == 0)
        return;
    int64_t size = tl_normalize((char *)text + kept.begin, length, TL_COMPOSED, r->text + r->used,
                                LONGEST_ROW - r->used);
    if (size < 0) {
        stop_at_long_row(r);
        return;
    }
    r->row.cells[place] = r->text + r->used;
    r->used += (size_t)size + 1;
    r->row.count = place + 1;
}

static void end_row(int ending, void *context)
{
    reader *r = context;
    bool is_second_half = ending == '\n' && r->follows_return && r->cell_count == 0;
    r->follows_return = ending == '\r';
    if (r->is_done || is_second_half)
        return;
    r->row.is_split = r->cell_count > 1;
    if (r->row.count > 0 && r->row.line >= r->range.first_line) {
        r->status = r->visit(&r->row, r->context, r->diag);
        r->is_done = r->status != TL_OK || ++r->row_count == r->range.max_rows;
    }
    r->row.follows_gap = r->row.count == 0;
    r->row.line = ++r->line;
    r->row.count = r->cell_count = 0;
    r->used = 0;
}

static tl_status feed(void *context, tl_diag *diag)
{
    reader *r = context;
    char block[1 << 14];
    for (bool is_first = true, is_last = false; !is_last && !r->is_done; is_first = false) {
        size_t length = fread(block, 1, sizeof block, r->file);
        if (ferror(r->file))
            return tl_fail(diag, TL_ERR_INPUT, "cannot read %s", r->range.path);
        is_last = feof(r->file);
        size_t mark = is_first && length >= 3 && memcmp(block, TL_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
        if (csv_parse(&r->parser, block + mark, length - mark, end_cell, end_row, r) !=
            length - mark)
            return tl_fail_memory(diag);
        if (!r->is_done && csv_get_buffer_size(&r->parser) > (size_t)2 * LONGEST_ROW)
            stop_at_long_row(r);
    }
    csv_fini(&r->parser, end_cell, end_row, r);
    return r->status;
}

tl_status tl_read_rows(tl_arena *arena, tl_row_range range, tl_row_fn *visit, void *context,
                       tl_diag *diag)
{
    reader r = {range, visit, context, .diag = diag, .line = 1, .row.line = 1};
    TL_TRY(tl_data_open(range.path, &r.file, diag));
    csv_init(&r.parser, CSV_REPALL_NL);
    csv_set_delim(&r.parser, (unsigned char)range.delimiter);
    tl_status status = tl_arena_guard(arena, feed, &r, diag);
    csv_free(&r.parser);
    fclose(r.file);
    return status;
}

bool tl_cell_needs_apostrophe(const char *text)
{
    while (*text == ' ' || *text == '\'')
        text++;
    return *text && strchr("=+-@\t\r\n", *text);
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

bool tl_cell_position(const char *cell, int64_t *position)
{
    size_t digits = count_digits(cell);
    if (digits == 0 || digits > 15 || (cell[digits] && strcmp(cell + digits, ".0") != 0))
        return false;
    *position = 0;
    for (size_t i = 0; i < digits; i++)
        *position = 10 * *position + (cell[i] - '0');
    return true;
}

/* The length of a mark between thousands, if one stands here. */
static size_t group_mark(const char *text, char decimal)
{
    const char *marks[] = {decimal == '.' ? "," : ".", " ", "'", "’", "\u00a0", "\u202f"};
    for (int i = 0; *text && i < TL_COUNT(marks); i++)
        if (strncmp(text, marks[i], strlen(marks[i])) == 0 &&
            count_digits(text + strlen(marks[i])) == 3)
            return strlen(marks[i]);
    return 0;
}

static bool read_truth(const char *cell, double *value)
{
    static const char *const words[] = {"false", "true", "no", "yes"};
    for (int i = 0; i < TL_COUNT(words); i++)
        if (tl_same_word(cell, words[i])) {
            *value = i % 2;
            return true;
        }
    return false;
}

bool tl_cell_value(const char *cell, char decimal, double *value)
{
    if (strlen(cell) >= LONGEST_NUMBER || strpbrk(cell, "xX("))
        return false;
    char plain[LONGEST_NUMBER], *out = plain, *end;
    size_t sign = strncmp(cell, "−", strlen("−")) == 0 ? strlen("−") : *cell == '-';
    if (sign)
        *out++ = '-';
    const char *at = cell + sign;
    size_t digits = count_digits(at);
    bool may_group = digits >= 1 && digits <= 3 && *at != '0';
    for (size_t mark = 1; mark > 0; at += mark, digits = 3) {
        out = mempcpy(out, at, digits);
        at += digits;
        mark = may_group ? group_mark(at, decimal) : 0;
    }
    for (; *at; at++) {
        if (*at != decimal && (*at == '.' || *at == ','))
            return false;
        *out++ = (char)(*at == decimal ? '.' : *at);
    }
    *out = '\0';
    *value = tl_read_double(plain, &end);
    return (end != plain && !*end) || read_truth(cell, value);
}

bool tl_cell_is_value(const char *cell)
{
    double value;
    return tl_cell_value(cell, '.', &value) || tl_cell_value(cell, ',', &value);
}
