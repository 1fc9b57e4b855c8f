#include "backends/cpu/x86/balance.h"

#include <string.h>

#include "support/integer.h"

enum { OF_DOUBLES = X86_66 | X86_EVEX_W };

/* On whole vectors of either type. */
static bool is(const tl_x86_instruction *in, tl_x86_opcode op)
{
    return in->op == op || in->op == (op | OF_DOUBLES);
}

static bool is_sum(const tl_x86_instruction *in)
{
    return is(in, X86_VADD) || is(in, X86_VSUB);
}

static tl_x86_value *make_ones(tl_x86_function *f, bool doubles)
{
    int size = tl_x86_vector_bytes(f), lane_bytes = doubles ? sizeof(double) : sizeof(float);
    uint8_t *bytes = TL_NEW(f->arena, uint8_t, size);
    const float single = 1;
    const double wide = 1;
    for (int at = 0; at < size; at += lane_bytes)
        memcpy(bytes + at, doubles ? (const void *)&wide : &single, (size_t)lane_bytes);
    tl_x86_value *ones = TL_NEW(f->arena, tl_x86_value, 1);
    *ones = (tl_x86_value){X86_VECTORS, size, bytes, .reg = -1, .is_needed = true};
    TL_PUSH(f->arena, f->values, ones);
    return ones;
}

static void fuse(tl_x86_function *f, tl_x86_instruction *in, tl_x86_value *ones[2])
{
    bool doubles = in->op & X86_EVEX_W;
    if (!ones[doubles])
        ones[doubles] = make_ones(f, doubles);
    in->op = (is(in, X86_VADD) ? X86_VFMADD : X86_VFNMADD) + (doubles ? X86_W : 0);
    in->inputs[X86_REG] = in->inputs[X86_VVVV];
    in->inputs[X86_VVVV] = ones[doubles];
}

/* There are two of each unit. A loop with nearly as many loads as sums waits for those instead. */
static void balance_loop(tl_x86_function *f, tl_x86_block *loop, tl_x86_value *ones[2])
{
    int sums = 0, extremes = 0, products = 0, loads = 0;
    for (const tl_x86_instruction *in = loop->instructions.items; in < TL_END(loop->instructions);
         in++) {
        sums += is_sum(in);
        extremes += is(in, X86_VMIN) || is(in, X86_VMAX);
        products += is(in, X86_VMUL) || (in->op & X86_FUSED);
        loads += in->is_memory && (in->op & X86_VECTOR);
    }
    int64_t moved = tl_min(sums, (sums + extremes - products) / 2), seen = 0;
    if (moved < 2 || 3 * (sums + extremes) < 5 * loads)
        return;
    for (tl_x86_instruction *in = loop->instructions.items; in < TL_END(loop->instructions); in++)
        if (is_sum(in) && ++seen * moved % sums < moved)
            fuse(f, in, ones);
}

void tl_x86_balance_units(tl_x86_function *f)
{
    tl_x86_value *ones[2] = {0};
    for (int b = 0; b < f->blocks.count; b++) {
        tl_x86_block *block = f->blocks.items[b];
        if (block->edge_count == 2 && (block->edges[0].to == block || block->edges[1].to == block))
            balance_loop(f, block, ones);
    }
}
