#include "frontend/data/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
}; /* so many streams of writes stay in the cache */

static size_t record_bytes(const tl_cell_list *cells, int64_t count)
{
    return (size_t)(count * tl_cells_width(cells) + 1) * sizeof(uint32_t);
}

static tl_status reserve(tl_cell_list *cells, int64_t capacity, tl_diag *diag)
{
    uint32_t *records = realloc(cells->records, record_bytes(cells, capacity));
    if (!records)
        return tl_fail_memory(diag);
    cells->records = records;
    if (cells->has_values) {
        double *values = realloc(cells->values, (size_t)(capacity + 1) * sizeof *values);
        if (!values)
            return tl_fail_memory(diag);
        cells->values = values;
    }
    cells->capacity = capacity;
    return TL_OK;
}

/* Inline, since a call of memcpy costs more than these few words. */
static void copy_words(uint32_t *to, const uint32_t *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = from[i];
}

tl_status tl_cells_add(tl_cell_list *cells, const uint32_t *positions, double value, tl_diag *diag)
{
    if (cells->count == TL_MAX_LISTED)
        return tl_fail(diag, TL_ERR_INPUT, "an input lists more cells than the limit of 2^32");
    if (cells->count == cells->capacity)
        TL_TRY(reserve(cells, 2 * cells->capacity + 64, diag));
    uint32_t *record = tl_cells_at(cells, cells->count);
    copy_words(record, positions, cells->rank);
    if (cells->has_values) {
        record[cells->rank] = (uint32_t)cells->count;
        cells->values[cells->count] = value;
    }
    cells->count++;
    return TL_OK;
}

void tl_cells_free(tl_cell_list *cells)
{
    free(cells->records);
    free(cells->values);
    *cells = (tl_cell_list){.rank = cells->rank};
}

tl_status tl_cells_give_values(tl_cell_list *cells, tl_diag *diag)
{
    if (cells->has_values)
        return TL_OK;
    tl_cell_list bare = *cells;
    *cells = (tl_cell_list){.rank = bare.rank, .has_values = true};
    tl_status status = reserve(cells, bare.count, diag);
    for (int64_t cell = 0; status == TL_OK && cell < bare.count; cell++)
        status = tl_cells_add(cells, tl_cells_at(&bare, cell), 1, diag);
    tl_cells_free(&bare);
    return status;
}

void tl_cells_keep_facts(tl_cell_list *cells)
{
    tl_cell_list facts = {
        .rank = cells->rank, .capacity = cells->capacity, .records = cells->records};
    for (int64_t cell = 0; cell < cells->count; cell++)
        if (tl_cells_value(cells, cell) >= 0.5)
            copy_words(tl_cells_at(&facts, facts.count++), tl_cells_at(cells, cell), cells->rank);
    free(cells->values);
    *cells = facts;
}

static int compare(const tl_cell_list *cells, int64_t first, int64_t second)
{
    const uint32_t *a = tl_cells_at(cells, first), *b = tl_cells_at(cells, second);
    for (int axis = 0; axis < cells->rank; axis++)
        if (a[axis] != b[axis])
            return a[axis] < b[axis] ? -1 : 1;
    return 0;
}

static bool is_sorted(const tl_cell_list *cells)
{
    for (int64_t cell = 1; cell < cells->count; cell++)
        if (compare(cells, cell - 1, cell) > 0)
            return false;
    return true;
}

/* One pass of a radix sort. Returns whether the axis has higher digits. */
static bool deal(const tl_cell_list *cells, int axis, int shift, uint32_t *dealt)
{
    int64_t starts[DIGITS + 1] = {0};
    int width = tl_cells_width(cells);
    const uint32_t *end = tl_cells_at(cells, cells->count);
    uint32_t bits = 0;
    for (const uint32_t *record = cells->records; record < end; record += width) {
        starts[(record[axis] >> shift) % DIGITS + 1]++;
        bits |= record[axis];
    }
    for (int digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (const uint32_t *record = cells->records; record < end; record += width)
        copy_words(dealt + starts[(record[axis] >> shift) % DIGITS]++ * width, record, width);
    return bits >> shift >= DIGITS;
}

tl_status tl_cells_sort(tl_cell_list *cells, tl_diag *diag)
{
    if (is_sorted(cells))
        return TL_OK;
    uint32_t *spare = calloc(record_bytes(cells, cells->count), 1);
    if (!spare)
        return tl_fail_memory(diag);
    for (int axis = cells->rank - 1, shift = 0; axis >= 0;) {
        uint32_t *dealt = spare;
        shift = deal(cells, axis, shift, dealt) ? shift + DIGIT_BITS : 0;
        axis -= shift == 0;
        spare = cells->records;
        cells->records = dealt;
    }
    free(spare);
    cells->capacity = cells->count;
    return TL_OK;
}

static double as_stored(double value, tl_type type)
{
    return type == TL_F32 ? (float)value : value;
}

int64_t tl_cells_merge(tl_cell_list *cells, bool adds, tl_type type)
{
    int64_t kept = 0, clash = INT64_MAX;
    for (int64_t cell = 0; cell < cells->count; cell++) {
        if (kept == 0 || compare(cells, kept - 1, cell) != 0) {
            copy_words(tl_cells_at(cells, kept++), tl_cells_at(cells, cell), tl_cells_width(cells));
            continue;
        }
        if (!cells->has_values)
            continue;
        double *old = &cells->values[tl_cells_at(cells, kept - 1)[cells->rank]];
        double value = tl_cells_value(cells, cell);
        if (adds)
            *old += value;
        else if (as_stored(*old, type) != as_stored(value, type) && !(isnan(*old) && isnan(value)))
            clash = tl_min(clash, tl_cells_at(cells, cell)[cells->rank]);
    }
    cells->count = kept;
    return clash == INT64_MAX ? -1 : clash;
}

tl_status tl_cells_count_distinct(const tl_cell_list *cells, const tl_node *node, double *distinct,
                                  tl_diag *diag)
{
    for (int axis = 0; axis < cells->rank; axis++) {
        uint8_t *is_seen = calloc((size_t)node->indices[axis].extent / 8 + 1, 1);
        if (!is_seen)
            return tl_fail_memory(diag);
        int64_t count = 0;
        for (int64_t cell = 0; cell < cells->count; cell++) {
            uint32_t position = tl_cells_at(cells, cell)[axis];
            count += !(is_seen[position / 8] >> position % 8 & 1);
            is_seen[position / 8] |= 1 << position % 8;
        }
        distinct[axis] = (double)count;
        free(is_seen);
    }
    return TL_OK;
}

static void store_densely(const tl_cell_list *cells, double background, const tl_node *node,
                          tl_sink *sink)
{
    tl_tensor_set_all(&sink->tensor,
                      fabs(background) < 0x1p63 || node->type != TL_I64 ? background : -1);
    for (int64_t cell = 0; cell < cells->count; cell++) {
        int64_t offset = 0;
        for (int axis = 0; axis < node->rank; axis++)
            offset = offset * node->indices[axis].extent + tl_cells_at(cells, cell)[axis];
        tl_sink_put(sink, offset, tl_cells_value(cells, cell));
    }
}

static bool is_background(const tl_cell_list *cells, int64_t cell, const tl_node *node)
{
    return as_stored(tl_cells_value(cells, cell), node->type) == node->background;
}

tl_status tl_cells_store(const tl_cell_list *cells, double background, const tl_node *node,
                         tl_sink *sink, tl_diag *diag)
{
    tl_tensor *tensor = &sink->tensor;
    if (!tensor->is_sparse) {
        store_densely(cells, background, node, sink);
        return TL_OK;
    }
    int64_t count = 0, listed = 0;
    for (int64_t cell = 0; cell < cells->count; cell++)
        count += !is_background(cells, cell, node);
    TL_TRY(tl_tensor_reserve(tensor, node, count, cells->has_values && !node->is_boolean, diag));
    for (int64_t cell = 0; cell < cells->count; cell++) {
        if (cells->has_values)
            tl_sink_check(sink, listed, tl_cells_value(cells, cell));
        if (is_background(cells, cell, node))
            continue;
        for (int axis = 0; axis < node->rank; axis++)
            tl_tensor_axis(tensor, axis)[listed] = (int32_t)tl_cells_at(cells, cell)[axis];
        if (tensor->data)
            tl_tensor_set(tensor, listed, tl_cells_value(cells, cell));
        listed++;
    }
    return TL_OK;
}
