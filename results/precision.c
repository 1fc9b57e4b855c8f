#include "results/precision.h"

#include <inttypes.h>
#include <string.h>

static tl_precision_problem problem_of(tl_arena *arena, const tl_precision_entry *entry)
{
    const tl_product_size *size = &entry->size;
    if (entry->program)
        return (tl_precision_problem){tl_text_copy(arena, entry->program), TL_UNKNOWN, TL_UNKNOWN,
                                      TL_UNKNOWN};
    return (tl_precision_problem){
        tl_arena_printf(arena, "%" PRId64 "x%" PRId64 "x%" PRId64, size->m, size->n, size->k),
        size->m, size->n, size->k};
}

tl_precision_row tl_precision_row_of(tl_arena *arena, const tl_precision_entry *entry)
{
    double m = (double)entry->size.m, n = (double)entry->size.n, k = (double)entry->size.k;
    const tl_dtype_info *type = tl_dtype_describe(entry->dtype);
    double flops = entry->flops != 0 ? entry->flops : 2 * m * n * k;
    double bytes = entry->bytes != 0 ? entry->bytes
                                     : (m + n) * k * type->operand_size + m * n * type->value_size;
    double rate = flops / entry->seconds;
    return (tl_precision_row){.problem = problem_of(arena, entry),
                              .backend = tl_text_copy(arena, entry->backend),
                              .device = tl_text_copy(arena, entry->device),
                              .dtype = type->name,
                              .converted = entry->converted,
                              .median_ms = 1e3 * entry->seconds,
                              .tflops = 1e-12 * rate,
                              .gbytes_per_s = 1e-9 * bytes / entry->seconds,
                              .peak_fraction =
                                  entry->peak_flops > 0 ? rate / entry->peak_flops : NAN,
                              .error = entry->error,
                              .rank = TL_UNKNOWN};
}

static bool same_problem(const tl_precision_problem *a, const tl_precision_problem *b)
{
    return a->m == b->m && a->n == b->n && a->k == b->k &&
           (a->m != TL_UNKNOWN || strcmp(a->name, b->name) == 0);
}

static bool is_better(const tl_precision_row *row, const tl_precision_row *other)
{
    if (row->rank == TL_UNKNOWN || other->rank == TL_UNKNOWN)
        return row->median_ms < other->median_ms;
    return row->rank != other->rank ? row->rank < other->rank : row->error < other->error;
}

static const tl_precision_row *best_for(tl_precision_rows rows, const tl_precision_problem *problem,
                                        double max_error)
{
    const tl_precision_row *best = NULL;
    for (int i = 0; i < rows.count; i++) {
        const tl_precision_row *row = &rows.items[i];
        if (same_problem(&row->problem, problem) && row->error <= max_error &&
            row->median_ms < INFINITY && (!best || is_better(row, best)))
            best = row;
    }
    return best;
}

const tl_precision_row *tl_precision_best(tl_precision_rows rows, tl_product_size size,
                                          double max_error)
{
    return best_for(rows, &(tl_precision_problem){"", size.m, size.n, size.k}, max_error);
}

tl_precision_table *tl_precision_table_of(tl_arena *arena, tl_precision_rows rows, double max_error)
{
    tl_precision_table *table = TL_NEW(arena, tl_precision_table, 1);
    *table = (tl_precision_table){.max_error = max_error, .precisions = rows};
    for (int i = 0; i < rows.count; i++) {
        const tl_precision_problem *problem = &rows.items[i].problem;
        int first = 0;
        while (!same_problem(&rows.items[first].problem, problem))
            first++;
        if (first < i)
            continue;
        const tl_precision_row *best = best_for(rows, problem, max_error);
        TL_PUSH(
            arena, table->best,
            (tl_precision_choice){*problem, best ? best->dtype : "", best ? best->backend : ""});
    }
    return table;
}
