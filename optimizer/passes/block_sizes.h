/* How finely to cut a region, and what that would save. */
#pragma once

#include <stdint.h>

#include "ir/machine.h"

enum { TL_MAX_BLOCK_LOOPS = 32, TL_MAX_OUTSIDERS = 32 };

/* An operand from outside the region: it is read again for each block of the loops it lacks. */
typedef struct {
    double bytes;
    uint32_t lacked;
} tl_outsider;

typedef struct {
    const tl_machine *machine;
    int threads, steps, loop_count;
    uint32_t loops; /* those that may be cut */
    int64_t extent[TL_MAX_BLOCK_LOOPS];
    int64_t
        group[TL_MAX_BLOCK_LOOPS]; /* 0, or how many positions share an operand, and so a block */
    double stride[TL_MAX_BLOCK_LOOPS]; /* the fewest cells that one step spans in a large member */
    double
        rows[TL_MAX_BLOCK_LOOPS]; /* that blocks of one position would jump to, in large tensors */
    double largest_bytes;         /* of a member that would be local */
    double result_bytes;          /* of the largest that would not */
    double working_bytes;         /* the most of such members that one step touches */
    double avoided_bytes;         /* of traffic, if they stay in cache */
    double reread_bytes;          /* of large operands that several members read */
    bool saves_little; /* only second reads from the shared cache, which alone repay no region */
    int outsider_count;
    tl_outsider outsiders[TL_MAX_OUTSIDERS];
} tl_block_problem;

typedef struct {
    int64_t size[TL_MAX_BLOCK_LOOPS];
    uint32_t rows; /* loops that a large operand lacks: they go last, so that it is packed once for
                      them */
    double count, overhead; /* of the blocks, and the bytes of traffic that they add */
    double saving;          /* bytes of traffic; not positive if the region is not worth making */
} tl_blocks;

tl_blocks tl_blocks_choose(const tl_block_problem *problem);
