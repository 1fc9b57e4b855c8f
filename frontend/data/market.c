/* The Matrix Market format. Positions count from 1, and a symmetric matrix lists one triangle.
 *
 *     %%MatrixMarket matrix coordinate real symmetric
 *     3 3 1          rows, columns, entries
 *     2 1 0.5
 *
 * An `array` has no count and no positions, and goes column by column. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "frontend/data/matrices.h"
#include "frontend/data/numerals.h"
#include "frontend/data/rows.h"
#include "frontend/syntax/words.h"

typedef struct {
    const char *path;
    bool has_banner, is_array, is_pattern;
    int mirror; /* the factor of a cell's image across the diagonal; 0 for none */
    bool has_sizes;
    int64_t extents[2], entry_count;

    tl_cell_list *cells;
    int64_t entries_read;
    int64_t next[2]; /* in an array */
} matrix;

static bool is_banner(const char *word)
{
    return *word == '%' && tl_same_word(word + strspn(word, "%"), "MatrixMarket");
}

static int choice_of(const char *word, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (tl_same_word(word, choices[i]))
            return i;
    return -1;
}

#define CHOICE_OF(word, ...) choice_of(word, (const char *const[]){__VA_ARGS__, NULL})

static tl_status read_banner(const tl_table_row *row, void *context, tl_diag *diag)
{
    matrix *m = context;
    m->has_banner = is_banner(row->cells[0]);
    if (!m->has_banner)
        return TL_OK;
    const char *words[] = {"", "", "", "", "general"};
    for (int i = 0; i < row->count && i < TL_COUNT(words); i++)
        words[i] = row->cells[i];
    if (tl_same_word(words[3], "complex"))
        return tl_fail_row(diag, m->path, row->line, "save its real and imaginary parts apart",
                           "the matrix holds complex numbers, not real or Boolean values");
    int form = CHOICE_OF(words[2], "coordinate", "array");
    int field = CHOICE_OF(words[3], "pattern", "real", "double", "integer", "unsigned-integer");
    int symmetry = CHOICE_OF(words[4], "general", "skew-symmetric", "symmetric", "hermitian");
    if (!tl_same_word(words[1], "matrix") || form < 0 || field < 0 || symmetry < 0)
        return tl_fail_row(diag, m->path, row->line,
                           "it is like %%MatrixMarket matrix coordinate real general",
                           "the banner names no known kind of matrix");
    m->is_array = form == 1;
    m->is_pattern = field == 0 && !m->is_array;
    m->mirror = symmetry == 0 ? 0 : symmetry == 1 ? -1 : 1;
    return TL_OK;
}

static tl_status read_first_line(matrix *m, tl_diag *diag)
{
    tl_row_range range = {m->path, ' ', .is_unquoted = true, .max_rows = 1};
    return tl_read_rows(&(tl_arena){0}, range, read_banner, m, diag);
}

bool tl_has_market_banner(const char *path)
{
    matrix m = {.path = path};
    read_first_line(&m, &(tl_diag){0});
    return m.has_banner;
}

/* The first row of a column that an array lists. */
static int64_t top_of(const matrix *m, int64_t column)
{
    return m->mirror == 0 ? 0 : column + (m->mirror < 0);
}

static tl_status read_sizes(matrix *m, const tl_table_row *row, tl_diag *diag)
{
    int64_t *sizes[] = {&m->extents[0], &m->extents[1], &m->entry_count};
    bool is_right = row->count == (m->is_array ? 2 : 3);
    for (int i = 0; is_right && i < row->count; i++)
        is_right = tl_cell_position(row->cells[i], sizes[i]);
    if (!is_right)
        return tl_fail_row(diag, m->path, row->line, NULL,
                           "this line should give the numbers of rows%s",
                           m->is_array ? " and columns" : ", columns and entries");
    if (m->mirror && m->extents[0] != m->extents[1])
        return tl_fail_row(diag, m->path, row->line, NULL, "a symmetric matrix must be square");
    double rows = (double)m->extents[0], columns = (double)m->extents[1];
    double count = m->mirror ? rows * (rows + m->mirror) / 2 : rows * columns;
    if (m->is_array)
        m->entry_count = count < 0x1p62 ? (int64_t)count : INT64_MAX;
    m->next[0] = top_of(m, 0);
    m->has_sizes = true;
    return TL_OK;
}

static tl_status find_positions(matrix *m, const tl_table_row *row, uint32_t positions[2],
                                tl_diag *diag)
{
    for (int axis = 0; axis < 2; axis++) {
        int64_t number = m->next[axis] + 1;
        if (!m->is_array && (!tl_cell_position(row->cells[axis], &number) || number < 1 ||
                             number > m->extents[axis]))
            return tl_fail_row(diag, m->path, row->line, "Matrix Market counts from 1",
                               "'%s' is not one of the %" PRId64 " %s", row->cells[axis],
                               m->extents[axis], axis == 0 ? "rows" : "columns");
        positions[axis] = (uint32_t)(number - 1);
    }
    if (++m->next[0] == m->extents[0])
        m->next[0] = top_of(m, ++m->next[1]);
    return TL_OK;
}

static tl_status read_entry(matrix *m, const tl_table_row *row, tl_diag *diag)
{
    int wanted = (m->is_array ? 0 : 2) + !m->is_pattern;
    if (row->count != wanted)
        return tl_fail_row(diag, m->path, row->line, NULL,
                           "the entry has %d %s, but by the banner it has %d", row->count,
                           tl_plural(row->count, "number", "numbers"), wanted);
    if (++m->entries_read > m->entry_count)
        return tl_fail_row(diag, m->path, row->line, NULL,
                           "there are more entries than the %" PRId64 " that the file declares",
                           m->entry_count);
    uint32_t at[2] = {0};
    double value = 1;
    TL_TRY(find_positions(m, row, at, diag));
    const char *text = row->cells[wanted - 1];
    if (!m->is_pattern && (strchr(text, ',') || !tl_cell_value(text, '.', &value)))
        return tl_fail_row(diag, m->path, row->line, NULL, "'%s' is not a number", text);
    TL_TRY(tl_cells_add(m->cells, at, value, diag));
    if (m->mirror && at[0] != at[1])
        TL_TRY(tl_cells_add(m->cells, (uint32_t[]){at[1], at[0]}, m->mirror * value, diag));
    return TL_OK;
}

static tl_status read_line(const tl_table_row *row, void *context, tl_diag *diag)
{
    matrix *m = context;
    return m->has_sizes ? read_entry(m, row, diag) : read_sizes(m, row, diag);
}

static tl_status read_body(matrix *m, int64_t max_rows, tl_diag *diag)
{
    tl_row_range range = {m->path, ' ', TL_ALL_COMMENTS, true, .max_rows = max_rows};
    return tl_read_rows(&(tl_arena){0}, range, read_line, m, diag);
}

static tl_status read_head(matrix *m, tl_diag *diag)
{
    TL_TRY(read_first_line(m, diag));
    if (!m->has_banner) {
        tl_diag_set(diag, (tl_span){0}, "%s does not start with %%%%MatrixMarket", m->path);
        tl_advise(diag, "if it is a plain list of edges, give it a name that ends in .edges");
        return TL_ERR_INPUT;
    }
    TL_TRY(read_body(m, 1, diag));
    return m->has_sizes ? TL_OK : tl_fail(diag, TL_ERR_INPUT, "%s ends before its sizes", m->path);
}

tl_status tl_market_read_shape(tl_data_file *file, tl_diag *diag)
{
    matrix m = {.path = file->path};
    TL_TRY(read_head(&m, diag));
    file->rank = 2;
    memcpy(file->shape, m.extents, sizeof m.extents);
    return TL_OK;
}

tl_status tl_market_list(const tl_data_file *file, tl_cell_list *cells, tl_diag *diag)
{
    matrix m = {.path = file->path, .cells = cells};
    TL_TRY(read_head(&m, diag));
    cells->has_values = !m.is_pattern || m.mirror < 0;
    m.has_sizes = false;
    TL_TRY(read_body(&m, 0, diag));
    if (memcmp(file->shape, m.extents, sizeof m.extents) != 0)
        return tl_fail(diag, TL_ERR_INPUT, "%s changed while it was read", m.path);
    if (m.entries_read < m.entry_count)
        return tl_fail(diag, TL_ERR_INPUT,
                       "%s is cut short: it declares %" PRId64 " entries, and has %" PRId64, m.path,
                       m.entry_count, m.entries_read);
    return TL_OK;
}
