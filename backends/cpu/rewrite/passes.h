/* The passes that only the CPU wants. Their state is the tl_cpu_program. */
#pragma once

#include "backends/cpu/program.h"
#include "backends/plan/rewrites.h"

tl_pass_fn tl_pass_bf16_pairs, tl_pass_convert, tl_pass_store_narrow, tl_pass_regroup,
    tl_pass_cpu_split, tl_pass_masks, tl_pass_online, tl_pass_scatters, tl_pass_experts,
    tl_pass_whole_groups, tl_pass_winograd, tl_pass_windows, tl_pass_padding, tl_pass_transpose,
    tl_pass_symmetric, tl_pass_openblas;

/* What the schedulers expect of the node's own kernel, for one block if it is in a region. */
double tl_cpu_node_cycles(tl_cpu_program *program, tl_node *node);
