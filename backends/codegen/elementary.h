/* The elementary functions, inline, each to a few units in the last place. */
#pragma once

#include "backends/codegen/arithmetic.h"

/* A result near or below the smallest normal number is 0, since subnormal arithmetic is slow. */
LLVMValueRef tl_emit_exp(const tl_emitter *e, LLVMValueRef x);
LLVMValueRef tl_emit_tanh(const tl_emitter *e, LLVMValueRef x);
LLVMValueRef tl_emit_log(const tl_emitter *e, LLVMValueRef x);
LLVMValueRef tl_emit_log1p(const tl_emitter *e, LLVMValueRef x);
LLVMValueRef tl_emit_expm1(const tl_emitter *e, LLVMValueRef x);
LLVMValueRef tl_emit_erf(const tl_emitter *e, LLVMValueRef x);
LLVMValueRef tl_emit_pow(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y);

/* Of x + yi. */
LLVMValueRef tl_emit_hypot(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef tl_emit_angle(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y);

/* A half goes to the even side. */
LLVMValueRef tl_emit_nearest_whole(const tl_emitter *e, LLVMValueRef x);

/* With the sign of b. It is exact while a / b is under 2^26. */
LLVMValueRef tl_emit_remainder(const tl_emitter *e, LLVMValueRef a, LLVMValueRef b);

/* sin(x + quarter_turns * pi/2), for 0 or 1 of those. */
LLVMValueRef tl_emit_sine(const tl_emitter *e, LLVMValueRef x, int quarter_turns);
