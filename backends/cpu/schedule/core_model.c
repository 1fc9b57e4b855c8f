#include "backends/cpu/schedule/core_model.h"

const tl_core_model tl_x86_core = {
    .vector_operations_per_cycle = 2,
    .result_cycles = 5,
    .turn_cycles = 0.5,
    .loop_cycles = 3,
    .reduction_cycles = 8,
    .unhidden_share = 0.2,

    .scalar_load = 0.55,
    .far_scalar_load = 3,
    .conflicting_load = 1,
    .vector_load = 1.5, /* most come from L2 */
    .far_vector_extra = 0.5,
    .gathered_lane = 1.5,
    .scattered_lane = 2.5,
    .transposed_store_factor = 1.5,

    .packed_plain = 1.5,
    .packed_transposed = 6,
    .packed_gathered = 20,
    .pack_start = 50,
    .reuse_of_scalar_formula = 1.5,
    .reuse_of_vector_formula = 3,
    .reuse_of_far_scalar = 3,
    .reuse_of_far_vector = 7,
    .reuse_of_shuffled = 2,

    .l1_ways = 8,
    .usable_l1_share = 0.6,
    .usable_l2_share = 0.55,
    .memory_bytes_per_cycle = 4,
    .cache_speedup = 8,
    .partials_speedup = 6,
    .overlap_speedup = 3,
    .unhidden_memory_share = 0.5,
    .free_streams = 4,
    .stream_slowdown = 0.015,
    .seek_bytes = 256,

    .max_tile_instructions = 1200,
    .instruction_cycles = 300,
    .pack_instructions = 40,
    .call_cycles = 150,

    .thread_cycles = 12000,
    .min_part_terms = 64,
    .min_part_work = 1 << 16,
    .even_imbalance = 0.1,
    .uneven_imbalance = 0.4,

    .blas_efficiency = 0.6,
    .min_blas_work = 1 << 21,
    .min_blas_side = 64,
    .matrix_overhead = 1.7,
    .copy_cycles = 3,
    .min_regrouped_work = 1 << 20,
    .min_regrouped_side = 16,

    .min_sorted_keys = 8,
    .min_sorted_work = 1024,
    .batch_rows = 16,
};
