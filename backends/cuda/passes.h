/* The passes that only a GPU wants. Their state is the tl_cuda_model. */
#pragma once

#include "backends/plan/rewrites.h"

tl_pass_fn tl_pass_widen, tl_pass_cublas, tl_pass_cuda_split;
