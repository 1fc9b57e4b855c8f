/* A function of x86-64 instructions whose operands are still values, each made once, and not yet
 * registers. */
#pragma once

#include <stdbool.h>

#include "backends/cpu/x86/opcodes.h"
#include "support/arena.h"

/* Kinds of register. Data is only ever in memory. */
typedef enum { X86_INTEGERS, X86_VECTORS, X86_MASKS, X86_DATA, X86_BANKS } tl_x86_bank;

enum { X86_RDX = 2, X86_RSP = 4, X86_RSI = 6, X86_RDI = 7, X86_REGISTERS = 32 };

typedef struct tl_x86_value {
    tl_x86_bank bank;
    int size;                 /* of its home */
    const uint8_t *constant;  /* its bytes, if it is one */
    bool is_fixed;            /* it stands for `reg`, which no other value gets */
    int reg;                  /* also of a phi, at the start of its block; else -1 */
    struct tl_x86_value *phi; /* that it is handed to */

    bool is_needed;
    int first, last; /* the positions between which it lives */
    TL_LIST(int) uses;
    int home; /* a constant's place in the code, or else a place in the frame, once it needs one */
} tl_x86_value;

/* The fields of an encoding. The extra one is an address's index, or a mask. */
typedef enum { X86_REG, X86_VVVV, X86_RM, X86_EXTRA, X86_FIELDS } tl_x86_field;

typedef struct {
    tl_x86_opcode op;
    int bytes, memory_bytes;          /* of its vectors, and of r/m if that is in memory */
    tl_x86_value *inputs[X86_FIELDS]; /* one in the result's field is overwritten */
    tl_x86_value *result;
    int32_t immediate;

    bool is_memory; /* r/m is at inputs[X86_RM] + offset */
    bool is_broadcast;
    int32_t offset;
    int index_scale; /* if not 0, the extra input times this is added */
} tl_x86_instruction;

typedef struct {
    struct tl_x86_block *to;
    tl_x86_value **values; /* for its phis */
} tl_x86_edge;

typedef struct tl_x86_block {
    int number;
    TL_LIST(tl_x86_value *) phis;
    TL_LIST(tl_x86_instruction) instructions;
    int edge_count; /* 0 returns; of 2, the first is taken on the condition */
    tl_x86_edge edges[2];
    tl_x86_condition condition;

    int first, last; /* the positions of its phis and of its branch */
    int loop_last;   /* of the loop that it starts; else 0 */
} tl_x86_block;

enum { X86_ARGUMENTS = 2, X86_EMPTY_FRAME = 8 };

typedef struct {
    tl_arena *arena;
    bool has_avx512;
    TL_LIST(tl_x86_block *) blocks; /* only a loop's edges go backwards */
    TL_LIST(tl_x86_value *) values;
    tl_x86_value *arguments[X86_ARGUMENTS];
    int frame_bytes;
    double *frequency; /* by position, a guess from the depth of the loops */
} tl_x86_function;

static inline int tl_x86_vector_bytes(const tl_x86_function *f)
{
    return f->has_avx512 ? 64 : 32;
}

static inline tl_x86_field tl_x86_result_field(tl_x86_opcode op)
{
    return (tl_x86_field)(op / X86_TO_VVVV % 4);
}
