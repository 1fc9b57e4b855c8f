/* The model of a CPU core by which kernels are scheduled: every tuned number, with its unit.
 * Those marked *fitted* were adjusted until the model ranked the examples' candidate kernels as
 * their times did, on Zen 3, 4 and 5. The rest are from the makers' manuals. */
#pragma once

enum { TL_CACHE_LINE = 64, TL_PAGE = 4096 };

typedef struct tl_core_model {
    /* Arithmetic */
    double vector_operations_per_cycle;
    double result_cycles;       /* before an operation's result can be used */
    double turn_cycles;         /* of a loop's own counting and branching, in each turn; fitted */
    double loop_cycles;         /* to enter an inner loop; fitted */
    double reduction_cycles;    /* to start and end one tile's reduction; fitted */
    double lone_chain_slowdown; /* of a long chain with no other to take turns with; fitted */
    double unhidden_share; /* of loads or arithmetic, whichever is less, that the other does not
                              hide */

    /* To reduce across the lanes, both fitted: for each halving of a vector, and to merge two rows.
     * The second is far more than its three instructions, as tiles of many rows lose in memory. */
    double halving_operations, row_merge_operations;

    /* Products on a core that `overlaps_loads`, all fitted. A tile with more than so many
     * accumulators stalls it when it ends. */
    double overlapped_load_share, unstalled_accumulators, stall_cycles;

    /* Cycles to move one value or vector, all fitted. *Far* is from beyond L1. */
    double scalar_load, far_scalar_load, conflicting_load;
    double near_vector_load, vector_load, far_vector_extra;
    double folded_mask;    /* more, where folded rows do not fill a vector */
    double folded_address; /* for each vector of them, if the last one moves back */
    double gathered_lane, scattered_lane;
    double lane_operations;         /* that each such lane keeps the arithmetic from doing */
    double transposed_store_factor; /* over a transposed load */

    /* A tile's rows in the caches; see misses.c. Cycles for each row, all fitted. */
    double near_jump_cycles, far_jump_cycles; /* as the tensor is in L2 or beyond */
    double stream_cycles;                     /* for each line, and each doubling of the rows */
    double refetch_cycles, rewrite_cycles;    /* of a line that has left L1, and again if L2 */
    double crowded_store_cycles;   /* the least that a result pays, though it fills its lines */
    double thrashing_store_cycles; /* more, where a tile's own rows overflow a set of L1 */
    double l2_line_cycles;         /* when L2 supplies lines as fast as it can */
    double l1_share_of_rows, l2_share_of_rows; /* of which rows start to be evicted at half */

    /* Narrow storage */
    double vector_widening, other_widening; /* operations, by how the cells are read */
    double max_narrow_reuse; /* terms for each cell; with more, widening costs what it saves */

    /* Packing: cycles for each vector's worth, by how it is read; and for each pack. Fitted. */
    double packed_plain, packed_transposed, packed_gathered, pack_start;
    /* How often a value must be reused for packing to pay. Fitted. */
    double reuse_of_scalar_formula, reuse_of_vector_formula, reuse_of_far_scalar,
        reuse_of_far_vector, reuse_of_shuffled, reuse_without_loop;

    /* Caches and memory */
    double usable_l1_share, usable_l2_share; /* the rest is lost to conflicts; fitted */
    double l2_slowdown_power,
        l3_slowdown_power;     /* of a block's size over L1, and over L2; fitted */
    double unpacked_residence; /* what a byte that is not packed counts for in that size; fitted */
    double memory_bytes_per_cycle; /* from beyond the core's own cache */
    double cache_speedup;          /* over that, for an operand that is in L2; fitted */
    double partials_speedup;       /* likewise for accumulators, which go both ways */
    double far_partials_speedup;   /* and for those that outgrow L2; fitted */
    double streamed_pack_share; /* of a pack that is read in one pass, what stays in L2; fitted */
    double overlap_speedup;     /* for an operand that is read during the arithmetic */
    double seek_bytes, pack_seek_bytes, result_seek_bytes; /* what a jump in memory costs; fitted */
    double followed_streams,
        lost_stream_bytes; /* past so many, each visit to one costs that; fitted */
    double min_apart_row_bytes, max_apart_row_bytes; /* see rows_apart.c; fitted */
    double contended_byte; /* cycles, where two threads write the same line */

    /* Fetching a pack's cells one block ahead. All fitted. */
    double lookahead_speedup;    /* over fetching them while packing */
    double lookahead_share;      /* of the arithmetic's cycles, that the requests add */
    double lookahead_residence;  /* the share of them that counts as kept in cache */
    double min_lookahead_cycles; /* of arithmetic for each line */

    /* Code */
    double max_tile_instructions; /* before decoding them holds a tile up */
    double instruction_cycles;    /* to compile one, spread over the runs of a benchmark */
    double pack_instructions;     /* what one more function counts as */
    double min_unrolled_cycles; /* of one block or step, for a longer loop to be worth compiling */
    double min_spared_share, min_spared_cycles; /* likewise for a narrower last tile */
    double call_cycles;                         /* of one block */

    /* Threads */
    double thread_cycles;                    /* the least work that is worth one */
    double even_imbalance, uneven_imbalance; /* in tasks, as they do or do not go round evenly */
    double min_part_terms, min_part_work; /* in one cell of a split reduction's part, and in all */

    /* Other ways to run a product */
    double blas_efficiency; /* the share of the peak that OpenBLAS reaches on a large one */
    double min_blas_work,
        min_blas_side; /* multiply-adds and extents below which its overhead tells */
    double
        awkward_slowdown; /* of a contraction that is no plain product, beyond this model; fitted */
    double copy_cycles;   /* for each cell, to regroup an operand */
    double min_regrouped_work, min_regrouped_side;
    double min_transposed_cycles; /* of a step, for a second one to pay for itself; fitted */
    double transposed_share, sure_transposed_share; /* of those, that the two may take; fitted */
    double min_masked_terms; /* of a step outside a region, for it to skip what a mask hides */
    double min_window_reuse; /* of each cell that a convolution reads, for a copy to pay */
    double min_symmetric_side,
        min_symmetric_operations; /* the second is on vectors, for each cell */

    /* Winograd's transforms, all fitted. Cycles for each cache line of points, of each kind; for
     * each thread; and the share of the plain sum's arithmetic that the whole may take. */
    double image_point_cycles, product_point_cycles, filter_point_cycles;
    double winograd_start_cycles, winograd_share;
    double min_block_tiles; /* that share one reading of the filter */

    /* Leaving out needless terms */
    double min_thin_work;      /* multiply-adds, beside which a look at the factors costs nothing */
    double listed_cell_cycles; /* for each cell that matters; fitted */
    double thin_sum_cycles;    /* to store and finish a vector of sums; fitted */
    double tropical_passes;    /* over each factor, beyond those of a sum; fitted */
    double thin_slowdown;      /* over all that; fitted */

    double min_sorted_keys, min_sorted_work; /* the second is for each row, for a sort to pay */
    double batch_rows;                       /* that share looked-up weights; a power of two */
    double run_keys;                         /* in each step of an online softmax */
} tl_core_model;

extern const tl_core_model tl_x86_core;
