/* Machine code for AVX2 and AVX-512, straight from a kernel's LLVM IR. That IR is so near to the
 * machine that LLVM's own code generator, which takes many times as long, has little to add:
 *
 *     select/       one or a few instructions for each of the IR's
 *     balance.c     which units do the sums
 *     interleave.c  the order of long chains
 *     lifetimes.c   what is needed, and for how long
 *     registers.c   where each value is
 *     encode.c      the bytes
 */
#pragma once

#include <llvm-c/Core.h>

#include "backends/cpu/x86/encode.h"

enum { X86_CODE_ALIGNMENT = 64 };

typedef struct {
    int entry, end; /* in the code; its constants come first */
} tl_x86_extent;

/* Adds a `void f(pointer, pointer)` to the code, which runs wherever it is aligned. False, and
 * nothing added, if it needs an instruction that is not known here, such as a gather or a call. */
bool tl_x86_assemble(tl_x86_code *code, tl_arena *scratch, LLVMValueRef function, int real_bytes,
                     tl_x86_extent *extent);
