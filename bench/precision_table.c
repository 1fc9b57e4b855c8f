#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/json.h"
#include "bench/precision.h"

struct tl_precision_table {
    tl_arena arena;
    TL_LIST(tl_precision_entry) entries;
};

tl_precision_table *tl_precision_table_create(void)
{
    return calloc(1, sizeof(tl_precision_table));
}

void tl_precision_table_destroy(tl_precision_table *table)
{
    if (!table)
        return;
    for (int i = 0; i < table->entries.count; i++)
        json_decref(table->entries.items[i].details);
    tl_arena_release(&table->arena);
    free(table);
}

typedef struct {
    tl_precision_table *table;
    tl_precision_entry entry;
} addition;

static tl_status add(void *context, tl_diag *diag)
{
    (void)diag;
    addition *a = context;
    tl_arena *arena = &a->table->arena;
    tl_precision_entry entry = a->entry;
    double m = (double)entry.size.m, n = (double)entry.size.n, k = (double)entry.size.k;
    const tl_dtype_info *type = tl_dtype_describe(entry.dtype);
    if (entry.flops == 0)
        entry.flops = 2 * m * n * k;
    if (entry.bytes == 0)
        entry.bytes = (m + n) * k * type->operand_size + m * n * type->value_size;
    entry.program = tl_arena_strdup(arena, entry.program);
    entry.backend = tl_arena_strdup(arena, entry.backend);
    entry.device = tl_arena_strdup(arena, entry.device);
    TL_PUSH(arena, a->table->entries, entry);
    json_incref(entry.details);
    return TL_OK;
}

tl_status tl_precision_table_add(tl_precision_table *table, const tl_precision_entry *entry,
                                 tl_diag *diag)
{
    if (entry->seconds <= 0 || entry->error < 0)
        return tl_fail(diag, TL_ERR_INPUT, "a time must be above zero, and an error not below it");
    return tl_arena_guard(&table->arena, add, &(addition){table, *entry}, diag);
}

static bool same_problem(const tl_precision_entry *a, const tl_precision_entry *b)
{
    return a->size.m == b->size.m && a->size.n == b->size.n && a->size.k == b->size.k &&
           (!a->program || !b->program || strcmp(a->program, b->program) == 0);
}

static const tl_precision_entry *best_like(const tl_precision_table *table,
                                           const tl_precision_entry *model, double max_error)
{
    const tl_precision_entry *best = NULL;
    for (int i = 0; i < table->entries.count; i++) {
        const tl_precision_entry *entry = &table->entries.items[i];
        if (same_problem(entry, model) && entry->error <= max_error &&
            entry->seconds < (best ? best->seconds : INFINITY))
            best = entry;
    }
    return best;
}

const tl_precision_entry *tl_precision_table_best(const tl_precision_table *table,
                                                  tl_product_size size, double max_error)
{
    return best_like(table, &(tl_precision_entry){.size = size}, max_error);
}

static json_t *problem_json(const tl_precision_entry *entry)
{
    const tl_product_size *size = &entry->size;
    if (entry->program)
        return json_pack("{so sn sn sn}", "problem", tl_json_text(entry->program), "m", "n", "k");
    return json_pack("{so sI sI sI}", "problem",
                     json_sprintf("%" PRId64 "x%" PRId64 "x%" PRId64, size->m, size->n, size->k),
                     "m", (json_int_t)size->m, "n", (json_int_t)size->n, "k", (json_int_t)size->k);
}

static json_t *entry_json(const tl_precision_entry *entry)
{
    double rate = entry->flops / entry->seconds;
    json_t *figures =
        json_pack("{so so ss sb so so so so so}", "backend", tl_json_text(entry->backend), "device",
                  tl_json_text(entry->device), "dtype", tl_dtype_describe(entry->dtype)->name,
                  "converted", entry->converted, "median_ms", tl_json_number(1e3 * entry->seconds),
                  "tflops", tl_json_number(1e-12 * rate), "gbytes_per_s",
                  tl_json_number(1e-9 * entry->bytes / entry->seconds), "peak_fraction",
                  tl_json_number(rate / entry->peak_flops), "error", tl_json_number(entry->error));
    return tl_json_merge(tl_json_merge(problem_json(entry), figures),
                         entry->details ? json_deep_copy(entry->details) : json_object());
}

json_t *tl_precision_table_json(const tl_precision_table *table, double max_error)
{
    json_t *entries = json_array(), *bests = json_array();
    for (int i = 0; i < table->entries.count; i++) {
        const tl_precision_entry *entry = &table->entries.items[i], *first = table->entries.items;
        entries = tl_json_append(entries, entry_json(entry));
        while (!same_problem(first, entry))
            first++;
        if (first != entry)
            continue;
        const tl_precision_entry *best = best_like(table, entry, max_error);
        json_t *choice =
            json_pack("{ss? so}", "dtype", best ? tl_dtype_describe(best->dtype)->name : NULL,
                      "backend", tl_json_text(best ? best->backend : NULL));
        bests = tl_json_append(bests, tl_json_merge(problem_json(entry), choice));
    }
    return json_pack("{si so so so}", "schema", 1, "max_error", tl_json_number(max_error),
                     "precisions", entries, "best", bests);
}
