/* From instructions whose registers are chosen to bytes. */
#pragma once

#include "backends/cpu/x86/function.h"

typedef struct {
    tl_arena *arena;
    bool has_avx512, has_separate_adders;
    TL_LIST(uint8_t) bytes;
} tl_x86_code;

/* For a field that is not used, and for the base of an address within the code. */
enum { X86_NONE = -1, X86_IN_CODE = -2 };

void tl_x86_encode(tl_x86_code *code, const tl_x86_instruction *instruction,
                   const int registers[X86_FIELDS]);

void tl_x86_put(tl_x86_code *code, uint64_t little_endian, int count);

/* With instructions that do nothing. */
void tl_x86_align(tl_x86_code *code, int multiple);

/* Each returns where it ends, by which it is aimed. */
int tl_x86_jump(tl_x86_code *code);
int tl_x86_jump_if(tl_x86_code *code, tl_x86_condition condition);
void tl_x86_aim(tl_x86_code *code, int jump, int target);
