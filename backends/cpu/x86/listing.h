/* Assembled code as text, by LLVM's disassembler. */
#pragma once

#include <stdio.h>

#include "backends/cpu/x86/assemble.h"

tl_status tl_x86_print(const tl_x86_code *code, tl_x86_extent extent, const char *name, FILE *out,
                       tl_diag *diag);
