/* Some of a set's functions, which one thread turns into machine code. */
#pragma once

#include "backends/cpu/runtime/jit.h"

typedef struct {
    const tl_jit_functions *set;
    const int *members; /* their places in its list */
    int count;

    /* As the cache keeps it: how many bytes were assembled; where among those each member starts,
     * or -1; the bytes; and LLVM's object file with the other members. For the caller to free. */
    int32_t *product;
    size_t product_bytes;
} tl_jit_unit;

tl_status tl_jit_unit_compile(tl_jit_unit *unit, tl_diag *diag);

static inline char *tl_jit_unit_assembled(const tl_jit_unit *unit)
{
    return (char *)(unit->product + 1 + unit->count);
}
