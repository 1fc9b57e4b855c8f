#include "backends/cpu/rewrite/passes.h"

double tl_cpu_node_cycles(tl_cpu_program *program, tl_node *node)
{
    tl_step step;
    if (!tl_step_build(program->kernels.graph, node, &step))
        return 0;
    return tl_kernel_find(&program->kernels, &step, program->threads, 0, &(tl_kernel_arguments){0})
        ->cycles;
}
