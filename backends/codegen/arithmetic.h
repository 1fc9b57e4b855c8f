/* The scalar operations as LLVM IR, for the CPU and the GPU alike. Every function takes scalars or
 * vectors of any width, and calls no library. Reals are float or double; words are i32. */
#pragma once

#include <llvm-c/Core.h>

#include "ir/dtype.h"
#include "ir/op.h"

typedef struct {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    tl_dtype dtype;
    bool is_gpu, has_fma;
    bool has_avx512, has_bf16_dot; /* x86 instructions that may be named */
    bool has_f16_casts;            /* one instruction converts to or from f16 */
    bool has_min_max;              /* llvm.minnum is one instruction, as on Arm and GPUs */
} tl_emitter;

/* A scalar of that type, or a vector of copies of it. */
LLVMValueRef tl_emit_real(LLVMTypeRef type, double value);
LLVMValueRef tl_emit_integer(LLVMTypeRef type, int64_t value);

/* `element`, or a vector of it as wide as `shape`. */
LLVMTypeRef tl_emit_type_like(LLVMTypeRef shape, LLVMTypeRef element);

LLVMValueRef tl_emit_intrinsic(const tl_emitter *e, const char *name, LLVMTypeRef *overloads,
                               int overload_count, LLVMValueRef *args, int count);

/* Any operation from TL_OP_ADD to TL_OP_KEY_MAX on its least number of arguments, all of one width.
 * A comparison, and ANY, give reals. BIT's position is an i32. Products and sums may contract. */
LLVMValueRef tl_emit_op(const tl_emitter *e, tl_op op, const LLVMValueRef *args);

/* A comparison of two reals or two signed integers, as i1. */
LLVMValueRef tl_emit_compare(const tl_emitter *e, tl_op op, LLVMValueRef a, LLVMValueRef b);

/* ADD, SUB, MUL, NEG (b is ignored), MIN, MAX, FLOOR_DIV or MOD on signed integers. */
LLVMValueRef tl_emit_position_op(const tl_emitter *e, tl_op op, LLVMValueRef a, LLVMValueRef b);

/* One step of any reduction but LOGSUMEXP. A maximum or minimum drops a NaN in `value`. */
LLVMValueRef tl_emit_combine(const tl_emitter *e, tl_reducer reducer, LLVMValueRef so_far,
                             LLVMValueRef value);

/* so_far + DOT2(a, b), in one instruction where there is one. */
LLVMValueRef tl_emit_add_dot2(const tl_emitter *e, LLVMValueRef so_far, LLVMValueRef a,
                              LLVMValueRef b);

/* A cast to the narrow type, and TL_OP_PAIR. */
LLVMValueRef tl_emit_round(const tl_emitter *e, LLVMValueRef real);
LLVMValueRef tl_emit_pair(const tl_emitter *e, LLVMValueRef low, LLVMValueRef high);

/* The stored form of the operand type: i32 for tf32, i16 for f16 and bf16, i8 for fp8. */
LLVMTypeRef tl_emit_narrow_type(const tl_emitter *e);

/* Between a float and that form. */
LLVMValueRef tl_emit_narrow(const tl_emitter *e, LLVMValueRef real);
LLVMValueRef tl_emit_widen(const tl_emitter *e, LLVMValueRef stored);
