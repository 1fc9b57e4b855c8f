/* A step's expressions as LLVM IR, by one set of rules for the CPU and the GPU. A back end says
 * where the leaves come from, and keeps what has been made. */
#pragma once

#include "backends/codegen/arithmetic.h"
#include "ir/graph.h"

typedef enum {
    TL_AS_VALUE, /* a real, or a word */
    TL_AS_WHOLE, /* an integer; the expression's type is TL_I64 */
    TL_AS_TRUTH, /* an i1: whether it is not 0 */
} tl_reading;

/* Each back end's own struct starts with this. It is set up for one expression at one place. */
typedef struct tl_expr_emitter {
    const tl_emitter *e;
    const tl_index *indices;
    LLVMTypeRef real;    /* a vector, if the expression differs across lanes */
    LLVMTypeRef integer; /* likewise, and wide enough for it if it is whole */

    /* An argument, with as many lanes as the expression. It comes back to tl_emit_expr, unless it
     * has been made before. */
    LLVMValueRef (*argument)(const struct tl_expr_emitter *x, const tl_expr *argument,
                             tl_reading reading);

    /* An INDEX, ORIGIN, READ or REDUCED, in its own type. */
    LLVMValueRef (*leaf)(const struct tl_expr_emitter *x, const tl_expr *leaf);
} tl_expr_emitter;

LLVMValueRef tl_emit_expr(const tl_expr_emitter *x, const tl_expr *expr, tl_reading reading);

/* A scalar of that type, as it is stored. */
LLVMTypeRef tl_emit_type(const tl_emitter *e, tl_type type);
