/* Gives values their registers while the code is written, in one pass. A living value that is in no
 * register is at its home in memory. */
#pragma once

#include "backends/cpu/x86/encode.h"

typedef struct {
    tl_x86_value *held[X86_BANKS][X86_REGISTERS];
    uint32_t unsaved[X86_BANKS]; /* the registers whose values are not at their homes too */
} tl_x86_registers;

typedef struct {
    tl_x86_function *f;
    tl_x86_code *code;
    tl_x86_registers now;
    int position;
    uint32_t used_integers;
} tl_x86_allocator;

/* A bit for each register that values may have. */
uint32_t tl_x86_bank_registers(const tl_x86_function *f, tl_x86_bank bank);

/* Writes the instruction at a->position, after the loads and stores that it needs. */
void tl_x86_write_instruction(tl_x86_allocator *a, tl_x86_instruction instruction);

/* What the registers should hold at the start of a block, of which this is the first edge. */
tl_x86_registers tl_x86_plan_entry(tl_x86_allocator *a, const tl_x86_edge *edge);

/* Writes the moves from a->now to that, which leave the flags alone. */
void tl_x86_write_edge(tl_x86_allocator *a, const tl_x86_edge *edge, const tl_x86_registers *entry);
