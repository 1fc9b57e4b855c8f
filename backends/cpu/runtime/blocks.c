#include "backends/cpu/runtime/blocks.h"

#include <string.h>

#include "support/clock.h"
#include "support/integer.h"

/* Sets the origins of these walks for that block, and returns those that moved. */
static uint64_t move_walks(const tl_kernel *kernel, int first, int end, int64_t block,
                           int64_t *origins)
{
    uint64_t moved = 0;
    for (int i = end - 1; i >= first; i--) {
        const tl_walk *walk = &kernel->walks.items[i];
        int64_t start = block % walk->count * walk->block;
        int64_t origin = tl_min(start, walk->extent - walk->block);
        moved |= origins[walk->slot] != origin ? tl_index_bit(i) : 0;
        origins[walk->slot] = origin;
        origins[walk->slot + 1] = start - origin;
        block /= walk->count;
    }
    return moved;
}

/* A thread's tasks mostly follow each other. */
static void look_ahead(const tl_kernel *kernel, int64_t task, int64_t block, int64_t *origins)
{
    int64_t next[TL_MAX_ORIGINS];
    memcpy(next, origins, (size_t)kernel->flag_slot * sizeof *next);
    move_walks(kernel, 0, kernel->walks.count, task * kernel->blocks_per_task + block + 1, next);
    for (const tl_lookahead *l = kernel->lookaheads.items; l < TL_END(kernel->lookaheads); l++)
        origins[l->slot] = tl_position_at_start(l->start, next);
}

void tl_run_blocks(const tl_kernel *kernel, char *const *pointers, int64_t *origins,
                   tl_tasks *tasks, const atomic_bool *cancel)
{
    const tl_routine *routines = kernel->routines.items;
    int packs = kernel->routines.count - 1;
    bool is_packed = false;
    for (int i = 0; i < kernel->walks.count; i++)
        origins[kernel->walks.items[i].slot] = 0;
    for (int64_t task; tl_tasks_take(tasks, &task) && !tl_cancelled(cancel);) {
        uint64_t moved = move_walks(kernel, 0, kernel->task_walks, task, origins);
        for (int64_t block = 0; block < kernel->blocks_per_task && !tl_cancelled(cancel); block++) {
            moved |= move_walks(kernel, kernel->task_walks, kernel->walks.count, block, origins);
            origins[kernel->flag_slot] = block == 0;
            origins[kernel->flag_slot + 1] = block == kernel->blocks_per_task - 1;
            for (int i = 0; i < packs; i++)
                if (!routines[i].is_lasting && (!is_packed || (moved & routines[i].walks)))
                    routines[i].run(pointers, origins);
            if (kernel->lookaheads.count > 0)
                look_ahead(kernel, task, block, origins);
            routines[packs].run(pointers, origins);
            is_packed = true;
            moved = 0;
        }
    }
}

void tl_pack_all_blocks(const tl_kernel *kernel, const tl_routine *pack, char *const *pointers,
                        int64_t *origins)
{
    for (int64_t block = 0, rest = 0; rest == 0; block++) {
        rest = block;
        TL_EACH_INDEX (i, pack->walks) {
            move_walks(kernel, i, i + 1, rest, origins);
            rest /= kernel->walks.items[i].count;
        }
        if (rest == 0)
            pack->run(pointers, origins);
    }
}
