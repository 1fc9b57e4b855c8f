#pragma once

#include "backends/codegen/arithmetic.h"
#include "backends/sparse/nest.h"

/* What the kernels need of LLVM's mid-level passes: their variables are made in memory. */
#define TL_JOIN_PASSES                                                                             \
    "function(sroa,early-cse,simplifycfg,loop-mssa(licm),instcombine<no-verify-fixpoint>,"         \
    "simplifycfg)"

/* Adds a tl_join_nest to the emitter's module as a tl_join_fn of that name. */
LLVMValueRef tl_write_join(const tl_emitter *e, tl_arena *arena, const void *nest,
                           const char *name);
