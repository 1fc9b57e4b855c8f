/* Angles so large that reducing them takes a thousand bits of pi: Payne and Hanek's method. */
#pragma once

#include "backends/codegen/arithmetic.h"

/* For a double or a vector of them: each finite one from 2^50 on becomes the same angle within
 * half a turn of 0. That costs a comparison where there is none. */
LLVMValueRef tl_emit_near_angles(const tl_emitter *e, LLVMValueRef x);
