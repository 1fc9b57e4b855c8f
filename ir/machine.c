#include "ir/machine.h"

#include <math.h>

const tl_machine tl_nominal_core = {
    .operations_per_second = 80e9, /* two 8-lane multiply-adds a cycle, at 2.5 GHz */
    .bytes_per_second = 10e9,
    .cache_bytes = 1 << 20,
    .near_cache_bytes = 32 << 10, /* also where L1 has 48 KiB: a state that fills those is slower */
    .cache_speedup = 5,
    .shared_caches = 16,
    .step_seconds = 50e-9,
    .min_row_cells = 64,
    .open_rows = 4,
    .runs_joins = true,
};

tl_prices tl_machine_prices(const tl_machine *machine, tl_dtype dtype)
{
    double size = tl_dtype_describe(dtype)->value_size;
    return (tl_prices){
        .step = machine->step_seconds,
        .multiply_add = 2 * size / sizeof(float) / machine->operations_per_second,
        .near_cell = size / (machine->cache_speedup * machine->bytes_per_second),
        .far_cell = size / machine->bytes_per_second,
        .cache_cells = machine->cache_bytes / size,
        .ceiling = INFINITY,
    };
}

double tl_shared_cache_speedup(const tl_machine *machine, double bytes)
{
    bool is_in_shared_cache =
        bytes > machine->cache_bytes && bytes <= machine->shared_caches * machine->cache_bytes;
    return is_in_shared_cache ? sqrt(machine->cache_speedup) : 1;
}

bool tl_machine_equal(const tl_machine *a, const tl_machine *b)
{
    return a->operations_per_second == b->operations_per_second &&
           a->bytes_per_second == b->bytes_per_second && a->cache_bytes == b->cache_bytes &&
           a->near_cache_bytes == b->near_cache_bytes && a->cache_speedup == b->cache_speedup &&
           a->shared_caches == b->shared_caches && a->step_seconds == b->step_seconds &&
           a->min_row_cells == b->min_row_cells && a->open_rows == b->open_rows &&
           a->runs_joins == b->runs_joins && a->runs_sparse_products == b->runs_sparse_products &&
           a->sorts_scatters == b->sorts_scatters;
}
