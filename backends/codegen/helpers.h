/* Functions that a module gets for its rare cases, so that those cost the usual ones only a test.
 */
#pragma once

#include "backends/codegen/arithmetic.h"

typedef LLVMValueRef tl_emit_fn(const tl_emitter *e, LLVMValueRef x);

/* Calls a function that stands out of line. It is made once for each name and type. */
LLVMValueRef tl_emit_cold_call(const tl_emitter *e, const char *name, tl_emit_fn *formula,
                               LLVMValueRef x);

typedef struct {
    const char *name;
    double limit;
    tl_emit_fn *formula;
} tl_far_case;

/* `usual`, but for the lanes of x that are at least the limit in size, which get the formula. */
LLVMValueRef tl_emit_unless_far(const tl_emitter *e, const tl_far_case *far, LLVMValueRef x,
                                LLVMValueRef usual);
