#pragma once

#include "backends/cpu/runtime/jit.h"
#include "backends/cpu/schedule/kernel.h"

/* A function to compile for each routine of the kernels, in their graph's arena. */
tl_status tl_list_routines(const tl_kernel_set *kernels, tl_jit_functions *functions,
                           tl_diag *diag);
