/* Calls a kernel's routines on its blocks. */
#pragma once

#include <stdatomic.h>

#include "backends/cpu/runtime/pool.h"
#include "backends/cpu/schedule/kernel.h"

/* The blocks of as many tasks as it gets. A pack runs again only when its block has moved. */
void tl_run_blocks(const tl_kernel *kernel, char *const *pointers, int64_t *origins,
                   tl_tasks *tasks, const atomic_bool *cancel);

/* Fills a lasting pack. */
void tl_pack_all_blocks(const tl_kernel *kernel, const tl_routine *pack, char *const *pointers,
                        int64_t *origins);
