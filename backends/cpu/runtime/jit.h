/* From functions that write their own LLVM IR to machine code. */
#pragma once

#include "backends/backend.h"
#include "backends/codegen/arithmetic.h"
#include "backends/cpu/runtime/pool.h"
#include "backends/cpu/schedule/target.h"

typedef struct {
    const char *name;
    const void *subject; /* what it is written from */
    double weight;       /* about how many instructions it comes to */
    void *entry;         /* a function pointer, to be set */
} tl_jit_function;

typedef struct {
    const tl_cpu_target *target;
    tl_dtype dtype;

    /* Several threads may call it at once, each with an emitter and an arena of its own. */
    LLVMValueRef (*write)(const tl_emitter *e, tl_arena *arena, const void *subject,
                          const char *name);
    TL_LIST(tl_jit_function) list;
    const char *passes; /* LLVM's, to run before code generation; or NULL */
    bool is_cached;     /* its machine code may come from support/cache.h, and goes there */
} tl_jit_functions;

typedef struct tl_code tl_code;

/* Sets every function's entry, with the pool's threads sharing the work. The functions last until
 * the code is destroyed. */
tl_status tl_code_compile(const tl_jit_functions *set, tl_pool *pool, int threads,
                          const atomic_bool *cancel, tl_code **code, tl_diag *diag);
void tl_code_destroy(tl_code *code); /* accepts NULL */

/* Prints them as one module. */
tl_status tl_code_print(const tl_jit_functions *set, tl_emit_stage stage, FILE *out, tl_diag *diag);
