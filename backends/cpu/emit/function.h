#pragma once

#include "backends/codegen/arithmetic.h"
#include "backends/cpu/schedule/nest.h"

/* Adds the nest to the emitter's module as a function of that name. It only reads the nest's graph,
 * so several threads may write nests at once, each with an arena of its own. */
LLVMValueRef tl_write_function(const tl_emitter *e, tl_arena *arena, const tl_nest *nest,
                               const char *name);
