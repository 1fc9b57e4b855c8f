/* Where a table's facts start: below any title, and below its header if it has one. */
#include <inttypes.h>
#include <string.h>

#include "frontend/data/sample.h"
#include "frontend/syntax/words.h"

enum { LONGEST_INDEX_NAME = 2 };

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

static bool recurs(const tl_table_sample *s, int at, const char *cell)
{
    for (int i = at + 1; i < s->count; i++)
        for (int column = 0; column < s->table->rank && column < s->rows[i].count; column++)
            if (strcmp(cell, s->rows[i].cells[column]) == 0)
                return true;
    return false;
}

/* Whether the cells below are numbered like this one, as under `user1` in a list of users. */
static bool starts_a_series(const tl_table_sample *s, int at, int column)
{
    const char *cell = s->rows[at].cells[column];
    size_t stem = strcspn(cell, "0123456789");
    return stem > 0 && cell[stem] && at + 1 < s->count && column < s->rows[at + 1].count &&
           strncmp(cell, s->rows[at + 1].cells[column], stem) == 0;
}

static bool has_numbers_below(const tl_table_sample *s, int at, int column)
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

static evidence weigh(const tl_table_sample *s, int at)
{
    const tl_table_row *row = &s->rows[at];
    int rank = s->table->rank;
    evidence found = {0};
    for (int column = 0; column < rank && column < row->count; column++) {
        const char *cell = row->cells[column];
        tl_cell_hint hint = s->request->hint(column, cell, s->request->context);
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

static tl_status refuse_title(const tl_table_sample *s, int last, tl_diag *diag)
{
    const char *advice = tl_arena_printf(s->arena,
                                         "if the table starts below it, pass --skip-lines %" PRId64
                                         "; if it is a fact, pass --header no",
                                         s->rows[last].line);
    return tl_fail_row(diag, s->table->rows.path, s->rows[last].line, advice,
                       "'%s' could be a title or a fact", s->rows[last].cells[0]);
}

/* Rows of one cell above a wider table. */
static int count_title_rows(const tl_table_sample *s)
{
    int at = tl_sample_count_captions(s);
    bool is_wider = s->rows[at].count > 1 && (s->table->rank > 1 || weigh(s, at).is_header);
    return is_wider ? at : 0;
}

/* `run` heads its columns with indices, and then `value` or the result's name. Members may have the
 * same names as those indices. */
static bool is_own_header(const tl_table_sample *s)
{
    const tl_table_row *row = s->rows;
    int rank = s->table->rank;
    if (row->count != rank + 1 || tl_cell_is_value(row->cells[rank]))
        return false;
    bool are_indices =
        s->table->rows.delimiter == ',' && (s->count == 1 || has_numbers_below(s, 0, rank));
    for (int column = 0; column < rank; column++) {
        if (tl_cell_is_value(row->cells[column]))
            return false;
        are_indices &= strlen(row->cells[column]) <= LONGEST_INDEX_NAME;
    }
    const char *last = row->cells[rank];
    return strcmp(last, "value") == 0 || (are_indices && !tl_cell_is_missing(last));
}

static tl_status judge_first_row(const tl_table_sample *s, tl_diag *diag)
{
    evidence first = weigh(s, 0);
    for (int below = 1; !first.is_fact && below < s->count && below <= 3; below++) {
        evidence next = weigh(s, below);
        if (next.is_header && (!first.is_header || s->rows[below].follows_gap))
            return refuse_title(s, below - 1, diag);
        if (next.is_fact)
            break;
    }
    bool is_open = !first.is_fact && !first.is_header;
    if (is_open && s->count > 1 && (s->rows[1].follows_gap || s->rows[1].count > s->rows[0].count))
        return refuse_title(s, 0, diag);
    if (is_open && first.headings > 0)
        return tl_fail_row(diag, s->table->rows.path, s->rows[0].line, TL_HEADER_ADVICE,
                           "the row that starts with '%s' could be a header or a fact",
                           s->rows[0].cells[0]);
    s->table->verdict = first.is_header ? TL_FIRST_ROW_IS_HEADER
                        : first.is_fact ? TL_FIRST_ROW_IS_FACT
                                        : TL_FIRST_ROW_IN_DOUBT;
    return TL_OK;
}

static tl_status keep_columns(tl_table_sample *s, tl_header header, tl_diag *diag)
{
    tl_table *table = s->table;
    const char *list = tl_table_choice_for(&s->request->format->columns, table->input);
    if (list)
        TL_TRY(tl_pick_columns(s, list, diag));
    else if (header != TL_HEADER_NO)
        tl_find_row_numbers(s);
    for (int i = 0; i < s->count; i++) {
        const char **room = TL_NEW(tl_arena_scratch(s->arena), const char *, table->picked.count);
        s->rows[i] = tl_table_pick(table, &s->rows[i], room);
    }
    return TL_OK;
}

/* Souffle's files have neither titles nor headers. */
tl_status tl_find_facts(tl_table_sample *sample, tl_diag *diag)
{
    tl_table *table = sample->table;
    tl_header header = sample->request->format->header;
    if (!table->rows.is_unquoted)
        tl_sample_drop_title(sample, count_title_rows(sample));
    else if (header == TL_HEADER_AUTO)
        header = TL_HEADER_NO;
    TL_TRY(keep_columns(sample, header, diag));
    table->is_header_certain |= header == TL_HEADER_AUTO && is_own_header(sample);
    table->first_row = tl_row_copy(sample->arena, sample->rows);
    if (header == TL_HEADER_YES || table->is_header_certain)
        table->verdict = TL_FIRST_ROW_IS_HEADER;
    else if (header == TL_HEADER_AUTO && sample->rows->count >= table->rank)
        TL_TRY(judge_first_row(sample, diag));
    table->rows.first_line = sample->rows->line + (table->verdict == TL_FIRST_ROW_IS_HEADER);
    return TL_OK;
}
