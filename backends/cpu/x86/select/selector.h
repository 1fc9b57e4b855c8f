/* The state of choosing one function's instructions, shared by the files of this folder.
 *
 * Every instruction of the IR is translated where it stands. One that can take in its operand, as a
 * sum takes in a product or a load, just does so: the operand's own translation is then not needed,
 * and is dropped later. */
#pragma once

#include <llvm-c/Core.h>

#include "backends/cpu/x86/function.h"
#include "support/map.h"

/* A vector twice as wide as a register is worked on in two parts. */
enum { X86_MAX_PARTS = 2 };

/* A type, or one part of it. A single truth is 0 or 1 in an integer register. On AVX2 a vector of
 * truths has lanes as wide as the program's reals, of all ones or all zeros. */
typedef struct {
    tl_x86_bank bank;
    bool is_real, is_truth;
    int lanes, lane_bytes, bytes, parts;
} tl_x86_shape;

typedef struct {
    tl_x86_value *parts[X86_MAX_PARTS];
    tl_x86_value *mask; /* of a comparison of two reals, its truth as a mask */
    int epoch;
} tl_x86_translation;

typedef struct {
    tl_x86_function *f;
    int real_bytes;
    tl_map translations, constants, blocks, made;
    tl_x86_block *block;
    tl_x86_value *stack, *rdx;
    int epoch; /* changes with each block and store, across which no load may move */
    int part;
    bool has_declined;
} tl_x86_selector;

/* values.c */
tl_x86_shape tl_x86_shape_of(tl_x86_selector *s, LLVMValueRef ir);
int tl_x86_size_of(LLVMTypeRef type);
tl_x86_translation *tl_x86_translation_of(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_value_of(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_new_value(tl_x86_selector *s, tl_x86_bank bank);
tl_x86_value *tl_x86_decline(tl_x86_selector *s); /* gives a value to go on with */

/* Constants: those bytes and then zeros; and the same lane throughout. */
tl_x86_value *tl_x86_constant(tl_x86_selector *s, tl_x86_bank bank, const void *bytes, int size);
tl_x86_value *tl_x86_repeated(tl_x86_selector *s, uint64_t lane, int lane_bytes);
LLVMValueRef tl_x86_uniform_constant(LLVMValueRef ir); /* the scalar in all its lanes, or NULL */

/* Adds it to the block. The first returns its result, which may be that of an equal instruction
 * earlier in the block. */
tl_x86_value *tl_x86_make(tl_x86_selector *s, tl_x86_bank bank, tl_x86_instruction instruction);
void tl_x86_do(tl_x86_selector *s, tl_x86_instruction instruction);

/* Whether it has that opcode and one use, and nothing since could have changed its value. */
bool tl_x86_may_absorb(tl_x86_selector *s, LLVMValueRef ir, LLVMOpcode opcode);

/* memory.c */
LLVMValueRef tl_x86_splat_source(LLVMValueRef ir); /* the scalar that it repeats, or NULL */
void tl_x86_set_operand(tl_x86_selector *s, tl_x86_instruction *in, LLVMValueRef ir); /* r/m */
tl_x86_value *tl_x86_select_address(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_alloca(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_load(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_store(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_masked_load(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_masked_store(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_prefetch(tl_x86_selector *s, LLVMValueRef ir);

/* integers.c */
tl_x86_value *tl_x86_times(tl_x86_selector *s, tl_x86_value *value, int64_t factor);
tl_x86_value *tl_x86_select_integer(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_extreme(tl_x86_selector *s, LLVMValueRef ir, bool is_max);
tl_x86_condition tl_x86_test(tl_x86_selector *s, LLVMValueRef truth); /* sets the flags */
tl_x86_value *tl_x86_truth_of_flags(tl_x86_selector *s, tl_x86_condition condition);

/* reals.c */
tl_x86_value *tl_x86_select_real(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_fma(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_sqrt(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_fabs(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_copysign(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_scalef(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_dot2(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_instruction tl_x86_on_reals(tl_x86_opcode op, tl_x86_shape shape); /* in its form for that */
tl_x86_value *tl_x86_binary(tl_x86_selector *s, tl_x86_instruction in, LLVMValueRef a,
                            LLVMValueRef b);

/* casts.c */
tl_x86_value *tl_x86_select_cast(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_to_bank(tl_x86_selector *s, tl_x86_value *scalar, tl_x86_bank bank, int bytes);

/* masks.c */
tl_x86_value *tl_x86_mask_of(tl_x86_selector *s, LLVMValueRef truth, tl_x86_shape user);
tl_x86_value *tl_x86_combine_masks(tl_x86_selector *s, LLVMOpcode op, tl_x86_value *a,
                                   tl_x86_value *b);
tl_x86_value *tl_x86_select_comparison(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_choice(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_any(tl_x86_selector *s, LLVMValueRef ir);

/* shuffles.c */
tl_x86_value *tl_x86_select_look_up(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_shuffle(tl_x86_selector *s, LLVMValueRef ir);
tl_x86_value *tl_x86_select_lane(tl_x86_selector *s, LLVMValueRef ir); /* to insert or extract */

static inline tl_x86_value *tl_x86_operand(tl_x86_selector *s, LLVMValueRef ir, unsigned number)
{
    return tl_x86_value_of(s, LLVMGetOperand(ir, number));
}

/* On the shortest registers that hold that many bytes. */
static inline tl_x86_instruction tl_x86_on_vectors(tl_x86_opcode op, int bytes, tl_x86_value *vvvv,
                                                   tl_x86_value *rm)
{
    bytes = bytes < 16 ? 16 : bytes;
    return (tl_x86_instruction){.op = op,
                                .bytes = bytes,
                                .memory_bytes = bytes,
                                .inputs = {[X86_VVVV] = vvvv, [X86_RM] = rm}};
}

static inline tl_x86_value *tl_x86_make_vector(tl_x86_selector *s, tl_x86_opcode op, int bytes,
                                               tl_x86_value *vvvv, tl_x86_value *rm)
{
    return tl_x86_make(s, X86_VECTORS, tl_x86_on_vectors(op, bytes, vvvv, rm));
}

/* Piece `number` of a vector, of 16 or 32 bytes; and two such pieces as one. In shuffles.c. */
tl_x86_value *tl_x86_extract(tl_x86_selector *s, tl_x86_value *whole, int bytes, int number);
tl_x86_value *tl_x86_join(tl_x86_selector *s, tl_x86_value *low, tl_x86_value *high, int bytes);
