/* From kernels to machine code, through LLVM's ORC. */
#pragma once

#include "backends/backend.h"
#include "backends/cpu/runtime/pool.h"
#include "backends/cpu/schedule/kernel.h"

typedef struct tl_code tl_code;

/* Sets `run` in every routine of the set, with the pool's threads sharing the work. The functions
 * last until the code is destroyed. */
tl_status tl_code_compile(const tl_kernel_set *set, tl_pool *pool, int threads,
                          const atomic_bool *cancel, tl_code **code, tl_diag *diag);
void tl_code_destroy(tl_code *code); /* accepts NULL */

/* Prints them as one module. */
tl_status tl_code_print(const tl_kernel_set *set, tl_emit_stage stage, FILE *out, tl_diag *diag);
