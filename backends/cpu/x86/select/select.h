/* Chooses the instructions for a function of LLVM IR. */
#pragma once

#include <llvm-c/Core.h>

#include "backends/cpu/x86/function.h"

/* False if it has something for which none are known. */
bool tl_x86_select(tl_x86_function *f, LLVMValueRef function, int real_bytes);
