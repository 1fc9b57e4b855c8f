/* How a table is written: its delimiter, any title above it, and whether it has a header. */
#include <inttypes.h>
#include <string.h>

#include "frontend/data/table.h"
#include "frontend/syntax/words.h"

enum { SAMPLE_ROWS = 40, MAX_TITLE_ROWS = 10 };

typedef struct {
    tl_arena *arena;
    tl_table *table;
    tl_hint_fn *hint;
    void *context;
    tl_table_row *rows;
    int count;
} sample;

static tl_table_row copy_row(tl_arena *arena, const tl_table_row *row)
{
    tl_table_row copy = *row;
    for (int i = 0; i < row->count; i++)
        copy.cells[i] = tl_arena_strdup(arena, row->cells[i]);
    return copy;
}

static tl_status keep_row(const tl_table_row *row, void *context, tl_diag *diag)
{
    (void)diag;
    sample *s = context;
    s->rows[s->count++] = copy_row(tl_arena_scratch(s->arena), row);
    return TL_OK;
}

static tl_status take_sample(sample *s, char delimiter, tl_diag *diag)
{
    tl_row_range range = s->table->rows;
    range.delimiter = delimiter;
    range.max_rows = SAMPLE_ROWS;
    s->count = 0;
    return tl_read_rows(s->arena, range, keep_row, s, diag);
}

/* Whether the sample is a plain list, in which a few names happen to hold the delimiter. */
static bool is_inside_names(const sample *s)
{
    int split = 0;
    for (int i = 0; i < s->count; i++) {
        const tl_table_row *row = &s->rows[i];
        if (row->is_split && (row->count == 1 || tl_cell_is_value(row->cells[1])))
            return false;
        split += row->is_split;
    }
    return s->table->rank == 1 && 2 * split < s->count;
}

/* The one that splits most rows, and then into the right number of cells. A tie goes against the
 * comma, which may be a decimal mark. */
static char find_delimiter(sample *s, tl_diag *diag)
{
    char best = ',';
    int best_score = 0, rank = s->table->rank;
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        int score = 0;
        if (take_sample(s, *candidate, diag) != TL_OK)
            continue;
        for (int i = 0; i < s->count; i++)
            if (s->rows[i].is_split)
                score += 2 + (s->rows[i].count == rank || s->rows[i].count == rank + 1);
        if (score > best_score && !is_inside_names(s)) {
            best = *candidate;
            best_score = score;
        }
    }
    return best;
}

/* Whether a cell such as `Source`, `user_id` or `node 2` reads like a column's name. */
static bool is_common_heading(const char *cell)
{
    static const char *const words[] = {
        "from",   "to",       "source",   "target",   "src",    "dst",     "dest",   "destination",
        "origin", "start",    "end",      "head",     "tail",   "subject", "object", "relation",
        "id",     "name",     "key",      "index",    "row",    "col",     "column", "field",
        "node",   "vertex",   "entity",   "item",     "member", "person",  "people", "friend",
        "who",    "whom",     "parent",   "child",    "user",   "role",    "group",  "resource",
        "label",  "category", "type",     "class",    "city",   "country", "value",  "weight",
        "score",  "count",    "product",  "customer", "first",  "second",  "left",   "right",
        "other",  "username", "follower", "followee"};
    char word[16] = {0};
    size_t length = strcspn(cell, " _-0123456789");
    if (length >= sizeof word)
        return false;
    memcpy(word, cell, length);
    for (int i = 0; i < TL_COUNT(words); i++)
        if (tl_same_word(word, words[i]))
            return true;
    return false;
}

static bool recurs(const sample *s, int at, const char *cell)
{
    for (int i = at + 1; i < s->count; i++)
        for (int column = 0; column < s->table->rank && column < s->rows[i].count; column++)
            if (strcmp(cell, s->rows[i].cells[column]) == 0)
                return true;
    return false;
}

/* Whether the cells below are numbered like this one, as under `user1` in a list of users. */
static bool starts_a_series(const sample *s, int at, int column)
{
    const char *cell = s->rows[at].cells[column];
    size_t stem = strcspn(cell, "0123456789");
    return stem > 0 && cell[stem] && at + 1 < s->count && column < s->rows[at + 1].count &&
           strncmp(cell, s->rows[at + 1].cells[column], stem) == 0;
}

static bool has_numbers_below(const sample *s, int at, int column)
{
    int numbers = 0;
    for (int i = at + 1; i < s->count; i++)
        if (column < s->rows[i].count) {
            if (!tl_cell_is_value(s->rows[i].cells[column]))
                return false;
            numbers++;
        }
    return numbers > 0;
}

typedef struct {
    bool is_fact, is_header;
    int headings; /* cells that read like a column's name */
} evidence;

static evidence weigh(const sample *s, int at)
{
    const tl_table_row *row = &s->rows[at];
    int rank = s->table->rank;
    evidence found = {0};
    for (int column = 0; column < rank && column < row->count; column++) {
        const char *cell = row->cells[column];
        tl_cell_hint hint = s->hint(column, cell, s->context);
        found.is_fact |= hint == TL_CELL_MEMBER || tl_cell_is_value(cell) || recurs(s, at, cell) ||
                         starts_a_series(s, at, column);
        found.is_header |= has_numbers_below(s, at, column);
        found.headings += hint == TL_CELL_HEADING || is_common_heading(cell);
    }
    if (row->count > rank) {
        bool has_value = tl_cell_is_value(row->cells[rank]);
        found.is_fact |= has_value;
        found.is_header |= has_numbers_below(s, at, rank);
    }
    found.is_header =
        !found.is_fact && row->count >= rank && (found.is_header || found.headings == rank);
    return found;
}

static bool is_title(const sample *s, int at)
{
    return s->rows[at].count == 1 && !tl_cell_is_value(s->rows[at].cells[0]);
}

static tl_status refuse_title(const sample *s, int last, tl_diag *diag)
{
    const char *advice = tl_arena_printf(s->arena,
                                         "if the table starts below it, pass --skip-lines %" PRId64
                                         "; if it is a fact, pass --header no",
                                         s->rows[last].line);
    return tl_fail_row(diag, s->table->rows.path, s->rows[last].line, advice,
                       "'%s' could be a title or a fact", s->rows[last].cells[0]);
}

/* Passes over rows of one cell above a wider table. */
static int skip_title(const sample *s)
{
    int at = 0;
    while (at < s->count - 1 && at < MAX_TITLE_ROWS && is_title(s, at))
        at++;
    bool is_wider = s->rows[at].count > 1 && (s->table->rank > 1 || weigh(s, at).is_header);
    return is_wider ? at : 0;
}

static tl_status judge_first_row(const sample *s, int at, tl_diag *diag)
{
    evidence first = weigh(s, at);
    for (int below = at + 1; !first.is_fact && below < s->count && below <= at + 3; below++) {
        evidence next = weigh(s, below);
        if (next.is_header && (!first.is_header || s->rows[below].follows_gap))
            return refuse_title(s, below - 1, diag);
        if (next.is_fact)
            break;
    }
    bool is_open = !first.is_fact && !first.is_header;
    if (is_open && at + 1 < s->count &&
        (s->rows[at + 1].follows_gap || s->rows[at + 1].count > s->rows[at].count))
        return refuse_title(s, at, diag);
    if (is_open && first.headings > 0)
        return tl_fail_row(diag, s->table->rows.path, s->rows[at].line, TL_HEADER_ADVICE,
                           "the row that starts with '%s' could be a header or a fact",
                           s->rows[at].cells[0]);
    s->table->verdict = first.is_header ? TL_FIRST_ROW_IS_HEADER
                        : first.is_fact ? TL_FIRST_ROW_IS_FACT
                                        : TL_FIRST_ROW_IN_DOUBT;
    return TL_OK;
}

tl_status tl_table_find_layout(tl_arena *arena, tl_table *table, const tl_table_format *format,
                               tl_hint_fn *hint, void *context, tl_diag *diag)
{
    sample s = {
        arena, table, hint, context, TL_NEW(tl_arena_scratch(arena), tl_table_row, SAMPLE_ROWS), 0};
    table->decimal = format->decimal;
    table->rows.first_line = (int64_t)format->skip_lines + 1;
    table->rows.delimiter =
        (char)(format->delimiter ? format->delimiter : find_delimiter(&s, diag));
    TL_TRY(take_sample(&s, table->rows.delimiter, diag));
    if (s.count == 0)
        return TL_OK;
    int at = skip_title(&s);
    table->title_line = at > 0 ? s.rows[at - 1].line : 0;
    table->first_row = copy_row(arena, &s.rows[at]);
    table->verdict =
        format->header == TL_HEADER_YES ? TL_FIRST_ROW_IS_HEADER : TL_FIRST_ROW_IS_FACT;
    if (format->header == TL_HEADER_AUTO && s.rows[at].count >= table->rank)
        TL_TRY(judge_first_row(&s, at, diag));
    table->rows.first_line = s.rows[at].line + (table->verdict == TL_FIRST_ROW_IS_HEADER);
    tl_arena_release(tl_arena_scratch(arena));
    return TL_OK;
}
