#include "backends/reference/sparse/store.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"

#define DIRECT_MULTIPLE 8.0 /* of a hash table's memory, which a place for every cell may take */
#define FAR_BYTES 8e6       /* past which a hash table is out of the caches */

/* Nanoseconds. */
#define ROW_TIME 12.0
#define FAR_PROBE_TIME 40.0
#define CELL_TIME 3.0

/* The share of its cells that a tensor may list. Reals are soon faster as a whole, if they fit. */
#define LISTED_SHARE 0.5
#define LISTED_REAL_SHARE 0.0625
#define FEW_CELLS 4096.0
#define MANY_CELLS 0x1p25

struct tl_hash_slot {
    uint32_t tag;
    int32_t row; /* 1 + the row */
};

static bool take(tl_store *store, double bytes)
{
    store->bytes += bytes;
    return tl_allowance_take(store->allowance, bytes);
}

static void *checked(const tl_store *store, void *memory)
{
    store->allowance->is_spent |= !memory;
    return memory;
}

static void *take_zeroed(tl_store *store, double bytes)
{
    return checked(store,
                   take(store, bytes) && bytes < 0x1p48 ? calloc((size_t)bytes + 1, 1) : NULL);
}

bool tl_store_resize(tl_store *store, void *array, size_t item_size, int64_t from, int64_t to)
{
    void *items;
    memcpy((void *)&items, array, sizeof items);
    if (!take(store, (double)(to - from) * (double)item_size))
        return false;
    items = checked(store, to < INT32_MAX ? realloc(items, (size_t)to * item_size + 1) : NULL);
    if (items)
        memcpy(array, (void *)&items, sizeof items);
    return items != NULL;
}

static tl_store blank(tl_allowance *allowance, const tl_index *axes, int rank)
{
    tl_store store = {.allowance = allowance, .rank = rank, .axes = axes, .cells = 1};
    for (int axis = 0; axis < rank; axis++)
        store.cells = fmin(store.cells * (double)axes[axis].extent, 1e200);
    return store;
}

static bool can_be_listed(const tl_store *store)
{
    for (int axis = 0; axis < store->rank; axis++)
        if (store->axes[axis].extent > INT32_MAX)
            return false;
    return store->rank <= TL_MAX_LISTED_RANK;
}

void tl_store_init(tl_store *store, tl_allowance *allowance, const tl_index *axes, int rank,
                   double background, bool is_pattern)
{
    *store = blank(allowance, axes, rank);
    store->is_listed = true;
    store->background = background;
    store->is_pattern = is_pattern;
    store->columns = (int32_t **)take_zeroed(store, rank * (double)sizeof *store->columns);
    allowance->is_spent |= !can_be_listed(store);
}

void tl_store_adopt(tl_store *store, tl_allowance *allowance, const tl_node *node, tl_tensor dense)
{
    *store = blank(allowance, node->indices, node->rank);
    store->dense = dense;
    store->bytes = (double)tl_tensor_bytes(&dense);
}

void tl_store_borrow(tl_store *store, tl_allowance *allowance, const tl_node *node,
                     const tl_tensor *tensor)
{
    if (!tensor->is_sparse) {
        *store = blank(allowance, node->indices, node->rank);
        store->dense = *tensor;
        store->is_borrowed = true;
        return;
    }
    bool is_pattern = tensor->background == 0 || tensor->background == 1;
    for (int64_t cell = 0; is_pattern && cell < tensor->cells; cell++)
        is_pattern = tl_tensor_listed(tensor, cell) == 1 - tensor->background;
    tl_store_init(store, allowance, node->indices, node->rank, tensor->background, is_pattern);
    store->is_borrowed = true;
    allowance->is_spent |= tensor->cells >= INT32_MAX;
    if (!is_pattern)
        tl_store_resize(store, (void *)&store->values, sizeof(double), 0, tensor->cells);
    if (allowance->is_spent)
        return;
    store->count = (int32_t)tensor->cells;
    for (int axis = 0; store->count > 0 && axis < store->rank; axis++)
        store->columns[axis] = tl_tensor_axis(tensor, axis);
    for (int32_t row = 0; !is_pattern && row < store->count; row++)
        store->values[row] = tl_tensor_listed(tensor, row);
}

static void drop_finder(tl_store *store)
{
    free(store->finder.bits);
    free(store->finder.rows);
    free(store->finder.slots);
    if (store->finder.bytes > 0)
        take(store, -store->finder.bytes);
    store->finder = (tl_cell_finder){0};
}

static void drop_groupings(tl_store *store)
{
    for (tl_grouping *g; (g = store->groupings);) {
        store->groupings = g->next;
        tl_store_release(g->keys);
        take(store, -(double)(g->row_capacity * sizeof *g->earlier +
                              g->group_capacity * sizeof *g->groups));
        free(g->earlier);
        free(g->groups);
        free(g);
    }
}

void tl_store_clear(tl_store *store)
{
    drop_finder(store);
    drop_groupings(store);
    store->count = 0;
}

void tl_store_release(tl_store *store)
{
    if (!store->allowance)
        return;
    tl_store_clear(store);
    for (int axis = 0; store->columns && !store->is_borrowed && axis < store->rank; axis++)
        free(store->columns[axis]);
    if (!store->is_borrowed)
        free(store->dense.data);
    free((void *)store->columns);
    free(store->values);
    free(store->marks);
    take(store, -store->bytes);
    *store = (tl_store){0};
}

/* Finding a cell */

static inline uint64_t offset_of(const tl_store *store, const int32_t *cell)
{
    uint64_t offset = 0;
    for (int axis = 0; axis < store->rank; axis++)
        offset = offset * (uint64_t)store->axes[axis].extent + (uint64_t)cell[axis];
    return offset;
}

static inline uint64_t hash_of(const tl_store *store, const int32_t *cell)
{
    uint64_t hash = 0;
    for (int axis = 0; axis < store->rank; axis++)
        hash = (hash ^ hash >> 29 ^ (uint64_t)cell[axis]) * 0x9e3779b97f4a7c15U;
    return hash;
}

static inline bool row_is(const tl_store *store, int32_t row, const int32_t *cell)
{
    for (int axis = 0; axis < store->rank; axis++)
        if (store->columns[axis][row] != cell[axis])
            return false;
    return true;
}

/* The cell's own, or the empty one that it would get. */
static inline struct tl_hash_slot *slot_of(const tl_store *store, const int32_t *cell,
                                           uint64_t hash)
{
    const tl_cell_finder *f = &store->finder;
    if (f->bytes > FAR_BYTES)
        store->allowance->nanoseconds -= FAR_PROBE_TIME;
    for (uint64_t at = hash >> f->shift;; at = (at + 1) & UINT64_MAX >> f->shift) {
        struct tl_hash_slot *slot = &f->slots[at];
        if (!slot->row || (slot->tag == (uint32_t)hash && row_is(store, slot->row - 1, cell)))
            return slot;
    }
}

static void enter(tl_store *store, const int32_t *cell)
{
    tl_cell_finder *f = &store->finder;
    int32_t row = (int32_t)f->known++;
    if (f->slots) {
        uint64_t hash = hash_of(store, cell);
        *slot_of(store, cell, hash) = (struct tl_hash_slot){(uint32_t)hash, row + 1};
    } else if (f->rows) {
        f->rows[offset_of(store, cell)] = row + 1;
    } else {
        uint64_t offset = offset_of(store, cell);
        f->bits[offset / 64] |= (uint64_t)1 << offset % 64;
    }
}

/* With room for one more row at least. */
static bool rebuild_finder(tl_store *store)
{
    drop_finder(store);
    tl_cell_finder *f = &store->finder;
    int bits = 6;
    while ((int64_t)1 << (bits - 1) <= store->count)
        bits++;
    bool has_bits = store->is_pattern && !store->wants_rows;
    double hashed = ldexp(sizeof *f->slots, bits),
           direct = has_bits ? store->cells / 8 + 8 : store->cells * sizeof *f->rows;
    bool is_direct = direct <= DIRECT_MULTIPLE * hashed;
    f->bytes = is_direct ? ceil(direct) : hashed;
    void *memory = take_zeroed(store, f->bytes);
    if (!memory || !tl_allowance_spend(store->allowance, store->count * ROW_TIME)) {
        free(memory);
        return false;
    }
    f->slots = is_direct ? NULL : memory;
    f->bits = is_direct && has_bits ? memory : NULL;
    f->rows = is_direct && !has_bits ? memory : NULL;
    f->shift = 64 - bits;
    f->capacity = is_direct ? INT32_MAX : (int64_t)1 << (bits - 1);
    int32_t cell[TL_MAX_LISTED_RANK] = {0};
    for (int32_t row = 0; row < store->count; row++) {
        tl_store_cell(store, row, cell);
        enter(store, cell);
    }
    return true;
}

int32_t tl_store_find(tl_store *store, const int32_t *cell)
{
    const tl_cell_finder *f = &store->finder;
    if (store->count >= f->capacity && (store->allowance->is_spent || !rebuild_finder(store)))
        return TL_NO_ROW;
    if (f->slots)
        return slot_of(store, cell, hash_of(store, cell))->row - 1;
    uint64_t offset = offset_of(store, cell);
    return f->rows ? f->rows[offset] - 1 : (int32_t)(f->bits[offset / 64] >> offset % 64 & 1) - 1;
}

static int64_t more_than(int64_t count)
{
    return count + count / 4 + 64;
}

static bool make_room(tl_store *store)
{
    int64_t from = store->capacity, to = more_than(from);
    for (int axis = 0; axis < store->rank; axis++)
        tl_store_resize(store, (void *)&store->columns[axis], sizeof(int32_t), from, to);
    if (!store->is_pattern)
        tl_store_resize(store, (void *)&store->values, sizeof(double), from, to);
    if (store->has_marks)
        tl_store_resize(store, (void *)&store->marks, sizeof(double), from, to);
    store->allowance->is_spent |= to >= INT32_MAX;
    store->capacity = (int32_t)(store->allowance->is_spent ? from : to);
    return !store->allowance->is_spent;
}

int32_t tl_store_add(tl_store *store, const int32_t *cell, double value)
{
    if (!tl_allowance_spend(store->allowance, ROW_TIME) ||
        (store->count == store->capacity && !make_room(store)))
        return TL_NO_ROW;
    int32_t row = store->count++;
    for (int axis = 0; axis < store->rank; axis++)
        store->columns[axis][row] = cell[axis];
    if (store->values)
        store->values[row] = value;
    if (store->marks)
        store->marks[row] = 0;
    enter(store, cell);
    return row;
}

double tl_store_get(tl_store *store, const int32_t *cell)
{
    if (!store->is_listed)
        return tl_tensor_get(&store->dense, (int64_t)offset_of(store, cell));
    int32_t row = tl_store_find(store, cell);
    return row == TL_NO_ROW ? store->background : tl_store_listed(store, row);
}

bool tl_advance_cell(const tl_index *axes, int rank, int32_t *cell)
{
    for (int axis = rank - 1; axis >= 0; cell[axis--] = 0)
        if (++cell[axis] < axes[axis].extent)
            return true;
    return false;
}

/* Groups */

static tl_grouping *add_grouping(tl_store *store, uint64_t axes)
{
    struct {
        tl_grouping grouping;
        tl_store keys;
        tl_index axes[TL_MAX_LISTED_RANK];
    } *made = checked(store, calloc(1, sizeof *made));
    if (!made)
        return NULL;
    int rank = 0;
    for (int axis = 0; axis < store->rank; axis++)
        if (axes >> axis & 1)
            made->axes[rank++] = store->axes[axis];
    tl_store_init(&made->keys, store->allowance, made->axes, rank, 0, true);
    made->keys.wants_rows = true;
    made->grouping = (tl_grouping){.axes = axes, .keys = &made->keys, .next = store->groupings};
    return store->groupings = &made->grouping;
}

static bool reserve(tl_store *store, void *array, size_t size, int32_t *capacity, int32_t needed)
{
    if (needed <= *capacity)
        return true;
    if (!tl_store_resize(store, array, size, *capacity, more_than(needed)))
        return false;
    *capacity = (int32_t)more_than(needed);
    return true;
}

static int32_t add_group(tl_store *store, tl_grouping *g, const int32_t *key)
{
    if (!reserve(store, (void *)&g->groups, sizeof *g->groups, &g->group_capacity,
                 g->keys->count + 1))
        return TL_NO_ROW;
    assert(g->groups);
    int32_t group = tl_store_add(g->keys, key, 1);
    if (group != TL_NO_ROW)
        g->groups[group] = (tl_row_group){TL_NO_ROW, 0};
    return group;
}

static bool group_new_rows(tl_store *store, tl_grouping *g)
{
    if (!tl_allowance_spend(store->allowance, (store->count - g->grouped) * ROW_TIME) ||
        !reserve(store, (void *)&g->earlier, sizeof *g->earlier, &g->row_capacity, store->count))
        return false;
    for (; g->grouped < store->count; g->grouped++) {
        int32_t key[TL_MAX_LISTED_RANK] = {0}, row = g->grouped;
        for (int axis = 0, length = 0; axis < store->rank; axis++)
            if (g->axes >> axis & 1)
                key[length++] = store->columns[axis][row];
        int32_t group = tl_store_find(g->keys, key);
        group = group == TL_NO_ROW ? add_group(store, g, key) : group;
        if (group == TL_NO_ROW)
            return false;
        assert(g->groups);
        g->earlier[row] = g->groups[group].last;
        g->groups[group] = (tl_row_group){row, g->groups[group].count + 1};
    }
    return true;
}

tl_row_group tl_store_group(tl_store *store, uint64_t axes, const int32_t *key,
                            const tl_grouping **grouping)
{
    tl_grouping *g = store->groupings;
    while (g && g->axes != axes)
        g = g->next;
    *grouping = g = g ? g : add_grouping(store, axes);
    int32_t group = g && (g->grouped == store->count || group_new_rows(store, g))
                        ? tl_store_find(g->keys, key)
                        : TL_NO_ROW;
    assert(group == TL_NO_ROW || g->groups);
    return group == TL_NO_ROW ? (tl_row_group){TL_NO_ROW, 0} : g->groups[group];
}

/* From one form to the other */

static bool is_worth_listing(const tl_store *store, double count, bool is_pattern)
{
    bool is_fast_whole = !is_pattern && store->cells > FEW_CELLS && store->cells < MANY_CELLS;
    return store->rank > 0 &&
           count <= store->cells * (is_fast_whole ? LISTED_REAL_SHARE : LISTED_SHARE);
}

void tl_store_fill(const tl_store *store, const tl_tensor *dense)
{
    if (store->is_listed)
        tl_tensor_set_all(dense, store->background);
    for (int64_t at = 0; at < store->dense.cells; at++)
        tl_tensor_set(dense, at, tl_tensor_get(&store->dense, at));
    int32_t cell[TL_MAX_LISTED_RANK];
    for (int32_t row = 0; row < store->count; row++) {
        tl_store_cell(store, row, cell);
        tl_tensor_set(dense, (int64_t)offset_of(store, cell), tl_store_listed(store, row));
    }
}

static void make_dense(tl_store *store)
{
    tl_store made = blank(store->allowance, store->axes, store->rank);
    made.dense = (tl_tensor){.data = take_zeroed(&made, made.cells * sizeof(double)),
                             .cells = (int64_t)made.cells,
                             .type = TL_F64};
    if (made.dense.data)
        tl_store_fill(store, &made.dense);
    tl_store_release(store);
    *store = made;
}

static void make_listed(tl_store *store, double background, bool is_pattern)
{
    tl_store made;
    tl_store_init(&made, store->allowance, store->axes, store->rank, background, is_pattern);
    int32_t cell[TL_MAX_LISTED_RANK] = {0};
    for (int64_t at = 0; at < store->dense.cells;
         at++, tl_advance_cell(made.axes, made.rank, cell)) {
        double value = tl_tensor_get(&store->dense, at);
        if (value != background && tl_store_find(&made, cell) == TL_NO_ROW)
            tl_store_add(&made, cell, value);
    }
    tl_store_release(store);
    *store = made;
}

void tl_store_choose_form(tl_store *store)
{
    static const double backgrounds[] = {0, 1, INFINITY, -INFINITY};
    if (!tl_allowance_spend(store->allowance, (double)store->dense.cells * CELL_TIME))
        return;
    if (store->is_listed) {
        if (!is_worth_listing(store, store->count, store->is_pattern))
            make_dense(store);
        return;
    }
    int64_t counts[TL_COUNT(backgrounds)] = {0}, cells = store->dense.cells;
    for (int64_t at = 0; at < cells; at++)
        for (int i = 0; i < TL_COUNT(backgrounds); i++)
            counts[i] += tl_tensor_get(&store->dense, at) == backgrounds[i];
    bool is_pattern = counts[0] + counts[1] == cells;
    for (int i = 0; i < TL_COUNT(backgrounds) && !store->is_listed; i++)
        if (store->dense.type != TL_I64 && can_be_listed(store) &&
            is_worth_listing(store, (double)(cells - counts[i]), is_pattern))
            make_listed(store, backgrounds[i], is_pattern);
}
