#include "backends/sparse/store/convert.h"

#include <assert.h>
#include <string.h>

#define MOST_SORTED_BYTES 0x1p28

enum { KEYS_PER_SORTED_CELL = 8 }; /* on a longer first axis, counting costs more than it saves */

/* One walk over the last level's rows of some source. */
typedef struct walk {
    tl_converter *converter;
    const tl_trie *source;
    void (*take)(struct walk *w, const tl_trie_row *row); /* the one at `position` */
    bool is_in_order;
    int rank;
    int32_t position[TL_MAX_LEVELS];

    tl_destination to;

    /* Cells sorted by the destination's first key: a column for each further level, and values. */
    int32_t *starts, *columns;
    double *values;

    const tl_node *node;
    const tl_tensor *tensor;
    int64_t written;
} walk;

/* Not an initializer, which would clear the whole position in every round of a fixpoint. */
static void begin_walk(walk *w, tl_converter *c, const tl_trie *source, int rank)
{
    assert(rank > 0);
    w->converter = c;
    w->source = source;
    w->rank = rank;
    w->is_in_order = false;
    w->written = 0;
}

static int32_t *key_buffer(const walk *w, int64_t count)
{
    return tl_scratch_array_fit(&w->converter->keys, w->converter->heap,
                                (size_t)count * sizeof(int32_t));
}

static double *value_buffer(const walk *w, int64_t count)
{
    return tl_scratch_array_fit(&w->converter->values, w->converter->heap,
                                (size_t)count * sizeof(double));
}

static inline tl_key_batch as_keys(const walk *w, tl_key_batch batch)
{
    assert(batch.bits || batch.keys);
    if (!batch.bits)
        return batch;
    int32_t *keys = key_buffer(w, batch.count);
    tl_bits_list(batch.bits, tl_trie_last_level(w->source), keys);
    return (tl_key_batch){.keys = keys, .count = batch.count};
}

/* The row's places by ascending key, each in the low half of a word whose high half is the key. */
static const uint64_t *sort_places(const walk *w, const int32_t *keys, int32_t count, int level)
{
    enum { DIGIT_BITS = 7, DIGITS = 1 << DIGIT_BITS, FEW = 24 };
    assert(keys);
    uint64_t *from = tl_scratch_array_fit(&w->converter->sorted[level], w->converter->heap,
                                          2 * (size_t)count * sizeof *from);
    uint64_t *to = from + count, all = 0;
    bool is_sorted = true;
    for (int32_t i = 0; i < count; i++) {
        uint64_t word = (uint64_t)keys[i] << 32 | (uint32_t)i;
        int32_t place = i;
        for (; count <= FEW && place > 0 && from[place - 1] > word; place--)
            from[place] = from[place - 1];
        all |= from[place] = word;
        is_sorted &= place == 0 || from[place - 1] < word;
    }
    for (int shift = 32; !is_sorted && shift < 64 && all >> shift; shift += DIGIT_BITS) {
        int32_t starts[DIGITS + 1] = {0};
        for (int32_t i = 0; i < count; i++)
            starts[(from[i] >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (int32_t i = 0; i < count; i++)
            to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
        uint64_t *emptied = from;
        from = to;
        to = emptied;
    }
    return from;
}

static void walk_rows(walk *w, const tl_trie_row *row, int level)
{
    if (row->count == 0)
        return;
    if (level == w->rank - 1) {
        w->take(w, row);
        return;
    }
    const int32_t *keys = row->data;
    const uint64_t *order = w->is_in_order ? sort_places(w, keys, row->count, level) : NULL;
    for (int32_t i = 0; i < row->count; i++) {
        int32_t place = order ? (int32_t)order[i] : i;
        w->position[level] = keys[place];
        walk_rows(w, tl_trie_child(w->source, row, level, place), level + 1);
    }
}

/* Merging changes the batch, which may be the source's own. */
static void add_batch(const walk *w, const int32_t *prefix, tl_key_batch batch)
{
    if (w->to.reducer == TL_REDUCE_NONE) {
        tl_trie_append(w->to.trie, 0, prefix, &batch);
        return;
    }
    assert(batch.payloads);
    for (int32_t i = 0; i < batch.count; i++) {
        int32_t key = batch.keys[i];
        double value = ((double *)batch.payloads)[i];
        tl_trie_merge(w->to.trie, 0, prefix, &(tl_key_batch){&key, &value, NULL, 1}, w->to.reducer);
    }
}

static void add_to_trie(walk *w, tl_key_batch batch)
{
    const int *axes = w->to.axes;
    int last = w->rank - 1, moved = last;
    int32_t position[TL_MAX_LEVELS];
    for (int level = 0; level <= last; level++) {
        int axis = axes ? axes[level] : level;
        moved = axis == last ? level : moved;
        position[level] = axis == last ? 0 : w->position[axis];
    }
    if (moved == last) {
        add_batch(w, position, batch);
        return;
    }
    batch = as_keys(w, batch);
    bool has_values = tl_trie_last_level(w->to.trie)->payload_bytes > 0;
    for (int32_t i = 0; i < batch.count; i++) {
        position[moved] = batch.keys[i];
        add_batch(w, position,
                  (tl_key_batch){&position[last], has_values ? (double *)batch.payloads + i : NULL,
                                 NULL, 1});
    }
}

static void add_row(walk *w, const tl_trie_row *row)
{
    add_to_trie(w, tl_row_batch(row));
}

static void count_first_keys(walk *w, const tl_trie_row *row)
{
    int first = w->to.axes[0];
    if (first < w->rank - 1) {
        w->starts[w->position[first] + 1] += row->count;
        return;
    }
    tl_key_batch batch = as_keys(w, tl_row_batch(row));
    for (int32_t i = 0; i < batch.count; i++)
        w->starts[batch.keys[i] + 1]++;
}

static void place_cells(walk *w, const tl_trie_row *row)
{
    const int *axes = w->to.axes;
    int last = w->rank - 1;
    tl_key_batch batch = as_keys(w, tl_row_batch(row));
    assert(batch.payloads || !w->values);
    for (int32_t i = 0; i < batch.count; i++) {
        w->position[last] = batch.keys[i];
        int32_t place = w->starts[w->position[axes[0]]]++;
        for (int level = 1; level <= last; level++)
            w->columns[(level - 1) * w->source->cells + place] = w->position[axes[level]];
        if (w->values)
            w->values[place] = ((double *)batch.payloads)[i];
    }
}

static bool continues_row(const walk *w, int32_t place)
{
    for (int level = 1; level < w->rank - 1; level++)
        if (w->columns[(level - 1) * w->source->cells + place] != w->position[level])
            return false;
    return true;
}

/* Cell by cell, rows would grow again and again, and each write would miss the cache. */
static void convert_by_sorting(walk *w)
{
    tl_converter *c = w->converter;
    size_t cells = (size_t)w->source->cells, extent = (size_t)w->to.trie->levels[0].extent;
    int last = w->rank - 1;
    w->starts = tl_scratch_array_fit(&c->starts, c->heap, (extent + 1) * sizeof(int32_t));
    w->columns = tl_scratch_array_fit(&c->columns, c->heap, cells * last * sizeof(int32_t));
    w->values = tl_trie_last_level(w->to.trie)->payload_bytes
                    ? tl_scratch_array_fit(&c->column_values, c->heap, cells * sizeof(double))
                    : NULL;
    memset(w->starts, 0, (extent + 1) * sizeof(int32_t));
    w->take = count_first_keys;
    walk_rows(w, &w->source->root, 0);
    for (size_t key = 1; key < extent; key++)
        w->starts[key] += w->starts[key - 1];
    w->take = place_cells;
    walk_rows(w, &w->source->root, 0);

    w->position[0] = 0;
    for (int32_t first = 0, end; (size_t)first < cells; first = end) {
        while (w->starts[w->position[0]] == first) /* each start has moved to its key's end */
            w->position[0]++;
        for (int level = 1; level < last; level++)
            w->position[level] = w->columns[(level - 1) * cells + first];
        for (end = first + 1; end < w->starts[w->position[0]] && continues_row(w, end);)
            end++;
        add_batch(w, w->position,
                  (tl_key_batch){w->columns + (last - 1) * cells + first,
                                 w->values ? w->values + first : NULL, NULL, end - first});
    }
}

static bool is_worth_sorting(const tl_trie *source, tl_destination to)
{
    double cell_bytes =
        (source->rank - 1.0) * sizeof(int32_t) + tl_trie_last_level(to.trie)->payload_bytes;
    return to.axes && to.axes[0] != 0 && to.trie->directory &&
           source->cells * KEYS_PER_SORTED_CELL >= to.trie->levels[0].extent &&
           (double)source->cells * cell_bytes <= MOST_SORTED_BYTES;
}

void tl_convert_trie(tl_converter *c, const tl_trie *source, tl_destination to)
{
    walk w;
    begin_walk(&w, c, source, source->rank);
    w.take = add_row;
    w.to = to;
    if (is_worth_sorting(source, to))
        convert_by_sorting(&w);
    else
        walk_rows(&w, &source->root, 0);
    tl_trie_settle(to.trie);
}

static void convert_dense(walk *w, const tl_tensor *dense, const tl_node *node)
{
    int32_t extent = (int32_t)node->indices[w->rank - 1].extent;
    tl_key_batch batch = {key_buffer(w, extent), value_buffer(w, extent), NULL, 0};
    memset(w->position, 0, sizeof w->position);
    for (int64_t start = 0; start < dense->cells; start += extent) {
        batch.count = 0;
        for (int32_t key = 0; key < extent; key++) {
            double value = ((double *)batch.payloads)[batch.count] =
                tl_tensor_get(dense, start + key);
            batch.keys[batch.count] = key;
            batch.count += value != node->background;
        }
        if (batch.count > 0)
            add_to_trie(w, batch);
        for (int axis = w->rank - 2;
             axis >= 0 && ++w->position[axis] == node->indices[axis].extent;)
            w->position[axis--] = 0;
    }
}

static bool is_in_row(const walk *w, const tl_tensor *sparse, int64_t cell)
{
    for (int axis = 0; axis < w->rank - 1; axis++)
        if (tl_tensor_axis(sparse, axis)[cell] != w->position[axis])
            return false;
    return true;
}

static void convert_sparse(walk *w, const tl_tensor *sparse)
{
    bool has_values = tl_trie_last_level(w->to.trie)->payload_bytes > 0;
    for (int64_t first = 0, end; first < sparse->cells; first = end) {
        for (int axis = 0; axis < w->rank; axis++)
            w->position[axis] = tl_tensor_axis(sparse, axis)[first];
        for (end = first + 1; end < sparse->cells && is_in_row(w, sparse, end);)
            end++;
        double *values = has_values ? value_buffer(w, end - first) : NULL;
        for (int64_t cell = first; has_values && cell < end; cell++)
            values[cell - first] = tl_tensor_listed(sparse, cell);
        add_to_trie(w, (tl_key_batch){tl_tensor_axis(sparse, w->rank - 1) + first, values, NULL,
                                      (int32_t)(end - first)});
    }
}

void tl_convert_tensor(tl_converter *c, const tl_tensor *source, const tl_node *node,
                       tl_destination to)
{
    walk w;
    begin_walk(&w, c, NULL, node->rank);
    w.to = to;
    if (source->is_sparse)
        convert_sparse(&w, source);
    else if (source->cells > 0)
        convert_dense(&w, source, node);
    tl_trie_settle(to.trie);
}

static double value_at(const walk *w, tl_key_batch batch, int32_t place)
{
    if (tl_trie_last_level(w->source)->payload_bytes == 0)
        return 1 - w->node->background;
    assert(batch.payloads);
    double value = ((double *)batch.payloads)[place];
    return w->node->type == TL_F32 ? (float)value : value;
}

static void write_dense(walk *w, const tl_trie_row *row)
{
    int64_t start = 0;
    for (int axis = 0; axis < w->rank - 1; axis++)
        start = (start + w->position[axis]) * w->node->indices[axis + 1].extent;
    tl_key_batch batch = as_keys(w, tl_row_batch(row));
    for (int32_t place = 0; place < batch.count; place++)
        tl_tensor_set(w->tensor, start + batch.keys[place], value_at(w, batch, place));
    w->written += batch.count;
}

static void write_sparse(walk *w, const tl_trie_row *row)
{
    tl_key_batch batch = tl_row_batch(row);
    int last = w->rank - 1;
    const uint64_t *order = batch.bits ? NULL : sort_places(w, batch.keys, batch.count, last);
    batch = as_keys(w, batch);
    int64_t first = w->written;
    for (int32_t i = 0; i < batch.count; i++) {
        int32_t place = order ? (int32_t)order[i] : i;
        double value = value_at(w, batch, place);
        if (value == w->node->background)
            continue;
        if (w->tensor->data)
            tl_tensor_set(w->tensor, w->written, value);
        tl_tensor_axis(w->tensor, last)[w->written++] = batch.keys[place];
    }
    for (int axis = 0; axis < last; axis++)
        for (int64_t cell = first; cell < w->written; cell++)
            tl_tensor_axis(w->tensor, axis)[cell] = w->position[axis];
}

int64_t tl_export_trie(tl_converter *c, const tl_trie *source, const tl_node *node,
                       const tl_tensor *tensor)
{
    walk w;
    begin_walk(&w, c, source, source->rank);
    w.take = tensor->is_sparse ? write_sparse : write_dense;
    w.is_in_order = tensor->is_sparse;
    w.node = node;
    w.tensor = tensor;
    if (!tensor->is_sparse)
        tl_tensor_set_all(tensor, node->background);
    walk_rows(&w, &source->root, 0);
    return w.written;
}
